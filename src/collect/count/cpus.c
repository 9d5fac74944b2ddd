#include "collect/count/cpus.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "pmu/pmu.h"
#include "sys/clock.h"

/* perf's clock and CLOCK_MONOTONIC may drift apart by this share. */
#define CLOCK_TOLERANCE 0.002

struct cpus *cpus_new(const struct plan *plan, const struct cpuset *scope)
{
	struct cpus *cpus = xcalloc(1, sizeof(*cpus));

	cpus->plan = plan;
	cpus->scope = scope;
	cpus->unneeded = xcalloc(plan->group_count, sizeof(*cpus->unneeded));
	cpus->blank = group_blank_readings(plan, false);
	return cpus;
}

static void close_cpu(struct cpus *cpus, struct cpu_counters *item)
{
	for (size_t i = 0; i < cpus->plan->group_count; i++)
		group_close(&item->groups[i]);
	item->open = false;
	cpuset_remove(&cpus->online, item->cpu);
}

void cpus_free(struct cpus *cpus)
{
	if (!cpus)
		return;
	for (size_t i = 0; i < cpus->count; i++) {
		close_cpu(cpus, &cpus->items[i]);
		free(cpus->items[i].groups);
		free(cpus->items[i].errors);
	}
	cpu_times_free(&cpus->times);
	free(cpus->items);
	free(cpus->blank);
	free(cpus->unneeded);
	free(cpus);
}

static void open_cpu(struct cpus *cpus, struct cpu_counters *item)
{
	const struct plan *plan = cpus->plan;

	for (size_t i = 0; plan->cpus.state == VALUE_EXACT && i < plan->group_count; i++) {
		const struct plan_group *group = &plan->groups[i];

		if (!group_is_core(plan, group) || !plan_group_covers(group, item->cpu) ||
		    cpus->unneeded[i])
			continue;
		item->errors[i] = group_open(
			&item->groups[i], &plan->counters[group->first_counter],
			group->counter_count, (struct group_target){ .tid = -1, .cpu = item->cpu });
		item->groups[i].rotating = group->rotates;
		if (item->errors[i] == -ENODEV) {
			close_cpu(cpus, item);
			return;
		}
	}
	item->began_ns = item->read_ns = clock_now_ns();
	item->open = true;
	cpuset_add(&cpus->online, item->cpu);
	cpuset_add(&cpus->fresh, item->cpu);
}

static struct cpuset read_online(const struct cpus *cpus)
{
	struct cpuset online;

	pmu_read_online_cpus(&online);
	if (cpus->scope)
		cpuset_intersect(&online, cpus->scope);
	return online;
}

void cpus_follow_hotplug(struct cpus *cpus)
{
	struct cpuset online = read_online(cpus);

	cpus->fresh = (struct cpuset){ 0 };
	cpuset_for_each(cpu, cpus->scope ? cpus->scope : &online) {
		if (cpuset_has(&cpus->known, cpu))
			continue;
		cpuset_add(&cpus->known, cpu);
		*ARRAY_PUSH(cpus->items, cpus->count) = (struct cpu_counters){
			.cpu = cpu,
			.groups = xcalloc(cpus->plan->group_count, sizeof(struct open_group)),
			.errors = xcalloc(cpus->plan->group_count, sizeof(int)),
		};
	}
	for (size_t i = 0; i < cpus->count; i++)
		if (!cpus->items[i].open && cpuset_has(&online, cpus->items[i].cpu))
			open_cpu(cpus, &cpus->items[i]);
}

void cpus_mark_offline(const struct cpus *cpus, struct snapshot_row *row)
{
	for (size_t i = 0; i < cpus->plan->counter_count; i++) {
		if (cpus->plan->counters[i].state != VALUE_EXACT)
			continue;
		row->readings[i] = group_failure(-ENODEV);
		/* Tells a total that something may be missing from it. */
		row->readings[i].enabled_ns = row->span_ns;
	}
	row->span_ns = 0;
}

/* `least_ns` of the clock have passed since the last read. Fails only with -ENODEV. */
static int read_group(struct open_group *group, uint64_t least_ns, struct reading *readings)
{
	uint64_t paused_ns = group->paused_ns;
	int result = group_read(group, readings);

	group->paused_ns = 0;
	if (result) {
		for (size_t i = 0; i < group->counter_count; i++)
			readings[i] = group_failure(result);
		return result == -ENODEV ? result : 0;
	}
	/* A CPU that went offline and came back within the interval left its counters frozen. */
	if ((double)(readings->enabled_ns + paused_ns) < (double)least_ns * (1 - CLOCK_TOLERANCE) &&
	    group_is_frozen(group))
		return -ENODEV;
	group->rotating = group->taking_turns || readings->running_ns < readings->enabled_ns;
	for (size_t i = 0; i < group->counter_count; i++)
		readings[i].enabled_ns += paused_ns;
	return 0;
}

static struct reading unopened(const struct plan *plan, int error)
{
	if (plan->cpus.state != VALUE_EXACT)
		return reading_missing(plan->cpus.state, plan->cpus.reason);
	return group_failure(error);
}

static int read_cpu(const struct cpus *cpus, struct cpu_counters *item, struct snapshot_row *row)
{
	const struct plan *plan = cpus->plan;
	uint64_t now_ns = clock_now_ns(), least_ns = now_ns - item->read_ns;
	int result = 0;

	row->span_ns = now_ns - item->began_ns;
	item->began_ns = now_ns;
	for (size_t i = 0; !result && i < plan->group_count; i++) {
		const struct plan_group *group = &plan->groups[i];
		struct reading *readings = &row->readings[group->first_counter];
		bool elsewhere = group->class == PMU_CORE && !plan_group_covers(group, item->cpu) &&
				 cpuset_next(&group->cpus, -1) >= 0;

		if (item->groups[i].counter_count)
			result = read_group(&item->groups[i], least_ns, readings);
		else if (elsewhere)
			memset(readings, 0, group->counter_count * sizeof(*readings));
		else if (group_is_core(plan, group))
			for (size_t j = 0; j < group->counter_count; j++)
				readings[j] = unopened(plan, item->errors[i]);
	}
	item->read_ns = clock_now_ns();
	return result;
}

/* The kernel's own time for a group is nearer to its counts than our clock around the read is. */
static void prefer_kernel_span(const struct cpus *cpus, const struct cpu_counters *item,
			       struct snapshot_row *row)
{
	for (size_t i = 0; i < cpus->plan->group_count; i++) {
		const struct reading *reading = &row->readings[cpus->plan->groups[i].first_counter];

		if (item->groups[i].counter_count && reading->state == VALUE_EXACT) {
			row->span_ns = reading->enabled_ns;
			return;
		}
	}
}

void cpus_read(struct cpus *cpus, struct snapshot *snapshot)
{
	bool needs_times = cpu_times_needed(cpus->plan);
	struct cpuset online = read_online(cpus);
	struct row_key key = row_key_blank();

	cpus->changed = !cpuset_equal(&online, &cpus->online);
	if (needs_times)
		cpu_times_read(&cpus->times);
	for (size_t i = 0; i < cpus->count; i++) {
		struct cpu_counters *item = &cpus->items[i];
		bool is_online = cpuset_has(&online, item->cpu);
		struct snapshot_row *row;

		key.cpu = item->cpu;
		row = snapshot_add_row(snapshot, PANE_CPU, &key,
				       is_online ? snapshot->interval_ns : 0);
		memcpy(row->readings, cpus->blank,
		       cpus->plan->counter_count * sizeof(*cpus->blank));
		if (!item->open || read_cpu(cpus, item, row) || !is_online) {
			cpus->changed |= item->open;
			close_cpu(cpus, item);
			cpus_mark_offline(cpus, row);
			continue;
		}
		prefer_kernel_span(cpus, item, row);
		if (needs_times)
			cpu_times_fill(&cpus->times, cpus->plan, row);
	}
}
