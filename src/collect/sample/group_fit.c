#include "collect/sample/group_fit.h"

#include <errno.h>

#include "collect/sample/group_trial.h"
#include "sys/fs.h"

#define HYBRID_TYPE_SHIFT 32

enum placing {
	PLACE_ALONE,
	PLACE_BEHIND_NEIGHBOUR, /* the one before it in the plan may be its companion */
	PLACE_UNDER_LEADER,	/* its group's first may have to lead, as `slots` does */
};

static int append_counter(struct group_plan *group_plan, const struct plan_counter *counter)
{
	return group_plan_append(group_plan, &counter->encoding, counter->class == PMU_CORE);
}

static int try_counter(const struct plan *plan, struct group_plan *group_plan, size_t index,
		       enum placing placing, const struct plan_event *event)
{
	const struct plan_counter *counters = plan->counters;
	size_t first = plan->groups[counters[index].group].first_counter;
	struct group_plan trial = *group_plan;
	int member, result;

	if (trial.member_count + 2 > GROUP_PLAN_MAX_MEMBERS)
		return -E2BIG;
	if (placing != PLACE_ALONE && index == first)
		return -EINVAL;
	if (placing == PLACE_BEHIND_NEIGHBOUR)
		append_counter(&trial, &counters[index - 1]);
	if (placing == PLACE_UNDER_LEADER)
		group_plan_move_to_front(&trial, append_counter(&trial, &counters[first]));
	member = append_counter(&trial, &counters[index]);
	trial.members[member].event = event;
	if (trial.sampler < 0)
		trial.sampler = member;
	result = trial_opens(&trial, SAMPLE_INHERIT_NONE);
	while (result && trial.sampler == member && trial.members[member].encoding.precise &&
	       trial.members[member].encoding.flags & ENCODING_PRECISE_MAX) {
		trial.members[member].encoding.precise--;
		result = trial_opens(&trial, SAMPLE_INHERIT_NONE);
	}
	if (result == 0)
		*group_plan = trial;
	return result;
}

int fit_event(const struct plan *plan, struct group_plan *group_plan,
	      const struct plan_event *event)
{
	int first_error = -ENODEV;

	for (enum placing placing = PLACE_ALONE; placing <= PLACE_UNDER_LEADER; placing++) {
		for (size_t i = 0; i < event->counter_count; i++) {
			const struct plan_counter *counter = &plan->counters[event->counters[i]];
			int result;

			if (!group_plan_admits(group_plan, counter))
				continue;
			result = try_counter(plan, group_plan, event->counters[i], placing, event);
			if (result == 0)
				return 0;
			if (first_error == -ENODEV)
				first_error = result;
		}
	}
	return first_error;
}

/* A leader that the plan need not hold, with as much privilege as there is. */
static int add_generic_leader(struct group_plan *group_plan, uint32_t type, uint64_t config)
{
	struct group_plan trial = *group_plan;
	struct encoding *encoding = &trial.members[0].encoding;
	int result;

	trial.sampler =
		group_plan_append(&trial, &(struct encoding){ .type = type, .config = { config } },
				  type == PERF_TYPE_HARDWARE);
	result = trial_opens(&trial, SAMPLE_INHERIT_NONE);
	if (result == -EOPNOTSUPP) {
		/* Apple's PMU does not count in guests, and wants that said. */
		encoding->flags = ENCODING_EXCLUDE_GUEST;
		result = trial_opens(&trial, SAMPLE_INHERIT_NONE);
	}
	if (result == -EACCES) {
		encoding->flags = ENCODING_EXCLUDE_KERNEL | ENCODING_EXCLUDE_HV;
		result = trial_opens(&trial, SAMPLE_INHERIT_NONE);
	}
	if (result == 0)
		*group_plan = trial;
	return result;
}

int fit_clock(struct group_plan *group_plan)
{
	return add_generic_leader(group_plan, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
}

int fit_cycles(struct group_plan *group_plan)
{
	struct group_plan trial = *group_plan;
	int64_t type = 0;
	int result;

	if (group_plan->pmu[0])
		fs_read_i64(FS_SYS, &type, "bus/event_source/devices/%s/type", group_plan->pmu);
	result = add_generic_leader(&trial, PERF_TYPE_HARDWARE,
				    PERF_COUNT_HW_CPU_CYCLES | (uint64_t)type << HYBRID_TYPE_SHIFT);
	/* Time in the kernel shows only as the silence of a clock. */
	if (!result && trial.members[0].encoding.flags & ENCODING_EXCLUDE_KERNEL)
		return -EACCES;
	if (result < 0)
		return result;
	if (!trial_overflows(&trial))
		return -ETIME;
	*group_plan = trial;
	return 0;
}

static bool has_event(const struct group_plan *group_plan, const struct plan_event *event)
{
	for (size_t i = 0; i < group_plan->member_count; i++)
		if (group_plan->members[i].event == event)
			return true;
	return false;
}

void fit_members(const struct plan *plan, struct group_plan *group_plan,
		 const struct plan_event **events, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct group_plan trial = *group_plan;

		if (has_event(group_plan, events[i]) || fit_event(plan, &trial, events[i]) < 0)
			continue;
		/* The kernel judges a group against an empty PMU, but a watchdog may hold a
		 * counter. */
		if (!group_plan_has_hardware(&trial) || trial_runs(&trial, true))
			*group_plan = trial;
	}
}
