#ifndef PMTOP_MODEL_SHARES_H
#define PMTOP_MODEL_SHARES_H

#include "model/frame.h"

/*
 * What each thread counted on each CPU, over one snapshot or many. When groups rotate in step with
 * the scheduler, a group may see only one of a CPU's threads, and scaling the CPU's count
 * extrapolates that thread. Scaling each thread by itself does not. A zeroed one is ready.
 */
struct shares {
	struct share *threads;
	struct share *cpus; /* the sums of the threads that have been settled */
	size_t counter_count;
	bool incomplete; /* some snapshot's tasks did not cover its CPUs */
};

void shares_add(struct shares *shares, const struct snapshot *snapshot);

/* Replaces the multiplexed counts of CPU rows that cover the same snapshots. */
void shares_rebuild(struct shares *shares, struct frame_row *cpus, size_t cpu_count);
void shares_free(struct shares *shares);

#endif
