#include "model/operand.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

static const char not_recorded[] = "not in the recording";
static const char recorded_as_time[] = "the recording has the clock only as CPU time: use -M cpu_s";
static const char other_core_kind[] = "only the other kind of core counts it";

static size_t operands_in_group(const struct setup *setup, const struct query_column *column,
				size_t group)
{
	size_t count = 0;

	for (size_t i = 0; column && i < column->event_count; i++) {
		const struct plan_event *event = setup_find_event(setup, column->events[i]);

		for (size_t j = 0; event && j < event->counter_count; j++)
			count += setup->plan->counters[event->counters[j]].group == group;
	}
	return count;
}

/* Every operand of a column ranks the groups alike, so they meet in one where they can. */
static bool suits_better(const struct setup *setup, const struct query_column *column,
			 const struct plan_counter *counter, const struct plan_counter *chosen)
{
	size_t here = operands_in_group(setup, column, counter->group);
	size_t there = operands_in_group(setup, column, chosen->group);

	if (counter->state != chosen->state)
		return counter->state < chosen->state;
	return here != there ? here > there : counter->group < chosen->group;
}

struct operand operand_bind(const struct setup *setup, const struct query_column *column,
			    size_t query_event, struct arena *arena)
{
	const struct plan_event *event = setup_find_event(setup, query_event);
	const struct plan_counter *counters = setup->plan->counters;
	enum builtin_id builtin = builtin_find(setup->query->events[query_event].def.spec);
	struct operand operand = { 0 };

	if (builtins[builtin].owner == OWNER_PANE)
		return (struct operand){ .of_pane = builtin };
	if (!event)
		return (struct operand){ .is_absent_clock =
						 text_ends_with(
							 setup->query->events[query_event].def.spec,
							 "-clock") &&
						 plan_has_builtin(setup->plan, BUILTIN_OS_CPU_NS) };
	operand.counters = arena_alloc(arena, event->counter_count, sizeof(size_t));
	for (size_t i = 0; i < event->counter_count; i++) {
		const struct plan_counter *counter = &counters[event->counters[i]];
		size_t at = 0;

		while (at < operand.counter_count &&
		       !text_equal(counters[operand.counters[at]].pmu, counter->pmu))
			at++;
		if (at == operand.counter_count)
			operand.counters[operand.counter_count++] = event->counters[i];
		else if (suits_better(setup, column, counter, &counters[operand.counters[at]]))
			operand.counters[at] = event->counters[i];
	}
	return operand;
}

struct bound_column bound_column_make(const struct setup *setup, const struct query_column *column,
				      struct arena *arena)
{
	struct bound_column bound = {
		.column = column,
		.operands = arena_alloc(arena, column->event_count, sizeof(*bound.operands)),
		.values = arena_alloc(arena, column->event_count + column->part_count,
				      sizeof(*bound.values)),
	};

	for (size_t i = 0; i < column->event_count; i++)
		bound.operands[i] = operand_bind(setup, column, column->events[i], arena);
	return bound;
}

struct value operand_value(const struct plan *plan, double interval_s, const struct frame_row *row,
			   const struct operand *operand)
{
	struct value sum = value_exact(0);
	bool present = false;

	if (operand->of_pane == BUILTIN_OS_DURATION_NS)
		return interval_s ? value_exact(round(interval_s * 1e9))
				  : value_missing(VALUE_UNSUPPORTED, not_recorded);
	if (operand->of_pane)
		return count_value(&(struct count){ 0 });
	if (!operand->counter_count)
		return value_missing(VALUE_UNSUPPORTED,
				     operand->is_absent_clock ? recorded_as_time : not_recorded);
	for (size_t i = 0; i < operand->counter_count; i++) {
		const struct plan_counter *counter = &plan->counters[operand->counters[i]];
		const struct count *count = &row->counts[operand->counters[i]];
		struct value part;

		/* A kind of core that has no CPU takes part in no row. */
		if (!count->present ||
		    (counter->class == PMU_CORE && counter->state == VALUE_OFFLINE))
			continue;
		if (counter->encoding.flags & ENCODING_STAND_IN) {
			if (count->raw)
				return value_missing(VALUE_UNSUPPORTED, other_core_kind);
			continue;
		}
		present = true;
		sum.sources++;
		part = count_is_plain(count) ? value_exact(count->scaled) : count_value(count);
		if (counter->kind == COUNTER_LEVEL_MEAN && count->enabled_ns)
			part.number *= interval_s / ((double)count->enabled_ns / 1e9);
		sum.number += part.number * counter->scale;
		value_merge_quality(&sum, &part);
	}
	return present ? sum : count_value(&(struct count){ 0 });
}

static bool is_of_one_core_kind(const struct plan *plan, const struct operand *operand)
{
	const struct plan_counter *counter =
		operand->counter_count ? &plan->counters[operand->counters[0]] : NULL;

	return operand->counter_count == 1 && counter->class == PMU_CORE &&
	       !plan->groups[counter->group].everywhere;
}

/*
 * On a hybrid machine, what never ran on a kind of core had none of that kind's events. But a CPU
 * has nothing to say of a formula that is wholly about the other kind.
 */
static void fill_other_core_kind(const struct plan *plan, const struct bound_column *bound,
				 bool is_cpu)
{
	bool zero = !is_cpu;

	for (size_t i = 0; i < bound->column->event_count; i++)
		zero |= !bound->values[i].absent && is_of_one_core_kind(plan, &bound->operands[i]);
	for (size_t i = 0; i < bound->column->event_count; i++) {
		if (!bound->values[i].absent || !is_of_one_core_kind(plan, &bound->operands[i]))
			continue;
		if (zero)
			bound->values[i] = value_exact(0);
		else
			bound->values[i].reason = other_core_kind;
	}
}

/* Of a sum over several PMU families, such as POWER9's memory controllers, a row shows its part. */
static void fill_other_families(const struct bound_column *bound)
{
	size_t count = bound->column->event_count;
	bool has_part = false;

	for (size_t i = 0; i < count; i++)
		has_part |= value_has_number(&bound->values[i]);
	if (!has_part || !formula_is_sum(bound->column->formula))
		return;
	for (size_t i = 0; i < count; i++)
		if (bound->values[i].absent)
			bound->values[i] = value_exact(0);
}

bool bound_column_is_split(const struct bound_column *bound, const struct plan *plan,
			   const struct frame_row *row)
{
	for (size_t i = 0; i < bound->column->event_count; i++) {
		for (size_t j = 0; j < bound->operands[i].counter_count; j++) {
			size_t a = bound->operands[i].counters[j];

			if (row->counts[a].running_ns >= row->counts[a].enabled_ns)
				continue;
			for (size_t k = 0; k < i; k++) {
				for (size_t l = 0; l < bound->operands[k].counter_count; l++) {
					size_t b = bound->operands[k].counters[l];

					if (plan->counters[a].group != plan->counters[b].group &&
					    row->counts[b].running_ns < row->counts[b].enabled_ns &&
					    text_equal(plan->counters[a].pmu,
						       plan->counters[b].pmu))
						return true;
				}
			}
		}
	}
	return false;
}

/* A mean over GPUs or engines is over those that have a figure, not thinned by the others. */
static double measured_capacity(const struct plan *plan, const struct bound_column *bound,
				const struct frame_row *row)
{
	for (size_t i = 0; i < bound->column->event_count; i++) {
		for (size_t j = 0; j < bound->operands[i].counter_count; j++) {
			size_t at = bound->operands[i].counters[j];

			if (row->counts[at].partial && plan->counters[at].kind == COUNTER_INCREASE)
				return (double)row->counts[at].enabled_ns / 1e9;
		}
	}
	return row->times[FORMULA_CAPACITY_SECONDS];
}

void bound_column_load(const struct bound_column *bound, const struct plan *plan, double interval_s,
		       const struct frame_pane *pane, const struct frame_row *row,
		       double times[FORMULA_TIME_COUNT])
{
	bool any_absent = false;

	for (size_t i = 0; i < bound->column->event_count; i++) {
		enum builtin_id of_pane = bound->operands[i].of_pane;
		const struct frame_row *sampled =
			of_pane == BUILTIN_OS_SAMPLES ? row : &pane->total;

		bound->values[i] =
			of_pane && of_pane != BUILTIN_OS_DURATION_NS &&
					row_kind_is(pane->kind, ROW_SAMPLED)
				? value_exact((double)sampled->key.samples)
				: operand_value(plan, interval_s, row, &bound->operands[i]);
		any_absent |= bound->values[i].absent;
	}
	if (any_absent && pane->row_count && row_kind_is(pane->kind, ROW_CORE))
		fill_other_core_kind(plan, bound, row_kind_is(pane->kind, ROW_OF_CPUS));
	if (any_absent && row_kind_is(pane->kind, ROW_PARTS_ADD_UP))
		fill_other_families(bound);
	memcpy(times, row->times, sizeof(row->times));
	if (row_kind_is(pane->kind, ROW_OF_GPUS | ROW_OWN_SPAN))
		times[FORMULA_CAPACITY_SECONDS] = measured_capacity(plan, bound, row);
}
