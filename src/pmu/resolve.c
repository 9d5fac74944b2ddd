#include "pmu/resolve.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/nearest.h"
#include "base/text.h"
#include "pmu/encoding.h"
#include "pmu/generic.h"
#include "pmu/libpfm.h"
#include "pmu/terms.h"
#include "pmu/tracefs.h"
#include "pmu/trap.h"

/* Arm's common events below this are optional, and sysfs lists those that the core has. */
#define ARM_COMMON_EVENTS 0x40

struct plan_access access_no_pmu(void)
{
	return (struct plan_access){ VALUE_UNSUPPORTED,
				     text_intern("no hardware PMU: the kernel offers none; in a "
						 "virtual machine, turn on its virtual PMU") };
}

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

static bool is_arm(const struct pmu *pmu)
{
	return pmu->class == PMU_CORE && text_starts_with(pmu->name, "armv") && pmu->listed;
}

/* The driver takes the code of an event that the core lacks, and it then reads 0. */
static bool is_unlisted(const struct target *target)
{
	uint64_t code = target->encoding.config[0];

	return is_arm(target->pmu) && target->encoding.type >= PERF_TYPE_RAW && code &&
	       code < ARM_COMMON_EVENTS && pmu_aliases(target->pmu)->count &&
	       !pmu_lists_config(target->pmu, code);
}

static void add_target(struct resolved *resolved, struct target target)
{
	if (is_unlisted(&target) && !target.unlisted) {
		resolved->missing = (struct plan_access){
			VALUE_UNSUPPORTED,
			text_internf("this machine's %s PMU has no such event", target.pmu->name)
		};
		return;
	}
	if (text_starts_with(target.pmu->name, "ibs_"))
		target.encoding.flags |= ENCODING_NEEDS_PERIOD;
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

	const char *alias = encoding->type == PERF_TYPE_HARDWARE && is_arm(pmu)
				    ? generic_arm_name(encoding->config[0])
				    : NULL;

	/* Before Linux 6.6 Arm's driver refuses a generic event that names its PMU. */
	if (pmu_is_hybrid(pmus, pmu) && alias && pmu_find_alias(pmu, alias) &&
	    !terms_encode(&(struct terms){ { { alias } }, 1 }, &target, false, NULL))
		return target;
	target.encoding = *encoding;
	if (pmu_is_hybrid(pmus, pmu) && encoding->type == PERF_TYPE_RAW)
		target.encoding.type = pmu->type;
	else if (pmu_is_hybrid(pmus, pmu))
		target.encoding.config[0] |= (uint64_t)pmu->type << 32;
	return target;
}

struct target resolve_stand_in(struct pmus *pmus, struct pmu *pmu)
{
	struct target target = core_target(pmus, pmu, &(struct encoding){ PERF_TYPE_HARDWARE });

	target.encoding.flags |= ENCODING_STAND_IN;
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
	target.vouched = encoding->type == PERF_TYPE_TRACEPOINT && !encoding->filter;
	add_target(resolved, target);
	return 0;
}

/* Between a core PMU's slashes, perf also takes generic and vendors' names. */
static int add_on_pmu(struct pmus *pmus, struct pmu *pmu, const struct terms *terms,
		      struct resolved *resolved, struct error *err)
{
	struct target target = plain_target(pmu);
	const char *name = terms->count == 1 && !terms->items[0].value ? terms->items[0].key : NULL;
	int rc = terms_encode(terms, &target, !pmus->quiet, err);
	struct encoding encoding;

	if (rc == -ENODEV && name && pmu->type == PERF_TYPE_SOFTWARE &&
	    generic_find(name, &encoding) && encoding.type == pmu->type) {
		target.encoding = encoding;
		rc = 0;
	}
	if (rc == -ENODEV && name && pmu->class == PMU_CORE &&
	    (generic_find(name, &encoding) ||
	     (pmus->core_count == 1 && libpfm_encode(name, &encoding, NULL) == 0)) &&
	    is_for_any_core(&encoding)) {
		target = core_target(pmus, pmu, &encoding);
		rc = 0;
	}
	/* Whoever types a code may know better than sysfs, so it is tried. */
	target.unlisted = !name && is_unlisted(&target);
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
		if (pmus->all[i].listed && !pmus->quiet)
			nearest_offer(&nearest, pmus->all[i].family);
	if (text_starts_with(name, "amd_") && !nearest.count &&
	    !fs_exists(FS_SYS, "module/amd_uncore"))
		return error_set(err, ENODEV,
				 "this machine has no PMU named '%s': on AMD hardware, try sudo "
				 "modprobe amd_uncore",
				 name);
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
	resolved->for_all_kinds = text_equal(spec->pmu, "cpu");
	if (resolved->target_count || resolved->missing.state)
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
	return resolved->target_count || resolved->missing.state ? 0 : -ENOENT;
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
	const struct pmu *own;

	/* Some letters mean other things to libpfm, so it has the first say. */
	if (!rc)
		spec->modifiers = (struct modifiers){ 0 };
	else if (spec->has_modifiers)
		rc = libpfm_encode(spec->name, &encoding, err);
	if (rc)
		return rc;
	own = pmus_find_type(pmus, encoding.type);
	/* Its codes are of one kind of core. An uncore event that names no box is of all of them.
	 */
	if (!own ||
	    !(pmu_is_hybrid(pmus, own) || (own->class == PMU_DEVICE && !strstr(spec->text, "::"))))
		return add_encoding(pmus, &encoding, resolved);
	for (struct pmu *pmu = pmus->all; pmu < pmus->all + pmus->count; pmu++) {
		struct target target = plain_target(pmu);

		target.encoding = encoding;
		target.encoding.type = pmu->type;
		if (pmu->family == own->family)
			add_target(resolved, target);
	}
	return 0;
}

static int resolve_name_form(struct pmus *pmus, struct spec *spec, struct resolved *resolved,
			     struct error *err)
{
	bool tracepoint = tracefs_is_name(spec->name);
	struct encoding encoding;
	int rc;

	resolved->for_all_kinds = true;
	if (spec_is_trap(spec->name)) {
		resolved->class = PMU_SOFTWARE;
		rc = trap_encode(pmus, spec->name, &encoding, &resolved->missing, err);
		return rc || resolved->missing.state ? rc : add_encoding(pmus, &encoding, resolved);
	}
	resolved->builtin = builtin_find(spec->name);
	/* perf's own, which have no dot, take the modifiers of their group and ignore them. */
	if (resolved->builtin)
		return spec->has_modifiers && strchr(spec->name, '.')
			       ? error_set(err, EINVAL, "it takes no modifiers")
			       : 0;
	if (find_fixed_name(spec->name, &encoding))
		return add_encoding(pmus, &encoding, resolved);
	encoding = (struct encoding){ .type = PERF_TYPE_TRACEPOINT,
				      .filter = text_intern(spec->filter) };
	if (tracepoint && tracefs_find(spec->name, &encoding.config[0])) {
		rc = add_encoding(pmus, &encoding, resolved);
		if (!rc && tracefs_counts_time(spec->name))
			resolved->targets[resolved->target_count - 1].unit = text_intern("ns");
		return rc;
	}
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

/* "cycles/period=1000/" has the form of a PMU's event, and is none. */
static bool names_event(struct pmus *pmus, const struct spec *spec)
{
	struct encoding encoding;

	for (const struct pmu *pmu = pmus->all; pmu < pmus->all + pmus->count; pmu++)
		if (pmu_matches(pmu, spec->pmu))
			return false;
	for (struct pmu *pmu = pmus->all; !spec->terms.count && pmu < pmus->all + pmus->count;
	     pmu++)
		if (pmu_find_alias(pmu, spec->pmu))
			return true;
	return strpbrk(spec->pmu, ":.") || find_fixed_name(spec->pmu, &encoding) ||
	       (!spec->terms.count && !is_core_name(spec->pmu) && spec->has_options);
}

static int apply_spec(const struct spec *spec, struct target *target, struct error *err)
{
	if (spec->filter && !target->encoding.filter)
		return error_set(err, EINVAL, "a filter goes only with a tracepoint");
	target->encoding.flags |= spec->modifiers.flags;
	target->encoding.precise |= spec->modifiers.precise;
	target->encoding.period = spec->period;
	target->encoding.frequency_hz = spec->frequency_hz;
	if (spec->unscaled) {
		target->scale = 1;
		target->unit = text_intern("");
	}
	if (!spec->name || !spec->terms.count)
		return 0;
	return target->encoding.type == target->pmu->type
		       ? terms_encode(&spec->terms, target, true, err)
		       : error_set(
				 err, EINVAL,
				 "a generic event takes no '%s': spell it with its PMU's own terms",
				 spec->terms.items[0].key);
}

static int resolve_part(struct pmus *pmus, const char *text, struct resolved *resolved,
			struct error *err)
{
	size_t first = resolved->target_count;
	struct spec spec;
	int rc = spec_parse(text, &spec, err);

	if (rc)
		return rc;
	if (spec.pmu && names_event(pmus, &spec)) {
		spec.text = spec.name = spec.pmu;
		spec.pmu = NULL;
	}
	rc = spec.pmu ? resolve_pmu_form(pmus, &spec, resolved, err)
		      : resolve_name_form(pmus, &spec, resolved, err);
	for (size_t i = first; !rc && i < resolved->target_count; i++)
		rc = apply_spec(&spec, &resolved->targets[i], err);
	resolved->weak |= spec.modifiers.weak;
	resolved->idle_term = spec.idle_term ? text_intern(spec.idle_term) : resolved->idle_term;
	/* A kind of core that the machine lacks takes nothing from the others. */
	if (spec.next && *spec.next && (!rc || rc == -ENODEV))
		rc = resolve_part(pmus, spec.next, resolved, err);
	resolved->for_all_kinds |= spec.next != NULL;
	return rc;
}

int resolve_event(struct pmus *pmus, const char *text, struct resolved *resolved, struct error *err)
{
	int rc;

	*resolved = (struct resolved){ .pmu = text_intern("cpu"),
				       .class = PMU_CORE,
				       .encoding.type = ENCODING_NO_TYPE };
	pmus_load(pmus);
	rc = resolve_part(pmus, text, resolved, err);
	if (rc) {
		resolved_free(resolved);
		return rc;
	}
	if (resolved->builtin)
		resolved->class = PMU_BUILTIN;
	else if (resolved->target_count)
		resolved->class = resolved->targets[0].pmu->class;
	return 0;
}
