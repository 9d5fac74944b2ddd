#ifndef PMTOP_PMU_ACCESS_H
#define PMTOP_PMU_ACCESS_H

#include "pmu/resolve.h"

/* What perf lets this process count. Each refusal names its cause and the smallest remedy. */
struct access {
	struct plan_access cpus;   /* whole CPUs */
	struct plan_access tasks;  /* its own tasks */
	struct plan_access kernel; /* what those do in kernel mode */
};

void access_probe(struct access *access);

/*
 * Fits the target's encoding to what is permitted. The result is a refusal, or `exact` with a
 * reason if the count is limited to user mode.
 */
struct plan_access access_fit(const struct access *access, struct target *target);

/* Why opening this target alone failed with `code`, a negative errno. */
struct plan_access access_explain(const struct target *target, int code);

/* A refusal, if the event's modifiers ask for what the kernel does not tell apart. */
struct plan_access access_check_modes(const struct target *target);

struct plan_access access_dead_pmu(void);

/* Why a group that opens may get no time on the PMU. */
const char *access_never_runs(void);

bool access_watchdog_is_on(void);

#endif
