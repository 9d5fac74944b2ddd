#ifndef PMTOP_MODEL_RESCALE_H
#define PMTOP_MODEL_RESCALE_H

#include "model/frame.h"

/*
 * What each thread counted on each CPU, over one snapshot or many. When groups rotate in step with
 * the scheduler, a group may see only one of a CPU's threads, and scaling the CPU's count
 * extrapolates that thread. Scaling each thread by itself does not. A zeroed one is ready.
 */
struct rescale {
	struct slice_sum *threads;
	struct slice_sum *cpus; /* the sums of the threads that are no longer in `threads` */
	size_t counter_count;
	bool incomplete; /* some snapshot's tasks did not cover its CPUs */
};

void rescale_add(struct rescale *rescale, const struct snapshot *snapshot);

/* Replaces the multiplexed counts of CPU rows that cover the same snapshots. */
void rescale_cpus(struct rescale *rescale, struct frame_row *cpus, size_t cpu_count);
void rescale_free(struct rescale *rescale);

#endif
