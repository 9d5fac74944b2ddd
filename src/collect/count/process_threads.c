#include "collect/count/process_threads.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "sys/clock.h"
#include "sys/fs.h"

#define DORMANT_NS (30 * NS_PER_S)

static void add_thread(struct process_counters *process, int tid, const struct scope *scope)
{
	struct task *task = task_table_get(scope->tasks, process->pid, tid);

	if (task && !task->exited && task->leader == process->leader &&
	    (!scope->tid_count || scope_lists_thread(scope, tid) ||
	     task_is_listed(scope->tasks, task)))
		*ARRAY_PUSH(process->threads, process->thread_count) =
			(struct counted_thread){ task_hold(task), .read_ns = process->read_ns };
}

bool process_threads_list(struct process_counters *process, const struct scope *scope)
{
	struct counted_thread *known = process->threads;
	size_t known_count = process->thread_count, next = 0;
	int *tids;
	size_t count = fs_list_ids(FS_PROC, &tids, "%d/task", process->pid);

	process->threads = NULL;
	process->thread_count = 0;
	for (size_t i = 0; i <= count; i++) {
		bool is_known = false;

		for (; next < known_count && (i == count || known[next].task->tid <= tids[i]);
		     next++) {
			*ARRAY_PUSH(process->threads, process->thread_count) = known[next];
			is_known = i < count && known[next].task->tid == tids[i];
		}
		if (i < count && !is_known)
			add_thread(process, tids[i], scope);
	}
	free(known);
	free(tids);
	return count != 0;
}

/* One that only could not be read may be found again, and its old figures are no baseline then. */
void process_threads_forget(struct counted_thread *thread)
{
	thread_counters_close(&thread->counters);
	task_forget_usage(thread->task);
	task_release(thread->task);
}

bool process_threads_is_dormant(const struct task *task, uint64_t now_ns)
{
	return task->usage && task->state == 'S' && !task->stat_is_stale &&
	       (!task->ran_ns || task->ran_ns + DORMANT_NS < now_ns);
}

uint64_t process_threads_sum_ns(const struct process_counters *process)
{
	uint64_t sum_ns = 0;

	for (const struct counted_thread *thread = process->threads;
	     thread < process->threads + process->thread_count; thread++)
		if (thread->task->usage && !thread->task->exited &&
		    (!thread->is_read || thread->is_kept))
			sum_ns += thread->task->usage->figures[TASK_CPU_NS];
	return sum_ns;
}
