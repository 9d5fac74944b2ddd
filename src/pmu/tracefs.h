#ifndef PMTOP_PMU_TRACEFS_H
#define PMTOP_PMU_TRACEFS_H

#include "model/plan.h"
#include "pmu/generic.h"

/* Whether tracepoints can be looked up, and if not, how to make it so. */
struct plan_access tracefs_access(void);

/* Whether it has the form of "sched:sched_switch". */
bool tracefs_is_name(const char *name);
bool tracefs_find(const char *name, uint64_t *id);
/* These add a delay or a run time at each pass, in place of 1. */
bool tracefs_counts_time(const char *name);
void tracefs_list(event_visitor *visit, void *context);

#endif
