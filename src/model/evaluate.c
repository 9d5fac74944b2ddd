#include "model/evaluate.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

static const char not_recorded[] = "not in the recording";
static const char other_core_kind[] = "only the other kind of core counts it";
static const char split_operands[] =
	"its events were counted at different times, in separate groups";

/* The counters that stand for one event in one column: one of each PMU. */
struct operand {
	size_t *counters;
	size_t counter_count;
};

struct bound_column {
	const struct query_column *column;
	struct operand *operands;
	struct value *values; /* room to evaluate in */
};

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

static struct operand bind_operand(const struct setup *setup, const struct query_column *column,
				   size_t query_event, struct arena *arena)
{
	const struct plan_event *event = setup_find_event(setup, query_event);
	const struct plan_counter *counters = setup->plan->counters;
	struct operand operand = { 0 };

	if (!event)
		return operand;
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

static struct bound_column bind_column(const struct setup *setup, const struct query_column *column,
				       struct arena *arena)
{
	struct bound_column bound = {
		.column = column,
		.operands = arena_alloc(arena, column->event_count, sizeof(*bound.operands)),
		.values = arena_alloc(arena, column->event_count, sizeof(*bound.values)),
	};

	for (size_t i = 0; i < column->event_count; i++)
		bound.operands[i] = bind_operand(setup, column, column->events[i], arena);
	return bound;
}

static inline struct value operand_value(const struct frame *frame, const struct frame_row *row,
					 const struct operand *operand)
{
	struct value sum = value_exact(0);
	bool present = false;

	if (!operand->counter_count)
		return value_missing(VALUE_UNSUPPORTED, not_recorded);
	for (size_t i = 0; i < operand->counter_count; i++) {
		const struct plan_counter *counter =
			&frame->setup->plan->counters[operand->counters[i]];
		const struct count *count = &row->counts[operand->counters[i]];
		struct value part;

		/* A kind of core that has no CPU takes part in no row. */
		if (!count->present ||
		    (counter->class == PMU_CORE && counter->state == VALUE_OFFLINE))
			continue;
		present = true;
		part = count_is_plain(count) ? value_exact(count->scaled) : count_value(count);
		if (counter->kind == COUNTER_LEVEL_MEAN && count->enabled_ns)
			part.number *= frame->interval_s / ((double)count->enabled_ns / 1e9);
		sum.number += part.number * counter->scale;
		value_merge_quality(&sum, &part);
	}
	return present ? sum : count_value(&(struct count){ 0 });
}

static bool is_of_one_core_kind(const struct plan *plan, const struct operand *operand)
{
	const struct plan_counter *counter = &plan->counters[operand->counters[0]];

	return counter->class == PMU_CORE && !plan->groups[counter->group].everywhere;
}

/*
 * On a hybrid machine, what never ran on a kind of core had none of that kind's events. But a CPU
 * has nothing to say of a formula that is wholly about the other kind.
 */
static void settle_other_core_kind(const struct plan *plan, const struct bound_column *bound,
				   bool is_cpu)
{
	bool zero = !is_cpu;

	for (size_t i = 0; i < bound->column->event_count; i++)
		zero |= bound->operands[i].counter_count && !bound->values[i].absent &&
			is_of_one_core_kind(plan, &bound->operands[i]);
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
static void settle_other_families(const struct bound_column *bound)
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

/* Whether two of the operands took turns on one PMU. */
static bool operands_took_turns(const struct plan *plan, const struct bound_column *bound,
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

static struct value column_value(const struct frame *frame, const struct frame_pane *pane,
				 const struct frame_row *row, const struct bound_column *bound)
{
	const struct query_column *column = bound->column;
	double times[FORMULA_TIME_COUNT];
	bool any_absent = false;
	struct value value;

	if (!column->formula)
		return value_missing(VALUE_UNSUPPORTED, column->unsupported);
	for (size_t i = 0; i < column->event_count; i++) {
		bound->values[i] = operand_value(frame, row, &bound->operands[i]);
		any_absent |= bound->values[i].absent;
	}
	if (any_absent && pane->row_count && pane_kind_is_core(pane->kind))
		settle_other_core_kind(frame->setup->plan, bound, pane->kind == PANE_CPU);
	if (any_absent && pane->kind == PANE_UNCORE)
		settle_other_families(bound);
	memcpy(times, row->times, sizeof(times));
	if (pane->kind == PANE_GPU || pane->kind == PANE_ENGINE)
		times[FORMULA_CAPACITY_SECONDS] = measured_capacity(frame->setup->plan, bound, row);
	value = formula_evaluate(column->formula, bound->values, times);
	if (value.state == VALUE_SCALED && operands_took_turns(frame->setup->plan, bound, row)) {
		value.state = VALUE_ESTIMATED;
		value.reason = split_operands;
	}
	return value;
}

/* `bound` has each verdict's conditions in turn. */
static const struct profile_verdict *judge(const struct frame *frame, const struct frame_pane *pane,
					   const struct frame_row *row,
					   const struct bound_column *bound)
{
	for (size_t i = 0; i < pane->query->verdict_count; i++) {
		const struct profile_verdict *rule = pane->query->verdicts[i].rule;
		bool holds = true;

		for (size_t j = 0; holds && j < rule->condition_count; j++) {
			const struct profile_condition *condition = &rule->conditions[j];
			struct value value = column_value(frame, pane, row, &bound[j]);

			holds = value_has_number(&value) &&
				value.coverage >= VERDICT_MIN_COVERAGE &&
				(condition->above ? value.number > condition->limit
						  : value.number < condition->limit);
		}
		if (holds)
			return rule;
		bound += rule->condition_count;
	}
	return NULL;
}

static void evaluate_row(struct frame *frame, const struct frame_pane *pane, struct frame_row *row,
			 const struct bound_column *bound)
{
	row->values = arena_alloc(&frame->arena, pane->query->column_count, sizeof(*row->values));
	for (size_t i = 0; i < pane->query->column_count; i++)
		row->values[i] = column_value(frame, pane, row, &bound[i]);
}

void evaluate_pane(struct frame *frame, struct frame_pane *pane)
{
	const struct query_pane *query = pane->query;
	struct bound_column *bound = NULL;
	struct arena scratch = { 0 };
	size_t bound_count = 0;

	for (size_t i = 0; i < query->column_count; i++)
		*ARRAY_PUSH(bound, bound_count) =
			bind_column(frame->setup, &query->columns[i], &scratch);
	for (size_t i = 0; i < query->verdict_count; i++)
		for (size_t j = 0; j < query->verdicts[i].rule->condition_count; j++)
			*ARRAY_PUSH(bound, bound_count) = bind_column(
				frame->setup, &query->verdicts[i].operands[j], &scratch);
	evaluate_row(frame, pane, &pane->total, bound);
	for (size_t i = 0; i < pane->row_count; i++) {
		struct frame_row *row = &pane->rows[i];

		evaluate_row(frame, pane, row, bound);
		if (bound && pane->kind != PANE_SAMPLE && pane_kind_is_core(pane->kind) &&
		    !frame_row_is_idle(pane, row))
			row->verdict = judge(frame, pane, row, bound + query->column_count);
	}
	frame_pane_sort(pane, pane->kind == PANE_SAMPLE ? -1 : query->sort, false);
	arena_free(&scratch);
	free(bound);
}

struct event_detail frame_event(const struct frame *frame, const struct frame_row *row,
				const struct query_column *column, size_t query_event)
{
	struct arena scratch = { 0 };
	struct operand operand = bind_operand(frame->setup, column, query_event, &scratch);
	struct event_detail detail = { .value = operand_value(frame, row, &operand), .unit = "" };

	for (size_t i = 0; i < operand.counter_count; i++) {
		const struct plan_counter *counter =
			&frame->setup->plan->counters[operand.counters[i]];
		const struct count *count = &row->counts[operand.counters[i]];

		detail.count += count->raw;
		detail.enabled_ns += count->enabled_ns;
		detail.running_ns += count->running_ns;
		detail.unit = counter->unit ? counter->unit : "";
		detail.kind = counter->kind;
	}
	arena_free(&scratch);
	return detail;
}
