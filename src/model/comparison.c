#include "model/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

struct comparison *comparison_new(const char *const *names, size_t count, bool of_recordings)
{
	static const char *const tables[] = { "programs", "functions", "stacks" };
	struct comparison *comparison = xcalloc(1, sizeof(*comparison));

	comparison->of_recordings = of_recordings;
	comparison->sides = xcalloc(count, sizeof(*comparison->sides));
	comparison->side_count = count;
	for (size_t i = 0; i < count; i++)
		comparison->sides[i].name = arena_strdup(&comparison->arena, names[i]);
	for (int i = 0; i < COMPARED_TABLE_COUNT; i++)
		comparison->tables[i].name = tables[i];
	return comparison;
}

void comparison_free(struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->side_count; i++) {
		for (size_t j = 0; j < comparison->column_count; j++)
			free(comparison->sides[i].values[j].numbers);
		free(comparison->sides[i].values);
	}
	for (int i = 0; i < COMPARED_TABLE_COUNT; i++) {
		free(comparison->tables[i].rows);
		hash_index_free(&comparison->tables[i].index);
	}
	flame_free(comparison->flame);
	free(comparison->sides);
	free(comparison->columns);
	free(comparison->notes);
	arena_free(&comparison->arena);
	free(comparison);
}

int comparison_find_column(const struct comparison *comparison, const char *name)
{
	for (size_t i = 0; i < comparison->column_count; i++)
		if (text_equal(comparison->columns[i].name, name))
			return (int)i;
	return -1;
}

bool comparison_column_accumulates(const struct frame *frame, const struct frame_pane *pane,
				   size_t index)
{
	const struct query_column *column = &pane->query->columns[index];

	if (!column->formula || !formula_is_sum(column->formula))
		return false;
	for (size_t i = 0; i < column->formula->step_count; i++)
		if (column->formula->steps[i].op == FORMULA_TIME)
			return false;
	for (size_t i = 0; i < column->event_count; i++)
		if (frame_event(frame, &pane->total, column, column->events[i]).kind !=
		    COUNTER_INCREASE)
			return false;
	return true;
}

static struct compared_value *value_of(struct comparison *comparison, size_t side, const char *name,
				       const char *unit, bool per_second)
{
	int index = comparison_find_column(comparison, name);

	if (index >= 0)
		return &comparison->sides[side].values[index];
	*ARRAY_PUSH(comparison->columns, comparison->column_count) =
		(struct compared_column){ arena_strdup(&comparison->arena, name),
					  arena_printf(&comparison->arena, "%s%s", unit,
						       per_second ? "/s" : "") };
	for (struct compared_side *each = comparison->sides;
	     each < comparison->sides + comparison->side_count; each++)
		ARRAY_PUSH(each->values, each->value_count)->quality = value_exact(NAN);
	return &comparison->sides[side].values[comparison->column_count - 1];
}

static void take_frame(struct comparison *comparison, size_t side, const struct frame *frame,
		       bool is_total)
{
	for (const struct frame_pane *pane = frame->panes; pane < frame->panes + frame->pane_count;
	     pane++) {
		for (size_t i = 0; i < pane->query->column_count; i++) {
			const struct query_column *column = &pane->query->columns[i];
			const struct value *value = &pane->total.values[i];
			bool divide = comparison->per_second &&
				      comparison_column_accumulates(frame, pane, i);
			double number = value->number / (divide ? frame->interval_s : 1);
			struct compared_value *to;

			if (frame_find_total(frame, column->look->name) != value)
				continue;
			to = value_of(comparison, side, column->look->name,
				      setup_column_unit(frame->setup, column), divide);
			if (is_total) {
				to->quality = *value;
				to->quality.number = number;
			} else if (!comparison->of_recordings) {
				value_merge_quality(&to->quality, value);
			}
			if (!is_total && value_has_number(value))
				*ARRAY_PUSH(to->numbers, to->count) = number;
		}
	}
}

void comparison_add(struct comparison *comparison, size_t side, const struct frame *frame)
{
	comparison->sides[side].runs++;
	comparison->sides[side].seconds += frame->interval_s;
	take_frame(comparison, side, frame, false);
}

void comparison_set_total(struct comparison *comparison, size_t side, const struct frame *total)
{
	take_frame(comparison, side, total, true);
}

void comparison_add_amount(struct comparison *comparison, int index, size_t side, const char *name,
			   double amount)
{
	struct compared_table *table = &comparison->tables[index];
	struct hash_probe probe = hash_index_probe(&table->index, hash_text(0, name));
	struct compared_row *row = NULL;

	while (!row && hash_probe_next(&probe))
		if (text_equal(table->rows[probe.item].name, name))
			row = &table->rows[probe.item];
	if (!row) {
		hash_probe_insert(&probe, table->row_count);
		row = ARRAY_PUSH(table->rows, table->row_count);
		row->name = arena_strdup(&comparison->arena, name);
	}
	row->amounts[side] += amount;
}

static int compare_changes(const void *first, const void *second)
{
	const struct compared_row *a = first, *b = second;
	double by = fabs(b->amounts[1] - b->amounts[0]) - fabs(a->amounts[1] - a->amounts[0]);

	return by ? (by > 0) - (by < 0) : strcmp(a->name, b->name);
}

static void summarize(const struct comparison *comparison, struct compared_value *value)
{
	bool of_total = comparison->of_recordings;

	if (value_has_number(&value->quality) &&
	    (of_total ? isnan(value->quality.number) : !value->count))
		value->quality = value_missing(VALUE_NOT_COUNTED, "this side did not count it");
	if (!value_has_number(&value->quality))
		return;
	if (of_total && (!comparison->per_second || !value->count))
		value->summary = statistics_summarize(&value->quality.number, 1);
	else
		value->summary = statistics_summarize(value->numbers, value->count);
	if (of_total)
		value->summary.mean = value->quality.number;
	value->quality.number = value->summary.mean;
}

void comparison_finish(struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->side_count; i++) {
		for (size_t j = 0; j < comparison->column_count; j++) {
			struct compared_value *value = &comparison->sides[i].values[j];
			const struct compared_value *first = &comparison->sides[0].values[j];

			summarize(comparison, value);
			if (!i || !value_has_number(&value->quality) ||
			    !value_has_number(&first->quality))
				value->change = (struct change){ NAN, NAN, NAN };
			else if (comparison->of_recordings || first->count != value->count)
				value->change = statistics_change(&first->summary, &value->summary);
			else
				value->change = statistics_paired_change(
					first->numbers, value->numbers, value->count);
		}
	}
	for (struct compared_table *table = comparison->tables;
	     table < comparison->tables + COMPARED_TABLE_COUNT; table++)
		if (table->row_count)
			qsort(table->rows, table->row_count, sizeof(*table->rows), compare_changes);
}
