#include "collect/sample/group_plans.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/sample/group_fit.h"
#include "collect/sample/group_trial.h"
#include "sys/fs.h"

/* Odd, so as not to keep step with the tick. Large machines get less. */
#define DEFAULT_HZ 3989
#define DEFAULT_MACHINE_HZ 64000
#define DEFAULT_MIN_HZ 97
/* A sample with a stack costs its target three times as much. */
#define STACKS_HZ 999
#define STACKS_MACHINE_HZ 16000

struct maker {
	const struct setup *setup;
	const struct plan *plan;
	const struct sample_request *request;
	struct group_plans *group_plans;
	struct group_plan base; /* no members yet, but the rate and format */
};

static void add_note(struct group_plans *group_plans, const char *note)
{
	if (group_plans->note_count < ARRAY_SIZE(group_plans->notes))
		group_plans->notes[group_plans->note_count++] = note;
}

/* The events of the columns, the sorted one first since earlier ones are surer of a place. */
static size_t list_events(const struct maker *maker, const struct plan_event ***events)
{
	const struct query_pane *pane = maker->request->columns;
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

/* One empty group plan for each kind of core. */
static void start_group_plans(const struct maker *maker)
{
	const struct machine *machine = maker->setup->machine;
	struct group_plans *group_plans = maker->group_plans;

	group_plans->count = 0;
	for (size_t i = 0; i < machine->cpu_count; i++) {
		size_t r = 0;

		while (r < group_plans->count &&
		       !text_equal(group_plans->items[r].pmu, machine->cpus[i].kind))
			r++;
		if (r == group_plans->count) {
			*ARRAY_PUSH(group_plans->items, group_plans->count) = maker->base;
			group_plans->items[r].pmu = machine->cpus[i].kind;
		}
		cpuset_add(&group_plans->items[r].cpus, machine->cpus[i].cpu);
	}
}

enum leader_choice {
	LEAD_WANTED,
	LEAD_CYCLES,
	LEAD_CLOCK,
};

/* Keeps the group plans that take this leader. Returns 0 if any does. */
static int lead_with(const struct maker *maker, enum leader_choice choice,
		     const struct plan_event *wanted)
{
	struct group_plans *group_plans = maker->group_plans;
	size_t kept = 0;
	int error = -ENODEV;

	start_group_plans(maker);
	for (size_t i = 0; i < group_plans->count; i++) {
		struct group_plan group_plan = group_plans->items[i];
		int result = choice == LEAD_WANTED   ? fit_event(maker->plan, &group_plan, wanted)
			     : choice == LEAD_CYCLES ? fit_cycles(&group_plan)
						     : fit_clock(&group_plan);

		/* An offline CPU of a hybrid machine has no kind, and so no group plan. */
		if (group_plans->count > 1 && !group_plan.pmu[0])
			continue;
		if (result == 0)
			group_plans->items[kept++] = group_plan;
		else
			error = result;
	}
	group_plans->partial =
		kept > 0 && kept < group_plans->count && error == -ENODEV && choice == LEAD_WANTED;
	group_plans->count = kept;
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

/* The leader's own `period=` or `freq=` goes before -c and -F, as in perf. */
static void take_terms(const struct maker *maker)
{
	for (size_t i = 0; i < maker->group_plans->count; i++) {
		struct group_plan *group_plan = &maker->group_plans->items[i];
		const struct encoding *leader = &group_plan->members[group_plan->sampler].encoding;

		if (leader->period || leader->frequency_hz)
			group_plan->period = leader->period;
		if (!i && (leader->period || leader->frequency_hz) &&
		    (maker->request->period || maker->request->frequency_hz))
			add_note(maker->group_plans,
				 "The leader's own term sets the rate, not -F or -c");
		if (leader->frequency_hz)
			group_plan->frequency_hz = leader->frequency_hz;
	}
}

/* Between two samples of the leader, a burst may have happened in any function. */
static void let_bursts_sample(struct group_plan *group_plan)
{
	struct group_plan trial = *group_plan;

	for (size_t i = 0; i < trial.member_count; i++)
		trial.members[i].self_sampled = (int)i != trial.sampler && trial.members[i].event &&
						group_plan_member_is_bursty(&trial.members[i]);
	if (trial_opens(&trial, SAMPLE_INHERIT_NONE) == 0)
		*group_plan = trial;
}

static void note_idle_terms(struct group_plans *group_plans)
{
	const struct group_plan *group_plan = &group_plans->items[0];

	for (size_t i = 0; group_plans->count && i < group_plan->member_count; i++) {
		const struct group_plan_member *member = &group_plan->members[i];

		if ((int)i != group_plan->sampler && member->event &&
		    (member->encoding.period || member->encoding.frequency_hz)) {
			add_note(group_plans, text_internf("Only the first event sets the rate: "
							   "that of %s has no effect",
							   member->event->name));
			return;
		}
	}
}

static int choose_leader(struct maker *maker)
{
	const struct sample_request *request = maker->request;
	const struct plan_event *wanted =
		request->leader >= 0 ? setup_find_event(maker->setup, request->leader) : NULL;
	struct group_plans *group_plans = maker->group_plans;
	int refusal = wanted ? lead_with(maker, LEAD_WANTED, wanted) : 0;
	int result;

	if (wanted && refusal == 0) {
		take_terms(maker);
		group_plans->leader = wanted->name;
		return 0;
	}
	/* A period was meant for the event that is being replaced. */
	if (wanted)
		maker->base.period = 0;
	result = lead_with(maker, LEAD_CYCLES, NULL);
	group_plans->leader = result == 0 ? "cycles" : "cpu-clock";
	if (result == -ETIME)
		add_note(group_plans, "This PMU delivers no samples, so cpu-clock leads");
	if (result < 0)
		result = lead_with(maker, LEAD_CLOCK, NULL);
	if (wanted && result == 0)
		add_note(group_plans,
			 text_internf("%s leads in place of %s: %s", group_plans->leader,
				      wanted->name, why_no_leader(maker, wanted, refusal)));
	return result;
}

static void choose_rate(struct maker *maker, int cpu_count)
{
	uint64_t hz = maker->request->frequency_hz;
	int64_t limit;

	if (!hz) {
		uint64_t most = maker->request->stacks ? STACKS_HZ : DEFAULT_HZ;
		uint64_t in_all = maker->request->stacks ? STACKS_MACHINE_HZ : DEFAULT_MACHINE_HZ;

		hz = cpu_count > 0 ? (in_all / cpu_count) | 1 : most;
		hz = hz > most ? most : hz < DEFAULT_MIN_HZ ? DEFAULT_MIN_HZ : hz;
	}
	if (fs_read_i64(FS_PROC, &limit, "sys/kernel/perf_event_max_sample_rate") == 0 &&
	    limit > 0 && hz > (uint64_t)limit) {
		hz = limit;
		if (maker->request->frequency_hz)
			add_note(maker->group_plans,
				 text_internf("Sampling at %" PRIu64 " Hz, the most that "
					      "kernel.perf_event_max_sample_rate allows",
					      hz));
	}
	maker->base.frequency_hz = hz;
	maker->base.period = maker->request->period;
}

static bool kernel_counts_lost(const struct group_plan *base)
{
	struct group_plan trial = *base;

	trial.counts_lost = true;
	return fit_clock(&trial) == 0;
}

/* Without a hardware member, one group plan serves every kind of core. */
static void merge_if_software(struct group_plans *group_plans)
{
	for (size_t i = 0; i < group_plans->count; i++)
		if (group_plan_has_hardware(&group_plans->items[i]))
			return;
	while (group_plans->count > 1) {
		const struct group_plan *last = &group_plans->items[--group_plans->count];

		cpuset_for_each(cpu, &last->cpus)
			cpuset_add(&group_plans->items[0].cpus, cpu);
	}
}

void group_plans_make(struct group_plans *group_plans, const struct setup *setup,
		      const struct sample_request *request, int cpu_count)
{
	static const struct encoding switches = { .type = PERF_TYPE_SOFTWARE,
						  .config = { PERF_COUNT_SW_CONTEXT_SWITCHES } };
	struct maker maker = { setup, setup->plan, request, group_plans };
	const struct plan_event **events;
	size_t event_count = list_events(&maker, &events);
	int result;

	maker.base = (struct group_plan){
		.pmu = "", .sampler = -1, .switches = -1, .stacks = request->stacks
	};
	*group_plans = (struct group_plans){ .leader = "", .blank = maker.base };
	group_plan_fill_slots(&group_plans->blank, setup->plan, events, event_count,
			      group_plans->leader);
	choose_rate(&maker, cpu_count);
	maker.base.counts_lost = kernel_counts_lost(&maker.base);
	result = choose_leader(&maker);
	for (size_t i = 0; i < group_plans->count; i++) {
		struct group_plan *group_plan = &group_plans->items[i];

		if (cpu_count > 0)
			group_plan->switches = group_plan_append(group_plan, &switches, false);
		fit_members(setup->plan, group_plan, events, event_count);
		/* Single samples are asked for as perf gives them: each with the whole group. */
		if (!request->keep_samples)
			let_bursts_sample(group_plan);
		/* A CPU's own groups always come before a task's, unless that is pinned. */
		if (cpu_count == 0 && group_plan_has_hardware(group_plan))
			group_plan->pinned = !trial_runs(group_plan, false);
	}
	merge_if_software(group_plans);
	note_idle_terms(group_plans);
	for (size_t i = 0; i < group_plans->count; i++)
		group_plan_fill_slots(&group_plans->items[i], setup->plan, events, event_count,
				      group_plans->leader);
	free(events);
	if (result < 0 && setup->plan->tasks.state != VALUE_EXACT)
		group_plans_refuse(group_plans, setup->plan, setup->plan->tasks.state,
				   setup->plan->tasks.reason);
	else if (result < 0)
		group_plans_refuse(
			group_plans, setup->plan, VALUE_UNSUPPORTED,
			text_internf("the kernel refuses to sample: %s", strerror(-result)));
}

void group_plans_make_off_cpu(struct group_plans *group_plans, const struct plan *plan)
{
	*group_plans =
		(struct group_plans){ .leader = "",
				      .blank = { .pmu = "", .sampler = -1, .switches = -1 } };
	group_plans->blank.slots = xcalloc(plan->counter_count, sizeof(*group_plans->blank.slots));
	for (size_t i = 0; i < plan->counter_count; i++) {
		struct group_plan_slot *slot = &group_plans->blank.slots[i];

		if (plan->counters[i].builtin == BUILTIN_OS_WAIT_NS)
			*slot = (struct group_plan_slot){ SLOT_WAIT_TIME };
		else
			*slot = (struct group_plan_slot){
				SLOT_MISSING, 0, VALUE_UNSUPPORTED,
				"these samples are of waiting, not of running"
			};
	}
}

void group_plans_refuse(struct group_plans *group_plans, const struct plan *plan,
			enum value_state state, const char *reason)
{
	for (size_t i = 0; i < plan->counter_count; i++)
		if (group_plans->blank.slots[i].source != SLOT_ABSENT)
			group_plans->blank.slots[i] =
				(struct group_plan_slot){ SLOT_MISSING, 0, state, reason };
	group_plans->note_count = 0;
	add_note(group_plans, text_internf("No functions: %s", reason));
	while (group_plans->count > 0)
		free(group_plans->items[--group_plans->count].slots);
}

void group_plans_free(struct group_plans *group_plans)
{
	for (size_t i = 0; i < group_plans->count; i++)
		free(group_plans->items[i].slots);
	free(group_plans->items);
	free(group_plans->blank.slots);
}
