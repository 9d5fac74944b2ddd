#include "model/plan.h"

#include <stdlib.h>

#include "base/alloc.h"

struct plan *plan_new(void)
{
	return xcalloc(1, sizeof(struct plan));
}

struct plan *plan_copy(const struct plan *plan)
{
	struct plan *copy = plan_new();
	struct arena *arena = &copy->arena;

	copy->cpus = plan->cpus;
	copy->tasks = plan->tasks;
	for (size_t i = 0; i < plan->event_count; i++) {
		struct plan_event *event = ARRAY_PUSH(copy->events, copy->event_count);

		*event = plan->events[i];
		event->name = arena_strdup(arena, event->name);
		event->spec = arena_strdup(arena, event->spec);
		event->counters = arena_alloc(arena, event->counter_count, sizeof(size_t));
		for (size_t j = 0; j < event->counter_count; j++)
			event->counters[j] = plan->events[i].counters[j];
	}
	for (size_t i = 0; i < plan->counter_count; i++) {
		struct plan_counter *counter = ARRAY_PUSH(copy->counters, copy->counter_count);

		*counter = plan->counters[i];
		counter->name = arena_strdup(arena, counter->name);
		counter->pmu = arena_strdup(arena, counter->pmu);
		counter->family = arena_strdup(arena, counter->family);
		counter->unit = arena_strdup(arena, counter->unit);
	}
	for (size_t i = 0; i < plan->group_count; i++) {
		struct plan_group *group = ARRAY_PUSH(copy->groups, copy->group_count);

		*group = plan->groups[i];
		group->pmu = arena_strdup(arena, group->pmu);
	}
	return copy;
}

void plan_free(struct plan *plan)
{
	if (!plan)
		return;
	free(plan->events);
	free(plan->counters);
	free(plan->groups);
	arena_free(&plan->arena);
	free(plan);
}

bool plan_group_opens(const struct plan *plan, const struct plan_group *group)
{
	return group->class != PMU_BUILTIN && group->counter_count &&
	       plan->counters[group->first_counter].state == VALUE_EXACT;
}

bool plan_group_covers(const struct plan_group *group, int cpu)
{
	return group->everywhere || cpuset_has(&group->cpus, cpu);
}

bool plan_counts_on(const struct plan *plan, enum pmu_class class)
{
	for (size_t i = 0; i < plan->counter_count; i++)
		if (plan->counters[i].class == class && plan->counters[i].state == VALUE_EXACT)
			return true;
	return false;
}

bool plan_rotates(const struct plan *plan)
{
	for (size_t i = 0; i < plan->group_count; i++)
		if (plan->groups[i].class == PMU_CORE && plan->groups[i].rotates)
			return true;
	return false;
}

bool plan_has_builtin(const struct plan *plan, enum builtin_id builtin)
{
	for (size_t i = 0; i < plan->counter_count; i++)
		if (plan->counters[i].builtin == builtin)
			return true;
	return false;
}

bool plan_has_owner(const struct plan *plan, enum counter_owner owner)
{
	for (size_t i = 0; i < plan->counter_count; i++)
		if (builtins[plan->counters[i].builtin].owner == owner)
			return true;
	return false;
}
