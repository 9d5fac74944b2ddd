#ifndef PMTOP_COLLECT_COUNT_QUIET_THREADS_H
#define PMTOP_COLLECT_COUNT_QUIET_THREADS_H

#include <stddef.h>
#include <stdint.h>

#include "collect/task/table.h"
#include "sys/tracer.h"

/*
 * A row costs far more than a slice. So where thousands of threads each do next to nothing, and
 * nobody looks at them one by one, their slices are summed for each process first.
 */

struct quiet_limits {
	uint64_t interval_ns;
	uint64_t began_boot_ns;
	const int *pending; /* threads whose waits go on from the last interval */
	size_t pending_count;
	size_t read_count; /* of each slice */
};

/*
 * Replaces the quiet threads' slices by one for each process, CPU and owner. Those have the tid
 * ROW_TID_QUIET, and say in `threads` for how many they stand, each thread counting once.
 */
void quiet_threads_sum(struct task_table *table, const struct quiet_limits *limits,
		       struct tracer_batch *batch);

#endif
