#include "collect/count/proc_counters.h"

#include <linux/perf_event.h>

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "collect/task/waits.h"
#include "sys/fs.h"

#define FIGURES_OF_SCHEDSTAT (FIGURE(CPU_NS) | FIGURE(RUNQ_NS) | FIGURE(SWITCHES))

/* Plus one. */
static const uint8_t figure_of_builtin[BUILTIN_COUNT] = {
#define SAME(name) [BUILTIN_OS_##name] = (TASK_##name + 1)
	SAME(CPU_NS),	    SAME(USER_NS),     SAME(SYSTEM_NS),	  SAME(RUNQ_NS),
	SAME(BLOCKED_NS),   SAME(SLEEP_NS),    SAME(RUNQ_MAX_NS), SAME(DISK_WAIT_NS),
	SAME(LOCK_WAIT_NS), SAME(PREEMPTIONS), SAME(READ_BYTES),  SAME(WRITE_BYTES),
#undef SAME
};

int figure_of_counter(const struct plan_counter *counter)
{
	const struct encoding *encoding = &counter->encoding;
	/* A mode that pmtop left out for lack of privilege comes with a reason; the user's does
	 * not. */
	bool one_mode = encoding->flags & ENCODING_EXCLUDE_USER ||
			(encoding->flags & ENCODING_EXCLUDE_KERNEL && !counter->reason);

	if (counter->builtin)
		return figure_of_builtin[counter->builtin] - 1;
	/* With a modifier that the kernel ignores, the event has been refused for a reason. */
	if (counter->state == VALUE_UNSUPPORTED &&
	    encoding->flags & (ENCODING_EXCLUDE_USER | ENCODING_EXCLUDE_KERNEL))
		return -1;
	if (counter->foreign || counter->class != PMU_SOFTWARE ||
	    encoding->type != PERF_TYPE_SOFTWARE)
		return -1;
	switch (encoding->config[0]) {
	case PERF_COUNT_SW_CPU_CLOCK:
	case PERF_COUNT_SW_TASK_CLOCK:
		return TASK_CPU_NS;
	case PERF_COUNT_SW_PAGE_FAULTS:
		return one_mode ? -1 : TASK_FAULTS;
	case PERF_COUNT_SW_PAGE_FAULTS_MIN:
		return one_mode ? -1 : TASK_MINOR_FAULTS;
	case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
		return one_mode ? -1 : TASK_MAJOR_FAULTS;
	case PERF_COUNT_SW_CONTEXT_SWITCHES:
		return one_mode ? -1 : TASK_SWITCHES;
	default:
		return -1;
	}
}

bool is_named_fault_event(const struct setup *setup, size_t counter)
{
	int figure = figure_of_counter(&setup->plan->counters[counter]);
	const struct query *query = setup->query;

	if (figure < 0 || !(FIGURES_OF_FAULTS & 1U << figure))
		return false;
	for (const struct query_pane *pane = query->panes; pane < query->panes + query->pane_count;
	     pane++) {
		for (size_t i = 0; i < pane->column_count; i++) {
			const struct query_column *column = &pane->columns[i];

			for (size_t j = 0;
			     column->look->source != COLUMN_METRIC && j < column->event_count;
			     j++) {
				const struct plan_event *event =
					setup_find_event(setup, column->events[j]);

				for (size_t k = 0; event && k < event->counter_count; k++)
					if (event->counters[k] == counter)
						return true;
			}
		}
	}
	return false;
}

struct task_usage proc_counters_advance(struct task_usage *last, const struct task_usage *now)
{
	struct task_usage increase = { .missing = now->missing | last->missing,
				       .rough = now->rough };

	for (int i = 0; i < TASK_FIGURE_COUNT; i++) {
		if (now->figures[i] > last->figures[i]) {
			increase.figures[i] = now->figures[i] - last->figures[i];
			last->figures[i] = now->figures[i];
		}
	}
	return increase;
}

void proc_counters_add(struct task_usage *sum, const struct task_usage *part)
{
	for (int i = 0; i < TASK_FIGURE_COUNT; i++)
		sum->figures[i] += part->figures[i];
}

unsigned proc_counters_needed(const struct plan *plan, bool refused_only)
{
	unsigned figures = 0;

	for (size_t i = 0; i < plan->counter_count; i++) {
		int figure = figure_of_counter(&plan->counters[i]);

		if (figure >= 0 && (!refused_only || plan->counters[i].state != VALUE_EXACT ||
				    FIGURES_BUILT_IN & 1U << figure))
			figures |= 1U << figure;
	}
	return figures;
}

static bool kernel_times_disk_waits(void)
{
	static int64_t on = -1;

	if (on < 0 && fs_read_i64(FS_PROC, &on, "sys/kernel/task_delayacct"))
		on = 0;
	return on;
}

static void read_rest(const struct task *task, unsigned wanted, struct task_usage *now)
{
	struct task_status status = { 0 };

	if (wanted & (FIGURE(SWITCHES) | FIGURE(PREEMPTIONS)) &&
	    task_read_status(task->tid, &status))
		now->missing |= FIGURE(SWITCHES) | FIGURE(PREEMPTIONS);
	now->figures[TASK_SWITCHES] = status.switches;
	now->figures[TASK_PREEMPTIONS] = status.preemptions;
	if (wanted & (FIGURE(READ_BYTES) | FIGURE(WRITE_BYTES)) &&
	    task_read_io(task->pid, task->tid, now))
		now->missing |= FIGURE(READ_BYTES) | FIGURE(WRITE_BYTES);
}

/*
 * A thread that execs takes its leader's id, and brings its own figures along. /proc shows only
 * that there was an exec, so any exec in a process that has had other threads is taken for one.
 */
static bool may_be_replaced(const struct task *task, const struct task_stat *now)
{
	struct task_stat process, own;

	/* A zombie has no stack. */
	if (task->tid != task->pid ||
	    (now->dead ? !task->renamed : now->stack_start == task->stack_start))
		return false;
	/* In this order, a lone thread's faults cannot be fewer than its process's. */
	return task_read_stat(task->pid, 0, &process) ||
	       task_read_stat(task->pid, task->tid, &own) ||
	       process.own.figures[TASK_FAULTS] > own.own.figures[TASK_FAULTS];
}

bool proc_counters_is_quiet(const struct task_usage *increase, struct quiet_limit limit)
{
	const uint64_t *figures = increase->figures;

	return !(increase->missing & FIGURE(CPU_NS)) && figures[TASK_CPU_NS] < limit.cpu_ns &&
	       figures[TASK_CPU_NS] + figures[TASK_RUNQ_NS] < limit.active_ns;
}

/* It may yet have been woken, and be waiting for a CPU. */
static void assume_sleep(struct task *task, struct task_usage *increase)
{
	*increase = (struct task_usage){ .rough = FIGURE(RUNQ_NS) };
	task->known |= TASK_STAT;
}

static bool read_schedstat(const struct task *task, const int *directory,
			   struct task_schedstat *sched)
{
	return !(directory ? task_read_schedstat_at(*directory, task->tid, sched)
			   : task_read_schedstat(task->pid, task->tid, sched));
}

/* A thread that was off its CPU at both reads has left one as often as it came onto one. */
static struct task_usage increase_by_schedstat(const struct task *task,
					       const struct task_schedstat *sched)
{
	const uint64_t *last = task->usage->figures;

	/* Another thread has its id. */
	if (sched->cpu_ns < last[TASK_CPU_NS] || sched->runq_ns < last[TASK_RUNQ_NS] ||
	    sched->arrivals < task->arrivals)
		return (struct task_usage){ .missing = FIGURES_ALL };
	return (struct task_usage){ { [TASK_CPU_NS] = sched->cpu_ns - last[TASK_CPU_NS],
				      [TASK_RUNQ_NS] = sched->runq_ns - last[TASK_RUNQ_NS],
				      [TASK_SWITCHES] = sched->arrivals - task->arrivals },
				    .rough = FIGURE(RUNQ_NS) };
}

/* Whether the wanted figures are all in its schedstat, or in its process's stat file. */
static bool may_skip_files(const struct task *task, unsigned wanted)
{
	return !(wanted & (FIGURE(PREEMPTIONS) | FIGURE(READ_BYTES) | FIGURE(WRITE_BYTES))) &&
	       !(wanted & FIGURE(DISK_WAIT_NS) && kernel_times_disk_waits()) &&
	       !task->usage->missing;
}

bool proc_counters_read(struct task *task, unsigned wanted, bool is_new,
			struct proc_shortcuts shortcuts, struct task_usage *increase)
{
	struct task_schedstat sched = { 0 };
	bool precise =
		!shortcuts.slept && read_schedstat(task, shortcuts.threads_directory, &sched);
	bool seen = task->usage != NULL, did_little;
	struct task_stat stat;

	*increase = seen && precise && task->state == 'S'
			    ? increase_by_schedstat(task, &sched)
			    : (struct task_usage){ .missing = FIGURES_ALL };
	if (shortcuts.slept ||
	    (shortcuts.may_assume_sleep && !task->stat_is_stale && !increase->missing &&
	     !increase->figures[TASK_SWITCHES] && !increase->figures[TASK_CPU_NS])) {
		assume_sleep(task, increase);
		return true;
	}
	did_little =
		seen && (shortcuts.quiet.cpu_ns || task->stat_is_stale) &&
		proc_counters_is_quiet(
			increase, (struct quiet_limit){ UINT64_MAX, shortcuts.quiet.active_ns }) &&
		may_skip_files(task, wanted);
	if (did_little && !shortcuts.needs_state && increase->figures[TASK_SWITCHES] &&
	    proc_counters_is_quiet(increase, shortcuts.quiet)) {
		proc_counters_add(task->usage, increase);
		task->arrivals = sched.arrivals;
		task->stale_ns =
			(task->stat_is_stale ? task->stale_ns : 0) + increase->figures[TASK_CPU_NS];
		task->stat_is_stale = true;
		return true;
	}
	*increase = (struct task_usage){ 0 };
	if (task_read_stat(task->pid, task->tid, &stat) ||
	    !task_was_born_at(task, task_born_of_stat(&stat), false))
		return false;
	task_take_stat(task, &stat);
	if (seen && may_be_replaced(task, &stat))
		seen = is_new = false;
	task->renamed = task->stat_is_stale = false;
	if (precise)
		stat.own.figures[TASK_CPU_NS] = sched.cpu_ns;
	else if (sched.cpu_ns || stat.own.figures[TASK_CPU_NS])
		stat.own.missing |= FIGURE(RUNQ_NS);
	stat.own.figures[TASK_RUNQ_NS] = sched.runq_ns;
	if (did_little && task->state == 'S')
		stat.own.figures[TASK_SWITCHES] =
			task->usage->figures[TASK_SWITCHES] + sched.arrivals - task->arrivals;
	else
		read_rest(task, wanted, &stat.own);
	if (!task->usage)
		task->usage = xcalloc(1, sizeof(*task->usage));
	task->stack_start = stat.stack_start;
	task->arrivals = sched.arrivals;
	if (seen || is_new)
		*increase = proc_counters_advance(task->usage, &stat.own);
	else
		*task->usage = stat.own;
	increase->missing |= seen || is_new ? 0 : FIGURES_ALL;
	return true;
}

struct task_usage proc_counters_take_undated(struct task *task, struct task_usage *increase)
{
	uint64_t cpu_ns = increase->figures[TASK_CPU_NS];
	double share = cpu_ns ? (double)cpu_ns / (double)(cpu_ns + task->stale_ns) : 0;
	struct task_usage undated = { 0 };

	for (int i = 0; i < TASK_FIGURE_COUNT; i++) {
		if (FIGURES_OF_SCHEDSTAT & 1U << i)
			continue;
		undated.figures[i] = increase->figures[i];
		increase->figures[i] = 0;
	}
	proc_counters_split_time(&undated, &task->waits.user_share);
	for (int i = TASK_FAULTS; i <= TASK_MAJOR_FAULTS; i++)
		undated.figures[i] = (uint64_t)ceil(share * (double)undated.figures[i]);
	/* Only a running thread can begin to block, so it has been blocked since it last ran. */
	if (task->state == 'D' && !increase->figures[TASK_CPU_NS])
		task->waits.waiting = 1U << SLICE_WAIT_BLOCKED;
	return undated;
}

/* A thread that is mostly queued and has not slept has spent all its other time in the queue. */
static uint64_t open_runq_ns(const struct task *task, uint64_t life_ns,
			     const struct task_usage *increase)
{
	const uint64_t *figures = increase->figures;
	uint64_t due_ns = life_ns + task->waits.shown_ns[SLICE_WAIT_RUNQ];
	uint64_t known_ns = figures[TASK_CPU_NS] + figures[TASK_RUNQ_NS];

	if (!(task->waits.waiting & 1U << SLICE_WAIT_RUNQ) || task->state != 'R' ||
	    !figures[TASK_PREEMPTIONS] || figures[TASK_SWITCHES] != figures[TASK_PREEMPTIONS] ||
	    figures[TASK_CPU_NS] > life_ns / 2)
		return 0;
	return due_ns - MIN(due_ns, known_ns);
}

void proc_counters_settle(struct task *task, uint64_t life_ns, struct task_usage *increase)
{
	unsigned waiting = task->state == 'R'	? 1U << SLICE_WAIT_RUNQ
			   : task->state == 'D' ? 1U << SLICE_WAIT_BLOCKED
						: 0;
	bool ran = increase->figures[TASK_CPU_NS] || increase->missing & FIGURE(CPU_NS);

	if (!ran)
		task_waits_go_on(task, life_ns);
	if (ran || waiting != task->waits.waiting)
		increase->rough |= FIGURE(SLEEP_NS);
	/* The kernel adds a run-queue wait when it ends, and R may be running or queued. */
	if ((ran || waiting != task->waits.waiting) &&
	    (waiting | task->waits.waiting) & 1U << SLICE_WAIT_RUNQ)
		increase->rough |= FIGURE(RUNQ_NS);
	if (waiting & 1U << SLICE_WAIT_RUNQ)
		increase->rough |= FIGURE(RUNQ_MAX_NS);
	if (ran) {
		task_waits_begin(task, waiting, open_runq_ns(task, life_ns, increase));
		increase->missing |= FIGURE(BLOCKED_NS) | FIGURE(RUNQ_MAX_NS);
		task->waits.shown_ns[SLICE_WAIT_BLOCKED] = 0;
	}
	task->waits.waiting = waiting;
	increase->missing |= FIGURE(LOCK_WAIT_NS);
	if (!kernel_times_disk_waits() && (ran || waiting & 1U << SLICE_WAIT_BLOCKED))
		increase->missing |= FIGURE(DISK_WAIT_NS);
	if (increase->missing & FIGURE(RUNQ_NS))
		increase->missing |= FIGURE(SLEEP_NS);
	task_waits_settle(task, life_ns, increase);
	proc_counters_split_time(increase, &task->waits.user_share);
}

void proc_counters_split_time(struct task_usage *usage, double *user_share)
{
	uint64_t *figures = usage->figures;
	uint64_t ticked_ns = figures[TASK_USER_NS] + figures[TASK_SYSTEM_NS];

	if (!figures[TASK_CPU_NS] && !ticked_ns)
		return;
	/* Like the kernel, call it user time until a tick says otherwise; 0 is kept for that. */
	if (ticked_ns)
		*user_share = 1e-9 + (double)figures[TASK_USER_NS] / (double)ticked_ns;
	figures[TASK_USER_NS] = *user_share && *user_share < 1
					? (uint64_t)((double)figures[TASK_CPU_NS] * *user_share)
					: figures[TASK_CPU_NS];
	figures[TASK_SYSTEM_NS] = figures[TASK_CPU_NS] - figures[TASK_USER_NS];
	usage->rough |= FIGURE(USER_NS) | FIGURE(SYSTEM_NS);
}

static const char *why_rough(enum task_figure figure)
{
	switch (figure) {
	case TASK_SLEEP_NS:
		return "from /proc, which does not tell blocked time from sleep";
	case TASK_RUNQ_NS:
	case TASK_RUNQ_MAX_NS:
		return "from /proc, which has a wait for a CPU only once it has ended";
	case TASK_LOCK_WAIT_NS:
		return "it also slept on what may be a read-write lock, a timed mutex or a "
		       "condition; its off-CPU stacks tell which";
	default:
		return "sampled at the scheduler's tick";
	}
}

struct reading proc_counters_reading(const struct task_usage *usage, enum task_figure figure)
{
	struct reading reading = reading_exact(usage->figures[figure], usage->figures[TASK_CPU_NS]);
	unsigned bit = 1U << figure;

	if (usage->missing & FIGURE(CPU_NS))
		return reading_missing(VALUE_NOT_COUNTED, "/proc had no earlier figure to go by");
	if (usage->missing & bit & (FIGURE(READ_BYTES) | FIGURE(WRITE_BYTES)))
		return reading_missing(VALUE_DENIED, "/proc shows a task's I/O only to its owner");
	if (usage->missing & bit & FIGURES_OF_WAITS)
		return reading_missing(VALUE_UNSUPPORTED,
				       "/proc lacks it: it needs root, and a kernel with BTF");
	if (usage->missing & bit)
		return reading_missing(VALUE_NOT_COUNTED, "/proc forgets a task when it exits");
	if (usage->rough & bit) {
		reading.state = VALUE_ESTIMATED;
		reading.reason = why_rough(figure);
	}
	return reading;
}

void proc_counters_fill(const struct plan *plan, const struct task_usage *usage, unsigned figures,
			struct reading *readings)
{
	for (size_t i = 0; figures && i < plan->counter_count; i++) {
		int figure = figure_of_counter(&plan->counters[i]);

		if (figure >= 0 && figures & 1U << figure)
			readings[i] = proc_counters_reading(usage, figure);
	}
}
