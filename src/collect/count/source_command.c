#include "collect/count/source_command.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "collect/count/exec_watch.h"
#include "collect/count/proc_counters.h"
#include "collect/count/thread_counters.h"
#include "collect/task/memory.h"
#include "collect/task/table.h"
#include "sys/fs.h"
#include "sys/pid_namespace.h"

#define MAX_GENERATIONS 256
/* /proc has reaped children's time in ticks; the final figure is precise but includes the exit. */
#define PROC_SLACK_NS 30000000
#define FINAL_SLACK_NS 2000000
/* Events miss a part of each exit, but never this much of a command's time. */
#define DROPPED_RATIO 4
/* Nor this much at each switch, of which an exit has one. */
#define MISSED_AT_SWITCH_NS 50000
/* No program starts with fewer. */
#define LEAST_FAULTS 15

struct source_command {
	const struct plan *plan;
	const struct scope *scope;
	const struct collect_request *request;
	struct thread_counters counters;
	struct exec_watch *execs; /* may be NULL */
	struct reading *blank;
	int pid; /* in /proc */
	unsigned figures;
	struct task_usage before_exec, reported, reaped_orphans;
	/* What the events have counted, or the rows have shown since those were dropped. */
	struct task_usage counted;
	bool dropped;
	double user_share;
};

/* The command's living descendants, added up. */
struct tree {
	struct task_usage usage;
	uint64_t rss_bytes, peak_rss_bytes;
	unsigned figures;
	bool only_process; /* there is nothing to learn from its threads */
};

static void add_living(int pid, int generation, struct tree *tree);

static void add_children(int pid, int tid, int generation, struct tree *tree)
{
	char *list = fs_read_all(FS_PROC, "%d/task/%d/children", pid, tid), *cursor = list;
	long child;

	while (cursor && (child = strtol(cursor, &cursor, 10)) > 0)
		add_living((int)child, generation + 1, tree);
	free(list);
}

/* A parent is read before its children, so one that is reaped meanwhile is never counted twice. */
static void add_living(int pid, int generation, struct tree *tree)
{
	struct task_status status = { 0 };
	struct task_stat stat;
	struct task_schedstat sched;
	size_t count;
	int *tids;

	if (generation == MAX_GENERATIONS || task_read_stat(pid, 0, &stat))
		return;
	task_read_process_ns(pid, &stat.own.figures[TASK_CPU_NS]);
	if (tree->figures & (FIGURE(READ_BYTES) | FIGURE(WRITE_BYTES)))
		task_read_io(pid, 0, &stat.own);
	proc_counters_add(&tree->usage, &stat.own);
	proc_counters_add(&tree->usage, &stat.children);
	if (tree->only_process)
		return;
	count = fs_list_ids(FS_PROC, &tids, "%d/task", pid);
	for (size_t i = 0; i < count; i++) {
		if (!task_read_status(tids[i], &status)) {
			tree->usage.figures[TASK_SWITCHES] += status.switches;
			tree->usage.figures[TASK_PREEMPTIONS] += status.preemptions;
		}
		if (tree->figures & FIGURE(RUNQ_NS) && !task_read_schedstat(pid, tids[i], &sched))
			tree->usage.figures[TASK_RUNQ_NS] += sched.runq_ns;
		add_children(pid, tids[i], generation, tree);
	}
	tree->rss_bytes += status.rss_bytes;
	tree->peak_rss_bytes = MAX(tree->peak_rss_bytes, status.peak_rss_bytes);
	free(tids);
}

/* Orphans become pmtop's children, so all the command's descendants are below pmtop. */
static void add_orphans(struct source_command *source, struct tree *tree)
{
	int self = pid_to_proc(getpid(), getpid());
	char *list = fs_read_all(FS_PROC, "%d/task/%d/children", self, self), *cursor = list;
	struct task_usage final;
	long child;

	while (cursor && (child = strtol(cursor, &cursor, 10)) > 0) {
		int own_pid = pid_from_proc((int)child);

		if (child == source->pid || own_pid == source->scope->witness)
			continue;
		if (task_read_final_usage(own_pid, &final)) {
			proc_counters_add(&source->reaped_orphans, &final);
			waitpid(own_pid, NULL, WNOHANG);
		} else {
			add_living((int)child, 0, tree);
		}
	}
	proc_counters_add(&tree->usage, &source->reaped_orphans);
	free(list);
}

struct source_command *source_command_open(const struct plan *plan, const struct scope *scope,
					   const struct collect_request *request)
{
	struct source_command *source = xcalloc(1, sizeof(*source));
	struct reading failure = reading_missing(plan->tasks.state, plan->tasks.reason);
	struct tree tree = { .figures = proc_counters_needed(plan, false) };

	*source = (struct source_command){ plan,
					   scope,
					   request,
					   .figures = tree.figures,
					   .blank = group_blank_readings(plan, true),
					   .pid = pid_to_proc(scope->command, scope->command) };
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (plan->tasks.state == VALUE_EXACT)
		failure = group_failure(thread_counters_open(&source->counters, plan, source->pid,
							     INHERIT_FROM_EXEC, scope->cpus));
	for (size_t i = 0; !source->counters.plan && i < plan->counter_count; i++)
		if (thread_counters_covers(plan, i))
			source->blank[i] = failure;
	if (source->counters.plan && !request->command_stays_alone && !scope->command_is_rerun)
		source->execs = exec_watch_open(scope->command);
	/* Before its exec it has no children. */
	tree.only_process =
		!(tree.figures & (FIGURE(SWITCHES) | FIGURE(PREEMPTIONS) | FIGURE(RUNQ_NS)));
	add_living(source->pid, 0, &tree);
	source->before_exec = source->reported = tree.usage;
	return source;
}

static uint64_t since_exec(const struct source_command *source, enum task_figure figure)
{
	return source->reported.figures[figure] - source->before_exec.figures[figure];
}

static void note_counted(struct source_command *source, const struct snapshot_row *row)
{
	unsigned seen = FIGURE(CPU_NS);

	source->counted.figures[TASK_CPU_NS] += row->span_ns;
	for (size_t i = 0; i < source->plan->counter_count; i++) {
		int figure = figure_of_counter(&source->plan->counters[i]);

		if (figure < 0 || seen & 1U << figure || row->readings[i].state > VALUE_ESTIMATED)
			continue;
		seen |= 1U << figure;
		source->counted.figures[figure] += row->readings[i].count;
	}
}

static void mark_from_proc(const struct plan *plan, unsigned figures, struct reading *readings)
{
	for (size_t i = 0; i < plan->counter_count; i++) {
		int figure = figure_of_counter(&plan->counters[i]);

		if (figure < 0 || !(figures & 1U << figure) || readings[i].state > VALUE_ESTIMATED)
			continue;
		readings[i].state = VALUE_ESTIMATED;
		readings[i].reason =
			figure == TASK_RUNQ_NS
				? "from /proc, which forgets a task's waits when it exits"
				: "from /proc, which has exited children's time in ticks, "
				  "and their switches only at the command's end";
	}
}

/* Whether the kernel has charged more time than is always lost at switches and exits. */
static bool misses_work(const struct source_command *source, uint64_t slack_ns, bool ended)
{
	uint64_t counted_ns = source->counted.figures[TASK_CPU_NS];
	uint64_t lost_ns = ended ? since_exec(source, TASK_SWITCHES) * MISSED_AT_SWITCH_NS
				 : since_exec(source, TASK_SYSTEM_NS) + counted_ns / 4;

	lost_ns = MIN(lost_ns, counted_ns / 2);
	return since_exec(source, TASK_CPU_NS) > counted_ns + counted_ns / 100 + lost_ns + slack_ns;
}

/* If no faults are missing, no program is: the time went in the kernel, as an exit freed memory. */
static bool is_affected(const struct source_command *source, const struct plan_counter *counter)
{
	uint64_t faults = source->counted.figures[TASK_FAULTS];
	int figure = figure_of_counter(counter);

	if (!faults || since_exec(source, TASK_FAULTS) >= faults + LEAST_FAULTS)
		return true;
	return figure < 0 ? !(counter->encoding.flags & ENCODING_EXCLUDE_KERNEL)
			  : figure == TASK_CPU_NS;
}

/* The program may still run, or its children, so the mark stays. */
static void check_execs(struct source_command *source, struct snapshot_row *row)
{
	const char *doubt = exec_watch_find_doubt(source->execs);

	for (size_t i = 0; doubt && i < source->plan->counter_count; i++)
		if (thread_counters_covers(source->plan, i))
			readings_mark_estimated(&row->readings[i], 1, doubt);
}

/* The kernel's own totals show how much the events have missed. */
static void check_events(struct source_command *source, struct snapshot_row *row, bool ended)
{
	struct task_usage before = source->counted;
	uint64_t proc_ns = since_exec(source, TASK_CPU_NS), counted_ns;
	uint64_t slack_ns = ended ? FINAL_SLACK_NS : PROC_SLACK_NS;
	bool doubted, is_short;

	note_counted(source, row);
	counted_ns = source->counted.figures[TASK_CPU_NS];
	if (source->counters.bound || proc_ns < counted_ns + slack_ns)
		return;
	doubted = misses_work(source, slack_ns, ended);
	is_short = proc_ns > counted_ns + counted_ns / 100 + slack_ns;
	source->dropped = counted_ns < proc_ns / DROPPED_RATIO;
	if (source->dropped)
		source->counted = before;
	for (size_t i = 0; i < source->plan->counter_count; i++) {
		if (!thread_counters_covers(source->plan, i))
			continue;
		if (source->dropped) {
			row->readings[i] = thread_counters_dropped_reading();
		} else if (doubted && row->readings[i].state == VALUE_EXACT &&
			   is_affected(source, &source->plan->counters[i])) {
			row->readings[i].state = VALUE_ESTIMATED;
			row->readings[i].reason = "events miss the end of an exit and all of a "
						  "set-id program, and the "
						  "kernel charged more time; with root, BPF counts "
						  "it in a single run";
		} else if (is_short &&
			   figure_of_counter(&source->plan->counters[i]) == TASK_CPU_NS) {
			readings_mark_estimated(
				&row->readings[i], 1,
				"events miss a part of each switch and exit, and the kernel "
				"charged more time; with root, BPF counts it in a single run");
		}
	}
}

static void read_counts(struct source_command *source, struct task *task, struct snapshot_row *row,
			uint64_t interval_ns)
{
	struct tree tree = { .figures = source->figures };
	bool ended = task_read_final_usage(source->scope->command, &tree.usage);
	bool opened = source->counters.plan != NULL;
	unsigned figures = proc_counters_needed(source->plan, true);
	struct task_usage increase, total;

	if (!ended)
		add_living(source->pid, 0, &tree);
	add_orphans(source, &tree);
	increase = proc_counters_advance(&source->reported, &tree.usage);
	memcpy(row->readings, source->blank, source->plan->counter_count * sizeof(*source->blank));
	if (opened)
		thread_counters_read(&source->counters, row->readings, &row->span_ns);
	for (size_t i = 0; source->dropped && i < source->plan->counter_count; i++)
		if (thread_counters_covers(source->plan, i))
			row->readings[i] = thread_counters_dropped_reading();
	if (opened && !source->dropped) {
		check_execs(source, row);
		check_events(source, row, ended);
	}
	if (!opened || source->dropped) {
		/* Only what the rows have not shown yet, so that nothing is added twice. */
		for (int i = 0; i < TASK_FIGURE_COUNT; i++)
			total.figures[i] = since_exec(source, i);
		total.missing = total.rough = 0;
		increase = proc_counters_advance(&source->counted, &total);
		figures = source->figures;
		row->span_ns = increase.figures[TASK_CPU_NS];
	}
	increase.figures[TASK_CPU_NS] = row->span_ns;
	increase.missing = FIGURES_OF_WAITS & ~FIGURE(RUNQ_NS);
	proc_counters_split_time(&increase, &source->user_share);
	/* /proc cannot tell on which CPU anything happened. */
	if (!source->scope->cpus) {
		proc_counters_fill(source->plan, &increase, figures, row->readings);
		mark_from_proc(source->plan, figures, row->readings);
	}
	task_memory_update(task, tree.rss_bytes,
			   MAX(tree.peak_rss_bytes, tree.usage.peak_rss_bytes), true);
	task_memory_fill(task, source->plan, interval_ns, row->readings);
}

void source_command_read(struct source_command *source, struct snapshot *snapshot)
{
	struct task_table *table = source->scope->tasks;
	/* Nobody sees the row of a repeated run, and naming it would slow a short one. */
	bool named = !source->request->repeated || source->scope->by_user ||
		     source->scope->cgroup || plan_has_owner(source->plan, OWNER_CGROUP);
	struct task *task = named ? task_table_get(table, source->pid, source->pid) : NULL;
	struct task unseen = { .pid = source->pid,
			       .tid = source->pid,
			       .leader = &unseen,
			       .ppid = -1,
			       .uid = ROW_NO_UID,
			       .exited = true };
	struct row_key key;

	if (!task)
		task = &unseen;
	key = task_table_key(table, task,
			     TASK_CGROUP | (source->request->cmdlines ? TASK_CMDLINE : 0U));
	key.exited = key.process_exited;
	key.includes = INCLUDES_CHILDREN;
	snapshot->task_source = source->counters.plan ? TASKS_DESCRIPTORS : TASKS_PROC;
	snapshot->sleepers_listed = true;
	read_counts(source, task, snapshot_add_row(snapshot, PANE_TASK, &key, 0),
		    snapshot->interval_ns);
	/* Only the command itself can be tested; its descendants are in or out with it. */
	if (source->scope->by_user || source->scope->cgroup) {
		snapshot->tables[PANE_TASK].row_count -= !task_in_scope(table, task);
		snapshot->tasks_missed = true;
	}
}

void source_command_add_jitter(struct source_command *source, struct mux_jitter *jitter)
{
	thread_counters_add_jitter(&source->counters, jitter);
}

void source_command_close(struct source_command *source)
{
	if (!source)
		return;
	exec_watch_close(source->execs);
	thread_counters_close(&source->counters);
	free(source->blank);
	free(source);
}
