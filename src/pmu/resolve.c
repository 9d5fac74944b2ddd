#include "pmu/resolve.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/nearest.h"
#include "base/text.h"
#include "pmu/access.h"
#include "pmu/encoding.h"
#include "pmu/generic.h"
#include "pmu/libpfm.h"
#include "pmu/terms.h"
#include "pmu/tracefs.h"

void resolved_free(struct resolved *resolved)
{
	free(resolved->targets);
	resolved->targets = NULL;
	resolved->target_count = 0;
}

const struct target *resolved_find(const struct resolved *resolved, const struct pmu *pmu)
{
	for (size_t i = 0; i < resolved->target_count; i++)
		if (resolved->targets[i].pmu == pmu)
			return &resolved->targets[i];
	return NULL;
}

static struct target plain_target(struct pmu *pmu)
{
	return (struct target){
		.pmu = pmu, .encoding.type = pmu->type, .scale = 1, .unit = text_intern("")
	};
}

static void add_target(struct resolved *resolved, struct target target)
{
	if (target.pmu->class == PMU_SOFTWARE && encoding_is_clock(&target.encoding))
		target.unit = text_intern("ns");
	*ARRAY_PUSH(resolved->targets, resolved->target_count) = target;
}

static bool is_for_any_core(const struct encoding *encoding)
{
	return encoding->type == PERF_TYPE_HARDWARE || encoding->type == PERF_TYPE_HW_CACHE ||
	       encoding->type == PERF_TYPE_RAW;
}

/* Left unaddressed, a generic or raw event would count on only one kind of core. */
static struct target core_target(const struct pmus *pmus, struct pmu *pmu,
				 const struct encoding *encoding)
{
	struct target target = plain_target(pmu);

	target.encoding = *encoding;
	if (pmu_is_hybrid(pmus, pmu) && encoding->type == PERF_TYPE_RAW)
		target.encoding.type = pmu->type;
	else if (pmu_is_hybrid(pmus, pmu))
		target.encoding.config[0] |= (uint64_t)pmu->type << 32;
	return target;
}

static int add_encoding(struct pmus *pmus, const struct encoding *encoding,
			struct resolved *resolved)
{
	struct target target;
	struct pmu *pmu;

	if (is_for_any_core(encoding)) {
		for (pmu = pmus->all; pmu < pmus->all + pmus->count; pmu++)
			if (pmu->class == PMU_CORE)
				add_target(resolved, core_target(pmus, pmu, encoding));
		return 0;
	}
	pmu = pmus_find_type(pmus, encoding->type);
	if (!pmu)
		return -ENOENT;
	target = plain_target(pmu);
	target.encoding = *encoding;
	/* Closing a tracepoint takes the kernel tens of milliseconds. */
	target.vouched = encoding->type == PERF_TYPE_TRACEPOINT;
	add_target(resolved, target);
	return 0;
}

/* Between a core PMU's slashes, perf also takes generic and vendors' names. */
static int add_on_pmu(struct pmus *pmus, struct pmu *pmu, const struct terms *terms,
		      struct resolved *resolved, struct error *err)
{
	struct target target = plain_target(pmu);
	const char *name = terms->count == 1 && !terms->items[0].value ? terms->items[0].key : NULL;
	int rc = terms_encode(terms, &target, err);
	struct encoding encoding;

	if (rc == -ENODEV && name && pmu->class == PMU_CORE &&
	    (generic_find(name, &encoding) ||
	     (pmus->core_count == 1 && libpfm_encode(name, &encoding, NULL) == 0)) &&
	    is_for_any_core(&encoding)) {
		target = core_target(pmus, pmu, &encoding);
		rc = 0;
	}
	if (!rc)
		add_target(resolved, target);
	return rc;
}

static bool is_core_name(const char *name)
{
	return strcmp(name, "cpu") == 0 || text_starts_with(name, "cpu_") ||
	       text_starts_with(name, "armv");
}

static bool pmu_matches(const struct pmu *pmu, const char *pattern)
{
	return fnmatch(pattern, pmu->name, 0) == 0 || strcmp(pattern, pmu->family) == 0 ||
	       (pmu->class == PMU_CORE && strcmp(pattern, "cpu") == 0) ||
	       (text_starts_with(pmu->family, "uncore_") &&
		strcmp(pattern, pmu->family + strlen("uncore_")) == 0);
}

static int unknown_pmu(const struct pmus *pmus, const char *name, struct error *err)
{
	struct nearest nearest = { .typo = name };

	for (size_t i = 0; i < pmus->count; i++)
		if (pmus->all[i].listed)
			nearest_offer(&nearest, pmus->all[i].family);
	return error_set(err, ENODEV, "this machine has no PMU named '%s'%s", name,
			 nearest_hint(&nearest));
}

static int resolve_pmu_form(struct pmus *pmus, const struct spec *spec, struct resolved *resolved,
			    struct error *err)
{
	struct encoding plain = resolved->encoding;
	int rc = unknown_pmu(pmus, spec->pmu, err);

	resolved->pmu = text_intern(spec->pmu);
	resolved->class = is_core_name(spec->pmu)	 ? PMU_CORE
			  : text_equal(spec->pmu, "msr") ? PMU_SOFTWARE
							 : PMU_DEVICE;
	if (terms_encode_plain(&spec->terms, &plain))
		resolved->encoding = plain;
	for (struct pmu *pmu = pmus->all; pmu < pmus->all + pmus->count; pmu++) {
		if (!pmu_matches(pmu, spec->pmu))
			continue;
		resolved->class = pmu->class;
		rc = add_on_pmu(pmus, pmu, &spec->terms, resolved, err);
		if (rc == -EINVAL)
			return rc;
	}
	if (resolved->target_count)
		return 0;
	if (resolved->class != PMU_CORE || pmus_lists_core(pmus))
		return rc;
	resolved->missing = access_no_pmu();
	return 0;
}

/* A name from sysfs without its PMU: the cores' if they have it, else that of one family. */
static int resolve_alias(struct pmus *pmus, const char *name, struct resolved *resolved,
			 struct error *err)
{
	const struct terms terms = { .items = { { .key = name } }, .count = 1 };
	bool on_cores = false;

	for (struct pmu *pmu = pmus->all; pmu < pmus->all + pmus->count; pmu++)
		on_cores |= pmu->class == PMU_CORE && pmu_find_alias(pmu, name);
	for (struct pmu *pmu = pmus->all; pmu < pmus->all + pmus->count; pmu++) {
		const char *family = resolved->targets ? resolved->targets[0].pmu->family : NULL;
		int rc;

		if ((pmu->class == PMU_CORE) != on_cores || !pmu_find_alias(pmu, name))
			continue;
		if (!on_cores && family && family != pmu->family)
			return error_set(err, EINVAL,
					 "several PMUs have it: write %s/%s/ or %s/%s/", family,
					 name, pmu->family, name);
		rc = add_on_pmu(pmus, pmu, &terms, resolved, err);
		if (rc)
			return rc;
	}
	return resolved->target_count ? 0 : -ENOENT;
}

static bool find_fixed_name(const char *name, struct encoding *encoding)
{
	*encoding = (struct encoding){ .type = PERF_TYPE_RAW };
	return generic_find(name, encoding) || spec_parse_raw(name, &encoding->config[0]);
}

/* Explains "cycles:x", which would otherwise pass for a tracepoint. */
static int check_suffix(const char *name, struct error *err)
{
	const char *colon = strchr(name, ':');
	char *stem = xstrndup(name, colon ? (size_t)(colon - name) : 0);
	struct modifiers modifiers;
	struct encoding encoding;
	bool known = find_fixed_name(stem, &encoding);

	free(stem);
	if (!colon || !known)
		return 0;
	if (spec_parse_modifiers(colon + 1, &modifiers, err))
		return -EINVAL;
	return error_set(err, EINVAL, "write its modifiers together, as in :uk");
}

static int resolve_vendor_name(struct pmus *pmus, struct spec *spec, struct resolved *resolved,
			       struct error *err)
{
	struct encoding encoding;
	int rc = libpfm_encode(spec->text, &encoding, err);

	/* Some letters mean other things to libpfm, so it has the first say. */
	if (!rc)
		spec->modifiers = (struct modifiers){ 0 };
	else if (spec->has_modifiers)
		rc = libpfm_encode(spec->name, &encoding, err);
	return rc ? rc : add_encoding(pmus, &encoding, resolved);
}

static int resolve_name_form(struct pmus *pmus, struct spec *spec, struct resolved *resolved,
			     struct error *err)
{
	bool tracepoint = tracefs_is_name(spec->name);
	struct encoding encoding;
	int rc;

	resolved->builtin = builtin_find(spec->name);
	if (resolved->builtin)
		return spec->has_modifiers ? error_set(err, EINVAL, "it takes no modifiers") : 0;
	if (find_fixed_name(spec->name, &encoding))
		return add_encoding(pmus, &encoding, resolved);
	encoding = (struct encoding){ .type = PERF_TYPE_TRACEPOINT };
	if (tracepoint && tracefs_find(spec->name, &encoding.config[0]))
		return add_encoding(pmus, &encoding, resolved);
	rc = resolve_alias(pmus, spec->name, resolved, err);
	if (rc == -ENOENT)
		rc = resolve_vendor_name(pmus, spec, resolved, err);
	if (rc && check_suffix(spec->name, err))
		return -EINVAL;
	if (rc != -ENOENT)
		return rc;
	if (tracepoint) {
		resolved->pmu = text_intern("tracepoint");
		resolved->class = PMU_SOFTWARE;
		resolved->missing = tracefs_access();
	}
	return resolved->missing.state
		       ? 0
		       : error_set(err, ENOENT, "this machine has no event '%s'", spec->name);
}

int resolve_event(struct pmus *pmus, const char *text, struct resolved *resolved, struct error *err)
{
	struct spec spec;
	int rc = spec_parse(text, &spec, err);

	*resolved = (struct resolved){ .pmu = text_intern("cpu"),
				       .class = PMU_CORE,
				       .encoding.type = ENCODING_NO_TYPE };
	if (rc)
		return rc;
	pmus_load(pmus);
	rc = spec.pmu ? resolve_pmu_form(pmus, &spec, resolved, err)
		      : resolve_name_form(pmus, &spec, resolved, err);
	if (rc) {
		resolved_free(resolved);
		return rc;
	}
	resolved->weak = spec.modifiers.weak;
	for (size_t i = 0; i < resolved->target_count; i++) {
		resolved->targets[i].encoding.flags |= spec.modifiers.flags;
		resolved->targets[i].encoding.precise |= spec.modifiers.precise;
	}
	if (resolved->builtin)
		resolved->class = PMU_BUILTIN;
	else if (resolved->target_count)
		resolved->class = resolved->targets[0].pmu->class;
	return 0;
}

struct encoding resolve_cycles(const char *core_kind)
{
	struct encoding cycles = { .type = PERF_TYPE_HARDWARE };
	struct pmus *pmus = pmus_discover();
	struct resolved resolved;

	resolve_event(pmus, "cycles", &resolved, NULL);
	for (size_t i = 0; i < resolved.target_count; i++)
		if (!i || text_equal(resolved.targets[i].pmu->name, core_kind))
			cycles = resolved.targets[i].encoding;
	resolved_free(&resolved);
	pmus_free(pmus);
	return cycles;
}
