/* Which groups are on a PMU, and what they count as time passes. */
#include "sim/sim.h"

#define MAX_RIVALS 256

/* Bipartite matching: gives `event` a counter, moving others aside where they can go elsewhere. */
static bool assign(const uint64_t *choices, int event, int *owners, uint64_t *tried)
{
	for (int counter = 0; counter < 64; counter++) {
		if (!((choices[event] & ~*tried) >> counter & 1))
			continue;
		*tried |= UINT64_C(1) << counter;
		if (!owners[counter] || assign(choices, owners[counter] - 1, owners, tried)) {
			owners[counter] = event + 1;
			return true;
		}
	}
	return false;
}

bool sim_fits(const struct sim_group *const *groups, size_t count, uint64_t taken)
{
	uint64_t choices[64 + 1];
	int owners[64] = { 0 }, events = 0;

	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < groups[i]->count; j++) {
			uint64_t tried = taken;

			choices[events] = groups[i]->members[j]->rule->counters;
			if (choices[events] && !assign(choices, events++, owners, &tried))
				return false;
		}
	}
	return true;
}

bool sim_pmu_covers(const struct sim_pmu *pmu, int cpu)
{
	return !pmu || cpuset_next(&pmu->cpus, -1) < 0 || cpuset_has(&pmu->cpus, cpu);
}

static bool is_live(const struct sim_group *group)
{
	return group->enabled && !group->failed && !group->dead;
}

static size_t gather_rivals(const struct sim_place *place, const struct sim_pmu *pmu, bool pinned,
			    const struct sim_group **rivals, size_t count)
{
	for (const struct sim_group *group = place->groups; group; group = group->next)
		if (group->hardware == pmu && group->pinned == pinned && is_live(group) &&
		    count < MAX_RIVALS)
			rivals[count++] = group;
	return count;
}

/* The part of a thread's time on a CPU, or of a CPU's time, that is where the group can count. */
static double share_within_reach(const struct sim_group *group, double *load)
{
	const struct sim_place *place = group->place;
	double share = 0;

	if (group->tid < 0) {
		*load = place->load + (1 - place->share) * sim.idle_speed;
		return 1;
	}
	*load = 0;
	for (size_t i = 0; i < place->stint_count; i++) {
		const struct sim_stint *stint = &sim.stints[place->stints[i]];

		if (sim_pmu_covers(group->hardware, stint->cpu) &&
		    (group->cpu < 0 || group->cpu == stint->cpu)) {
			share += stint->share;
			*load += stint->share * stint->speed;
		}
	}
	return share;
}

void sim_judge_pinned(struct sim_place *place)
{
	for (struct sim_group *group = place->groups; group; group = group->next) {
		const struct sim_group *rivals[MAX_RIVALS];
		size_t count = 0;
		double load;

		if (!group->pinned || !group->hardware || !is_live(group) ||
		    share_within_reach(group, &load) == 0)
			continue;
		gather_rivals(place, group->hardware, true, rivals, 0);
		while (count < MAX_RIVALS && rivals[count++] != group)
			continue;
		group->failed = !sim_fits(rivals, count, group->hardware->held);
	}
}

/* As in the kernel: each group comes first in turn, and the first that does not fit ends a turn. */
static double share_of_turns(const struct sim_group *group)
{
	const struct sim_group *flexible[MAX_RIVALS], *on[2 * MAX_RIVALS];
	size_t pinned, count, turns = 0;

	if (!group->hardware || group->pinned)
		return 1;
	pinned = gather_rivals(group->place, group->hardware, true, on, 0);
	count = gather_rivals(group->place, group->hardware, false, flexible, 0);
	for (size_t first = 0; first < count; first++) {
		for (size_t i = 0; i < count; i++) {
			on[pinned + i] = flexible[(first + i) % count];
			if (!sim_fits(on, pinned + i + 1, group->hardware->held))
				break;
			turns += on[pinned + i] == group;
		}
	}
	return count ? (double)turns / (double)count : 0;
}

void sim_settle(struct sim_place *place)
{
	double elapsed_ns = (double)(sim.now_ns - place->settled_ns);

	place->settled_ns = sim.now_ns;
	for (struct sim_group *group = place->groups; group; group = group->next) {
		struct perf_group_values before;
		double load, share, on_ns;

		if (!is_live(group))
			continue;
		sim_read_group(group, &before);
		share = share_within_reach(group, &load);
		on_ns = elapsed_ns * share_of_turns(group);
		group->enabled_ns += elapsed_ns * (group->tid < 0 ? 1 : place->share);
		group->running_ns += on_ns * share;
		for (size_t i = 0; i < group->count; i++) {
			const struct sim_rule *rule = group->members[i]->rule;

			group->members[i]->count +=
				rule->per_ns * on_ns * (sim.pmus[rule->pmu].core ? load : share);
		}
		sim_take_samples(group, &before, elapsed_ns);
	}
}

/* As the kernel does: the groups shrink to their leaders and never count again. */
static void take_offline(int cpu)
{
	sim_settle(&sim.cpus[cpu]);
	cpuset_remove(&sim.online, cpu);
	for (struct sim_group *group = sim.cpus[cpu].groups; group; group = group->next) {
		if (group->hardware && group->hardware->device)
			continue;
		group->dead = true;
		while (group->count > 1)
			group->members[--group->count]->group = NULL;
	}
}

void sim_advance(uint64_t to_ns)
{
	while (sim.actions_done < sim.action_count &&
	       sim.actions[sim.actions_done].at_ns <= to_ns) {
		const struct sim_action *action = &sim.actions[sim.actions_done++];

		sim.now_ns = action->at_ns;
		if (action->online)
			cpuset_add(&sim.online, action->cpu);
		else
			take_offline(action->cpu);
		sim_publish_online();
	}
	if (to_ns > sim.now_ns)
		sim.now_ns = to_ns;
}
