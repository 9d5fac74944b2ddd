#include "collect/count/slice_counts.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "collect/count/proc_counters.h"
#include "pmu/pmu.h"
#include "sys/fs.h"

/* /proc/stat has a CPU's user and system time, and a CPU neither sleeps nor owns a wait. */
#define FIGURES_OF_CPUS                                                                            \
	(FIGURE(RUNQ_NS) | FIGURE(RUNQ_MAX_NS) | FIGURE(PREEMPTIONS) | FIGURE(READ_BYTES) |        \
	 FIGURE(WRITE_BYTES))

/* One CPU while its slices are added up. */
struct cpu_sum {
	struct snapshot_row *row;     /* NULL if it was not counting when the interval began */
	struct snapshot_row stand_in; /* is `row` for a CPU that has gone offline since */
	bool *paused;		      /* for each group */
	uint64_t traced_ns;	      /* from flush to flush */
	int64_t skew_ns;
	bool unreported; /* its idle slice may hold a task's time */
};

static struct slice_counter place_counter(const struct setup *setup, size_t index, bool btf,
					  unsigned *read_count)
{
	const struct plan_counter *counter = &setup->plan->counters[index];
	const struct plan_group *group = &setup->plan->groups[counter->group];
	int figure = figure_of_counter(counter);
	unsigned bit = figure < 0 ? 0 : 1U << figure;

	if (counter->builtin)
		return (struct slice_counter){
			-1, figure, figure == TASK_CPU_NS || (btf && bit & FIGURES_OF_CPUS)
		};
	if (!group_is_core(setup->plan, group))
		return (struct slice_counter){ -1, -1 };
	/* Written into a hardware group, they must be counted only while that runs. */
	if (group->class == PMU_SOFTWARE &&
	    (bit & (FIGURE(CPU_NS) | FIGURE(SWITCHES)) ||
	     (btf && bit & FIGURES_OF_FAULTS && !is_named_fault_event(setup, index))))
		return (struct slice_counter){ -1, figure, true };
	return (struct slice_counter){ (int)(*read_count)++, -1, true };
}

void slice_counts_open(struct slice_counts_map *map, const struct setup *setup, struct cpus *cpus,
		       bool btf)
{
	const struct plan *plan = setup->plan;
	struct cpuset possible = { 0 };

	*map = (struct slice_counts_map){ plan, cpus,
					  xcalloc(plan->counter_count, sizeof(*map->counters)),
					  .blank = group_blank_readings(plan, true) };
	memset(cpus->unneeded, true, plan->group_count);
	for (size_t i = 0; i < plan->counter_count; i++) {
		map->counters[i] = place_counter(setup, i, btf, &map->read_count);
		cpus->unneeded[plan->counters[i].group] &= map->counters[i].read < 0;
	}
	if (fs_read_cpuset(FS_SYS, &possible, "devices/system/cpu/possible"))
		pmu_read_online_cpus(&possible);
	cpuset_for_each(cpu, &possible)
		map->cpu_limit = cpu + 1;
}

void slice_counts_close(struct slice_counts_map *map)
{
	free(map->counters);
	free(map->blank);
	*map = (struct slice_counts_map){ 0 };
}

void slice_counts_descriptors(const struct slice_counts_map *map, const struct cpu_counters *cpu,
			      int *fds)
{
	for (size_t i = 0; i < map->plan->counter_count; i++) {
		size_t group = map->plan->counters[i].group;
		const struct open_group *open = &cpu->groups[group];

		if (map->counters[i].read >= 0)
			fds[map->counters[i].read] =
				open->counter_count
					? open->fds[i - map->plan->groups[group].first_counter]
					: -1;
	}
}

/* Reading the CPUs forgets their pauses, and closes those that have gone offline. */
static void note_cpu(struct slice_counts_map *map, const struct cpu_counters *cpu)
{
	const struct plan *plan = map->plan;
	struct cpu_sum *sum = &map->sums[cpu->cpu];

	sum->row = &sum->stand_in;
	sum->stand_in.readings =
		arena_alloc(&map->arena, plan->counter_count, sizeof(struct reading));
	for (size_t i = 0; i < plan->counter_count; i++)
		sum->stand_in.readings[i] = cpu->groups[plan->counters[i].group].counter_count
						    ? reading_exact(0, 0)
						    : map->blank[i];
	sum->paused = arena_alloc(&map->arena, plan->group_count, sizeof(*sum->paused));
	for (size_t i = 0; i < plan->group_count; i++)
		sum->paused[i] = cpu->groups[i].paused_ns != 0;
}

/* The row that cpus_read() made keeps its states; the slices will supply the numbers. */
static void clear_row(const struct slice_counts_map *map, struct snapshot_row *row)
{
	row->span_ns = 0;
	for (size_t i = 0; i < map->plan->counter_count; i++) {
		struct reading *reading = &row->readings[i];

		if (map->counters[i].read >= 0)
			reading->count = reading->enabled_ns = reading->running_ns = 0;
		else if (map->counters[i].sums_to_cpu)
			*reading = reading_exact(0, 0);
	}
}

void slice_counts_begin(struct slice_counts_map *map, const struct tracer_batch *batch,
			struct snapshot *snapshot)
{
	const struct snapshot_table *table = &snapshot->tables[PANE_CPU];

	map->sums = arena_alloc(&map->arena, (size_t)map->cpu_limit, sizeof(*map->sums));
	for (size_t i = 0; i < map->cpus->count; i++)
		if (map->cpus->items[i].open && map->cpus->items[i].cpu < map->cpu_limit)
			note_cpu(map, &map->cpus->items[i]);
	for (size_t i = 0; i < batch->count; i++)
		if (batch->slices[i].key->cpu < map->cpu_limit)
			map->sums[batch->slices[i].key->cpu].traced_ns +=
				batch->slices[i].counts->on_ns;
	cpus_read(map->cpus, snapshot);
	for (struct snapshot_row *row = table->rows; row < table->rows + table->row_count; row++) {
		if (!row->span_ns || row->key.cpu >= map->cpu_limit)
			continue;
		if (!cpuset_has(&batch->flushed, row->key.cpu)) {
			cpus_mark_offline(map->cpus, row);
			map->cpus->changed = true;
			continue;
		}
		map->sums[row->key.cpu].row = row;
		map->sums[row->key.cpu].skew_ns =
			snapshot_skew_ns(snapshot, map->sums[row->key.cpu].traced_ns);
		map->sums[row->key.cpu].unreported = cpuset_has(&batch->unreported, row->key.cpu);
		clear_row(map, row);
	}
}

bool slice_counts_has_cpu(const struct slice_counts_map *map, int cpu)
{
	return cpu >= 0 && cpu < map->cpu_limit && map->sums[cpu].row;
}

int64_t slice_counts_skew_ns(const struct slice_counts_map *map, int cpu)
{
	return slice_counts_has_cpu(map, cpu) ? map->sums[cpu].skew_ns : 0;
}

struct task_usage slice_counts_usage(const struct slice *slice)
{
	const __u64 *accounts = slice->accounts;

	return (struct task_usage){
		{
			[TASK_CPU_NS] = slice->on_ns,
			[TASK_SWITCHES] = slice->switches,
			[TASK_FAULTS] = accounts[SLICE_MINOR_FAULTS] + accounts[SLICE_MAJOR_FAULTS],
			[TASK_MINOR_FAULTS] = accounts[SLICE_MINOR_FAULTS],
			[TASK_MAJOR_FAULTS] = accounts[SLICE_MAJOR_FAULTS],
			[TASK_PREEMPTIONS] = slice->pid ? accounts[SLICE_PREEMPTIONS] : 0,
			[TASK_USER_NS] = slice->pid ? accounts[SLICE_USER_NS] : 0,
			[TASK_SYSTEM_NS] = slice->pid ? accounts[SLICE_SYSTEM_NS] : 0,
			[TASK_READ_BYTES] = accounts[SLICE_READ_BYTES],
			[TASK_WRITE_BYTES] = accounts[SLICE_WRITE_BYTES],
			[TASK_RUNQ_NS] = slice->waits_ns[SLICE_WAIT_RUNQ],
			[TASK_BLOCKED_NS] = slice->waits_ns[SLICE_WAIT_BLOCKED],
			[TASK_DISK_WAIT_NS] = slice->waits_ns[SLICE_WAIT_DISK],
			[TASK_LOCK_WAIT_NS] = slice->waits_ns[SLICE_WAIT_LOCK],
			[TASK_RUNQ_MAX_NS] = slice->longest_runq_ns,
		},
		.rough = slice->flags & SLICE_MAYBE_LOCK ? FIGURE(LOCK_WAIT_NS) : 0
	};
}

static struct reading read_share(const struct slice_counts_map *map, size_t counter,
				 const struct slice *slice, const struct cpu_sum *cpu)
{
	const struct slice_counts *counts = &slice->reads[map->counters[counter].read];
	struct reading reading = cpu->row->readings[counter];

	if (!reading.present || reading.state != VALUE_EXACT)
		return reading;
	if ((int64_t)counts->count < 0)
		return reading_missing(VALUE_NOT_COUNTED, "the counter stepped back");
	reading.count = counts->count;
	reading.running_ns = counts->running_ns;
	/*
	 * The kernel's enabled time stops during pmtop's pauses, and is 0 where BPF could not read
	 * the counter; the task's own time goes on.
	 */
	reading.enabled_ns = cpu->paused[map->plan->counters[counter].group] || !counts->enabled_ns
				     ? slice->on_ns
				     : counts->enabled_ns;
	reading.enabled_ns = MAX(reading.enabled_ns, reading.running_ns);
	return reading;
}

static struct reading share_of(const struct slice_counts_map *map, size_t counter,
			       const struct slice *slice, const struct task_usage *usage,
			       const struct cpu_sum *cpu)
{
	const struct slice_counter *place = &map->counters[counter];
	bool is_idle = slice && !slice->pid;

	if (is_idle && map->plan->counters[counter].builtin == BUILTIN_OS_CPU_NS)
		return reading_exact(0, slice->on_ns);
	if (place->figure >= 0)
		return proc_counters_reading(usage, place->figure);
	if (place->read < 0)
		return !cpu || cpu->row->readings[counter].present ? map->blank[counter]
								   : (struct reading){ 0 };
	return slice ? read_share(map, counter, slice, cpu) : reading_exact(0, 0);
}

void slice_counts_add(const struct slice_counts_map *map, int cpu_id, const struct slice *slice,
		      const struct task_usage *usage, struct reading *readings)
{
	const struct cpu_sum *cpu = slice_counts_has_cpu(map, cpu_id) ? &map->sums[cpu_id] : NULL;

	if (!cpu)
		slice = NULL;
	if (slice)
		cpu->row->span_ns += slice->on_ns;
	for (size_t i = 0; i < map->plan->counter_count; i++) {
		bool sums = cpu && map->counters[i].sums_to_cpu;
		struct reading share, *sum;

		if (!sums && !readings)
			continue;
		share = share_of(map, i, slice, usage, cpu);
		if (readings)
			readings[i] = share;
		if (!sums)
			continue;
		sum = &cpu->row->readings[i];
		if (share.state != VALUE_EXACT) {
			*sum = share;
			continue;
		}
		sum->count = map->counters[i].figure == TASK_RUNQ_MAX_NS
				     ? MAX(sum->count, share.count)
				     : sum->count + share.count;
		sum->enabled_ns += share.enabled_ns;
		sum->running_ns += share.running_ns;
	}
}

void slice_counts_end(struct slice_counts_map *map)
{
	for (size_t i = 0; i < map->plan->counter_count; i++)
		for (int cpu = 0;
		     map->plan->counters[i].builtin == BUILTIN_OS_CPU_NS && cpu < map->cpu_limit;
		     cpu++)
			if (map->sums[cpu].row)
				cpu_times_add_unseen(&map->cpus->times, cpu,
						     map->sums[cpu].unreported,
						     &map->sums[cpu].row->readings[i]);
	arena_free(&map->arena);
	map->sums = NULL;
}

struct task_usage slice_counts_take_share(struct task_usage *left, const struct slice *slice,
					  bool newest)
{
	struct task_usage share = slice_counts_usage(slice);
	uint64_t *figures = share.figures;

	if (newest)
		return *left;
	share.missing = left->missing;
	share.rough = left->rough;
	figures[TASK_USER_NS] =
		(uint64_t)((double)left->figures[TASK_USER_NS] * (double)slice->on_ns /
			   (double)MAX(left->figures[TASK_CPU_NS], 1));
	figures[TASK_SYSTEM_NS] = slice->on_ns - MIN(slice->on_ns, figures[TASK_USER_NS]);
	for (int i = 0; i < TASK_RUNQ_MAX_NS; i++) {
		figures[i] = MIN(figures[i], left->figures[i]);
		left->figures[i] -= figures[i];
	}
	return share;
}
