#ifndef PMTOP_COLLECT_COUNT_SLICE_TASKS_H
#define PMTOP_COLLECT_COUNT_SLICE_TASKS_H

#include "collect/task/cgroups.h"
#include "collect/task/table.h"
#include "sys/tracer.h"

/* Brings the task table up to date from BPF's slices, so that /proc need not be read. */

/* Parents before their children; then by thread, with the thread's newest slice first. */
void slices_sort(struct tracer_batch *batch);
/* How many of the `count` slices belong to the first one's process, or thread. */
size_t slices_of_process(const struct tracer_slice *slices, size_t count);
size_t slices_of_thread(const struct tracer_slice *slices, size_t count);

/* For a sum of quiet threads, their leader. */
struct task *slices_find_task(struct task_table *table, const struct tracer_slice *slice);
/* Takes all of one process's slices. Returns its leader. */
struct task *slices_learn_process(struct task_table *table, const struct scope *scope, bool btf,
				  const struct tracer_slice *slices, size_t count);
/* Gives a thread the user and the cgroup that it had during this slice. `cgroups` may be NULL. */
void slices_learn_owner(struct task *task, const struct slice *slice, struct cgroups *cgroups);
/* Likewise its name. Returns whether that is a change. */
bool slices_learn_comm(struct task *task, const struct slice *slice);
/* Takes the command lines and the paths that came with a batch. */
void slices_learn_names(struct task_table *table, struct cgroups *cgroups, struct tracer *tracer,
			struct tracer_batch *batch);

#endif
