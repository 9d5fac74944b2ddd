#include "collect/count/slice_scope.h"

#include <sys/param.h>

#include "collect/count/slice_tasks.h"

bool scope_has_nameless(const struct scope *scope, struct cgroups *cgroups,
			const struct slice *slice)
{
	bool shown = scope->command ? slice->flags & SLICE_FOLLOWED : !scope_names_tasks(scope);

	if (scope->by_user)
		shown &= slice->pid && slice->uid == scope->uid;
	if (scope->cgroup)
		shown &= slice->cgroup_id &&
			 cgroups_within(cgroups_path(cgroups, slice->cgroup_id, 0), scope->cgroup);
	return shown;
}

bool scope_had_slice(const struct scope *scope, struct task *task, const struct slice *slice,
		     const struct slice *newest, bool *renamed)
{
	bool is_in, was_in;

	if (!scope->name_count || task != task->leader)
		return task_in_scope(scope->tasks, task);
	slices_learn_comm(task, newest);
	is_in = task_in_scope(scope->tasks, task);
	if (!slices_learn_comm(task, slice))
		return is_in;
	was_in = task_in_scope(scope->tasks, task);
	*renamed = is_in != was_in;
	if (is_in)
		slices_learn_comm(task, newest);
	return was_in;
}

void scope_limit_sleep(struct task_usage *left, uint64_t since_ns)
{
	uint64_t *figures = left->figures;
	uint64_t awake_ns = figures[TASK_CPU_NS] + figures[TASK_RUNQ_NS] + figures[TASK_BLOCKED_NS];

	figures[TASK_SLEEP_NS] = MIN(figures[TASK_SLEEP_NS], since_ns - MIN(since_ns, awake_ns));
}

void scope_mark_change(const struct plan *plan, struct snapshot_row *row, bool joined, bool left,
		       bool slept)
{
	row->key.joined_scope = joined;
	row->key.left_scope = left;
	for (size_t i = 0; slept && i < plan->counter_count; i++)
		if (plan->counters[i].builtin == BUILTIN_OS_SLEEP_NS)
			readings_mark_estimated(&row->readings[i], 1,
						"the task slept both inside the scope and outside");
}

void scope_withhold_sleep(const struct plan *plan, struct snapshot_row *row)
{
	for (size_t i = 0; i < plan->counter_count; i++)
		if (plan->counters[i].builtin == BUILTIN_OS_SLEEP_NS)
			row->readings[i] = reading_missing(
				VALUE_UNSUPPORTED, "a sleeping task is on no CPU: leave out -C");
}
