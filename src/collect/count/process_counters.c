#include "collect/count/process_counters.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/count/proc_counters.h"
#include "collect/count/process_rows.h"
#include "collect/count/process_threads.h"
#include "collect/task/memory.h"
#include "sys/clock.h"
#include "sys/fs.h"

#define OPEN_TRIES 4
#define PROC_SLACK_NS 2000000
/* A named process with no more threads than this has each one's state read. */
#define FEW_THREADS 256
/* The interval in which a stat file is skipped, that in which it is read, and one for the rest of
 * what the thread did between the reads of its process's file and its own. */
#define STALE_INTERVALS 3
/* Quiet threads take turns to have their states read: this many of a process, or one in so many. */
#define STATES_READ 8
#define MOST_TURNS 16
/* With more threads, holding their directory open saves more than it costs. */
#define DIRECTORY_THREADS 8

static const char forgotten[] = "/proc forgets a task when it exits";

/* A start time is rounded down to a tick, so the tick in which the interval began counts too. */
static bool is_new(const struct process_context *context, const struct task *task)
{
	return context->snapshot && task->born >= task_born_at(context->began_boot_ns);
}

/* Tasks are read one after another, and on a busy machine pmtop can be held up between two. */
static int64_t take_skew(const struct process_context *context, uint64_t *read_ns)
{
	uint64_t before_ns = *read_ns;

	*read_ns = clock_now_ns();
	return before_ns && context->snapshot
		       ? snapshot_skew_ns(context->snapshot, *read_ns - before_ns)
		       : 0;
}

/* An exited thread's events still tell what it did; the process's rest must not repeat it. */
static void settle_exited(struct process_counters *process, const struct process_context *context)
{
	struct task_usage shown = { 0 };

	for (size_t i = 0; i < context->plan->counter_count; i++) {
		int figure = figure_of_counter(&context->plan->counters[i]);

		if (figure >= 0 && thread_counters_covers(context->plan, i))
			shown.figures[figure] = context->scratch[i].count;
		else if (figure >= 0)
			context->scratch[i] = reading_missing(VALUE_NOT_COUNTED, forgotten);
	}
	if (!process->inherits)
		proc_counters_add(&process->reported, &shown);
}

static void close_all(struct process_counters *process)
{
	for (size_t i = 0; i < process->thread_count; i++)
		thread_counters_close(&process->threads[i].counters);
}

static uint64_t life_ns(const struct process_context *context, const struct task *task,
			int64_t skew_ns)
{
	uint64_t interval_ns = context->snapshot ? context->snapshot->interval_ns + skew_ns : 0;
	uint64_t late_ns = task->born - MIN(task->born, context->began_boot_ns);

	return task->state == 'Z' ? 0 : interval_ns - MIN(interval_ns, late_ns);
}

/* Reads the thread's events. Returns false if they have stopped counting it, and closes them. */
static bool read_events(struct process_counters *process, struct counted_thread *thread,
			const struct process_context *context, const struct task_usage *increase,
			bool *ran)
{
	bool was_counting =
		!thread->task->exited && (thread->counters.read_count || thread->counters.bound);
	bool replaced = was_counting && increase->missing & FIGURE(CPU_NS);

	*ran |= thread_counters_read(&thread->counters, context->scratch, &thread->span_ns);
	process->counted_ns += thread->span_ns;
	if (!replaced &&
	    !(was_counting && thread_counters_was_dropped(&thread->counters, thread->span_ns,
							  thread->recent_ns, PROC_SLACK_NS)))
		return true;
	if (process->inherits)
		close_all(process);
	thread_counters_close(&thread->counters);
	process->inherits = false;
	thread->span_ns = thread->recent_ns;
	process_rows_begin(context,
			   replaced ? reading_missing(VALUE_NOT_COUNTED,
						      "another thread took its id by an exec")
				    : thread_counters_dropped_reading());
	return false;
}

bool process_counters_uses_events(const struct process_counters *process,
				  const struct counted_thread *thread, const struct scope *scope)
{
	return process->inherits || thread->counters.bound ||
	       (thread->counters.plan && scope_lists_thread(scope, thread->task->tid));
}

/* The figures that a living thread's row takes from /proc. Ask before its events are read. */
static unsigned figures_from_proc(const struct process_counters *process,
				  const struct counted_thread *thread,
				  const struct process_context *context)
{
	const struct thread_counters *counters = &thread->counters;

	if (process_counters_uses_events(process, thread, context->scope))
		return context->refused_figures;
	/* Events are opened a little into their first interval; /proc saw all of it. */
	if (!counters->read_count)
		return context->figures;
	/* The two are not read at once, so a change-over would lose the faults in between. */
	return context->refused_figures | (context->figures & ~FIGURE(CPU_NS));
}

/* `arrivals` is how often it came onto a CPU: /proc's time is brought up to date at each switch. */
static void add_missed_time(struct process_counters *process, struct counted_thread *thread,
			    const struct process_context *context, uint64_t arrivals)
{
	uint64_t missed_ns;

	if (arrivals * NS_PER_MS > thread->recent_ns)
		thread->lead_ns = 0;
	missed_ns = thread_counters_missed_ns(&thread->lead_ns, thread->span_ns, thread->recent_ns,
					      thread->task->state == 'R');
	thread_counters_add_time(context->plan, missed_ns, context->scratch);
	thread->span_ns += missed_ns;
	process->counted_ns += missed_ns;
}

/* Whether its events, when next read, will cover the same time as /proc's figures. */
static bool is_comparable(const struct counted_thread *thread,
			  const struct process_context *context)
{
	return context->snapshot && thread->counters.read_count && !thread->counters.bound;
}

static bool may_assume_sleep(const struct process_counters *process, const struct scope *scope)
{
	return !scope_names_tasks(scope) || process->thread_count > FEW_THREADS;
}

/* How little the thread must do to be summed with others. Zeroed if it needs a row in any case. */
static struct quiet_limit quiet_limit_of(const struct process_counters *process,
					 const struct counted_thread *thread,
					 const struct process_context *context)
{
	uint64_t active_ns =
		context->may_sum
			? (uint64_t)(TASK_BUSY_SHARE * (double)context->snapshot->interval_ns)
			: 0;

	/* Its events count its heirs too, of which its own time says nothing: hence its last span.
	 */
	if (thread->span_ns >= active_ns || !process->has_baseline ||
	    thread->task == process->leader || !may_assume_sleep(process, context->scope) ||
	    task_was_busy(thread->task, thread->read_ns))
		return (struct quiet_limit){ 0 };
	return (struct quiet_limit){ process->in_scope ? busiest_least_ns(context->busiest)
						       : UINT64_MAX,
				     active_ns };
}

static struct proc_shortcuts shortcuts_for(const struct process_counters *process,
					   const struct counted_thread *thread,
					   const struct process_context *context, bool slept)
{
	uint64_t turns = MAX(MIN(process->thread_count / STATES_READ, MOST_TURNS), 1);

	return (struct proc_shortcuts){
		.slept = slept,
		.may_assume_sleep = may_assume_sleep(process, context->scope),
		.quiet = quiet_limit_of(process, thread, context),
		.needs_state = (process->read_count + (uint64_t)thread->task->tid) % turns == 0,
		.threads_directory =
			process->threads_directory < 0 ? NULL : &process->threads_directory,
	};
}

/* One that was read in full may have turned out quiet all the same. */
static bool is_quiet(const struct counted_thread *thread, const struct task_usage *increase,
		     struct quiet_limit limit)
{
	return thread->task->stat_is_stale ||
	       (thread->task->state == 'S' && proc_counters_is_quiet(increase, limit) &&
		thread->span_ns < limit.active_ns);
}

/* Returns whether the thread exists. `undated` gets faults that are only estimated. */
static bool read_proc(struct process_counters *process, struct counted_thread *thread,
		      const struct process_context *context, struct proc_shortcuts shortcuts,
		      struct task_usage *increase, struct task_usage *undated)
{
	struct task *task = thread->task;
	bool was_stale = task->stat_is_stale;

	if (process->gone || task->exited ||
	    !proc_counters_read(task, context->figures, is_new(context, task), shortcuts, increase))
		return false;
	if (task->stat_is_stale) {
		task->waits.user_share = process->user_share;
		process->stale_intervals = STALE_INTERVALS;
	} else if (was_stale) {
		*undated = proc_counters_take_undated(task, increase);
	}
	return true;
}

/* What a thread without a row of its own has `undated` stays in its process's rest. */
static void add_thread_row(struct process_counters *process, const struct counted_thread *thread,
			   const struct process_context *context, bool summed, int64_t skew_ns,
			   const struct task_usage *undated)
{
	if (summed) {
		process_rows_add_quiet(process, thread->task, context, thread->span_ns, skew_ns);
	} else if (process->inherits && !thread->counters.plan) {
		/* Its creator's row has the rest, so this goes in the first thread's. */
		process_rows_add(process, process->threads, context, 0, 0);
	} else {
		process_rows_add(process, thread, context, thread->span_ns, skew_ns);
		if (undated->figures[TASK_FAULTS] && process->has_baseline)
			process_rows_add_undated(process, thread->task, undated);
	}
}

/* Returns whether to keep the thread. */
static bool read_thread(struct process_counters *process, struct counted_thread *thread,
			const struct process_context *context, bool slept)
{
	struct task *task = thread->task;
	bool opened = thread->counters.plan != NULL, ran = false, pending, has_row;
	struct task_usage increase = { 0 }, undated = { 0 };
	int64_t skew_ns = take_skew(context, &thread->read_ns);
	uint64_t arrivals = task->arrivals;
	struct proc_shortcuts shortcuts = shortcuts_for(process, thread, context, slept);
	bool exists = read_proc(process, thread, context, shortcuts, &increase, &undated);
	/* An exited thread's last counts stay in its process's totals, but these are gone too. */
	bool lost = process->gone && !opened && !process->inherits && task->state != 'Z';
	unsigned from_proc = figures_from_proc(process, thread, context);
	bool comparable = exists && is_comparable(thread, context);

	process_rows_begin(context, process_rows_why_unopened(process, thread, context->plan));
	proc_counters_add(&process->reported, &increase);
	task->exited |= !exists && (task != task->leader || process->gone);
	thread->recent_ns = increase.figures[TASK_CPU_NS];
	thread->span_ns = process->inherits ? 0 : thread->recent_ns;
	/* /proc's time for a running thread is up to a tick old, which is much of a sliver. */
	if (context->snapshot && -skew_ns > (int64_t)(context->snapshot->interval_ns / 4 * 3))
		increase.rough |= thread->recent_ns ? FIGURE(CPU_NS) : 0;
	for (int i = 0; i < TASK_FIGURE_COUNT; i++)
		ran |= increase.figures[i] != 0;
	ran |= exists && context->snapshot && increase.missing & FIGURE(CPU_NS);
	if (opened && context->snapshot)
		opened = read_events(process, thread, context, &increase, &ran);
	else if (lost)
		process_rows_begin(context, reading_missing(VALUE_NOT_COUNTED, forgotten));
	else if (!ran && !process->inherits)
		process_rows_begin(context, reading_exact(0, 0));
	if (!comparable)
		thread->lead_ns = task->state == 'R' ? (int64_t)clock_tick_ns() : 0;
	else if (opened)
		add_missed_time(process, thread, context, task->arrivals - arrivals);
	if (exists) {
		process->running_count += task->state == 'R';
		process->proc_ns += thread->recent_ns;
		if (thread->recent_ns && context->snapshot)
			task_table_ran(task, thread->recent_ns,
				       context->snapshot->interval_ns + skew_ns, clock_now_ns());
		/* A row's skew counts only if it has a span. */
		if (!(opened ? thread->span_ns : thread->recent_ns))
			skew_ns = 0;
		proc_counters_settle(task, life_ns(context, task, skew_ns), &increase);
		proc_counters_fill(context->plan, &increase,
				   opened || process->inherits ? from_proc : context->figures,
				   context->scratch);
	} else if (opened || lost) {
		settle_exited(process, context);
	}
	pending = exists && context->figures & FIGURES_OF_WAITS &&
		  (task->waits.waiting || task_was_busy(task, thread->read_ns));
	process->pending |= pending || task->stat_is_stale;
	if (process->inherits && !opened) {
		task->row_interval = ran || pending;
		has_row = exists && task->row_interval && context->refused_figures;
	} else {
		task->row_interval = has_row = ran || lost || pending ||
					       (exists && (context->request->idle_tasks ||
							   scope_names_tasks(context->scope)));
	}
	if (has_row)
		add_thread_row(process, thread, context,
			       exists && is_quiet(thread, &increase, shortcuts.quiet), skew_ns,
			       &undated);
	if (has_row && process->in_scope && thread->recent_ns < shortcuts.quiet.active_ns)
		busiest_add(context->busiest, thread->recent_ns);
	/* Events that threads have inherited go on counting after their own thread is gone. */
	return exists || (process->inherits && opened && !process->gone);
}

/* Reads the threads that have not been read yet. Returns how many of all are alive. */
static size_t read_unread(struct process_counters *process, const struct process_context *context,
			  bool dormant_too, bool slept)
{
	uint64_t now_ns = clock_now_ns();
	size_t living = 0;

	for (struct counted_thread *thread = process->threads;
	     thread < process->threads + process->thread_count; thread++) {
		if (!thread->is_read &&
		    (dormant_too || !process_threads_is_dormant(thread->task, now_ns))) {
			thread->is_kept = read_thread(process, thread, context, slept);
			thread->is_read = true;
		}
		living += !thread->is_read || (thread->is_kept && !thread->task->exited);
	}
	return living;
}

static bool has_unread(const struct process_counters *process)
{
	for (size_t i = 0; i < process->thread_count; i++)
		if (!process->threads[i].is_read)
			return true;
	return false;
}

/*
 * A process's clock is the sum of its threads' times. Where the threads that ran lately explain it
 * to the nanosecond, the others have slept. They are listed only when their number is another.
 */
static void read_all_threads(struct process_counters *process,
			     const struct process_context *context)
{
	size_t living = read_unread(process, context, process->gone, false);
	uint64_t cpu_ns;
	bool slept = !process->gone && living > 1 && has_unread(process) &&
		     may_assume_sleep(process, context->scope) &&
		     !task_read_process_ns(process->pid, &cpu_ns) &&
		     cpu_ns == process_threads_sum_ns(process) + process->exited_ns;

	living = read_unread(process, context, true, slept);
	if (!process->gone &&
	    (living != process->thread_count || living != process->leader->thread_count)) {
		process_threads_list(process, context->scope);
		read_unread(process, context, true, false);
	}
	/* This clock was read before the threads, so the rest cannot come out too large. */
	if (!slept)
		process->exited_ns =
			process->cpu_ns - MIN(process->cpu_ns, process_threads_sum_ns(process));
}

/* Threads that inherited their events count in their creators' rows, and so does what is missed. */
static void add_heirs_missed_time(struct process_counters *process,
				  const struct process_context *context, bool comparable)
{
	uint64_t missed_ns = thread_counters_missed_ns(&process->lead_ns, process->counted_ns,
						       process->proc_ns, process->running_count);

	if (!comparable)
		process->lead_ns = (int64_t)(process->running_count * clock_tick_ns());
	if (!comparable || !missed_ns)
		return;
	process_rows_begin(context, (struct reading){ 0 });
	proc_counters_fill(context->plan, &(struct task_usage){ { [TASK_CPU_NS] = missed_ns } },
			   FIGURE(CPU_NS), context->scratch);
	process_rows_add(process, process->threads, context, missed_ns, 0);
}

static void read_threads(struct process_counters *process, const struct process_context *context)
{
	size_t kept = 0, sleepers = 0;
	bool comparable = process->thread_count && is_comparable(process->threads, context);

	process->pending = false;
	process->stale_intervals -= process->stale_intervals > 0;
	process->proc_ns = process->counted_ns = process->running_count = 0;
	process->read_count++;
	process->threads_directory = process->thread_count > DIRECTORY_THREADS
					     ? fs_open_directory(FS_PROC, "%d/task", process->pid)
					     : -1;
	read_all_threads(process, context);
	if (process->threads_directory >= 0)
		close(process->threads_directory);
	if (process->inherits)
		add_heirs_missed_time(process, context, comparable);
	for (size_t i = 0; i < process->thread_count; i++) {
		struct counted_thread *thread = &process->threads[i];

		thread->is_read = false;
		if (thread->is_kept) {
			sleepers += !thread->task->row_interval && !thread->task->exited;
			process->threads[kept++] = *thread;
		} else {
			process_threads_forget(thread);
		}
	}
	process->thread_count = kept;
	if (sleepers != kept)
		process_rows_add_sleepers(process, context, sleepers);
}

static void read_owner(struct process_counters *process, const struct process_context *context,
		       bool known)
{
	struct task *leader = process->leader;
	char *cgroup = xstrdup(leader->cgroup);
	bool was_in_scope = process->was_in_scope = process->in_scope;

	task_load(leader, process_rows_facts(context) & TASK_CGROUP);
	process->in_scope = task_process_in_scope(context->scope->tasks, leader);
	process->moved = known && (was_in_scope != process->in_scope ||
				   (was_in_scope && context->request->kinds & 1U << PANE_CGROUP &&
				    !text_equal(cgroup, leader->cgroup)));
	if (process->moved && context->snapshot)
		context->snapshot->tasks_missed = true;
	if (process->in_scope && plan_has_owner(context->plan, OWNER_PROCESS))
		task_memory_read(leader, context->plan, is_new(context, leader));
	free(cgroup);
}

static void take_baseline(struct process_counters *process)
{
	struct task_stat stat;

	if (task_read_stat(process->pid, 0, &stat))
		return;
	task_read_process_ns(process->pid, &stat.own.figures[TASK_CPU_NS]);
	process->reported = stat.own;
	proc_counters_split_time(&stat.own, &process->user_share);
}

void process_counters_read(struct process_counters *process, const struct process_context *context)
{
	bool known = process->leader != NULL;
	struct task_stat stat;
	uint64_t cpu_ns = 0, read_ns = process->read_ns;
	int64_t skew_ns = take_skew(context, &read_ns);

	if (!task_read_process_ns(process->pid, &cpu_ns) && known && cpu_ns == process->cpu_ns &&
	    !process->pending && !context->request->idle_tasks &&
	    !scope_names_tasks(context->scope)) {
		for (size_t i = 0; i < process->thread_count; i++) {
			process->threads[i].recent_ns = 0;
			process->threads[i].read_ns = read_ns;
		}
		process->read_ns = read_ns;
		return;
	}
	process->cpu_ns = cpu_ns;
	process->gone =
		task_read_stat(process->pid, 0, &stat) ||
		(known && !task_was_born_at(process->leader, task_born_of_stat(&stat), false));
	if (!known && process->gone)
		return;
	if (cpu_ns)
		stat.own.figures[TASK_CPU_NS] = cpu_ns;
	if (!known)
		process->leader = task_hold(task_table_put_stat(context->scope->tasks, process->pid,
								process->pid, &stat));
	if (!process->gone) {
		task_table_put_stat(context->scope->tasks, process->pid, process->pid, &stat);
		read_owner(process, context, known);
	}
	process->has_baseline =
		!process->gone && context->snapshot && (known || is_new(context, process->leader));
	read_threads(process, context);
	process->read_ns = read_ns;
	if (process->has_baseline)
		process_rows_finish(process, context, &stat.own, skew_ns);
	else if (!process->gone)
		take_baseline(process);
}

static bool open_all(struct process_counters *process, const struct process_context *context)
{
	for (size_t i = 0; i < process->thread_count; i++) {
		int result = thread_counters_open(&process->threads[i].counters, context->plan,
						  process->threads[i].task->tid, INHERIT_THREADS,
						  context->scope->cpus);

		if (result && result != -ESRCH)
			return false;
	}
	return true;
}

/* A thread that starts meanwhile may or may not have inherited, so then it is all done again. */
void process_counters_open_whole(struct process_counters *process,
				 const struct process_context *context)
{
	for (int tries = 0; tries < OPEN_TRIES; tries++) {
		size_t count = process->thread_count;
		bool opened = open_all(process, context);

		process->inherits = opened && process_threads_list(process, context->scope) &&
				    process->thread_count == count;
		if (process->inherits)
			return;
		close_all(process);
		if (!opened)
			return;
	}
}

void process_counters_clear(struct process_counters *process)
{
	for (size_t i = 0; i < process->thread_count; i++)
		process_threads_forget(&process->threads[i]);
	if (process->leader)
		task_release(process->leader);
	free(process->threads);
	*process = (struct process_counters){ .pid = process->pid };
}
