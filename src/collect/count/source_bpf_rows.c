/* Turns an interval's slices into task rows, and adds the threads that have no slice. */

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/count/proc_counters.h"
#include "collect/count/quiet_threads.h"
#include "collect/count/run_queues.h"
#include "collect/count/slice_scope.h"
#include "collect/count/slice_tasks.h"
#include "collect/count/source_bpf_state.h"
#include "collect/task/memory.h"
#include "collect/task/waits.h"
#include "sys/clock.h"
#include "sys/fs.h"

static const char moved[] = "the task changed its user or cgroup while it ran";
static const char unreported[] = "the kernel did not report a task's switch off a CPU";

static unsigned wanted_facts(const struct source_bpf *source)
{
	return (source->config.settings.by_cgroup ? TASK_CGROUP : 0U) |
	       (source->request->cmdlines ? TASK_CMDLINE : 0U);
}

/* How far into the interval a task began; 0 for an older one. */
static uint64_t birth_delay_ns(const struct source_bpf *source, const struct task *task)
{
	uint64_t born = task->stamp ? task->stamp : task->born;
	uint64_t began = source->began_ns + source->boot_offset_ns;

	/* A time namespace can put a task's start before its boot. */
	return (int64_t)(born - began) > 0 ? born - began : 0;
}

static uint64_t time_since(const struct source_bpf *source, const struct slice *slice)
{
	return source->now_ns - MIN(source->now_ns, slice->latest_ns);
}

/* The readings of a thread that began or ended are not bounded by its CPU's two flushes. */
static int64_t skew_of(const struct source_bpf *source, const struct task *task, int cpu)
{
	return task->state == 'Z' || birth_delay_ns(source, task)
		       ? 0
		       : slice_counts_skew_ns(&source->counts, cpu);
}

/* Weighted by its time on each CPU, as a frame's row does it. */
static int64_t mean_skew_ns(const struct source_bpf *source, const struct task *task,
			    const struct tracer_slice *slices, size_t count)
{
	double sum = 0, on_ns = 0;

	for (const struct tracer_slice *slice = slices; slice < slices + count; slice++) {
		sum += (double)skew_of(source, task, slice->key->cpu) *
		       (double)slice->counts->on_ns;
		on_ns += (double)slice->counts->on_ns;
	}
	return on_ns > 0 ? (int64_t)(sum / on_ns) : 0;
}

static void fill_memory(const struct source_bpf *source, struct task *task,
			struct reading *readings)
{
	if (!source->with_memory)
		return;
	/* A command is forked before the first interval. */
	task_memory_read(task, source->plan,
			 source->scope->command || birth_delay_ns(source, task->leader));
	task_memory_fill(task, source->plan, source->snapshot->interval_ns, readings);
}

static void note_listed(struct source_bpf *source, struct task *task, uint32_t threads)
{
	struct task *leader = task->leader;

	if (leader->listed_index >= source->listed_count ||
	    source->listed[leader->listed_index].task->leader != leader) {
		leader->listed_index = source->listed_count;
		ARRAY_PUSH(source->listed, source->listed_count)->task =
			task->tid > 0 ? task : leader;
	}
	if (task->state != 'Z' && task->state != 'X')
		source->listed[leader->listed_index].threads += threads;
}

/* A CPU's row needs every task's share, but not whose it is. */
static void add_unnamed(struct source_bpf *source, int cpu, const struct slice *slice,
			const struct task_usage *usage, bool shown)
{
	struct snapshot *snapshot = source->snapshot;
	struct row_key key = row_key_blank();
	bool is_idle = slice && !slice->pid;
	struct snapshot_row *row = NULL;

	key.cpu = cpu;
	key.pid = !shown ? ROW_PID_OUTSIDE : is_idle ? ROW_PID_IDLE : ROW_PID_UNATTRIBUTED;
	key.tid = is_idle ? 0 : -1;
	key.comm = !shown ? NULL : is_idle ? ROW_IDLE : ROW_UNATTRIBUTED;
	if (shown && slice && !is_idle && slice->cgroup_id)
		key.cgroup = cgroups_path(&source->cgroups, slice->cgroup_id, 0);
	if (slice && (shown || (snapshot->tasks_cover_cpus && plan_rotates(source->plan)))) {
		row = snapshot_add_row(snapshot, PANE_TASK, &key, slice->on_ns);
		row->skew_ns = slice_counts_skew_ns(&source->counts, cpu);
	}
	slice_counts_add(&source->counts, cpu, slice, usage, row ? row->readings : NULL);
}

/* The idle task, and tasks that have no ids here. */
static void add_nameless(struct source_bpf *source, const struct tracer_slice *from)
{
	const struct scope *scope = source->scope;
	const struct slice *slice = from->counts;
	struct task_usage usage = slice_counts_usage(slice);
	bool shown = scope_has_nameless(scope, &source->cgroups, slice);
	double user_share = 0;

	if (!slice_counts_has_cpu(&source->counts, from->key->cpu))
		return;
	if (slice->pid && !source->config.btf)
		usage.missing = FIGURES_BUILT_IN;
	if (slice->pid)
		proc_counters_split_time(&usage, &user_share);
	if (slice->pid && scope->children && !source->config.btf)
		source->missed = "without BTF, tasks in a nested pid namespace have no ids";
	if (!shown && slice->pid < 0 && slice->uid == (__u32)-1 && slice->unreported_pid > 0 &&
	    task_ids_in_scope(source->tasks, slice->unreported_pid, slice->unreported_pid, NULL))
		source->missed = unreported;
	if (slice->on_ns)
		add_unnamed(source, from->key->cpu, slice, &usage, shown);
}

static void add_row(struct source_bpf *source, struct task *task, int cpu,
		    const struct slice *slice, const struct task_usage *usage)
{
	struct row_key key = task_table_key(source->tasks, task, wanted_facts(source));
	struct snapshot_row *row;

	key.cpu = cpu;
	row = snapshot_add_row(source->snapshot, PANE_TASK, &key, slice ? slice->on_ns : 0);
	row->skew_ns = slice ? skew_of(source, task, cpu) : 0;
	row->passing = key.exited && birth_delay_ns(source, task);
	slice_counts_add(&source->counts, cpu, slice, usage, row->readings);
	if (slice && slice->flags & SLICE_MOVED)
		readings_mark_estimated(row->readings, source->plan->counter_count, moved);
	if (slice && slice->flags & SLICE_SHARED)
		readings_mark_estimated(row->readings, source->plan->counter_count, unreported);
	if (source->scope->cpus)
		scope_withhold_sleep(source->plan, row);
	fill_memory(source, task, row->readings);
}

/* The thread's figures over the interval, from the sum of its slices. */
static void settle(struct source_bpf *source, struct task *task, uint64_t life_ns, bool in_scope,
		   struct task_usage *usage)
{
	struct task_usage from_proc = { .missing = FIGURES_BUILT_IN };

	if (source->config.btf) {
		task_waits_settle(task, life_ns, usage);
		proc_counters_split_time(usage, &task->waits.user_share);
	} else if (source->figures && in_scope) {
		if (task->exited ||
		    !proc_counters_read(task, source->figures, birth_delay_ns(source, task),
					(struct proc_shortcuts){ .may_assume_sleep = true },
					&from_proc))
			from_proc.missing = FIGURES_BUILT_IN;
		for (int figure = TASK_SWITCHES + 1; figure < TASK_FIGURE_COUNT; figure++)
			usage->figures[figure] = from_proc.figures[figure];
		usage->missing = from_proc.missing & FIGURES_BUILT_IN;
		usage->rough = from_proc.rough;
		proc_counters_settle(task, life_ns, usage);
	}
}

/* A command's processes are few and all known, so they keep their rows while they sleep. */
static bool lists_command(const struct source_bpf *source)
{
	return source->scope->command && !source->scope->cpus &&
	       (source->figures & FIGURES_OF_WAITS || source->with_memory);
}

static void keep_pending(struct source_bpf *source, const struct task *task, bool shown)
{
	if (task->exited || task->state == 'Z' || task->tid < 0 || source->scope->cpus)
		return;
	if (task->waits.waiting || (shown && lists_command(source) && task == task->leader) ||
	    (shown && source->figures & FIGURES_OF_WAITS && task_was_busy(task, source->now_ns)))
		*ARRAY_PUSH(source->pending, source->pending_count) = task->tid;
}

/* Adds the rows of a thread's slices. Returns whether any was in scope. */
static bool add_rows(struct source_bpf *source, struct task *task, struct task_usage usage,
		     const struct tracer_slice *slices, size_t count)
{
	struct cgroups *cgroups = source->config.settings.by_cgroup ? &source->cgroups : NULL;
	struct snapshot_table *table = &source->snapshot->tables[PANE_TASK];
	bool joined = false, left = false;
	size_t shown_count = 0; /* of the table's rows, after the thread's last */

	for (size_t i = count; i-- > 0;) {
		const struct slice *slice = slices[i].counts;
		struct task_usage share = slice_counts_take_share(&usage, slice, i == 0);
		bool shown = !source->scope->command || slice->flags & SLICE_FOLLOWED;
		int cpu = slices[i].key->cpu;
		bool renamed = false;

		if (!slice_counts_has_cpu(&source->counts, cpu))
			continue;
		slices_learn_owner(task, slice, cgroups);
		if (shown) {
			shown = scope_had_slice(source->scope, task, slice, slices->counts,
						&renamed);
			joined |= shown && task->was_outside;
			left = !shown && (left || task->was_shown);
			task->was_shown = shown;
			task->was_outside = !shown;
			if (!shown && i > 0)
				scope_limit_sleep(&usage, time_since(source, slice));
		}
		if (renamed &&
		    source->threads_since_ns <= slice->latest_ns + source->boot_offset_ns)
			source->missed = "a process with threads changed its name";
		if (shown)
			add_row(source, task, cpu, slice, &share);
		else
			add_unnamed(source, cpu, slice, &share, false);
		shown_count = shown ? table->row_count : shown_count;
		if (source->scope->cgroup && text_equal(task->cgroup, CGROUP_REMOVED))
			source->missed = "a cgroup was removed before its name was read";
	}
	/* One that was moved in its sleep gets an empty row, which tells a total that it has left.
	 */
	if (left && !shown_count && source->figures & FIGURE(SLEEP_NS)) {
		add_row(source, task, slices->key->cpu, NULL, &(struct task_usage){ 0 });
		scope_mark_change(source->plan, &table->rows[table->row_count - 1], false, true,
				  true);
	} else if (shown_count && (joined || left)) {
		scope_mark_change(source->plan, &table->rows[shown_count - 1], joined, left,
				  usage.figures[TASK_SLEEP_NS] >
					  source->snapshot->interval_ns / 100);
	}
	return shown_count;
}

/* `task` may stand for several `threads`. */
static void add_thread(struct source_bpf *source, struct task *task, uint32_t threads,
		       const struct tracer_slice *slices, size_t count)
{
	struct cgroups *cgroups = source->config.settings.by_cgroup ? &source->cgroups : NULL;
	const struct slice *newest = slices->counts;
	uint64_t off_ns = time_since(source, newest);
	uint64_t gone_ns =
		birth_delay_ns(source, task) + (newest->flags & SLICE_EXITED ? off_ns : 0);
	uint64_t interval_ns = source->snapshot->interval_ns;
	uint64_t life_ns = threads * interval_ns - MIN(interval_ns, gone_ns);
	int64_t skew_ns = mean_skew_ns(source, task, slices, count);
	struct task_usage usage = { 0 };
	bool any_shown;

	for (size_t i = 0; i < count; i++) {
		struct task_usage part = slice_counts_usage(slices[i].counts);

		for (int j = 0; j < TASK_RUNQ_MAX_NS; j++)
			usage.figures[j] += part.figures[j];
		usage.rough |= part.rough;
		life_ns -= slices[i].unborn_ns;
	}
	life_ns = (uint64_t)MAX((int64_t)life_ns + threads * skew_ns, 0);
	usage.figures[TASK_RUNQ_MAX_NS] = newest->longest_runq_ns;
	task->row_interval = source->interval;
	if (usage.figures[TASK_CPU_NS])
		task_table_ran(task, usage.figures[TASK_CPU_NS], interval_ns, newest->latest_ns);
	if (source->config.btf)
		task_waits_begin(task, source->scope->cpus ? 0 : newest->waiting, off_ns);
	slices_learn_owner(task, newest, cgroups);
	settle(source, task, life_ns, source->config.btf || task_in_scope(source->tasks, task),
	       &usage);
	any_shown = add_rows(source, task, usage, slices, count);
	if (any_shown)
		note_listed(source, task, threads);
	keep_pending(source, task, any_shown);
}

static void add_quiet_threads(struct source_bpf *source, const struct tracer_slice *slices,
			      size_t count)
{
	uint32_t threads = 0;
	struct task all;

	for (size_t i = 0; i < count; i++)
		threads += slices[i].threads;
	all = task_of_quiet_threads(slices_find_task(source->tasks, slices), threads);
	add_thread(source, &all, threads, slices, count);
	free(all.cgroup);
}

/* BPF sees only what runs. This gives a row to a thread that did not. */
static void add_still_thread(struct source_bpf *source, struct task *task)
{
	uint64_t interval_ns = source->snapshot->interval_ns;
	uint64_t life_ns = interval_ns - MIN(interval_ns, birth_delay_ns(source, task));
	const struct cpuset *cpus = source->scope->cpus;
	struct task_usage usage = { 0 };
	bool shown;

	if (task->row_interval == source->interval || task->exited ||
	    (cpus && !cpuset_has(cpus, task->last_cpu)))
		return;
	task->row_interval = source->interval;
	shown = task_in_scope(source->tasks, task) &&
		(!source->scope->command || task->leader->followed);
	if (source->config.btf)
		task_waits_go_on(task, life_ns);
	settle(source, task, task->state == 'Z' ? 0 : life_ns, shown, &usage);
	if (shown) {
		add_row(source, task, task->last_cpu, NULL, &usage);
		note_listed(source, task, 1);
	} else {
		add_unnamed(source, task->last_cpu, NULL, &usage, false);
	}
	keep_pending(source, task, shown);
}

static void add_pending(struct source_bpf *source, const int *tids, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct task *task = task_table_find(source->tasks, tids[i]);

		if (!task || task->row_interval == source->interval)
			continue;
		task_load(task, TASK_STAT);
		/* The kernel can skip the hook for a switch, and then no slice ends the wait. */
		if ((task->waits.waiting & 1U << SLICE_WAIT_RUNQ && task->state != 'R') ||
		    (task->waits.waiting & 1U << SLICE_WAIT_BLOCKED && task->state == 'S'))
			task->waits.waiting = 0;
		if (task->waits.waiting || task->waits.queued_ns || !source->config.btf ||
		    source->scope->command || task_was_busy(task, source->now_ns))
			add_still_thread(source, task);
	}
}

/* Processes that the scope names have rows while they sleep, and all do if the request says so. */
static void add_sleepers(struct source_bpf *source)
{
	const struct scope *scope = source->scope;
	bool all_threads = source->request->idle_tasks && source->request->threads;
	int *pids;
	size_t count = task_table_list_scope(source->tasks, &pids);

	for (size_t i = 0; i < count; i++) {
		struct task *task = task_table_get(source->tasks, pids[i], pids[i]);
		bool is_listed = task && task->listed_index < source->listed_count &&
				 source->listed[task->listed_index].task->leader == task;
		int *tids = NULL;
		size_t threads = all_threads ? fs_list_ids(FS_PROC, &tids, "%d/task", pids[i]) : 0;

		if (task && (!is_listed || source->request->threads) &&
		    (task->state != 'Z' || source->request->idle_tasks))
			add_still_thread(source, task);
		for (size_t j = 0; j < threads; j++)
			if ((task = task_table_get(source->tasks, pids[i], tids[j])))
				add_still_thread(source, task);
		free(tids);
	}
	for (size_t i = 0; i < scope->tid_count; i++) {
		struct task_status status;
		struct task *task =
			task_read_status(scope->tids[i], &status)
				? NULL
				: task_table_get(source->tasks, status.pid, scope->tids[i]);

		if (task && task->state != 'Z')
			add_still_thread(source, task);
	}
	free(pids);
	source->snapshot->sleepers_listed = true;
}

/* A process's other threads slept throughout; their number is enough. */
static void add_sleeping_threads(struct source_bpf *source, const struct listed_process *listed)
{
	struct task *leader = listed->task->leader;
	uint32_t living = leader->thread_count - (leader->state == 'Z' && leader->thread_count);
	struct task_usage usage = { 0 };
	struct row_key key;

	if (living <= listed->threads || leader->exited ||
	    !task_whole_process_in_scope(source->tasks, leader))
		return;
	key = task_table_rest_key(source->tasks, listed->task, wanted_facts(source));
	usage.figures[TASK_SLEEP_NS] = (living - listed->threads) * source->snapshot->interval_ns;
	proc_counters_fill(source->plan, &usage, FIGURE(SLEEP_NS),
			   snapshot_add_row(source->snapshot, PANE_TASK, &key, 0)->readings);
}

/* Any row may then lack some of its time, and some tasks have none. */
static void mark_incomplete(struct snapshot *snapshot, const char *reason)
{
	snapshot->tasks_missed = true;
	snapshot_add_note(snapshot, PANE_TASK, "Some tasks' counts are missing: %s", reason);
	snapshot_mark_estimated(snapshot, PANE_TASK, reason);
}

static void add_slices(struct source_bpf *source, struct tracer_batch *batch)
{
	const struct tracer_slice *slice, *end;

	slices_sort(batch);
	for (slice = batch->slices; slice < batch->slices + batch->count; slice = end) {
		end = slice +
		      slices_of_process(slice, (size_t)(batch->slices + batch->count - slice));
		if (slice->counts->pid > 0)
			slices_learn_process(source->tasks, source->scope, source->config.btf,
					     slice, (size_t)(end - slice));
		source->threads_since_ns = UINT64_MAX;
		for (const struct tracer_slice *each = end;
		     source->scope->name_count && each-- > slice;)
			if (each->counts->tid != each->counts->pid)
				source->threads_since_ns = each->key->thread_born;
		for (size_t count = 1; slice < end; slice += count) {
			count = slices_of_thread(slice, (size_t)(end - slice));
			if (slice->counts->tid == ROW_TID_QUIET)
				add_quiet_threads(source, slice, count);
			else if (slice->counts->pid > 0 && slice->counts->tid > 0)
				add_thread(source, slices_find_task(source->tasks, slice), 1, slice,
					   count);
			else
				for (size_t i = 0; i < count; i++)
					add_nameless(source, &slice[i]);
		}
	}
}

/* Threads that are scaled one by one cannot be summed first. */
static bool may_sum_threads(const struct source_bpf *source)
{
	return request_allows_summed_threads(source->request, source->scope) &&
	       source->config.btf && !plan_rotates(source->plan);
}

void source_bpf_read(struct source_bpf *source, struct snapshot *snapshot)
{
	const struct scope *scope = source->scope;
	size_t pending_count = source->pending_count;
	int *pending = source->pending;
	struct tracer_batch *batch = &source->batch;

	tracer_want_cmdlines(source->tracer, source->request->cmdlines);
	source->boot_offset_ns = clock_boot_ns() - clock_now_ns();
	source->snapshot = snapshot;
	source->pending = NULL;
	source->pending_count = source->listed_count = 0;
	source->missed = NULL;
	source->interval++;
	slice_counts_begin(&source->counts, batch, snapshot);
	snapshot->task_source = TASKS_BPF;
	snapshot->tasks_cover_cpus = source->request->kinds & 1U << PANE_CPU;
	if (source->config.settings.waits && !scope->cpus)
		run_queues_find_waiters(source->tracer, batch, snapshot->interval_ns, source->tasks,
					&pending, &pending_count);
	if (may_sum_threads(source))
		quiet_threads_sum(source->tasks,
				  &(struct quiet_limits){ snapshot->interval_ns,
							  source->began_ns + source->boot_offset_ns,
							  pending, pending_count,
							  source->counts.read_count },
				  batch);
	slices_learn_names(source->tasks, &source->cgroups, source->tracer, batch);
	add_slices(source, batch);
	tracer_release(source->tracer);
	add_pending(source, pending, pending_count);
	free(pending);
	if ((source->request->idle_tasks || scope_names_tasks(scope)) && !scope->command)
		add_sleepers(source);
	snapshot->sleepers_listed |= lists_command(source);
	for (size_t i = 0; source->figures & FIGURE(SLEEP_NS) && i < source->listed_count; i++)
		add_sleeping_threads(source, &source->listed[i]);
	slice_counts_end(&source->counts);
	cgroups_end_interval(&source->cgroups);
	if (batch->overflowed)
		source->missed = "more tasks ran than the table holds; a shorter interval helps";
	else if (source->counts.cpus->changed)
		source->missed = "a CPU went offline or came online";
	else if (batch->forks_lost && (scope->command || scope->children))
		source->missed = "there was no room to follow every new task";
	if (source->missed)
		mark_incomplete(snapshot, source->missed);
}
