#ifndef PMTOP_PMU_PLANNER_H
#define PMTOP_PMU_PLANNER_H

#include "base/error.h"
#include "model/plan.h"
#include "model/query.h"
#include "pmu/pmus.h"

struct planner_options {
	/* An event's group must fit beside whatever holds counters on these CPUs. May be NULL. */
	const struct cpuset *cpus;
};

/*
 * Groups the query's events, asking the kernel what fits. Fails only for a spec with bad syntax;
 * an event that is unknown or cannot be counted here becomes a refused counter with a reason.
 */
int planner_plan(struct pmus *pmus, const struct query *query,
		 const struct planner_options *options, struct plan **out, struct error *err);

#endif
