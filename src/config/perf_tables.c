#include "config/perf_tables.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/text.h"

#define MAX_LIST_BYTES (64 << 20)

int perf_id_parse(const char *id, struct processor *processor, struct error *err)
{
	const char *dash = strchr(id, '-');
	uint64_t number;
	char *rest;

	*processor = (struct processor){ 0 };
	if (text_starts_with(id, "0x") && text_to_u64(id, &number) && number <= UINT32_MAX) {
		/* A MIDR has its maker in the top byte, and 0xf as its architecture. */
		bool arm = number >> 24 && (number >> 16 & 0xf) == 0xf;

		*(arm ? &processor->midr : &processor->pvr) = (uint32_t)number;
		snprintf(processor->arch, sizeof(processor->arch), arm ? "aarch64" : "ppc64le");
		return 0;
	}
	if (dash && (size_t)(dash - id) < sizeof(processor->vendor) &&
	    isdigit((unsigned char)dash[1])) {
		snprintf(processor->arch, sizeof(processor->arch), "x86_64");
		snprintf(processor->vendor, sizeof(processor->vendor), "%.*s", (int)(dash - id),
			 id);
		processor->family = (unsigned)strtoul(dash + 1, &rest, 10);
		if (*rest == '-' && isxdigit((unsigned char)rest[1])) {
			processor->model = (unsigned)strtoul(rest + 1, &rest, 16);
			processor->stepping =
				*rest == '-' ? (unsigned)strtoul(rest + 1, &rest, 16) : 0;
			if (!*rest)
				return 0;
		}
	}
	return error_set(err, EINVAL,
			 "--cpu '%s': expected an id such as GenuineIntel-6-8F-8, a PVR such as "
			 "0x004e0202, or a MIDR such as 0x410fd4f0",
			 id);
}

char *perf_id_format(const struct processor *processor, char out[PERF_ID_SIZE])
{
	if (processor->vendor[0])
		snprintf(out, PERF_ID_SIZE, "%s-%u-%X-%X", processor->vendor, processor->family,
			 processor->model, processor->stepping);
	else
		snprintf(out, PERF_ID_SIZE, "0x%08" PRIx32, processor->pvr | processor->midr);
	return out;
}

bool perf_midr_matches(uint32_t midr, uint32_t wanted)
{
	return !((midr ^ wanted) & ~MIDR_REVISION_BITS) &&
	       (midr & MIDR_REVISION_BITS) >= (wanted & MIDR_REVISION_BITS);
}

static bool row_matches(const char *pattern, const struct processor *processor)
{
	char id[PERF_ID_SIZE], *whole;
	bool matches = false;
	regex_t regex;

	if (processor->midr)
		return perf_midr_matches(processor->midr, (uint32_t)strtoull(pattern, NULL, 16));
	whole = xasprintf("^(%s)$", pattern);
	if (!regcomp(&regex, whole, REG_EXTENDED | REG_NOSUB)) {
		matches = !regexec(&regex, perf_id_format(processor, id), 0, NULL, 0);
		/* Most rows leave out the stepping. */
		if (!matches && strrchr(id, '-')) {
			*strrchr(id, '-') = '\0';
			matches = !regexec(&regex, id, 0, NULL, 0);
		}
		regfree(&regex);
	}
	free(whole);
	return matches;
}

/* The folder of the first row that matches, for the caller to free; or NULL. */
static char *find_model(FILE *mapfile, const struct processor *processor)
{
	char *line = NULL, *model = NULL;
	size_t size = 0;

	while (!model && getline(&line, &size, mapfile) > 0) {
		char *rest = line, *pattern = strsep(&rest, ","), *version = strsep(&rest, ","),
		     *folder = strsep(&rest, ",");

		if (version && folder && *pattern != '#' && row_matches(pattern, processor))
			model = xstrdup(text_trim(folder));
	}
	free(line);
	return model;
}

static int add_files(const char *folder, json_t *entries, struct error *err)
{
	struct dirent **names = NULL;
	int count = scandir(folder, &names, NULL, alphasort),
	    result = count < 0 ? error_from_errno(err, "%s", folder) : 0;

	for (int i = 0; i < count; i++) {
		char *path = xasprintf("%s/%s", folder, names[i]->d_name);
		json_error_t fault = { 0 };
		json_t *file = !result && text_ends_with(path, ".json")
				       ? json_load_file(path, 0, &fault)
				       : json_null();

		if (!file)
			result = error_set(err, EINVAL, "%s:%d: %s", path, fault.line, fault.text);
		json_array_extend(entries, file);
		json_decref(file);
		free(path);
		free(names[i]);
	}
	free(names);
	return result;
}

/* An entry with ArchStdEvent is the architecture's entry of that name, with its own keys on top. */
static void fill_in_standard(json_t *entries, const json_t *standard)
{
	for (size_t i = 0; i < json_array_size(entries); i++) {
		json_t *entry = json_array_get(entries, i);
		const char *wanted = perf_entry_text(entry, "ArchStdEvent");

		for (size_t j = 0; wanted && j < json_array_size(standard); j++) {
			json_t *known = json_array_get(standard, j);

			if (!strcasecmp(perf_entry_text(known, "EventName") ?: perf_entry_text(known, "MetricName") ?: "", wanted))
				json_object_update_missing(entry, known);
		}
	}
}

static int read_folder(const char *source, const struct processor *processor, json_t *entries,
		       char **model, struct error *err)
{
	/* From the top of the tables, from one architecture's folder, or from above. */
	static const char *const ways[] = { "%s/%s", "%s/arch/%s", "%s/pmu-events/arch/%s",
					    "%s/tools/perf/pmu-events/arch/%s", "%s%.0s" };
	const char *arch = processor->midr ? "arm64" : processor->pvr ? "powerpc" : "x86";
	char folder[PATH_MAX], path[2 * PATH_MAX], id[PERF_ID_SIZE];
	json_t *standard;
	FILE *mapfile = NULL;
	int result;

	for (size_t i = 0; !mapfile && i < ARRAY_SIZE(ways); i++) {
		snprintf(folder, sizeof(folder), ways[i], source, arch);
		snprintf(path, sizeof(path), "%s/mapfile.csv", folder);
		mapfile = fopen(path, "re");
	}
	if (!mapfile)
		return error_set(err, ENOENT,
				 "%s has no %s/mapfile.csv: name perf's folder pmu-events/arch",
				 source, arch);
	*model = find_model(mapfile, processor);
	fclose(mapfile);
	if (!*model)
		return error_set(err, ENOENT,
				 "%s has no row for %s: use the tables of a newer kernel", path,
				 perf_id_format(processor, id));
	snprintf(path, sizeof(path), "%s/%s", folder, *model);
	result = add_files(folder, standard = json_array(), err) ?: add_files(path, entries, err);
	fill_in_standard(entries, standard);
	json_decref(standard);
	return result;
}

static int read_list(const char *source, json_t *entries, struct error *err)
{
	FILE *file = text_equal(source, "-") ? stdin : fopen(source, "re");
	char *text = file ? xcalloc(MAX_LIST_BYTES + 1, 1) : NULL, *start;
	size_t size = file ? fread(text, 1, MAX_LIST_BYTES, file) : 0;
	json_error_t fault = { .text = "it is no list" };
	json_t *list;
	int result;

	if (!file)
		return error_from_errno(err, "%s", source);
	if (file != stdin)
		fclose(file);
	start = text + (text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0);
	list = size < MAX_LIST_BYTES ? json_loads(start, JSON_DISABLE_EOF_CHECK, &fault) : NULL;
	result = json_array_extend(entries, list);
	json_decref(list);
	free(text);
	if (size == MAX_LIST_BYTES)
		return error_set(err, EFBIG, "%s is past the limit of %d MiB", source,
				 MAX_LIST_BYTES >> 20);
	return result ? error_set(err, EINVAL,
				  "%s:%d: this is not what `perf list -j` prints, which perf has "
				  "since 6.2: %s",
				  source, fault.line, fault.text)
		      : 0;
}

int perf_tables_read(const char *source, const struct processor *processor, json_t **entries,
		     char **model, struct error *err)
{
	struct stat status;

	*entries = json_array();
	*model = NULL;
	if (!stat(source, &status) && S_ISDIR(status.st_mode))
		return read_folder(source, processor, *entries, model, err);
	return read_list(source, *entries, err);
}

const char *perf_entry_text(const json_t *entry, const char *key)
{
	const json_t *value = json_object_get(entry, key);

	if (json_is_number(value))
		return text_internf("%.17g", json_number_value(value));
	return json_string_length(value) ? json_string_value(value) : NULL;
}

const char *perf_entry_pmu(const json_t *entry)
{
	static const char *const renamed[][2] = {
		{ "CBO", "uncore_cbox" },   { "SBO", "uncore_sbox" },	{ "QPI LL", "uncore_qpi" },
		{ "UPI LL", "uncore_upi" }, { "iMPH-U", "uncore_arb" }, { "L3PMC", "amd_l3" },
		{ "DFPMC", "amd_df" },	    { "UMCPMC", "amd_umc" },	{ "default_core", "cpu" },
		{ "core", "cpu" }
	};
	static const char *const whole[] = { "cpu",  "uncore_", "amd_",	    "hisi_", "arm_",
					     "ali_", "imx",	"software", "tool" };
	const char *unit = perf_entry_text(entry, "Unit") ?: "cpu";
	char name[64];

	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		if (text_equal(unit, renamed[i][0]))
			return text_intern(renamed[i][1]);
	if (text_starts_with(unit, "armv"))
		return text_intern("cpu");
	for (size_t i = 0; i < ARRAY_SIZE(whole); i++)
		if (text_starts_with(unit, whole[i]))
			return text_intern(unit);
	snprintf(name, sizeof(name), json_object_get(entry, "Encoding") ? "%s" : "uncore_%s", unit);
	for (char *c = name; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return text_intern(name);
}

/* Of a list such as "0x2A,0x2B", the first. */
static uint64_t number_of(const json_t *entry, const char *key)
{
	const char *text = perf_entry_text(entry, key) ?: "0";

	return strtoull(text, NULL, strcasestr(text, "0x") ? 16 : 10);
}

/* What `perf list -j` gives as pmu/terms/, less the period that it suggests. */
static char *terms_of_encoding(const char *encoding)
{
	const char *term = strchr(encoding, '/');
	char *terms = xcalloc(strlen(encoding) + 1, 1), *end = terms;

	while (term && *term && *++term) {
		size_t length = strcspn(term, ",/");

		if (!text_starts_with(term, "period=") && length)
			end += sprintf(end, "%s%.*s", end > terms ? "," : "", (int)length, term);
		term += length;
	}
	return terms;
}

char *perf_entry_terms(const json_t *entry)
{
	static const char *const fields[][2] = { { "UMask", "umask" },
						 { "CounterMask", "cmask" },
						 { "EdgeDetect", "edge" },
						 { "Invert", "inv" },
						 { "AnyThread", "any" },
						 { "PortMask", "ch_mask" },
						 { "FCMask", "fc_mask" },
						 { "NodeType", "type" },
						 { "RdWrMask", "rdwrmask" },
						 { "EnAllCores", "enallcores" },
						 { "EnAllSlices", "enallslices" },
						 { "SliceId", "sliceid" },
						 { "ThreadMask", "threadmask" } };
	/* perf's own reader overrides these, whose entries give a fixed counter in place of a code.
	 */
	static const char *const fixed[][2] = { { "inst_retired.any", "event=0xc0" },
						{ "inst_retired.any_p", "event=0xc0" },
						{ "cpu_clk_unhalted.thread", "event=0x3c" },
						{ "cpu_clk_unhalted.core", "event=0x3c" },
						{ "cpu_clk_unhalted.thread_any",
						  "event=0x3c,any=1" },
						{ "cpu_clk_unhalted.ref", "event=0x0,umask=0x3" } };
	const char *key = json_object_get(entry, "ConfigCode")	  ? "ConfigCode"
			  : json_object_get(entry, "EventidCode") ? "EventidCode"
								  : "EventCode";
	uint64_t msr = number_of(entry, "MSRIndex");
	char *terms = NULL;
	size_t size;
	FILE *out;

	/* Without a topic it is the kernel's own, and pmtop finds it as perf did. */
	if (json_object_get(entry, "EventType") || json_object_get(entry, "Encoding"))
		return perf_entry_text(entry, "Encoding") && perf_entry_text(entry, "Topic")
			       ? terms_of_encoding(perf_entry_text(entry, "Encoding"))
			       : NULL;
	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		if (!strcasecmp(perf_entry_text(entry, "EventName"), fixed[i][0]))
			return xstrdup(fixed[i][1]);
	if ((!json_object_get(entry, key) && !json_object_get(entry, "UMask") &&
	     !json_object_get(entry, "Counter")) ||
	    (msr && msr != 0x1a6 && msr != 0x1a7 && msr != 0x3f6 && msr != 0x3f7) ||
	    !(out = open_memstream(&terms, &size)))
		return NULL;
	fprintf(out, "%s=0x%" PRIx64,
		*key == 'C'	? "config"
		: key[5] == 'i' ? "eventid"
				: "event",
		number_of(entry, key) | number_of(entry, "ExtSel") << 8);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (number_of(entry, fields[i][0]))
			fprintf(out, ",%s=0x%" PRIx64, fields[i][1],
				number_of(entry, fields[i][0]));
	if (msr)
		fprintf(out, ",%s=0x%" PRIx64,
			msr == 0x3f6   ? "ldlat"
			: msr == 0x3f7 ? "frontend"
				       : "offcore_rsp",
			number_of(entry, "MSRValue"));
	if (perf_entry_text(entry, "Filter"))
		fprintf(out, ",%s", perf_entry_text(entry, "Filter"));
	fclose(out);
	return terms;
}
