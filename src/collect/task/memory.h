#ifndef PMTOP_COLLECT_TASK_MEMORY_H
#define PMTOP_COLLECT_TASK_MEMORY_H

#include "collect/task/task.h"
#include "model/plan.h"
#include "model/snapshot.h"

/*
 * Reads a process's resident memory at the interval's end; a second call changes nothing. With
 * `is_new` it began in this interval, so all of it is growth.
 */
void task_memory_read(struct task *task, const struct plan *plan, bool is_new);
/* The same with figures that the caller has. */
void task_memory_update(struct task *task, uint64_t bytes, uint64_t peak_bytes, bool is_new);

/* Sets the os.rss_ readings of one of the process's rows. */
void task_memory_fill(const struct task *task, const struct plan *plan, uint64_t interval_ns,
		      struct reading *readings);

#endif
