#include "collect/sampling/shadow.h"

#include "base/alloc.h"
#include "collect/sampling/trial.h"

static bool fits_twice(const struct recipe *recipe)
{
	struct recipe twice = *recipe;

	if (2 * recipe->member_count > RECIPE_MAX_MEMBERS)
		return false;
	for (size_t i = 0; i < recipe->member_count; i++)
		twice.members[twice.member_count++] = recipe->members[i];
	return !recipe->pinned && trial_runs(&twice, false);
}

/* Then a recipe that fits twice leaves room for any group of another pane. */
static bool holds_all_hardware(const struct recipe *recipe, const struct plan *plan)
{
	for (size_t i = 0; i < plan->counter_count; i++)
		if (plan->counters[i].class == PMU_CORE &&
		    recipe_admits(recipe, &plan->counters[i]) &&
		    recipe_find_member(recipe, &plan->counters[i].encoding) < 0)
			return false;
	return true;
}

/* The members keep their places, so that the two can be subtracted. */
static struct recipe copy_to_count(const struct recipe *recipe, const struct plan *plan,
				   bool hardware, bool software)
{
	struct recipe copy = *recipe;

	copy.sampler = -1;
	copy.pinned = false;
	copy.slots = xcalloc(plan->counter_count, sizeof(*copy.slots));
	for (size_t i = 0; i < copy.member_count; i++)
		if (!(recipe->members[i].hardware ? hardware : software))
			copy.members[i] = (struct recipe_member){ .encoding = encoding_dummy };
	for (size_t i = 0; i < plan->counter_count; i++) {
		copy.slots[i] = recipe->slots[i];
		if (copy.slots[i].source == SLOT_MEMBER &&
		    !(recipe->members[copy.slots[i].member].hardware ? hardware : software))
			copy.slots[i].source = SLOT_UNSEEN;
	}
	return copy;
}

struct shadow *shadow_new(struct station *station)
{
	struct shadow *shadow = xcalloc(1, sizeof(*shadow));
	struct recipe *recipe = &station->recipes.items[0];
	bool hardware = recipe_has_hardware(recipe) && !recipe->pmu[0] && fits_twice(recipe);

	shadow->recipe = copy_to_count(recipe, station->plan, hardware, true);
	shadow->blind = copy_to_count(recipe, station->plan, false, false);
	/* An heir has its shadow first, which would take the dedicated cycle counter from its tap.
	 */
	if (hardware && holds_all_hardware(recipe, station->plan))
		recipe->pinned = true;
	return shadow;
}

void shadow_free(struct shadow *shadow)
{
	if (!shadow)
		return;
	free(shadow->recipe.slots);
	free(shadow->blind.slots);
	free(shadow);
}

/* Recipes for different kinds of core may hold an event in different places. */
void shadow_add_tapped(struct shadow *shadow, const struct station *station,
		       const struct recipe *recipe, const struct counts *increase, bool first)
{
	for (size_t i = 0; i < recipe->member_count; i++) {
		int member = recipe_find_member(&station->recipes.items[0],
						&recipe->members[i].encoding);

		if (member >= 0)
			shadow->tapped.values[member] += increase->values[i];
	}
	shadow->tapped.running_ns += increase->running_ns;
	if (first)
		shadow->tapped.enabled_ns += increase->enabled_ns;
}

static bool has_rotated(const struct counts *counts)
{
	return (double)counts->running_ns < STATION_FULL_COVERAGE * (double)counts->enabled_ns;
}

void shadow_charge(struct shadow *shadow, struct station *station)
{
	const struct sample_request *wants = &station->wants;
	size_t count = shadow->recipe.member_count;
	/* Scaling makes up for the taps' time off the PMU; the difference would do so again. */
	bool blind = has_rotated(&shadow->counted) || has_rotated(&shadow->tapped);
	struct counts missed = counts_since(&shadow->counted, &shadow->tapped, count);
	struct account account = { blind ? &shadow->blind : &shadow->recipe,
				   .pid = wants->focus.pid > 0 ? wants->focus.pid
							       : ROW_PID_UNATTRIBUTED,
				   .tid = wants->focus.tid > 0 ? wants->focus.tid : -1, .cpu = -1 };

	/* The taps are read later, and may be ahead. */
	shadow->tapped = counts_since(&shadow->tapped, &shadow->counted, blind ? 0 : count);
	shadow->tapped.running_ns = shadow->tapped.enabled_ns;
	shadow->counted = (struct counts){ 0 };
	missed.running_ns = missed.enabled_ns;
	if (missed.running_ns > 0)
		ledger_charge_remainder(&station->ledger, account, &missed, missed.running_ns);
	else if (!blind)
		shadow->counted = missed;
}
