/* Turns one processor's blocks of PAPI's papi_events.csv into a profile. */
#include "config/papi.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/nearest.h"
#include "base/text.h"
#include "config/document.h"
#include "config/draft.h"
#include "config/emitter.h"
#include "model/builtin.h"

#define MAX_FIELDS 64
#define MAX_ENTRIES 2000 /* presets, and events */
#define MAX_NAME 100
#define MAX_EVENT 400
#define WORD "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

struct native {
	const char *name; /* in formulas */
	const char *text; /* in the table */
};

struct preset {
	const char *name, *about;
	struct papi_term term;
};

struct import {
	const char *table; /* libpfm's name for the processor */
	struct profile *parent;
	struct native natives[MAX_ENTRIES];
	struct preset presets[MAX_ENTRIES];
	size_t native_count, preset_count;
	bool in_heading, in_block, found;
	struct nearest cpus;
	struct arena arena;
};

static const char *unquote(char *text, bool any_pair)
{
	static const char openers[] = "([{<", closers[] = ")]}>";
	size_t length = strlen(text);
	const char *opener = length > 1 ? strchr(openers, *text) : NULL;

	if (length < 2 || (any_pair ? !ispunct((unsigned char)*text) : *text != '"') ||
	    text[length - 1] != (opener ? closers[opener - openers] : *text))
		return text;
	text[length - 1] = '\0';
	return text_trim(text + 1);
}

/* As PAPI does: at every comma, dropping empty fields. Spreadsheets add the quotes. */
static size_t split(char *line, char *fields[MAX_FIELDS])
{
	size_t count = 0;

	for (char *field; count < MAX_FIELDS && (field = strsep(&line, ","));) {
		fields[count] = (char *)unquote(text_trim(field), false);
		count += *fields[count] != '\0';
	}
	return count;
}

static struct preset *find_preset(struct import *import, const char *name)
{
	for (size_t i = 0; i < import->preset_count; i++)
		if (strcasecmp(import->presets[i].name, name) == 0)
			return &import->presets[i];
	return NULL;
}

static bool names_event(const struct import *import, const char *name)
{
	for (size_t i = 0; i < import->native_count; i++)
		if (strcmp(import->natives[i].name, name) == 0)
			return true;
	return profile_find_event(import->parent, name) || formula_reserves(name) ||
	       builtin_find(name) != BUILTIN_NONE || strcmp(name, PAPI_HZ) == 0;
}

/* A formula cannot spell `c=1`, and no event may share a metric's name. */
static const char *invent_name(struct import *import, const char *text, const char *preset)
{
	char *stem = arena_printf(&import->arena, "%s%.*s",
				  isalpha((unsigned char)*text) ? "" : "_", MAX_NAME, text);
	const char *name = stem;

	for (char *each = stem; *each; each++)
		*each = strchr(WORD ".:", *each) ? *each : '_';
	if (names_event(import, name) || find_preset(import, name) || !strcasecmp(name, preset) ||
	    profile_find_metric(import->parent, name))
		name = arena_printf(&import->arena, "_%zu.%s", import->native_count, stem);
	return name;
}

/* A preset is written out as it stands on this line, whatever a later line makes of it. */
static int read_operand(struct import *import, const char *text, const char *user,
			struct papi_term *term, struct error *err)
{
	const struct preset *preset = find_preset(import, text);
	size_t at = 0;

	*term = preset ? preset->term : (struct papi_term){ text, PAPI_ATOM };
	if (preset || profile_find_event(import->parent, text))
		return 0;
	if (strncasecmp(text, "PAPI_", strlen("PAPI_")) == 0)
		return error_set(err, EINVAL, "%.60s is not defined above", text);
	if (text[strspn(text, WORD ".:=-")] || !strchr(WORD, *text) || strlen(text) > MAX_EVENT ||
	    !strchr(WORD, text[strlen(text) - 1]))
		return error_set(err, EINVAL, "'%.60s' is no event's name", text);
	while (at < import->native_count && strcmp(import->natives[at].text, text) != 0)
		at++;
	if (at == MAX_ENTRIES)
		return error_set(err, E2BIG, "past the limit of %d events", MAX_ENTRIES);
	if (at == import->native_count) {
		import->natives[at] = (struct native){ invent_name(import, text, user), text };
		import->native_count++;
	}
	term->text = import->natives[at].name;
	return 0;
}

static bool is_remark(const char *field)
{
	return !strcasecmp(field, "LDESC") || !strcasecmp(field, "SDESC") ||
	       !strcasecmp(field, "NOTE");
}

static const char *find_about(char **fields, size_t count)
{
	const char *about = NULL;

	for (size_t i = 0; i + 1 < count; i++)
		if (!strcasecmp(fields[i], "LDESC") || (!about && !strcasecmp(fields[i], "SDESC")))
			about = unquote(fields[++i], true);
	return about;
}

static int keep_preset(struct import *import, struct preset preset, struct error *err)
{
	struct preset *slot = find_preset(import, preset.name);

	if (!slot && import->preset_count == MAX_ENTRIES)
		return error_set(err, E2BIG, "past the limit of %d presets", MAX_ENTRIES);
	if (names_event(import, preset.name))
		return error_set(err, EINVAL, "the name %s is taken", preset.name);
	preset.term.text = arena_strdup(&import->arena, preset.term.text);
	*(slot ?: &import->presets[import->preset_count++]) = preset;
	return 0;
}

/* PRESET,name,type,[formula,]operands...[,remarks...] */
static int read_preset(struct import *import, char **fields, size_t count, struct error *err)
{
	struct papi_term operands[PAPI_MAX_OPERANDS];
	struct preset preset = { 0 };
	struct arena scratch = { 0 };
	size_t first, end;
	int status = 0;

	if (count < 4)
		return error_set(err, EINVAL, "expected a name, a type and events");
	if (!draft_is_name(fields[1]))
		return error_set(err, EINVAL, "'%.60s' is no preset's name", fields[1]);
	for (char *each = fields[1]; *each && !strcasecmp(fields[0], "PRESET"); each++)
		*each = (char)toupper((unsigned char)*each);
	first = 3 + papi_type_has_formula(fields[2]);
	for (end = first; end < count && !is_remark(fields[end]) && !status; end++) {
		if (end - first == PAPI_MAX_OPERANDS)
			return error_set(err, E2BIG, "more than PAPI's limit of %d operands",
					 PAPI_MAX_OPERANDS);
		status = read_operand(import, fields[end], fields[1], &operands[end - first], err);
	}
	preset.name = fields[1];
	preset.about = find_about(fields + end, count - end);
	status = status
			 ?: papi_derive(fields[2], fields[3], operands, end - first, &scratch,
					&preset.term, err);
	status = status ?: keep_preset(import, preset, err);
	arena_free(&scratch);
	return status;
}

static int read_line(struct import *import, char *line, struct error *err)
{
	char *fields[MAX_FIELDS];
	size_t count = split(line, fields), natives = import->native_count;
	int status;

	if (!count || *fields[0] == '#')
		return 0;
	if (!strcasecmp(fields[0], "CPU") || !strcasecmp(fields[0], "cuda")) {
		bool is_cpu = count > 1 && !strcasecmp(fields[0], "CPU");

		/* In a preset's line, such a column would pass for one more event. */
		if (is_cpu && count > 2 && !strcasecmp(fields[1], import->cpus.typo)) {
			import->in_block = false;
			return error_set(err, EINVAL,
					 "'%.40s' is in a column that PAPI's table lacks",
					 fields[2]);
		}
		import->in_block &= import->in_heading;
		import->in_block |= is_cpu && !strcasecmp(fields[1], import->cpus.typo);
		import->in_heading = true;
		import->found |= import->in_block;
		if (is_cpu)
			nearest_offer(&import->cpus, fields[1]);
		return 0;
	}
	if (strcasecmp(fields[0], "PRESET") != 0 && strcasecmp(fields[0], "EVENT") != 0)
		return import->in_block
			       ? error_set(err, EINVAL, "unknown keyword '%.40s'", fields[0])
			       : 0;
	import->in_heading = false;
	status = import->in_block ? read_preset(import, fields, count, err) : 0;
	if (status)
		import->native_count = natives;
	return status;
}

static void read_table(struct import *import, const char *path, char *text,
		       void (*warn)(const char *text))
{
	size_t number = 0;

	if (text_starts_with(text, "\xef\xbb\xbf"))
		text += 3;
	while (text) {
		char *line = text, *end = strpbrk(text, "\r\n"), safe[ERROR_TEXT_SIZE];
		struct error cause;

		text = end ? end + 1 + text_starts_with(end, "\r\n") : NULL;
		if (end)
			*end = '\0';
		number++;
		if (read_line(import, line, &cause) == 0)
			continue;
		error_prefix(&cause, "%s:%zu: line left out", path, number);
		warn(text_printable(cause.text, safe, sizeof(safe)));
	}
}

static void write_preset(struct emitter *out, const struct import *import,
			 const struct preset *preset)
{
	bool described = profile_find_metric(import->parent, preset->name) != NULL;

	emitter_open_map(out, preset->name, false);
	emitter_text(out, "formula", preset->term.text);
	emitter_text(out, "unit",
		     strstr(preset->term.text, PAPI_HZ) ? "/s"
		     : described			? NULL
							: "events");
	emitter_text(out, "about",
		     preset->about
			     ?: described ? NULL
					  : "As PAPI's table defines it");
	emitter_close_map(out);
}

static void write_metrics(struct emitter *out, const struct import *import)
{
	bool uses_clock = false;

	emitter_open_map(out, "metrics", false);
	for (size_t i = 0; i < import->preset_count; i++) {
		write_preset(out, import, &import->presets[i]);
		uses_clock |= strstr(import->presets[i].term.text, PAPI_HZ) != NULL;
	}
	if (uses_clock) {
		emitter_open_map(out, PAPI_HZ, false);
		emitter_text(out, "formula", "1e9 * cycles / os.cpu_ns");
		emitter_text(out, "unit", "/s");
		emitter_text(out, "about", "The clock as measured; PAPI takes the maximum clock");
		emitter_close_map(out);
	}
	emitter_close_map(out);
}

/* With its table's name in front, an event resolves on that processor and on no other. */
static int write_profile(FILE *file, struct import *import)
{
	struct arena *arena = &import->arena;
	struct emitter out;

	emitter_start(&out, file);
	emitter_text(&out, "name", arena_printf(arena, "papi-%s", import->table));
	emitter_text(&out, "about",
		     arena_printf(arena, "PAPI's presets for %s", import->cpus.typo));
	emitter_text(&out, "extends", import->parent->name);
	emitter_open_map(&out, "events", false);
	for (size_t i = 0; i < import->native_count; i++) {
		const char *text = import->natives[i].text;

		emitter_open_map(&out, import->natives[i].name, true);
		emitter_text(&out, "event",
			     strstr(text, "::")
				     ? text
				     : arena_printf(arena, "%s::%s", import->table, text));
		emitter_text(&out, "optional", "true");
		emitter_close_map(&out);
	}
	emitter_close_map(&out);
	write_metrics(&out, import);
	return emitter_finish(&out) ?: fflush(file) ? -errno : 0;
}

static int accept_event(void *context, const char *spec, bool syntax_only, struct error *err)
{
	(void)context, (void)spec, (void)syntax_only, (void)err;
	return 0;
}

/* A profile of the processor's own name has its codes, and the companions that PAPI lacks. */
static int load_parent(struct import *import, struct error *err)
{
	const struct config_host nowhere = { .processor = &(struct processor){ .arch = "" },
					     .check_event = accept_event };
	struct config *config = config_new(&nowhere);
	char *table = arena_printf(&import->arena, "%.*s", MAX_NAME, import->cpus.typo);
	int status = 0;

	for (char *each = table; *each; each++)
		*each = strchr(WORD, *each) ? (char)tolower((unsigned char)*each) : '_';
	import->table = table;
	if (!embedded_find(arena_printf(&import->arena, "profiles/%s.yaml", table)))
		table = NULL;
	status = config_load_profile(config, table ?: "generic", &import->parent, err);
	config_free(config);
	return status;
}

static int convert(struct import *import, const char *path, char *text, FILE *out,
		   void (*warn)(const char *text), struct error *err)
{
	const char *cpu = import->cpus.typo;
	bool has_headings;
	int status = load_parent(import, err);

	if (status)
		return status;
	has_headings = strcasestr(text, "CPU,") || strcasestr(text, "CPU\",");
	read_table(import, path, text, warn);
	if (!import->found && !has_headings)
		return error_set(err, EINVAL,
				 "%s: no line 'CPU,name'; PAPI's table is separated by commas",
				 path);
	if (!import->found)
		return error_set(err, ENOENT, "%s: no line 'CPU,%s'%s", path, cpu,
				 nearest_hint(&import->cpus));
	if (!import->preset_count)
		return error_set(err, ENOENT, "%s: no usable preset for CPU '%s'", path, cpu);
	status = write_profile(out, import);
	return status ? error_set(err, -status, "writing the profile: %s", strerror(-status)) : 0;
}

int config_import_papi(const char *path, const char *cpu, FILE *out, void (*warn)(const char *text),
		       struct error *err)
{
	struct import *import;
	char *text;
	size_t size;
	int status = document_read(path, &text, &size, err);

	if (status)
		return status;
	import = xcalloc(1, sizeof(*import));
	import->cpus.typo = cpu;
	if (strlen(text) != size)
		status = error_set(err, EINVAL, "%s: has NUL bytes; save it as UTF-8 text", path);
	else
		status = convert(import, path, text, out, warn, err);
	profile_free(import->parent);
	arena_free(&import->arena);
	free(import);
	free(text);
	return status;
}
