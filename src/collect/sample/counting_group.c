#include "collect/sample/counting_group.h"

#include "base/alloc.h"
#include "collect/sample/group_trial.h"
#include "pmu/encoding.h"

static bool fits_twice(const struct group_plan *group_plan)
{
	struct group_plan twice = *group_plan;

	if (2 * group_plan->member_count > GROUP_PLAN_MAX_MEMBERS)
		return false;
	for (size_t i = 0; i < group_plan->member_count; i++)
		twice.members[twice.member_count++] = group_plan->members[i];
	return !group_plan->pinned && trial_runs(&twice, false);
}

/* Then a group plan that fits twice leaves room for any group of another pane. */
static bool holds_all_hardware(const struct group_plan *group_plan, const struct plan *plan)
{
	for (size_t i = 0; i < plan->counter_count; i++)
		if (plan->counters[i].class == PMU_CORE &&
		    group_plan_admits(group_plan, &plan->counters[i]) &&
		    group_plan_find_member(group_plan, &plan->counters[i].encoding) < 0)
			return false;
	return true;
}

/* The members keep their places, so that the two can be subtracted. */
static struct group_plan copy_to_count(const struct group_plan *group_plan, const struct plan *plan,
				       bool hardware, bool software)
{
	struct group_plan copy = *group_plan;

	copy.sampler = -1;
	copy.pinned = false;
	for (size_t i = 0; i < copy.member_count; i++)
		copy.members[i].self_sampled = false;
	copy.slots = xcalloc(plan->counter_count, sizeof(*copy.slots));
	for (size_t i = 0; i < copy.member_count; i++)
		if (!(group_plan->members[i].hardware ? hardware : software))
			copy.members[i] = (struct group_plan_member){ .encoding = encoding_dummy };
	for (size_t i = 0; i < plan->counter_count; i++) {
		copy.slots[i] = group_plan->slots[i];
		if (copy.slots[i].source == SLOT_MEMBER &&
		    !(group_plan->members[copy.slots[i].member].hardware ? hardware : software))
			copy.slots[i].source = SLOT_UNSEEN;
	}
	return copy;
}

struct counting_group *counting_group_new(struct session *session)
{
	struct counting_group *counting_group = xcalloc(1, sizeof(*counting_group));
	struct group_plan *group_plan = &session->group_plans.items[0];
	bool hardware = group_plan_has_hardware(group_plan) && !group_plan->pmu[0] &&
			fits_twice(group_plan);

	counting_group->group_plan = copy_to_count(group_plan, session->plan, hardware, true);
	counting_group->blind = copy_to_count(group_plan, session->plan, false, false);
	/* A task that inherits has its counting group first, which would take the dedicated cycle
	 * counter from its sampling group.
	 */
	if (hardware && holds_all_hardware(group_plan, session->plan))
		group_plan->pinned = true;
	return counting_group;
}

void counting_group_free(struct counting_group *counting_group)
{
	if (!counting_group)
		return;
	free(counting_group->group_plan.slots);
	free(counting_group->blind.slots);
	free(counting_group);
}

/* Recipes for different kinds of core may hold an event in different places. */
void counting_group_add_sampled(struct counting_group *counting_group,
				const struct session *session, const struct group_plan *group_plan,
				const struct counts *increase, bool first)
{
	for (size_t i = 0; i < group_plan->member_count; i++) {
		int member = group_plan_find_member(&session->group_plans.items[0],
						    &group_plan->members[i].encoding);

		if (member >= 0)
			counting_group->sampled.values[member] += increase->values[i];
	}
	counting_group->sampled.running_ns += increase->running_ns;
	if (first)
		counting_group->sampled.enabled_ns += increase->enabled_ns;
}

static bool has_rotated(const struct counts *counts)
{
	return (double)counts->running_ns < SESSION_FULL_COVERAGE * (double)counts->enabled_ns;
}

void counting_group_charge(struct counting_group *counting_group, struct session *session)
{
	const struct sample_request *request = &session->request;
	size_t count = counting_group->group_plan.member_count;
	/* Scaling makes up for the sampling groups' time off the PMU; the difference would do so
	 * again. */
	bool blind = has_rotated(&counting_group->counted) || has_rotated(&counting_group->sampled);
	struct counts missed =
		counts_since(&counting_group->counted, &counting_group->sampled, count);
	struct hist_key owner = { blind ? &counting_group->blind : &counting_group->group_plan,
				  .pid = request->focus.pid > 0 ? request->focus.pid
								: ROW_PID_UNATTRIBUTED,
				  .tid = request->focus.tid > 0 ? request->focus.tid : -1,
				  .cpu = -1 };

	/* The sampling groups are read later, and may be ahead. */
	counting_group->sampled =
		counts_since(&counting_group->sampled, &counting_group->counted, blind ? 0 : count);
	counting_group->sampled.running_ns = counting_group->sampled.enabled_ns;
	counting_group->counted = (struct counts){ 0 };
	missed.running_ns = missed.enabled_ns;
	if (missed.running_ns > 0)
		records_charge_remainder(&session->records, owner, &missed, missed.running_ns);
	else if (!blind)
		counting_group->counted = missed;
}
