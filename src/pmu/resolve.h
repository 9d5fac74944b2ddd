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
	bool limited; /* to user mode for lack of privilege, rather than by its spelling */
	bool vouched; /* the kernel gave this very encoding, so it needs no probe */
};

/* What a spelling means on this machine. */
struct resolved {
	enum builtin_id builtin;
	struct target *targets; /* a kind of core, or an instance of a device, each */
	size_t target_count;
	bool weak;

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

/*
 * Cycles as the kind of core of that name ("" where all are alike) counts them on this kernel, for
 * a caller that has no plan for them.
 */
struct encoding resolve_cycles(const char *core_kind);

/* Its target on that PMU, or NULL. */
const struct target *resolved_find(const struct resolved *resolved, const struct pmu *pmu);

#endif
