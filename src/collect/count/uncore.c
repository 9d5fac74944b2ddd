#include "collect/count/uncore.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "collect/count/group.h"

struct device_group {
	const struct plan_group *planned;
	struct cpu_place place;
	struct open_group group;
	struct reading failure; /* present if it is not open */
};

struct uncore {
	const struct plan *plan;
	struct device_group *groups;
	size_t count;
};

static bool die_is_taken(const struct uncore *uncore, const struct plan_group *planned,
			 const struct cpu_place *place)
{
	for (size_t i = uncore->count; i && uncore->groups[i - 1].planned == planned; i--)
		if (uncore->groups[i - 1].place.package == place->package &&
		    uncore->groups[i - 1].place.die == place->die)
			return true;
	return false;
}

static void open_on(struct uncore *uncore, const struct machine *machine,
		    const struct plan_group *planned, int cpu)
{
	const struct plan_counter *leader = &uncore->plan->counters[planned->first_counter];
	const struct cpu_place *known = machine_find_cpu(machine, cpu);
	struct cpu_place place = known && known->package >= 0 ? *known : (struct cpu_place){ 0 };
	struct device_group *device;
	int result;

	if (leader->per_package && die_is_taken(uncore, planned, &place))
		return;
	device = ARRAY_PUSH(uncore->groups, uncore->count);
	device->planned = planned;
	device->place = place;
	if (leader->state != VALUE_EXACT) {
		device->failure = reading_missing(leader->state, leader->reason);
		return;
	}
	result = group_open(&device->group, leader, planned->counter_count,
			    (struct group_target){ .tid = -1, .cpu = cpu });
	if (result)
		device->failure = group_failure(result);
}

struct uncore *uncore_open(const struct setup *setup)
{
	struct uncore *uncore = xcalloc(1, sizeof(*uncore));

	uncore->plan = setup->plan;
	for (size_t i = 0; i < setup->plan->group_count; i++) {
		const struct plan_group *planned = &setup->plan->groups[i];

		if (planned->class != PMU_DEVICE)
			continue;
		cpuset_for_each(cpu, &planned->cpus)
			open_on(uncore, setup->machine, planned, cpu);
	}
	return uncore;
}

/* Counters of a PMU that is not there have no row of their own, so every row tells why. */
static void explain_missing_pmus(const struct plan *plan, struct snapshot_row *row)
{
	for (size_t i = 0; i < plan->counter_count; i++) {
		const struct plan_counter *counter = &plan->counters[i];

		if (counter->state != VALUE_EXACT &&
		    cpuset_next(&plan->groups[counter->group].cpus, -1) < 0)
			row->readings[i] = reading_missing(counter->state, counter->reason);
	}
}

static void explain_absence(const struct plan *plan, struct snapshot *snapshot)
{
	const char *reason = NULL;

	for (size_t i = 0; !reason && i < plan->counter_count; i++)
		reason = plan->counters[i].class == PMU_DEVICE ? plan->counters[i].reason : NULL;
	snapshot_add_note(snapshot, PANE_UNCORE,
			  "None of the view's uncore, memory or power counters is here%s%s",
			  reason ? ": " : "", reason ? reason : "");
}

void uncore_read(struct uncore *uncore, struct snapshot *snapshot)
{
	struct row_key key = row_key_blank();

	for (size_t i = 0; i < uncore->count; i++) {
		struct device_group *device = &uncore->groups[i];
		size_t first = device->planned->first_counter;
		struct reading failure = device->failure;
		struct snapshot_row *row;
		int result;

		key.pmu = uncore->plan->counters[first].family;
		key.package = device->place.package;
		row = snapshot_add_row(snapshot, PANE_UNCORE, &key, snapshot->interval_ns);
		explain_missing_pmus(uncore->plan, row);
		result = failure.present ? 0 : group_read(&device->group, &row->readings[first]);
		if (result)
			failure = group_failure(result);
		else if (!failure.present && !row->readings[first].enabled_ns)
			failure = reading_missing(VALUE_OFFLINE, "the device has stopped counting");
		else if (!failure.present)
			row->span_ns = row->readings[first].enabled_ns;
		for (size_t j = 0; failure.present && j < device->planned->counter_count; j++)
			row->readings[first + j] = failure;
	}
	if (!uncore->count)
		explain_absence(uncore->plan, snapshot);
}

void uncore_close(struct uncore *uncore)
{
	if (!uncore)
		return;
	for (size_t i = 0; i < uncore->count; i++)
		group_close(&uncore->groups[i].group);
	free(uncore->groups);
	free(uncore);
}
