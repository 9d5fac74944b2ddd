/* libpfm brings its own perf_event.h, so nothing here may include the kernel's. */
#include "pmu/libpfm.h"

#include <errno.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

static bool ready(void)
{
	static bool tried, works;

	if (!tried) {
		tried = true;
		works = pfm_initialize() == PFM_SUCCESS;
		if (works)
			atexit(pfm_terminate);
	}
	return works;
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

/*
 * libpfm 4.13 keeps only the unit mask of TOPDOWN:*_SLOTS, which then selects a fixed counter such
 * as cycles. Later versions use masks with the top bit set, which rightly have no event code.
 */
static bool lost_its_code(const char *name, const struct perf_event_attr *attr)
{
	const char *event = strcasestr(name, "TOPDOWN");

	return event && strcasestr(event, "_SLOTS") && !(attr->config & 0x80ff);
}

int libpfm_encode(const char *name, struct encoding *encoding, struct error *err)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t request = { .attr = &attr, .size = sizeof(request) };
	int rc = ready() ? pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
						     PFM_OS_PERF_EVENT_EXT, &request)
			 : PFM_ERR_NOTFOUND;

	if (rc == PFM_ERR_NOTFOUND || rc == PFM_ERR_NOTSUPP)
		return -ENOENT;
	if (rc != PFM_SUCCESS)
		return error_set(err, EINVAL, "%s", pfm_strerror(rc));
	if (lost_its_code(name, &attr))
		return error_set(err, EINVAL,
				 "this libpfm encodes it as another event; use the topdown view, "
				 "or a raw code");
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
	return ready() && pfm_get_pmu_info(id, table) == PFM_SUCCESS && table->is_present &&
	       table->type != PFM_PMU_TYPE_OS_GENERIC;
}

static void list_event(const pfm_pmu_info_t *table, int index, event_visitor *visit, void *context)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_masks = false;
	char *name;

	if (pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
		return;
	name = table->is_dfl ? xstrdup(event.name) : xasprintf("%s::%s", table->name, event.name);
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };
		char *spec;

		if (pfm_get_event_attr_info(index, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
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
			for (int i = table.first_event; i != -1; i = pfm_get_event_next(i))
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
