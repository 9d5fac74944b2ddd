#ifndef PMTOP_COLLECT_COUNT_CGROUP_COUNTERS_H
#define PMTOP_COLLECT_COUNT_CGROUP_COUNTERS_H

#include "model/plan.h"
#include "model/snapshot.h"

/* What cgroups count themselves: quota, throttling, pressure and memory, on v2 or v1. */
struct cgroup_counters;

/* Borrows the plan, and takes the first readings. */
struct cgroup_counters *cgroup_counters_open(const struct plan *plan);
/* Adds a row for the cgroup of each of the snapshot's tasks. */
void cgroup_counters_read(struct cgroup_counters *counters, struct snapshot *snapshot);
void cgroup_counters_close(struct cgroup_counters *counters);

#endif
