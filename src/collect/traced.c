#include "collect/traced.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/alloc.h"
#include "collect/figures.h"
#include "collect/owners.h"
#include "collect/scope.h"
#include "collect/sleepers.h"
#include "sys/clock.h"
#include "sys/fs.h"
#include "sys/tracer.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcU
#define MIN_CAPACITY 4096
#define COMMAND_CAPACITY 16384 /* more, as nothing is counted while a table grows */
#define MAX_TABLE_BYTES ((size_t)256 << 20)

/* Where a counter's share comes from, when not from one of a slice's reads. */
enum {
	FROM_NOWHERE = -1,
	FROM_TIME = -2,
	FROM_BUSY_TIME = -3,
	FROM_SWITCHES = -4,
};

struct traced {
	const struct cpus *cpus;
	const struct plan *plan;
	const struct scope *scope;
	const struct collect_request *wants;
	struct tracer *tracer;
	struct tracer_config config;
	size_t needed_capacity;
	uint64_t began_ns; /* the interval that is being counted */
	int *sources;	   /* for each counter, an index in a slice's reads or a FROM_ value */
	struct reading *blank;
	struct owners owners;
};

/* One CPU while its slices are added up. */
struct cpu_sum {
	struct snapshot_row *row;     /* NULL if it was not counting when the interval began */
	struct snapshot_row stand_in; /* is `row` for a CPU that has gone offline since */
	bool *paused;		      /* for each group */
};

static int source_of(const struct plan *plan, const struct plan_counter *counter, __u32 *reads)
{
	const struct plan_group *group = &plan->groups[counter->group];
	int figure = figure_of_counter(counter);

	if (counter->builtin == BUILTIN_OS_CPU_NS)
		return FROM_BUSY_TIME;
	if (!group_is_core(plan, group))
		return FROM_NOWHERE;
	/* Written into a hardware group, they must be counted only while that runs. */
	if (group->class == PMU_SOFTWARE && figure == TASK_CPU_NS)
		return FROM_TIME;
	if (group->class == PMU_SOFTWARE && figure == TASK_SWITCHES)
		return FROM_SWITCHES;
	return (int)(*reads)++;
}

/* Ids are those of the /proc in use. Another user's process 1 hides its namespace; ours will do. */
static void choose_namespace(struct slice_settings *settings)
{
	char *first = fs_path(FS_PROC, "1/ns/pid");
	struct stat status;

	if ((stat(first, &status) == 0 || stat("/proc/self/ns/pid", &status) == 0) &&
	    status.st_ino != INITIAL_PID_NAMESPACE) {
		/* The kernel's own form of a device number. */
		settings->namespace_device =
			(__u64)major(status.st_dev) << 20 | minor(status.st_dev);
		settings->namespace_inode = status.st_ino;
	}
	free(first);
}

static size_t limit_capacity(const struct traced *traced, size_t capacity)
{
	size_t most = MAX_TABLE_BYTES /
		      (sizeof(struct slice_key) + sizeof(struct slice) +
		       traced->config.settings.read_count * sizeof(struct slice_counts));

	return capacity < most ? capacity : most;
}

static void configure(struct traced *traced, const struct traced *previous)
{
	struct tracer_config *config = &traced->config;
	size_t capacity = MIN_CAPACITY + task_count_threads() + 256 * traced->cpus->count;
	struct cpuset possible = { 0 };

	traced->sources = xcalloc(traced->plan->counter_count, sizeof(*traced->sources));
	for (size_t i = 0; i < traced->plan->counter_count; i++)
		traced->sources[i] = source_of(traced->plan, &traced->plan->counters[i],
					       &config->settings.read_count);
	choose_namespace(&config->settings);
	config->settings.command_pid = (__u32)traced->scope->command;
	config->settings.by_user = traced->scope->by_user;
	config->settings.by_cgroup =
		traced->scope->cgroup || traced->wants->kinds & 1U << PANE_CGROUP;
	if (fs_read_cpuset(FS_SYS, &possible, "devices/system/cpu/possible"))
		possible = traced->cpus->known;
	cpuset_for_each(cpu, &possible)
		config->cpu_limit = cpu + 1;
	if (traced->scope->command)
		capacity += COMMAND_CAPACITY;
	if (previous && previous->needed_capacity > capacity)
		capacity = previous->needed_capacity;
	traced->needed_capacity = config->capacity = limit_capacity(traced, capacity);
}

static bool can_name_all(const struct owners *owners, const int *ids, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!owners_can_name(owners, ids[i]))
			return false;
	return true;
}

int traced_open(const struct cpus *cpus, const struct scope *scope,
		const struct collect_request *wants, struct traced *previous, struct traced **out,
		struct error *err)
{
	struct traced *traced = xcalloc(1, sizeof(*traced));
	int result;

	*traced =
		(struct traced){ .cpus = cpus, .plan = cpus->plan, .scope = scope, .wants = wants };
	traced->blank = group_blank_readings(traced->plan, true);
	configure(traced, previous);
	traced->owners.with_cgroups = traced->config.settings.by_cgroup;
	traced->owners.with_cmdlines = wants->cmdlines;
	traced->owners.in_namespace = traced->config.settings.namespace_inode != 0;
	if (!can_name_all(&traced->owners, scope->pids, scope->pid_count) ||
	    !can_name_all(&traced->owners, scope->tids, scope->tid_count)) {
		traced_close(traced);
		return error_set(err, ENOTSUP,
				 "BPF cannot name the tasks of a nested pid namespace");
	}
	traced->config.cgroup_fd = scope->cgroup ? cgroups_open(scope->cgroup) : -1;
	result = tracer_open(&traced->config, previous ? previous->tracer : NULL, &traced->tracer,
			     err);
	if (traced->config.cgroup_fd >= 0)
		close(traced->config.cgroup_fd);
	if (result) {
		traced_close(traced);
		return result;
	}
	if (previous) {
		traced->owners.births = previous->owners.births;
		previous->owners.births = (struct births){ 0 };
	}
	*out = traced;
	return 0;
}

void traced_close(struct traced *traced)
{
	if (!traced)
		return;
	tracer_close(traced->tracer);
	owners_free(&traced->owners);
	free(traced->sources);
	free(traced->blank);
	free(traced);
}

void traced_follow_hotplug(struct traced *traced)
{
	const struct plan *plan = traced->plan;
	int fds[SLICE_MAX_READS];

	for (size_t i = 0; i < traced->cpus->count; i++) {
		const struct cpu_counters *item = &traced->cpus->items[i];

		if (!cpuset_has(&traced->cpus->fresh, item->cpu))
			continue;
		for (size_t j = 0; j < plan->counter_count; j++) {
			size_t group = plan->counters[j].group;
			const struct open_group *open = &item->groups[group];

			if (traced->sources[j] >= 0)
				fds[traced->sources[j]] =
					open->counter_count
						? open->fds[j - plan->groups[group].first_counter]
						: -1;
		}
		tracer_start_cpu(traced->tracer, item->cpu, fds);
	}
}

static struct reading share_of(const struct traced *traced, size_t counter,
			       const struct slice *slice, const struct cpu_sum *cpu)
{
	int source = traced->sources[counter];
	const struct slice_counts *counts;
	struct reading reading;

	if (source == FROM_NOWHERE)
		return cpu->row->readings[counter].present ? traced->blank[counter]
							   : (struct reading){ 0 };
	if (source == FROM_BUSY_TIME)
		return reading_exact(slice->pid ? slice->on_ns : 0, slice->on_ns);
	if (source < 0)
		return reading_exact(source == FROM_TIME ? slice->on_ns : slice->switches,
				     slice->on_ns);
	reading = cpu->row->readings[counter];
	if (!reading.present || reading.state != VALUE_EXACT)
		return reading;
	counts = &slice->reads[source];
	if ((int64_t)counts->count < 0)
		return reading_missing(VALUE_NOT_COUNTED, "the counter stepped back");
	reading.count = counts->count;
	reading.running_ns = counts->running_ns;
	/*
	 * The kernel's enabled time stops during pmtop's pauses, and is 0 where BPF could not read
	 * the counter; the task's own time goes on.
	 */
	reading.enabled_ns =
		cpu->paused[traced->plan->counters[counter].group] || !counts->enabled_ns
			? slice->on_ns
			: counts->enabled_ns;
	if (reading.enabled_ns < reading.running_ns)
		reading.enabled_ns = reading.running_ns;
	return reading;
}

static void add_slice(const struct traced *traced, const struct tracer_slice *from,
		      const struct row_key *key, const struct cpu_sum *cpu,
		      struct snapshot *snapshot)
{
	const struct slice *slice = from->counts;
	struct snapshot_row *row =
		key ? snapshot_add_row(snapshot, PANE_TASK, key, slice->on_ns) : NULL;

	if (row)
		row->passing =
			slice->flags & SLICE_EXITED && from->key->thread_born > traced->began_ns;
	cpu->row->span_ns += slice->on_ns;
	for (size_t i = 0; i < traced->plan->counter_count; i++) {
		struct reading share = share_of(traced, i, slice, cpu);
		struct reading *sum = &cpu->row->readings[i];

		if (row)
			row->readings[i] = share;
		if (traced->sources[i] == FROM_NOWHERE)
			continue;
		if (share.state != VALUE_EXACT) {
			*sum = share;
			continue;
		}
		sum->count += share.count;
		sum->enabled_ns += share.enabled_ns;
		sum->running_ns += share.running_ns;
	}
}

static bool in_scope(const struct scope *scope, const struct tracer_slice *from,
		     const struct row_key *key)
{
	if (key->pid <= 0 && (scope->by_user || scope->cgroup))
		return false;
	return (!scope->command || from->key->followed) &&
	       scope_has_thread(scope, key->pid, key->tid) &&
	       (!scope->by_user || from->key->uid == scope->uid) &&
	       (!scope->cgroup || from->counts->in_cgroup ||
		cgroups_within(key->cgroup, scope->cgroup));
}

static void add_process(struct traced *traced, const struct tracer_slice *slices, size_t count,
			const struct cpu_sum *cpus, struct snapshot *snapshot)
{
	struct process *process = slices->counts->pid > 0
					  ? owners_learn_process(&traced->owners, slices, count)
					  : NULL;
	const struct tracer_slice *newest = slices;

	for (const struct tracer_slice *slice = slices; slice < slices + count; slice++) {
		struct row_key key;
		bool shown;

		if (!owners_same_thread(newest, slice))
			newest = slice;
		if (slice->key->cpu >= (__u32)traced->config.cpu_limit ||
		    !cpus[slice->key->cpu].row)
			continue;
		key = owners_name_slice(&traced->owners, process, slice, newest->counts);
		shown = in_scope(traced->scope, slice, &key);
		if (!shown) {
			/* A CPU's row needs every task's share, but not whose it is. */
			bool idle = key.pid == ROW_PID_IDLE;

			key = row_key_blank();
			key.cpu = (int)slice->key->cpu;
			key.pid = ROW_PID_OUTSIDE;
			key.tid = idle ? 0 : -1;
		}
		add_slice(traced, slice, shown || snapshot->tasks_cover_cpus ? &key : NULL,
			  &cpus[slice->key->cpu], snapshot);
	}
}

/* The rows that cpus_read() made keep their states; the slices will supply the numbers. */
static void start_sums(const struct traced *traced, const struct tracer_batch *batch,
		       struct cpu_sum *sums, struct snapshot *snapshot)
{
	const struct snapshot_table *table = &snapshot->tables[PANE_CPU];

	for (struct snapshot_row *row = table->rows; row < table->rows + table->row_count; row++) {
		if (!row->span_ns || row->key.cpu >= traced->config.cpu_limit)
			continue;
		if (!cpuset_has(&batch->flushed, row->key.cpu)) {
			cpus_mark_offline(traced->cpus, row);
			continue;
		}
		sums[row->key.cpu].row = row;
		row->span_ns = 0;
		for (size_t i = 0; i < traced->plan->counter_count; i++) {
			struct reading *reading = &row->readings[i];

			if (traced->sources[i] < FROM_NOWHERE)
				*reading = reading_exact(0, 0);
			else if (traced->sources[i] >= 0)
				reading->count = reading->enabled_ns = reading->running_ns = 0;
		}
	}
}

/* What the CPU's row will lack if it has gone offline, though its tasks' counts still hold. */
static struct reading *stand_in_readings(const struct traced *traced,
					 const struct cpu_counters *item, struct arena *arena)
{
	const struct plan *plan = traced->plan;
	struct reading *readings = arena_alloc(arena, plan->counter_count, sizeof(*readings));

	for (size_t i = 0; i < plan->counter_count; i++)
		readings[i] = item->groups[plan->counters[i].group].counter_count
				      ? reading_exact(0, 0)
				      : traced->blank[i];
	return readings;
}

/* Reading the CPUs forgets their pauses, and closes those that have gone offline. */
static struct cpu_sum *prepare_sums(const struct traced *traced, struct arena *arena)
{
	struct cpu_sum *sums = arena_alloc(arena, (size_t)traced->config.cpu_limit, sizeof(*sums));

	for (size_t i = 0; i < traced->cpus->count; i++) {
		const struct cpu_counters *item = &traced->cpus->items[i];
		struct cpu_sum *sum;

		if (!item->open || item->cpu >= traced->config.cpu_limit)
			continue;
		sum = &sums[item->cpu];
		sum->stand_in.readings = stand_in_readings(traced, item, arena);
		sum->row = &sum->stand_in;
		sum->paused = arena_alloc(arena, traced->plan->group_count, sizeof(*sum->paused));
		for (size_t j = 0; j < traced->plan->group_count; j++)
			sum->paused[j] = item->groups[j].paused_ns != 0;
	}
	return sums;
}

/* Any row may then lack some of its time, and some tasks have none. */
static void mark_incomplete(struct snapshot *snapshot, const char *reason)
{
	const struct snapshot_table *table = &snapshot->tables[PANE_TASK];

	snapshot->tasks_missed = true;
	snapshot_add_note(snapshot, PANE_TASK, "Some tasks' counts are missing: %s", reason);
	for (size_t i = 0; i < table->row_count; i++) {
		for (size_t j = 0; j < snapshot->counter_count; j++) {
			struct reading *reading = &table->rows[i].readings[j];

			if (reading->state == VALUE_EXACT) {
				reading->state = VALUE_ESTIMATED;
				reading->reason = reason;
			}
		}
	}
}

/* Returns whether the table must grow. */
static bool check_completeness(struct traced *traced, const struct tracer_batch *batch,
			       struct snapshot *snapshot)
{
	size_t capacity = traced->config.capacity;

	if (batch->count > capacity / 4 * 3)
		traced->needed_capacity =
			limit_capacity(traced, (batch->overflowed ? 4 : 2) * capacity);
	if (batch->overflowed)
		mark_incomplete(snapshot,
				"more tasks ran than the table holds; a shorter interval helps");
	else if (traced->cpus->changed)
		mark_incomplete(snapshot, "a CPU went offline or came online");
	else if (traced->needed_capacity > capacity && traced->scope->command)
		mark_incomplete(snapshot, "counting stopped for a moment while the table grew");
	return traced->needed_capacity > capacity;
}

bool traced_read(struct traced *traced, struct cpus *cpus, struct snapshot *snapshot)
{
	struct arena scratch = { 0 };
	struct cpu_sum *sums = prepare_sums(traced, &scratch);
	uint64_t now_ns = clock_now_ns();
	struct tracer_batch batch;

	traced->owners.with_cmdlines = traced->wants->cmdlines;
	tracer_drain(traced->tracer, &cpus->online, &batch);
	cpus_read(cpus, true, snapshot);
	start_sums(traced, &batch, sums, snapshot);
	snapshot->task_source = TASKS_BPF;
	snapshot->tasks_cover_cpus = traced->wants->kinds & 1U << PANE_CPU;
	owners_sort(&batch);
	for (size_t first = 0, end = 0; first < batch.count; first = end) {
		while (end < batch.count &&
		       owners_same_process(&batch.slices[first], &batch.slices[end]))
			end++;
		add_process(traced, &batch.slices[first], end - first, sums, snapshot);
	}
	if ((traced->wants->idle_tasks || scope_names_tasks(traced->scope)) &&
	    !traced->scope->command)
		sleepers_add(traced->plan, traced->scope, traced->wants, &traced->owners, snapshot);
	owners_end_interval(&traced->owners);
	arena_free(&scratch);
	traced->began_ns = now_ns;
	return check_completeness(traced, &batch, snapshot);
}
