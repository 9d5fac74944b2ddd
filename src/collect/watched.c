#include "collect/watched.h"

#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "collect/cgroups.h"
#include "collect/figures.h"
#include "collect/scope.h"
#include "sys/fs.h"

#define ATTACH_TRIES 4
#define PROC_SLACK_NS 2000000
#define EXITED_THREADS "[exited threads]"

static const char forgotten[] = "/proc forgets a task when it exits";
static const char unattached[] = "the thread has no counters yet: it is new, or others are busier";

bool watched_in_scope(const struct watched *process, const struct scope *scope)
{
	return (!scope->by_user || process->uid == scope->uid) &&
	       (!scope->cgroup || cgroups_within(process->cgroup, scope->cgroup));
}

static struct row_key key_of(const struct watched *process, const struct watched_thread *thread)
{
	struct row_key key = row_key_blank();

	key.pid = process->pid;
	key.process_born = process->stat.start_ticks;
	key.process_comm = process->stat.comm;
	key.process_exited = process->gone;
	key.cgroup = process->cgroup;
	key.cmdline = process->cmdline;
	key.cpu = thread ? thread->stat.last_cpu : process->stat.last_cpu;
	key.tid = thread ? thread->tid : 0;
	key.comm = thread ? thread->stat.comm : EXITED_THREADS;
	key.exited = !thread || thread->stat.dead;
	key.thread_born = thread ? thread->stat.start_ticks : 0;
	key.includes = process->inherits ? INCLUDES_THREADS : INCLUDES_NOTHING;
	return key;
}

static void add_row(const struct watched *process, const struct watched_thread *thread,
		    const struct watch_context *context, uint64_t span_ns,
		    struct snapshot *snapshot)
{
	struct row_key key = key_of(process, thread);
	bool attached = thread && thread->attachment.plan;
	const struct cpuset *cpus = context->scope->cpus;
	struct snapshot_row *row;

	if (!snapshot || !watched_in_scope(process, context->scope) ||
	    (cpus && !attached && !cpuset_has(cpus, key.cpu)))
		return;
	row = snapshot_add_row(snapshot, PANE_TASK, &key, span_ns);
	for (size_t i = 0; i < context->plan->counter_count; i++) {
		struct reading *reading = &row->readings[i];

		*reading = context->scratch[i];
		if (cpus && reading->present && reading->state == VALUE_EXACT &&
		    !(attached && attachment_covers(context->plan, i))) {
			reading->state = VALUE_ESTIMATED;
			reading->reason =
				"from /proc, which knows only the CPU that a task ran on last";
		}
	}
}

/* The counters that descriptors would supply get `instead`, unless /proc has them. */
static void start_readings(const struct watch_context *context, struct reading instead)
{
	for (size_t i = 0; i < context->plan->counter_count; i++)
		context->scratch[i] =
			attachment_covers(context->plan, i) ? instead : context->blank[i];
}

static struct reading why_unattached(const struct watched *process,
				     const struct watched_thread *thread, const struct plan *plan)
{
	if (process->inherits)
		return (struct reading){ 0 };
	if (plan->tasks.state != VALUE_EXACT)
		return reading_missing(plan->tasks.state, plan->tasks.reason);
	if (thread && thread->refusal)
		return group_failure(thread->refusal);
	return reading_missing(VALUE_NOT_COUNTED, thread ? unattached : "the threads have exited");
}

/* Returns false once the thread is gone, or its id is another's. */
static bool read_usage(const struct watched *process, struct watched_thread *thread,
		       const struct watch_context *context, struct task_usage *increase)
{
	bool known = thread->stat.comm[0] || thread->stat.start_ticks;
	struct task_status status = { 0 };
	struct task_stat stat;
	uint64_t cpu_ns = 0;
	bool precise = !task_read_thread_ns(process->pid, thread->tid, &cpu_ns);

	*increase = (struct task_usage){ 0 };
	if (known && precise && cpu_ns == thread->usage.figures[TASK_CPU_NS])
		return true;
	if (task_read_stat(process->pid, thread->tid, &stat) ||
	    (known && stat.start_ticks != thread->stat.start_ticks))
		return false;
	thread->stat = stat;
	if (precise)
		stat.own.figures[TASK_CPU_NS] = cpu_ns;
	if (figures_needed(context->plan, TASK_SWITCHES, false))
		task_read_status(thread->tid, &status);
	stat.own.figures[TASK_SWITCHES] = status.switches;
	*increase = figures_advance(&thread->usage, &stat.own);
	return true;
}

static void add_usage(struct task_usage *sum, const struct task_usage *part)
{
	for (int i = 0; i < TASK_FIGURE_COUNT; i++)
		sum->figures[i] += part->figures[i];
}

/* An exited thread's descriptors still tell what it did; the process's remainder must not repeat
 * it. */
static void settle_exited(struct watched *process, const struct watch_context *context)
{
	struct task_usage shown = { 0 };

	for (size_t i = 0; i < context->plan->counter_count; i++) {
		int figure = figure_of_counter(&context->plan->counters[i]);

		if (figure >= 0 && attachment_covers(context->plan, i))
			shown.figures[figure] = context->scratch[i].count;
		else if (figure >= 0)
			context->scratch[i] = reading_missing(VALUE_NOT_COUNTED, forgotten);
	}
	if (!process->inherits)
		add_usage(&process->reported, &shown);
}

static void detach_all(struct watched *process)
{
	for (size_t i = 0; i < process->thread_count; i++)
		attachment_close(&process->threads[i].attachment);
}

/* Returns whether to keep the thread. */
static bool read_thread(struct watched *process, struct watched_thread *thread,
			const struct watch_context *context, struct snapshot *snapshot)
{
	bool attached = thread->attachment.plan != NULL, ran = false, lost, late;
	struct task_usage increase = { 0 };
	bool exists = !process->gone && read_usage(process, thread, context, &increase);
	uint64_t span_ns = process->inherits ? 0 : increase.figures[TASK_CPU_NS];

	start_readings(context, why_unattached(process, thread, context->plan));
	add_usage(&process->reported, &increase);
	/* An exited thread's last counts stay in its process's totals, but these are gone too. */
	lost = process->gone && !attached && !process->inherits && !thread->stat.dead;
	thread->stat.dead |= !exists;
	thread->recent_ns = increase.figures[TASK_CPU_NS];
	for (int i = 0; i < TASK_FIGURE_COUNT; i++)
		ran |= increase.figures[i] != 0;
	if (attached)
		ran |= attachment_read(&thread->attachment, context->scratch, &span_ns);
	else if (lost)
		start_readings(context, reading_missing(VALUE_NOT_COUNTED, forgotten));
	else if (!ran && !process->inherits)
		start_readings(context, reading_exact(0, 0));
	/* The descriptors were opened a little into their first interval; /proc saw all of it. */
	late = thread->attachment.read_count == 1 && !thread->attachment.bound;
	if (attached && exists && !late &&
	    attachment_was_dropped(&thread->attachment, span_ns, thread->recent_ns,
				   PROC_SLACK_NS)) {
		if (process->inherits)
			detach_all(process);
		attachment_close(&thread->attachment);
		attached = process->inherits = false;
		span_ns = thread->recent_ns;
		start_readings(context, attachment_dropped_reading());
	}
	if (exists)
		figures_fill(context->plan, &increase, (attached && !late) || process->inherits,
			     context->scratch);
	else if (attached || lost)
		settle_exited(process, context);
	if (process->inherits && !attached) {
		/* Its creator's row has the rest, so this goes in the first thread's. */
		if (ran && figures_needed(context->plan, -1, true))
			add_row(process, process->threads, context, 0, snapshot);
	} else if (ran || lost ||
		   (exists && (context->wants->idle_tasks || scope_names_tasks(context->scope)))) {
		add_row(process, thread, context, span_ns, snapshot);
	}
	/* Descriptors that threads have inherited go on counting after their own thread is gone. */
	return exists || (process->inherits && attached && !process->gone);
}

/* Merges the threads that /proc lists now into those that are known. False if it lists none. */
static bool list_threads(struct watched *process, const struct scope *scope)
{
	struct watched_thread *known = process->threads;
	size_t known_count = process->thread_count, next = 0;
	int *tids;
	size_t count = fs_list_ids(FS_PROC, &tids, "%d/task", process->pid);

	process->threads = NULL;
	process->thread_count = 0;
	for (size_t i = 0; i <= count; i++) {
		bool is_known = false;

		for (; next < known_count && (i == count || known[next].tid <= tids[i]); next++) {
			*ARRAY_PUSH(process->threads, process->thread_count) = known[next];
			is_known = i < count && known[next].tid == tids[i];
		}
		if (i < count && !is_known && scope_has_thread(scope, process->pid, tids[i]))
			ARRAY_PUSH(process->threads, process->thread_count)->tid = tids[i];
	}
	free(known);
	free(tids);
	return count != 0;
}

static void read_threads(struct watched *process, const struct watch_context *context,
			 struct snapshot *snapshot)
{
	size_t kept = 0;

	if (!process->gone)
		list_threads(process, context->scope);
	for (size_t i = 0; i < process->thread_count; i++) {
		if (read_thread(process, &process->threads[i], context, snapshot))
			process->threads[kept++] = process->threads[i];
		else
			attachment_close(&process->threads[i].attachment);
	}
	process->thread_count = kept;
}

/* The process's totals were read before its threads', so only exited threads can leave a rest. */
static void add_remainder(struct watched *process, const struct watch_context *context,
			  struct snapshot *snapshot)
{
	struct task_usage rest = figures_advance(&process->reported, &process->stat.own);
	const struct plan *plan = context->plan;

	if ((!rest.figures[TASK_CPU_NS] && !rest.figures[TASK_FAULTS]) ||
	    !scope_has_pid(context->scope, process->pid) ||
	    (process->inherits && !figures_needed(plan, -1, true)))
		return;
	start_readings(context, why_unattached(process, NULL, plan));
	figures_fill(plan, &rest, process->inherits, context->scratch);
	for (size_t i = 0; i < plan->counter_count; i++)
		if (figure_of_counter(&plan->counters[i]) == TASK_SWITCHES &&
		    context->scratch[i].present)
			context->scratch[i] =
				reading_missing(VALUE_NOT_COUNTED, "the threads have exited");
	add_row(process, NULL, context, process->inherits ? 0 : rest.figures[TASK_CPU_NS],
		snapshot);
}

static void read_details(struct watched *process, const struct watch_context *context)
{
	struct task_status status;

	if (context->scope->by_user && !task_read_status(process->pid, &status))
		process->uid = status.uid;
	if (context->scope->cgroup || context->wants->kinds & 1U << PANE_CGROUP) {
		free(process->cgroup);
		process->cgroup = task_read_cgroup(process->pid);
	}
	if (context->wants->cmdlines) {
		free(process->cmdline);
		process->cmdline = task_read_cmdline(process->pid);
	}
}

static int read_process(const struct watched *process, struct task_stat *stat)
{
	int result = task_read_stat(process->pid, 0, stat);

	if (!result)
		task_read_process_ns(process->pid, &stat->own.figures[TASK_CPU_NS]);
	return result;
}

void watched_read(struct watched *process, const struct watch_context *context,
		  struct snapshot *snapshot)
{
	bool known = process->thread_count != 0, ended;
	struct task_stat stat;
	uint64_t cpu_ns = 0;

	if (!task_read_process_ns(process->pid, &cpu_ns) && known && cpu_ns == process->cpu_ns &&
	    !context->wants->idle_tasks && !scope_names_tasks(context->scope)) {
		for (size_t i = 0; i < process->thread_count; i++)
			process->threads[i].recent_ns = 0;
		return;
	}
	process->cpu_ns = cpu_ns;
	process->gone = read_process(process, &stat) ||
			(known && stat.start_ticks != process->stat.start_ticks);
	if (!process->gone) {
		process->stat = stat;
		read_details(process, context);
	}
	read_threads(process, context, snapshot);
	if (process->gone)
		return;
	ended = stat.dead && stat.thread_count <= 1;
	if (snapshot)
		add_remainder(process, context, snapshot);
	else if (!read_process(process, &stat))
		process->reported = stat.own;
	for (size_t i = snapshot ? snapshot->tables[PANE_TASK].row_count : 0;
	     ended && i && snapshot->tables[PANE_TASK].rows[i - 1].key.pid == process->pid; i--)
		snapshot->tables[PANE_TASK].rows[i - 1].key.process_exited = true;
}

static bool attach_all(struct watched *process, const struct watch_context *context)
{
	for (size_t i = 0; i < process->thread_count; i++) {
		int result = attachment_open(&process->threads[i].attachment, context->plan,
					     process->threads[i].tid, INHERIT_THREADS,
					     context->scope->cpus);

		if (result && result != -ESRCH)
			return false;
	}
	return true;
}

/* A thread that starts meanwhile may or may not have inherited, so then it is all done again. */
void watched_attach_whole(struct watched *process, const struct watch_context *context)
{
	for (int tries = 0; tries < ATTACH_TRIES; tries++) {
		size_t count = process->thread_count;
		bool attached = attach_all(process, context);

		process->inherits = attached && list_threads(process, context->scope) &&
				    process->thread_count == count;
		if (process->inherits)
			return;
		detach_all(process);
		if (!attached)
			return;
	}
}

void watched_clear(struct watched *process)
{
	detach_all(process);
	free(process->threads);
	free(process->cgroup);
	free(process->cmdline);
	*process = (struct watched){ .pid = process->pid };
}
