#include "collect/sampling/recipe.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sys/clock.h"

#define CLOCK_MIN_PERIOD_NS 10000

static bool is_clock(const struct encoding *encoding)
{
	return encoding->type == PERF_TYPE_SOFTWARE &&
	       (encoding->config[0] == PERF_COUNT_SW_CPU_CLOCK ||
		encoding->config[0] == PERF_COUNT_SW_TASK_CLOCK);
}

bool recipe_has_hardware(const struct recipe *recipe)
{
	for (size_t i = 0; i < recipe->member_count; i++)
		if (recipe->members[i].hardware)
			return true;
	return false;
}

uint64_t recipe_clock_period_ns(const struct recipe *recipe)
{
	if (!is_clock(&recipe->members[recipe->sampler].encoding))
		return 0;
	if (!recipe->period)
		return NS_PER_S / recipe->frequency_hz;
	return recipe->period > CLOCK_MIN_PERIOD_NS ? recipe->period : CLOCK_MIN_PERIOD_NS;
}

static bool belongs(const struct recipe *recipe, const struct plan_counter *counter)
{
	return counter->class != PMU_CORE || !recipe->pmu[0] ||
	       text_equal(counter->pmu, recipe->pmu);
}

static bool can_open(const struct plan_counter *counter)
{
	return counter->state == VALUE_EXACT &&
	       (counter->class == PMU_CORE || counter->class == PMU_SOFTWARE);
}

bool recipe_admits(const struct recipe *recipe, const struct plan_counter *counter)
{
	return can_open(counter) && belongs(recipe, counter);
}

int recipe_find_member(const struct recipe *recipe, const struct encoding *encoding)
{
	for (size_t i = 0; i < recipe->member_count; i++) {
		const struct encoding *other = &recipe->members[i].encoding;

		if (other->type == encoding->type && other->flags == encoding->flags &&
		    memcmp(other->config, encoding->config, sizeof(other->config)) == 0)
			return i;
	}
	return -1;
}

int recipe_append(struct recipe *recipe, const struct encoding *encoding, bool hardware)
{
	int index = recipe_find_member(recipe, encoding);

	if (index >= 0)
		return index;
	recipe->members[recipe->member_count] = (struct recipe_member){ *encoding, NULL, hardware };
	return recipe->member_count++;
}

static int shifted(int index, int moved)
{
	return index == moved ? 0 : index + (index >= 0 && index < moved);
}

void recipe_move_to_front(struct recipe *recipe, int index)
{
	struct recipe_member member = recipe->members[index];

	memmove(&recipe->members[1], &recipe->members[0], index * sizeof(member));
	recipe->members[0] = member;
	recipe->sampler = shifted(recipe->sampler, index);
	recipe->switches = shifted(recipe->switches, index);
}

static void set_slots(const struct plan *plan, struct recipe *recipe,
		      const struct plan_event *event, const char *misfit)
{
	int member = -1;

	for (size_t i = 0; i < event->counter_count; i++) {
		const struct plan_counter *counter = &plan->counters[event->counters[i]];

		if (member < 0 && recipe_admits(recipe, counter))
			member = recipe_find_member(recipe, &counter->encoding);
	}
	for (size_t i = 0; i < event->counter_count; i++) {
		const struct plan_counter *counter = &plan->counters[event->counters[i]];
		struct recipe_slot slot = { SLOT_MISSING, 0, VALUE_UNSUPPORTED };

		if (!belongs(recipe, counter))
			continue;
		if (counter->builtin == BUILTIN_OS_CPU_NS)
			continue;
		if (counter->class == PMU_BUILTIN)
			slot.reason = text_internf("%s is not known for a function", counter->name);
		else if (counter->class == PMU_DEVICE)
			slot.reason = text_internf("%s counts a device, which runs no function",
						   counter->name);
		else if (member >= 0)
			slot = (struct recipe_slot){ SLOT_MEMBER, member, VALUE_ESTIMATED,
						     can_open(counter) ? counter->reason : NULL };
		else if (counter->state != VALUE_EXACT)
			slot = (struct recipe_slot){ SLOT_MISSING, 0, counter->state,
						     counter->reason };
		else
			slot = (struct recipe_slot){ SLOT_MISSING, 0, VALUE_NOT_COUNTED, misfit };
		recipe->slots[event->counters[i]] = slot;
	}
}

void recipe_fill_slots(struct recipe *recipe, const struct plan *plan,
		       const struct plan_event **events, size_t count, const char *leader)
{
	const char *misfit = text_internf("it does not fit in one group with %s and the columns "
					  "before it; let it lead, or show fewer",
					  leader);

	recipe->slots = xcalloc(plan->counter_count, sizeof(*recipe->slots));
	for (size_t i = 0; i < plan->counter_count; i++)
		if (plan->counters[i].builtin == BUILTIN_OS_CPU_NS)
			recipe->slots[i].source = SLOT_BUSY_TIME;
	for (size_t i = 0; i < count; i++)
		set_slots(plan, recipe, events[i], misfit);
}
