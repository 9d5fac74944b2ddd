#ifndef PMTOP_COLLECT_TRACED_H
#define PMTOP_COLLECT_TRACED_H

#include "collect/cpus.h"
#include "collect/request.h"
#include "model/snapshot.h"

/* Task rows from BPF: each CPU's counters, split among threads at every context switch. */
struct traced;

/*
 * Borrows `cpus`, whose counters it reads, the scope and the wants. `previous`, which may be NULL
 * and stays the caller's, passes on the identities of tasks and the table size that they need.
 */
int traced_open(const struct cpus *cpus, const struct scope *scope,
		const struct collect_request *wants, struct traced *previous, struct traced **out,
		struct error *err);
void traced_close(struct traced *traced);

/* After cpus_follow_hotplug(): starts reading the CPUs that it opened. */
void traced_follow_hotplug(struct traced *traced);

/*
 * Ends the interval: adds the task rows, and the CPU rows as their sums. Returns true when the
 * table has become too small, so that it should be opened again.
 */
bool traced_read(struct traced *traced, struct cpus *cpus, struct snapshot *snapshot);

#endif
