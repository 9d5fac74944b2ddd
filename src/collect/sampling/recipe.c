/* Chooses the members of the sampling group, with the kernel as the judge of what fits. */
#include "collect/sampling/recipe.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/sampling/trial.h"
#include "sys/clock.h"
#include "sys/fs.h"

/* Odd, so as not to keep step with the tick. Large machines get less. */
#define DEFAULT_HZ 3989
#define DEFAULT_MACHINE_HZ 64000
#define DEFAULT_MIN_HZ 97
#define CLOCK_MIN_PERIOD_NS 10000
#define HYBRID_TYPE_SHIFT 32

struct maker {
	const struct setup *setup;
	const struct plan *plan;
	const struct sampling_wants *wants;
	bool whole_cpus;
	struct recipes *recipes;
	struct recipe base; /* no members yet, but the rate and format */
};

static void add_note(struct recipes *recipes, const char *note)
{
	if (recipes->note_count < ARRAY_SIZE(recipes->notes))
		recipes->notes[recipes->note_count++] = note;
}

static bool is_generic(const struct encoding *encoding, uint32_t type, uint32_t config)
{
	return encoding->type == type && (uint32_t)encoding->config[0] == config;
}

static bool is_clock(const struct encoding *encoding)
{
	return is_generic(encoding, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK) ||
	       is_generic(encoding, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK);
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

/* Returns its index. Needs room for one more. */
static int append(struct recipe *recipe, const struct encoding *encoding, bool hardware)
{
	int index = recipe_find_member(recipe, encoding);

	if (index >= 0)
		return index;
	recipe->members[recipe->member_count] = (struct recipe_member){ *encoding, NULL, hardware };
	return recipe->member_count++;
}

static int append_counter(struct recipe *recipe, const struct plan_counter *counter)
{
	return append(recipe, &counter->encoding, counter->class == PMU_CORE);
}

static int shifted(int index, int moved)
{
	return index == moved ? 0 : index + (index >= 0 && index < moved);
}

static void move_to_front(struct recipe *recipe, int index)
{
	struct recipe_member member = recipe->members[index];

	memmove(&recipe->members[1], &recipe->members[0], index * sizeof(member));
	recipe->members[0] = member;
	recipe->sampler = shifted(recipe->sampler, index);
	recipe->switches = shifted(recipe->switches, index);
}

enum placing {
	PLACE_ALONE,
	PLACE_BEHIND_NEIGHBOUR, /* the one before it in the plan may be its companion */
	PLACE_UNDER_LEADER,	/* its group's first may have to lead, as `slots` does */
};

static int try_counter(const struct maker *maker, struct recipe *recipe, size_t index,
		       enum placing placing, const struct plan_event *event)
{
	const struct plan_counter *counters = maker->plan->counters;
	size_t first = maker->plan->groups[counters[index].group].first_counter;
	struct recipe trial = *recipe;
	int member, result;

	if (trial.member_count + 2 > RECIPE_MAX_MEMBERS)
		return -E2BIG;
	if (placing != PLACE_ALONE && index == first)
		return -EINVAL;
	if (placing == PLACE_BEHIND_NEIGHBOUR)
		append_counter(&trial, &counters[index - 1]);
	if (placing == PLACE_UNDER_LEADER)
		move_to_front(&trial, append_counter(&trial, &counters[first]));
	member = append_counter(&trial, &counters[index]);
	trial.members[member].event = event;
	if (trial.sampler < 0)
		trial.sampler = member;
	result = trial_opens(&trial, HEIRS_NONE);
	if (result == 0)
		*recipe = trial;
	return result;
}

static bool can_open(const struct plan_counter *counter)
{
	return counter->state == VALUE_EXACT &&
	       (counter->class == PMU_CORE || counter->class == PMU_SOFTWARE);
}

/* The first event added is the one that samples. -ENODEV: it does not exist on these cores. */
static int add_event(const struct maker *maker, struct recipe *recipe,
		     const struct plan_event *event)
{
	int first_error = -ENODEV;

	for (enum placing placing = PLACE_ALONE; placing <= PLACE_UNDER_LEADER; placing++) {
		for (size_t i = 0; i < event->counter_count; i++) {
			const struct plan_counter *counter =
				&maker->plan->counters[event->counters[i]];
			int result;

			if (!can_open(counter) || !belongs(recipe, counter))
				continue;
			result = try_counter(maker, recipe, event->counters[i], placing, event);
			if (result == 0)
				return 0;
			if (first_error == -ENODEV)
				first_error = result;
		}
	}
	return first_error;
}

/* A leader that the plan need not hold, with as much privilege as there is. */
static int add_generic_leader(struct recipe *recipe, uint32_t type, uint64_t config)
{
	struct recipe trial = *recipe;
	struct encoding *encoding = &trial.members[0].encoding;
	int result;

	trial.sampler = append(&trial, &(struct encoding){ .type = type, .config = { config } },
			       type == PERF_TYPE_HARDWARE);
	result = trial_opens(&trial, HEIRS_NONE);
	if (result == -EACCES) {
		encoding->flags = ENCODING_EXCLUDE_KERNEL | ENCODING_EXCLUDE_HV;
		result = trial_opens(&trial, HEIRS_NONE);
	}
	if (result == 0)
		*recipe = trial;
	return result;
}

static int add_cycles(struct recipe *recipe)
{
	struct recipe trial = *recipe;
	int64_t type = 0;
	int result;

	if (recipe->pmu[0])
		fs_read_i64(FS_SYS, &type, "bus/event_source/devices/%s/type", recipe->pmu);
	result = add_generic_leader(&trial, PERF_TYPE_HARDWARE,
				    PERF_COUNT_HW_CPU_CYCLES | (uint64_t)type << HYBRID_TYPE_SHIFT);
	if (result < 0)
		return result;
	if (!trial_overflows(&trial))
		return -ETIME;
	*recipe = trial;
	return 0;
}

static void set_slots(const struct maker *maker, struct recipe *recipe,
		      const struct plan_event *event, const char *misfit)
{
	int member = -1;

	for (size_t i = 0; i < event->counter_count; i++) {
		const struct plan_counter *counter = &maker->plan->counters[event->counters[i]];

		if (member < 0 && can_open(counter) && belongs(recipe, counter))
			member = recipe_find_member(recipe, &counter->encoding);
	}
	for (size_t i = 0; i < event->counter_count; i++) {
		const struct plan_counter *counter = &maker->plan->counters[event->counters[i]];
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

/* The events of the columns, the sorted one first since earlier ones are surer of a place. */
static size_t list_events(const struct maker *maker, const struct plan_event ***events)
{
	const struct query_pane *pane = maker->wants->columns;
	size_t count = 0;

	*events = NULL;
	for (int i = -1; i < (int)pane->column_count; i++) {
		int index = i < 0 ? pane->sort : i;

		for (size_t e = 0; index >= 0 && e < pane->columns[index].event_count; e++) {
			const struct plan_event *event =
				setup_find_event(maker->setup, pane->columns[index].events[e]);

			if (event)
				*ARRAY_PUSH(*events, count) = event;
		}
	}
	return count;
}

static bool has_event(const struct recipe *recipe, const struct plan_event *event)
{
	for (size_t i = 0; i < recipe->member_count; i++)
		if (recipe->members[i].event == event)
			return true;
	return false;
}

/* The kernel judges a group against an empty PMU, but a watchdog may hold a counter. */
static void add_members(const struct maker *maker, struct recipe *recipe,
			const struct plan_event **events, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct recipe trial = *recipe;

		if (has_event(recipe, events[i]) || add_event(maker, &trial, events[i]) < 0)
			continue;
		if (!recipe_has_hardware(&trial) || trial_runs(&trial, true))
			*recipe = trial;
	}
	/* A CPU's own groups always come before a task's, unless that is pinned. */
	if (!maker->whole_cpus && recipe_has_hardware(recipe))
		recipe->pinned = !trial_runs(recipe, false);
}

static void fill_slots(const struct maker *maker, struct recipe *recipe,
		       const struct plan_event **events, size_t count)
{
	const char *misfit = text_internf("it does not fit in one group with %s and the columns "
					  "before it; let it lead, or show fewer",
					  maker->recipes->leader);

	recipe->slots = xcalloc(maker->plan->counter_count, sizeof(*recipe->slots));
	for (size_t i = 0; i < maker->plan->counter_count; i++)
		if (maker->plan->counters[i].builtin == BUILTIN_OS_CPU_NS)
			recipe->slots[i].source = SLOT_BUSY_TIME;
	for (size_t i = 0; i < count; i++)
		set_slots(maker, recipe, events[i], misfit);
}

/* One empty recipe for each kind of core. */
static void start_recipes(const struct maker *maker)
{
	const struct machine *machine = maker->setup->machine;
	struct recipes *recipes = maker->recipes;

	recipes->count = 0;
	for (size_t i = 0; i < machine->cpu_count; i++) {
		size_t r = 0;

		while (r < recipes->count &&
		       !text_equal(recipes->items[r].pmu, machine->cpus[i].kind))
			r++;
		if (r == recipes->count) {
			*ARRAY_PUSH(recipes->items, recipes->count) = maker->base;
			recipes->items[r].pmu = machine->cpus[i].kind;
		}
		cpuset_add(&recipes->items[r].cpus, machine->cpus[i].cpu);
	}
}

enum leader_choice {
	LEAD_WANTED,
	LEAD_CYCLES,
	LEAD_CLOCK,
};

/* Keeps the recipes that take this leader. Returns 0 if any does. */
static int lead_with(const struct maker *maker, enum leader_choice choice,
		     const struct plan_event *wanted)
{
	struct recipes *recipes = maker->recipes;
	size_t kept = 0;
	int error = -ENODEV;

	start_recipes(maker);
	for (size_t i = 0; i < recipes->count; i++) {
		struct recipe recipe = recipes->items[i];
		int result = choice == LEAD_WANTED ? add_event(maker, &recipe, wanted)
			     : choice == LEAD_CYCLES
				     ? add_cycles(&recipe)
				     : add_generic_leader(&recipe, PERF_TYPE_SOFTWARE,
							  PERF_COUNT_SW_CPU_CLOCK);

		/* An offline CPU of a hybrid machine has no kind, and so no recipe. */
		if (recipes->count > 1 && !recipe.pmu[0])
			continue;
		if (result == 0)
			recipes->items[kept++] = recipe;
		else
			error = result;
	}
	recipes->partial =
		kept > 0 && kept < recipes->count && error == -ENODEV && choice == LEAD_WANTED;
	recipes->count = kept;
	return kept ? 0 : error;
}

static const char *why_no_leader(const struct maker *maker, const struct plan_event *event,
				 int error)
{
	const struct plan_counter *counter = &maker->plan->counters[event->counters[0]];

	if (counter->state != VALUE_EXACT && counter->reason)
		return counter->reason;
	if (error == -ENODEV || error == -EINVAL || error == -EOPNOTSUPP)
		return "it can be counted but not sampled";
	return strerror(-error);
}

static int choose_leader(struct maker *maker)
{
	const struct sampling_wants *wants = maker->wants;
	const struct plan_event *wanted =
		wants->leader >= 0 ? setup_find_event(maker->setup, wants->leader) : NULL;
	struct recipes *recipes = maker->recipes;
	int refusal = wanted ? lead_with(maker, LEAD_WANTED, wanted) : 0;
	int result;

	if (wanted && refusal == 0) {
		recipes->leader = wanted->name;
		return 0;
	}
	/* A period was meant for the event that is being replaced. */
	if (wanted)
		maker->base.period = 0;
	result = lead_with(maker, LEAD_CYCLES, NULL);
	recipes->leader = result == 0 ? "cycles" : "cpu-clock";
	if (result == -ETIME)
		add_note(recipes, "This PMU delivers no samples, so cpu-clock leads");
	if (result < 0)
		result = lead_with(maker, LEAD_CLOCK, NULL);
	if (wanted && result == 0)
		add_note(recipes,
			 text_internf("%s leads in place of %s: %s", recipes->leader, wanted->name,
				      why_no_leader(maker, wanted, refusal)));
	return result;
}

static void choose_rate(struct maker *maker, int cpu_count)
{
	uint64_t hz = maker->wants->frequency_hz;
	int64_t limit;

	if (!hz) {
		hz = cpu_count > 0 ? (DEFAULT_MACHINE_HZ / cpu_count) | 1 : DEFAULT_HZ;
		hz = hz > DEFAULT_HZ ? DEFAULT_HZ : hz < DEFAULT_MIN_HZ ? DEFAULT_MIN_HZ : hz;
	}
	if (fs_read_i64(FS_PROC, &limit, "sys/kernel/perf_event_max_sample_rate") == 0 &&
	    limit > 0 && hz > (uint64_t)limit) {
		hz = limit;
		if (maker->wants->frequency_hz)
			add_note(maker->recipes,
				 text_internf("Sampling at %" PRIu64 " Hz, the most that "
					      "kernel.perf_event_max_sample_rate allows",
					      hz));
	}
	maker->base.frequency_hz = hz;
	maker->base.period = maker->wants->period;
}

static bool kernel_counts_lost(const struct recipe *base)
{
	struct recipe trial = *base;

	trial.counts_lost = true;
	return add_generic_leader(&trial, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK) == 0;
}

/* Without a hardware member, one recipe serves every kind of core. */
static void merge_if_software(struct recipes *recipes)
{
	for (size_t i = 0; i < recipes->count; i++)
		if (recipe_has_hardware(&recipes->items[i]))
			return;
	while (recipes->count > 1) {
		const struct recipe *last = &recipes->items[--recipes->count];

		cpuset_for_each(cpu, &last->cpus)
			cpuset_add(&recipes->items[0].cpus, cpu);
	}
}

void recipes_make(struct recipes *recipes, const struct setup *setup,
		  const struct sampling_wants *wants, int cpu_count)
{
	static const struct encoding switches = { .type = PERF_TYPE_SOFTWARE,
						  .config = { PERF_COUNT_SW_CONTEXT_SWITCHES } };
	struct maker maker = { setup, setup->plan, wants, cpu_count > 0, recipes };
	const struct plan_event **events;
	size_t event_count = list_events(&maker, &events);
	int result;

	maker.base = (struct recipe){ .pmu = "", .sampler = -1, .switches = -1 };
	*recipes = (struct recipes){ .leader = "", .blank = maker.base };
	fill_slots(&maker, &recipes->blank, events, event_count);
	choose_rate(&maker, cpu_count);
	maker.base.counts_lost = kernel_counts_lost(&maker.base);
	result = choose_leader(&maker);
	for (size_t i = 0; i < recipes->count; i++) {
		if (maker.whole_cpus)
			recipes->items[i].switches = append(&recipes->items[i], &switches, false);
		add_members(&maker, &recipes->items[i], events, event_count);
	}
	merge_if_software(recipes);
	for (size_t i = 0; i < recipes->count; i++)
		fill_slots(&maker, &recipes->items[i], events, event_count);
	free(events);
	if (result < 0 && setup->plan->tasks.state != VALUE_EXACT)
		recipes_refuse(recipes, setup->plan, setup->plan->tasks.state,
			       setup->plan->tasks.reason);
	else if (result < 0)
		recipes_refuse(recipes, setup->plan, VALUE_UNSUPPORTED,
			       text_internf("the kernel refuses to sample: %s", strerror(-result)));
}

void recipes_refuse(struct recipes *recipes, const struct plan *plan, enum value_state state,
		    const char *reason)
{
	for (size_t i = 0; i < plan->counter_count; i++)
		if (recipes->blank.slots[i].source != SLOT_ABSENT)
			recipes->blank.slots[i] =
				(struct recipe_slot){ SLOT_MISSING, 0, state, reason };
	recipes->note_count = 0;
	add_note(recipes, text_internf("No functions: %s", reason));
	while (recipes->count > 0)
		free(recipes->items[--recipes->count].slots);
}

void recipes_free(struct recipes *recipes)
{
	for (size_t i = 0; i < recipes->count; i++)
		free(recipes->items[i].slots);
	free(recipes->items);
	free(recipes->blank.slots);
}

static bool fits_twice(const struct recipe *recipe)
{
	struct recipe twice = *recipe;

	if (2 * recipe->member_count > RECIPE_MAX_MEMBERS)
		return false;
	for (size_t i = 0; i < recipe->member_count; i++)
		twice.members[twice.member_count++] = recipe->members[i];
	return !recipe->pinned && trial_runs(&twice, false);
}

struct recipe recipe_shadow(const struct recipes *recipes, const struct plan *plan)
{
	const struct recipe *recipe = &recipes->items[0];
	bool whole = !recipe_has_hardware(recipe) || (!recipe->pmu[0] && fits_twice(recipe));
	struct recipe shadow = *recipe;

	shadow.sampler = -1;
	shadow.pinned = false;
	shadow.slots = xcalloc(plan->counter_count, sizeof(*shadow.slots));
	/* The members keep their places, so that the two can be subtracted. */
	for (size_t i = 0; i < shadow.member_count && !whole; i++)
		if (shadow.members[i].hardware)
			shadow.members[i] = (struct recipe_member){ .encoding = encoding_dummy };
	for (size_t i = 0; i < plan->counter_count; i++) {
		shadow.slots[i] = recipe->slots[i];
		if (!whole && shadow.slots[i].source == SLOT_MEMBER &&
		    recipe->members[shadow.slots[i].member].hardware)
			shadow.slots[i].source = SLOT_UNSEEN;
	}
	return shadow;
}
