#ifndef PMTOP_COLLECT_COUNT_SLICE_SCOPE_H
#define PMTOP_COLLECT_COUNT_SLICE_SCOPE_H

#include "collect/task/cgroups.h"
#include "collect/task/table.h"
#include "model/plan.h"
#include "model/snapshot.h"
#include "sys/slice.h"

/* Tasks join and leave a scope as their name, user or cgroup changes, and a slice ends there. */

/* For the idle task, and tasks that have no ids here. Of those, only their owners are known. */
bool scope_has_nameless(const struct scope *scope, struct cgroups *cgroups,
			const struct slice *slice);

/*
 * Whether the thread, which must have that slice's owner, was in scope during `slice`. It is left
 * with whichever of its names is listed. `*renamed` tells whether a rename took it in or out since.
 */
bool scope_had_slice(const struct scope *scope, struct task *task, const struct slice *slice,
		     const struct slice *newest, bool *renamed);

/* Of the figures that are left after a slice outside the scope, which ended `since_ns` ago. */
void scope_limit_sleep(struct task_usage *left, uint64_t since_ns);

/* Marks the last row of a thread that has joined or left the scope in this interval. */
void scope_mark_change(const struct plan *plan, struct snapshot_row *row, bool joined, bool left,
		       bool slept);

/* With -C. */
void scope_withhold_sleep(const struct plan *plan, struct snapshot_row *row);

#endif
