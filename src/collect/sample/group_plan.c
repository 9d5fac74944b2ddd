#include "collect/sample/group_plan.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "pmu/encoding.h"
#include "sys/clock.h"

#define CLOCK_MIN_PERIOD_NS 10000

bool group_plan_member_is_bursty(const struct group_plan_member *member)
{
	const struct encoding *encoding = &member->encoding;

	return encoding->type == PERF_TYPE_TRACEPOINT ||
	       (encoding->type == PERF_TYPE_SOFTWARE && !encoding_is_clock(encoding) &&
		encoding->config[0] != PERF_COUNT_SW_DUMMY);
}

bool group_plan_member_is_steady(const struct group_plan *group_plan, size_t member)
{
	return group_plan->sampler >= 0 && (int)member != group_plan->sampler &&
	       !group_plan_member_is_bursty(&group_plan->members[group_plan->sampler]) &&
	       !group_plan_member_is_bursty(&group_plan->members[member]) &&
	       !encoding_is_clock(&group_plan->members[member].encoding);
}

bool group_plan_has_hardware(const struct group_plan *group_plan)
{
	for (size_t i = 0; i < group_plan->member_count; i++)
		if (group_plan->members[i].hardware)
			return true;
	return false;
}

uint64_t group_plan_clock_period_ns(const struct group_plan *group_plan)
{
	if (group_plan->sampler < 0 ||
	    !encoding_is_clock(&group_plan->members[group_plan->sampler].encoding))
		return 0;
	if (!group_plan->period)
		return NS_PER_S / group_plan->frequency_hz;
	return group_plan->period > CLOCK_MIN_PERIOD_NS ? group_plan->period : CLOCK_MIN_PERIOD_NS;
}

bool group_plan_skips_idle(const struct group_plan *group_plan)
{
	return group_plan_clock_period_ns(group_plan) && !group_plan_has_hardware(group_plan);
}

static bool belongs(const struct group_plan *group_plan, const struct plan_counter *counter)
{
	return counter->class != PMU_CORE || !group_plan->pmu[0] ||
	       text_equal(counter->pmu, group_plan->pmu);
}

static bool can_open(const struct plan_counter *counter)
{
	return counter->state == VALUE_EXACT &&
	       (counter->class == PMU_CORE || counter->class == PMU_SOFTWARE);
}

bool group_plan_admits(const struct group_plan *group_plan, const struct plan_counter *counter)
{
	return can_open(counter) && belongs(group_plan, counter);
}

int group_plan_find_member(const struct group_plan *group_plan, const struct encoding *encoding)
{
	for (size_t i = 0; i < group_plan->member_count; i++) {
		if (encoding_equal(&group_plan->members[i].encoding, encoding))
			return i;
	}
	return -1;
}

int group_plan_append(struct group_plan *group_plan, const struct encoding *encoding, bool hardware)
{
	int index = group_plan_find_member(group_plan, encoding);

	if (index >= 0)
		return index;
	group_plan->members[group_plan->member_count] =
		(struct group_plan_member){ *encoding, NULL, hardware };
	return group_plan->member_count++;
}

static int shifted(int index, int moved)
{
	return index == moved ? 0 : index + (index >= 0 && index < moved);
}

void group_plan_move_to_front(struct group_plan *group_plan, int index)
{
	struct group_plan_member member = group_plan->members[index];

	memmove(&group_plan->members[1], &group_plan->members[0], index * sizeof(member));
	group_plan->members[0] = member;
	group_plan->sampler = shifted(group_plan->sampler, index);
	group_plan->switches = shifted(group_plan->switches, index);
}

static void set_slots(const struct plan *plan, struct group_plan *group_plan,
		      const struct plan_event *event, const char *misfit)
{
	int member = -1;

	for (size_t i = 0; i < event->counter_count; i++) {
		const struct plan_counter *counter = &plan->counters[event->counters[i]];

		if (member < 0 && group_plan_admits(group_plan, counter))
			member = group_plan_find_member(group_plan, &counter->encoding);
		if (member < 0 && group_plan->sampler >= 0 &&
		    group_plan->members[group_plan->sampler].event == event)
			member = group_plan->sampler;
	}
	for (size_t i = 0; i < event->counter_count; i++) {
		const struct plan_counter *counter = &plan->counters[event->counters[i]];
		struct group_plan_slot slot = { SLOT_MISSING, 0, VALUE_UNSUPPORTED };

		if (!belongs(group_plan, counter))
			continue;
		if (counter->builtin == BUILTIN_OS_CPU_NS)
			continue;
		if (counter->class == PMU_BUILTIN)
			slot.reason = text_internf("%s is not known for a function", counter->name);
		else if (counter->class == PMU_DEVICE)
			slot.reason = text_internf("%s counts a device, which runs no function",
						   counter->name);
		else if (member >= 0)
			slot = (struct group_plan_slot){ SLOT_MEMBER, member, VALUE_ESTIMATED,
							 can_open(counter) ? counter->reason
									   : NULL };
		else if (counter->state != VALUE_EXACT)
			slot = (struct group_plan_slot){ SLOT_MISSING, 0, counter->state,
							 counter->reason };
		else
			slot = (struct group_plan_slot){ SLOT_MISSING, 0, VALUE_NOT_COUNTED,
							 misfit };
		group_plan->slots[event->counters[i]] = slot;
	}
}

void group_plan_fill_slots(struct group_plan *group_plan, const struct plan *plan,
			   const struct plan_event **events, size_t count, const char *leader)
{
	const char *misfit = text_internf("it does not fit in one group with %s and the columns "
					  "before it; let it lead, or show fewer",
					  leader);

	group_plan->slots = xcalloc(plan->counter_count, sizeof(*group_plan->slots));
	for (size_t i = 0; i < plan->counter_count; i++)
		if (plan->counters[i].builtin == BUILTIN_OS_CPU_NS)
			group_plan->slots[i].source = SLOT_BUSY_TIME;
	for (size_t i = 0; i < count; i++)
		set_slots(plan, group_plan, events[i], misfit);
}
