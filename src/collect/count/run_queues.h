#ifndef PMTOP_COLLECT_COUNT_RUN_QUEUES_H
#define PMTOP_COLLECT_COUNT_RUN_QUEUES_H

#include <stddef.h>
#include <stdint.h>

#include "collect/task/table.h"
#include "sys/tracer.h"

/*
 * A thread that was woken and has had no CPU since makes no slice, and would pass for a sleeper.
 * Only a visit to every thread finds it, so that is done when the batch gives cause. Each such
 * thread gets its `queued_ns`, and joins `pending`: the threads whose waits go on.
 */
void run_queues_find_waiters(const struct tracer *tracer, const struct tracer_batch *batch,
			     uint64_t interval_ns, struct task_table *table, int **pending,
			     size_t *pending_count);

#endif
