#ifndef PMTOP_PMU_PROBE_H
#define PMTOP_PMU_PROBE_H

#include "base/cpuset.h"
#include "model/plan.h"
#include "sys/perf.h"

/* In place of a CPU: try it on this process. */
#define PROBE_OWN_TASK (-1)

/* Results of a probe, beside 0 and a negative errno. */
#define PROBE_NEVER_RUNS 1

/* Events to try together; the first leads. */
struct probe_group {
	struct encoding members[PERF_GROUP_MAX];
	size_t count;
};

/* One of `cpus`, within `wanted` (may be NULL) if possible; -1 if there are none. */
int probe_pick_cpu(const struct cpuset *cpus, const struct cpuset *wanted);

/* Opens one event, disabled. Returns the descriptor or -errno. */
int probe_open(const struct encoding *encoding, int cpu);

/* Whether the kernel accepts the group and runs it. With an errno, `*refused` is the member. */
int probe_try(const struct probe_group *group, int cpu, size_t *refused);

/* Whether these groups, each accepted already, can all be on the PMU at once. */
bool probe_together(const struct probe_group *groups, size_t count, int cpu);

#endif
