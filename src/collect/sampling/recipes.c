#include "collect/sampling/recipes.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/sampling/fit.h"
#include "collect/sampling/trial.h"
#include "sys/fs.h"

/* Odd, so as not to keep step with the tick. Large machines get less. */
#define DEFAULT_HZ 3989
#define DEFAULT_MACHINE_HZ 64000
#define DEFAULT_MIN_HZ 97

struct maker {
	const struct setup *setup;
	const struct plan *plan;
	const struct sample_request *wants;
	struct recipes *recipes;
	struct recipe base; /* no members yet, but the rate and format */
};

static void add_note(struct recipes *recipes, const char *note)
{
	if (recipes->note_count < ARRAY_SIZE(recipes->notes))
		recipes->notes[recipes->note_count++] = note;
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
		int result = choice == LEAD_WANTED   ? fit_event(maker->plan, &recipe, wanted)
			     : choice == LEAD_CYCLES ? fit_cycles(&recipe)
						     : fit_clock(&recipe);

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
	const struct sample_request *wants = maker->wants;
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
	return fit_clock(&trial) == 0;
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
		  const struct sample_request *wants, int cpu_count)
{
	static const struct encoding switches = { .type = PERF_TYPE_SOFTWARE,
						  .config = { PERF_COUNT_SW_CONTEXT_SWITCHES } };
	struct maker maker = { setup, setup->plan, wants, recipes };
	const struct plan_event **events;
	size_t event_count = list_events(&maker, &events);
	int result;

	maker.base = (struct recipe){ .pmu = "", .sampler = -1, .switches = -1 };
	*recipes = (struct recipes){ .leader = "", .blank = maker.base };
	recipe_fill_slots(&recipes->blank, setup->plan, events, event_count, recipes->leader);
	choose_rate(&maker, cpu_count);
	maker.base.counts_lost = kernel_counts_lost(&maker.base);
	result = choose_leader(&maker);
	for (size_t i = 0; i < recipes->count; i++) {
		struct recipe *recipe = &recipes->items[i];

		if (cpu_count > 0)
			recipe->switches = recipe_append(recipe, &switches, false);
		fit_members(setup->plan, recipe, events, event_count);
		/* A CPU's own groups always come before a task's, unless that is pinned. */
		if (cpu_count == 0 && recipe_has_hardware(recipe))
			recipe->pinned = !trial_runs(recipe, false);
	}
	merge_if_software(recipes);
	for (size_t i = 0; i < recipes->count; i++)
		recipe_fill_slots(&recipes->items[i], setup->plan, events, event_count,
				  recipes->leader);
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
