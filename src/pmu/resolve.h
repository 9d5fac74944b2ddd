#ifndef PMTOP_PMU_RESOLVE_H
#define PMTOP_PMU_RESOLVE_H

#include "pmu/pmu.h"
#include "pmu/spec.h"

/* An event as one PMU counts it. */
struct target {
	struct pmu *pmu;
	struct encoding encoding;
	enum counter_kind kind;
	double scale;
	const char *unit; /* interned */
	bool per_package;
	bool limited;  /* to user mode for lack of privilege, rather than by its spelling */
	bool unlisted; /* typed by its code, which sysfs says that the core lacks */
	bool vouched;  /* the kernel gave this very encoding, so it needs no probe */
};

/* What a spelling means on this machine. */
struct resolved {
	enum builtin_id builtin;
	struct target *targets; /* a kind of core, or an instance of a device, each */
	size_t target_count;
	bool weak;
	bool for_all_kinds;    /* it names no kind of core, so those without a target lack it */
	const char *idle_term; /* one that only perf record acts on; interned, or NULL */

	/* With neither builtin nor targets: why, and as much as the spelling itself tells. */
	struct plan_access missing;
	const char *pmu; /* interned */
	enum pmu_class class;
	struct encoding encoding;
};

/*
 * Returns 0, also for an event that is known but missing here; -ENODEV for a pmu/terms/ that
 * names what this machine lacks; -ENOENT for an unknown name; -EINVAL for nonsense. `resolved` is
 * filled in as far as possible either way, and needs resolved_free().
 */
int resolve_event(struct pmus *pmus, const char *text, struct resolved *resolved,
		  struct error *err);
void resolved_free(struct resolved *resolved);

/* Cycles on that kind of core, to show where an event that it lacks would have counted. */
struct target resolve_stand_in(struct pmus *pmus, struct pmu *pmu);

struct plan_access access_no_pmu(void);

/* Its target on that PMU, or NULL. */
const struct target *resolved_find(const struct resolved *resolved, const struct pmu *pmu);

#endif
