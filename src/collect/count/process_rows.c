#include "collect/count/process_rows.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "collect/count/proc_counters.h"
#include "collect/task/memory.h"

/* Threads' readings are of few kinds, apart from those that are each scaled by themselves. */
#define SUMS_TRIED 8

static const char unopened[] = "the thread has no counters yet: it is new, or others are busier";

struct quiet_rows {
	struct quiet_sum {
		struct reading *readings;
		uint64_t span_ns;
		double skew_ns; /* weighted by time on a CPU, as a frame's row does it */
	} * sums;
	size_t sum_count;
	uint32_t thread_count;
	uint64_t ran_ns; /* the latest of theirs */
	int last_cpu;	 /* of one of them */
	struct undated {
		struct task *task;
		struct task_usage faults;
	} * undated;
	size_t undated_count;
};

unsigned process_rows_facts(const struct process_context *context)
{
	bool cgroups = context->scope->cgroup || context->request->kinds & 1U << PANE_CGROUP ||
		       plan_has_owner(context->plan, OWNER_CGROUP);

	return (cgroups ? TASK_CGROUP : 0U) | (context->request->cmdlines ? TASK_CMDLINE : 0U);
}

/* A thread is taken to share its process's user and cgroup, which saves two files for each. */
static struct row_key key_of(const struct process_counters *process, struct task *task,
			     const struct process_context *context)
{
	unsigned facts = process_rows_facts(context);
	struct row_key key =
		task_table_key(context->scope->tasks, task, facts & ~(unsigned)TASK_CGROUP);

	key.cgroup = facts & TASK_CGROUP ? process->leader->cgroup : NULL;
	key.cpu = task->last_cpu;
	key.process_exited |= process->gone;
	key.joined_scope = process->moved && !process->was_in_scope;
	key.left_scope = process->moved && !process->in_scope;
	key.includes = process->inherits ? INCLUDES_THREADS : INCLUDES_NOTHING;
	return key;
}

void process_rows_begin(const struct process_context *context, struct reading instead)
{
	for (size_t i = 0; i < context->plan->counter_count; i++)
		context->scratch[i] =
			thread_counters_covers(context->plan, i) ? instead : context->blank[i];
}

struct reading process_rows_why_unopened(const struct process_counters *process,
					 const struct counted_thread *thread,
					 const struct plan *plan)
{
	if (process->inherits)
		return (struct reading){ 0 };
	if (plan->tasks.state != VALUE_EXACT)
		return reading_missing(plan->tasks.state, plan->tasks.reason);
	if (thread && thread->refusal)
		return group_failure(thread->refusal);
	return reading_missing(VALUE_NOT_COUNTED, thread ? unopened : "the threads have exited");
}

/* Returns NULL outside the scope. */
static struct snapshot_row *add_row(const struct process_counters *process, struct task *task,
				    bool opened, const struct process_context *context,
				    uint64_t span_ns, int64_t skew_ns)
{
	const struct cpuset *cpus = context->scope->cpus;
	struct snapshot_row *row;
	struct row_key key;

	if (!context->snapshot || (!process->in_scope && !process->moved))
		return NULL;
	key = key_of(process, task, context);
	if (cpus && !opened && !cpuset_has(cpus, key.cpu))
		return NULL;
	row = snapshot_add_row(context->snapshot, PANE_TASK, &key, span_ns);
	row->skew_ns = skew_ns;
	for (size_t i = 0; i < context->plan->counter_count; i++) {
		row->readings[i] = context->scratch[i];
		if (process->moved)
			readings_mark_estimated(
				&row->readings[i], 1,
				"the process changed its name, user or cgroup in the interval");
		else if (cpus && !(opened && thread_counters_covers(context->plan, i)))
			readings_mark_estimated(
				&row->readings[i], 1,
				"from /proc, which knows only the CPU that a task ran on last");
	}
	return row;
}

/* With its process's memory. */
static void add_whole_row(const struct process_counters *process, struct task *task, bool opened,
			  const struct process_context *context, uint64_t span_ns, int64_t skew_ns)
{
	struct snapshot_row *row = add_row(process, task, opened, context, span_ns, skew_ns);

	if (row && plan_has_owner(context->plan, OWNER_PROCESS))
		task_memory_fill(process->leader, context->plan, context->snapshot->interval_ns,
				 row->readings);
}

void process_rows_add(const struct process_counters *process, const struct counted_thread *thread,
		      const struct process_context *context, uint64_t span_ns, int64_t skew_ns)
{
	add_whole_row(process, thread->task, thread->counters.plan, context, span_ns, skew_ns);
}

void process_rows_add_sleepers(const struct process_counters *process,
			       const struct process_context *context, size_t count)
{
	struct task_usage usage = { .rough = FIGURE(RUNQ_NS) };
	struct row_key key;

	if (!context->snapshot || !process->in_scope || !count ||
	    !(context->figures & (FIGURE(SLEEP_NS) | FIGURE(RUNQ_NS))))
		return;
	key = key_of(process, process->leader, context);
	key.tid = -1;
	usage.figures[TASK_SLEEP_NS] = count * context->snapshot->interval_ns;
	proc_counters_fill(context->plan, &usage, FIGURE(SLEEP_NS) | FIGURE(RUNQ_NS),
			   snapshot_add_row(context->snapshot, PANE_TASK, &key, 0)->readings);
}

static struct quiet_rows *quiet_rows_of(struct process_counters *process)
{
	if (!process->quiet)
		process->quiet = xcalloc(1, sizeof(*process->quiet));
	return process->quiet;
}

static bool can_be_summed(const struct plan *plan, const struct reading *a, const struct reading *b)
{
	for (size_t i = 0; i < plan->counter_count; i++)
		if (a[i].present != b[i].present || a[i].state != b[i].state ||
		    a[i].reason != b[i].reason || a[i].running_ns < a[i].enabled_ns ||
		    b[i].running_ns < b[i].enabled_ns)
			return false;
	return true;
}

static struct quiet_sum *find_sum(struct quiet_rows *quiet, const struct process_context *context)
{
	size_t count = context->plan->counter_count;
	struct quiet_sum *sum;

	for (size_t i = 1; i <= MIN(quiet->sum_count, SUMS_TRIED); i++) {
		sum = &quiet->sums[quiet->sum_count - i];
		if (can_be_summed(context->plan, sum->readings, context->scratch))
			return sum;
	}
	sum = ARRAY_PUSH(quiet->sums, quiet->sum_count);
	sum->readings = xcalloc(count, sizeof(*sum->readings));
	for (size_t i = 0; i < count; i++)
		sum->readings[i] = (struct reading){ .reason = context->scratch[i].reason,
						     .state = context->scratch[i].state,
						     .present = context->scratch[i].present };
	return sum;
}

void process_rows_add_quiet(struct process_counters *process, const struct task *task,
			    const struct process_context *context, uint64_t span_ns,
			    int64_t skew_ns)
{
	struct quiet_rows *quiet = quiet_rows_of(process);
	struct quiet_sum *sum = find_sum(quiet, context);

	quiet->thread_count++;
	quiet->ran_ns = MAX(quiet->ran_ns, task->ran_ns);
	quiet->last_cpu = task->last_cpu;
	sum->span_ns += span_ns;
	if (span_ns)
		sum->skew_ns +=
			((double)skew_ns - sum->skew_ns) * (double)span_ns / (double)sum->span_ns;
	for (size_t i = 0; i < context->plan->counter_count; i++) {
		const struct reading *part = &context->scratch[i];
		struct reading *reading = &sum->readings[i];

		reading->count = context->plan->counters[i].kind == COUNTER_MAXIMUM
					 ? MAX(reading->count, part->count)
					 : reading->count + part->count;
		reading->enabled_ns += part->enabled_ns;
		reading->running_ns += part->running_ns;
	}
}

void process_rows_add_undated(struct process_counters *process, struct task *task,
			      const struct task_usage *faults)
{
	struct quiet_rows *quiet = quiet_rows_of(process);

	*ARRAY_PUSH(quiet->undated, quiet->undated_count) = (struct undated){ task, *faults };
}

static unsigned figures_of_rest(const struct process_counters *process,
				const struct process_context *context)
{
	return process->inherits ? context->refused_figures : context->figures;
}

/* Moves faults from the process's rest to a row of the task, as far as they go. */
static void apportion_faults(const struct process_counters *process, struct task *task,
			     const struct process_context *context, struct task_usage most,
			     struct task_usage *rest)
{
	unsigned figures = figures_of_rest(process, context) & FIGURES_OF_FAULTS;
	struct task_usage part = { 0 };
	struct snapshot_row *row;

	for (int i = TASK_FAULTS; i <= TASK_MAJOR_FAULTS; i++) {
		part.figures[i] = MIN(most.figures[i], rest->figures[i]);
		rest->figures[i] -= part.figures[i];
	}
	memset(context->scratch, 0, context->plan->counter_count * sizeof(*context->scratch));
	proc_counters_fill(context->plan, &part, figures, context->scratch);
	if (figures && (row = add_row(process, task, false, context, 0, 0)))
		row->apportioned = true;
}

static void add_quiet_rows(struct process_counters *process, const struct process_context *context,
			   struct task_usage *rest)
{
	struct quiet_rows *quiet = quiet_rows_of(process);
	struct task all = task_of_quiet_threads(process->leader, quiet->thread_count);

	all.ran_ns = quiet->ran_ns;
	all.last_cpu = quiet->thread_count ? quiet->last_cpu : -1;
	for (struct quiet_sum *sum = quiet->sums; sum < quiet->sums + quiet->sum_count; sum++) {
		memcpy(context->scratch, sum->readings,
		       context->plan->counter_count * sizeof(*sum->readings));
		add_whole_row(process, &all, false, context, sum->span_ns, (int64_t)sum->skew_ns);
		free(sum->readings);
	}
	for (size_t i = 0; i < quiet->undated_count; i++)
		apportion_faults(process, quiet->undated[i].task, context, quiet->undated[i].faults,
				 rest);
	if (process->stale_intervals && (quiet->sum_count || rest->figures[TASK_FAULTS]))
		apportion_faults(process, &all, context, *rest, rest);
	free(quiet->sums);
	free(quiet->undated);
	free(quiet);
	process->quiet = NULL;
}

void process_rows_finish(struct process_counters *process, const struct process_context *context,
			 const struct task_usage *totals, int64_t skew_ns)
{
	struct task_usage rest = proc_counters_advance(&process->reported, totals);
	struct task exited = { process->pid,
			       0,
			       .leader = process->leader,
			       .uid = ROW_NO_UID,
			       .exited = true,
			       .last_cpu = process->leader->last_cpu,
			       .comm = "[exited threads]" };
	const struct scope *scope = context->scope;

	proc_counters_split_time(&rest, &process->user_share);
	if (process->quiet || process->stale_intervals)
		add_quiet_rows(process, context, &rest);
	if ((!rest.figures[TASK_CPU_NS] && !rest.figures[TASK_FAULTS]) ||
	    (scope->tid_count && !task_is_listed(scope->tasks, process->leader)) ||
	    (process->inherits && !context->refused_figures))
		return;
	if (process->stale_intervals)
		apportion_faults(process, &exited, context, rest, &rest);
	process_rows_begin(context, process_rows_why_unopened(process, NULL, context->plan));
	rest.missing = FIGURES_ALL & ~(FIGURE(SWITCHES) - 1);
	proc_counters_fill(context->plan, &rest, figures_of_rest(process, context),
			   context->scratch);
	add_whole_row(process, &exited, false, context,
		      process->inherits ? 0 : rest.figures[TASK_CPU_NS], skew_ns);
}
