#ifndef PMTOP_PMU_EMIT_H
#define PMTOP_PMU_EMIT_H

/* The planner's work in progress, and the writing of its decisions into the plan. */

#include "model/query.h"
#include "pmu/packing.h"

/* One event's share in one packing. */
struct claim {
	size_t event, packing, item;
	const char *limit; /* "user mode only", or NULL */
	bool served;
};

struct link {
	size_t event, counter;
};

struct planner {
	struct pmus *pmus;
	const struct query *query;
	const struct cpuset *wanted_cpus;
	struct access access;
	struct plan *plan;
	struct resolved *resolved; /* for each event */
	struct packing *packings;
	size_t packing_count;
	struct claim *claims;
	size_t claim_count;
	struct link *links;
	size_t link_count;
};

/* A counter that is never opened, alone in its group. It moves when another is added. */
struct plan_counter *emit_unopened(struct planner *planner, size_t event,
				   const struct target *target, struct plan_access why);
void emit_builtin(struct planner *planner, size_t event, enum builtin_id id);

/* For an event that resolved to no PMU. */
void emit_missing(struct planner *planner, size_t event, struct plan_access why);

/* One group of the packing at `index`. */
void emit_group(struct planner *planner, size_t index, const struct packed_group *packed);

/* Refuses each claim that no group took. */
void emit_unserved(struct planner *planner);

/* Last of all: gives each of the query's events its counters. */
void emit_events(struct planner *planner);

#endif
