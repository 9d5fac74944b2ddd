#include "model/evaluate.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "model/operand.h"

static const char split_operands[] =
	"its events were counted at different times, in separate groups";

static const char of_machine[] = "its formula holds only for the whole machine";

/* A part of the query, and its number in the row that it was last wanted for. */
struct part {
	struct bound_column bound;
	const struct frame_row *row;
	double number;
};

struct evaluation {
	const struct setup *setup;
	struct arena *scratch;
	struct part *parts;
	struct bound_column *thresholds;
	const struct plan *plan;
	double interval_s;
	struct frame_pane *pane;
	struct bound_column *columns;
	struct bound_column *conditions; /* of each verdict in turn */
	bool *checked;			 /* for each verdict */
};

static struct value column_value(const struct evaluation *evaluation, const struct frame_row *row,
				 const struct bound_column *bound)
{
	double times[FORMULA_TIME_COUNT];
	struct value value;

	if (!bound->column->formula)
		return value_missing(VALUE_UNSUPPORTED, bound->column->unsupported);
	if (bound->column->of_machine && row != &evaluation->pane->total &&
	    evaluation->pane->row_count > 1 && row_kind_is(evaluation->pane->kind, ROW_OWN_SPAN))
		return value_missing(VALUE_UNSUPPORTED, of_machine);
	for (size_t i = 0; i < bound->column->part_count; i++) {
		struct part *part = &evaluation->parts[bound->column->parts[i]];

		if (!part->bound.column)
			part->bound = bound_column_make(
				evaluation->setup,
				&evaluation->setup->query->parts[bound->column->parts[i]],
				evaluation->scratch);
		if (part->row != row) {
			value = column_value(evaluation, part->row = row, &part->bound);
			part->number = value_has_number(&value) ? value.number : NAN;
		}
		bound->values[bound->column->event_count + i].number = part->number;
	}
	bound_column_load(bound, evaluation->plan, evaluation->interval_s, evaluation->pane, row,
			  times);
	value = formula_evaluate(bound->column->formula, bound->values, times);
	if (value.state == VALUE_SCALED && bound_column_is_split(bound, evaluation->plan, row)) {
		value.state = VALUE_ESTIMATED;
		value.reason = split_operands;
	}
	return value;
}

static const struct profile_verdict *find_verdict(const struct evaluation *evaluation,
						  const struct frame_row *row)
{
	const struct query_pane *query = evaluation->pane->query;
	const struct bound_column *bound = evaluation->conditions;

	for (size_t i = 0; i < query->verdict_count; i++) {
		const struct profile_verdict *rule = query->verdicts[i].rule;
		bool holds = true, measured = true;

		/* Until a rule is known to be checkable, a failed condition does not end it. */
		for (size_t j = 0;
		     measured && (holds || !evaluation->checked[i]) && j < rule->condition_count;
		     j++) {
			const struct profile_condition *condition = &rule->conditions[j];
			struct value value = column_value(evaluation, row, &bound[j]);

			measured =
				value_has_number(&value) && value.coverage >= VERDICT_MIN_COVERAGE;
			holds &= measured && (condition->above ? value.number > condition->limit
							       : value.number < condition->limit);
		}
		evaluation->checked[i] |= measured;
		if (holds)
			return rule;
		bound += rule->condition_count;
	}
	return NULL;
}

static void evaluate_row(const struct evaluation *evaluation, struct frame_row *row,
			 struct arena *arena)
{
	size_t count = evaluation->pane->query->column_count;

	row->values = arena_alloc(arena, count, sizeof(*row->values));
	for (size_t i = 0; i < count; i++) {
		struct value past = { 0 };

		row->values[i] = column_value(evaluation, row, &evaluation->columns[i]);
		if (evaluation->thresholds[i].column)
			past = column_value(evaluation, row, &evaluation->thresholds[i]);
		row->values[i].past_threshold = value_has_number(&row->values[i]) &&
						value_has_number(&past) && past.number &&
						past.coverage >= VERDICT_MIN_COVERAGE;
	}
}

/* Formulas visit them in no order that the processor could foresee. */
static void prefetch_counts(const struct frame_row *row, size_t count)
{
	for (size_t at = 0; at < count * sizeof(*row->counts); at += 64)
		__builtin_prefetch((const char *)row->counts + at);
}

void evaluate_pane(const struct setup *setup, double interval_s, struct arena *arena,
		   struct frame_pane *pane)
{
	const struct query_pane *query = pane->query;
	struct arena scratch = { 0 };
	struct evaluation evaluation = {
		setup,
		&scratch,
		arena_alloc(&scratch, setup->query->part_count, sizeof(struct part)),
		arena_alloc(&scratch, query->column_count, sizeof(struct bound_column)),
		setup->plan,
		interval_s,
		pane
	};
	bool stream = row_kind_is(pane->kind, ROW_STREAM);
	size_t condition_count = 0;

	evaluation.checked = arena_alloc(&scratch, query->verdict_count, sizeof(bool));
	evaluation.columns =
		arena_alloc(&scratch, query->column_count, sizeof(struct bound_column));
	for (size_t i = 0; i < query->column_count; i++) {
		evaluation.columns[i] = bound_column_make(setup, &query->columns[i], &scratch);
		if (query->columns[i].threshold)
			evaluation.thresholds[i] =
				bound_column_make(setup, query->columns[i].threshold, &scratch);
	}
	for (size_t i = 0; i < query->verdict_count; i++)
		for (size_t j = 0; j < query->verdicts[i].rule->condition_count; j++)
			*ARRAY_PUSH(evaluation.conditions, condition_count) =
				bound_column_make(setup, &query->verdicts[i].operands[j], &scratch);
	evaluate_row(&evaluation, &pane->total, arena);
	for (struct frame_row *row = pane->rows; row < pane->rows + pane->row_count; row++) {
		if (row + 1 < pane->rows + pane->row_count)
			prefetch_counts(&row[1], setup->plan->counter_count);
		evaluate_row(&evaluation, row, arena);
		if (condition_count && !stream && row_kind_is(pane->kind, ROW_CORE) &&
		    !row_key_is_idle(pane->kind, &row->key))
			row->verdict = find_verdict(&evaluation, row);
	}
	for (size_t i = 0; i < query->verdict_count; i++)
		pane->verdicts_checked += evaluation.checked[i];
	frame_pane_sort(pane, stream ? -1 : query->sort, false);
	arena_free(&scratch);
	free(evaluation.conditions);
}
