/* libpfm brings its own perf_event.h, so nothing here may include the kernel's. */
#include "pmu/libpfm.h"

#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/embedded.h"
#include "base/text.h"

static struct {
	__typeof__(pfm_initialize) *initialize;
	__typeof__(pfm_terminate) *terminate;
	__typeof__(pfm_strerror) *strerror;
	__typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
	__typeof__(pfm_get_pmu_info) *get_pmu_info;
	__typeof__(pfm_get_event_info) *get_event_info;
	__typeof__(pfm_get_event_attr_info) *get_event_attr_info;
	__typeof__(pfm_get_event_next) *get_event_next;
} pfm;

/* Relocating its tables takes 2 MB and milliseconds, so it is loaded when a name needs it. */
static const char *load(void)
{
#ifdef PMTOP_STATIC
#define BIND(name) (pfm.name = pfm_##name)
#else
#define BIND(name) (*(void **)&pfm.name = dlsym(library, "pfm_" #name))
	static void *library;

	if (!(library = dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL)))
		return text_intern(dlerror());
#endif
	BIND(initialize);
	BIND(terminate);
	BIND(strerror);
	BIND(get_os_event_encoding);
	BIND(get_pmu_info);
	BIND(get_event_info);
	BIND(get_event_attr_info);
	BIND(get_event_next);
	return NULL;
}

const char *libpfm_failure(void)
{
	static const char *failure;
	static bool tried;
	int rc;

	if (tried)
		return failure;
	tried = true;
	if ((failure = load()))
		return failure;
	if ((rc = pfm.initialize()) != PFM_SUCCESS)
		return failure = pfm.strerror(rc);
	atexit(pfm.terminate);
	return NULL;
}

static bool ready(void)
{
	return !libpfm_failure();
}

static uint32_t flags_of(const struct perf_event_attr *attr, const char *name)
{
	/* libpfm excludes guests unasked, which most PMUs outside the core refuse. */
	bool names_side = strcasestr(name, ":mg") || strcasestr(name, ":mh");
	bool without_hv = attr->exclude_kernel || (attr->exclude_user && attr->exclude_hv);

	return (attr->exclude_user ? ENCODING_EXCLUDE_USER : 0) |
	       (attr->exclude_kernel ? ENCODING_EXCLUDE_KERNEL : 0) |
	       (without_hv ? ENCODING_EXCLUDE_HV : 0) |
	       (names_side && attr->exclude_host ? ENCODING_EXCLUDE_HOST : 0) |
	       (names_side && attr->exclude_guest ? ENCODING_EXCLUDE_GUEST : 0) |
	       (attr->pinned ? ENCODING_PINNED : 0) | (attr->exclusive ? ENCODING_EXCLUSIVE : 0);
}

/* Event and unit mask; above them are the counter mask and its flags, which a user may set. */
#define EVENT_BITS 0xffff
#define MODE_BITS 0x530000

/* Whether `spec`, with or without its table and modifiers, is the event `name`. */
static bool names_event(const char *spec, const char *name)
{
	const char *table_end = strstr(spec, "::");

	for (spec = table_end ? table_end + 2 : spec; *name; spec++, name++) {
		if (toupper((unsigned char)*spec) != *name && !(*spec == '.' && *name == ':'))
			return false;
	}
	return !*spec || *spec == ':';
}

/* `full_name` is libpfm's spelling, such as "spr::UOPS_RETIRED:MS:e=0", with aliases expanded. */
static void correct(const char *spec, const char *full_name, struct perf_event_attr *attr)
{
	const struct embedded_file *file = embedded_find("src/pmu/libpfm_corrections.txt");
	char *text = xstrndup((const char *)file->data, file->size), *rest = text;

	for (char *line; (line = strsep(&rest, "\n"));) {
		char tables[64], name[64], wanted[160], *others = tables;
		uint64_t wrong, right, config1, config = attr->config & ~(uint64_t)MODE_BITS;

		if (sscanf(line, "%63[^#\t] %63s %" SCNx64 " %" SCNx64 " %" SCNx64, tables, name,
			   &wrong, &right, &config1) != 5 ||
		    !(names_event(spec, name) || names_event(full_name, name)))
			continue;
		for (const char *table; (table = strsep(&others, ","));) {
			snprintf(wanted, sizeof(wanted), "%s::", table);
			if (!text_starts_with(full_name, wanted) || (config ^ wrong) & EVENT_BITS)
				continue;
			attr->config ^=
				(wrong ^ right) & (config == wrong ? UINT64_MAX : EVENT_BITS);
			attr->config1 = config1;
		}
	}
	free(text);
}

int libpfm_encode(const char *name, struct encoding *encoding, struct error *err)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	char *full_name = NULL;
	pfm_perf_encode_arg_t request = { .attr = &attr,
					  .fstr = &full_name,
					  .size = sizeof(request) };
	int rc = ready() ? pfm.get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
						     PFM_OS_PERF_EVENT_EXT, &request)
			 : PFM_ERR_NOTFOUND;

	if (rc == PFM_ERR_NOTFOUND || rc == PFM_ERR_NOTSUPP)
		return -ENOENT;
	if (rc != PFM_SUCCESS)
		return error_set(err, EINVAL, "%s", pfm.strerror(rc));
	correct(name, full_name, &attr);
	free(full_name);
	*encoding = (struct encoding){
		.type = attr.type,
		.flags = flags_of(&attr, name),
		.config = { attr.config, attr.config1, attr.config2 },
		.precise = attr.precise_ip,
	};
	return 0;
}

/* The tables of this machine's hardware; the kernel's own events are listed from the kernel. */
static bool read_table(int id, pfm_pmu_info_t *table)
{
	*table = (pfm_pmu_info_t){ .size = sizeof(*table) };
	return ready() && pfm.get_pmu_info(id, table) == PFM_SUCCESS && table->is_present &&
	       table->type != PFM_PMU_TYPE_OS_GENERIC;
}

static void list_event(const pfm_pmu_info_t *table, int index, event_visitor *visit, void *context)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_masks = false;
	char *name;

	if (pfm.get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;
	name = table->is_dfl ? xstrdup(event.name) : xasprintf("%s::%s", table->name, event.name);
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };
		char *spec;

		if (pfm.get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		has_masks = true;
		spec = xasprintf("%s:%s", name, mask.name);
		visit(context, spec, table->name, mask.desc ? mask.desc : "");
		free(spec);
	}
	if (!has_masks)
		visit(context, name, table->name, event.desc ? event.desc : "");
	free(name);
}

void libpfm_list(event_visitor *visit, void *context)
{
	pfm_pmu_info_t table;

	for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++)
		if (read_table(id, &table))
			for (int i = table.first_event; i != -1; i = pfm.get_event_next(i))
				list_event(&table, i, visit, context);
}

const char *libpfm_core_table(void)
{
	const char *name = NULL;
	pfm_pmu_info_t table;

	for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++)
		if (read_table(id, &table) && table.type == PFM_PMU_TYPE_CORE &&
		    (!name || table.is_dfl))
			name = table.name;
	return name;
}
