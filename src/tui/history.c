#include "tui/history.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"

void history_clear(struct history *history)
{
	for (size_t i = 0; i < history->row_count; i++)
		free(history->rows[i].numbers);
	history->row_count = 0;
}

void history_advance(struct history *history)
{
	/* Time starts late enough that no look into the past goes below zero. */
	history->now = history->now ? history->now + 1 : HISTORY_LENGTH;
}

static size_t find_row(const struct history *history, uint64_t id)
{
	size_t index = 0;

	while (index < history->row_count && history->rows[index].id != id)
		index++;
	return index;
}

/* Returns NULL when every row belongs to this interval. */
static struct history_row *claim_row(struct history *history, uint64_t id)
{
	struct history_row *row = history->rows;

	if (history->row_count < HISTORY_MAX_ROWS) {
		row += history->row_count++;
	} else {
		for (size_t i = 1; i < HISTORY_MAX_ROWS; i++)
			if (history->rows[i].last < row->last)
				row = &history->rows[i];
		if (row->last == history->now)
			return NULL;
		free(row->numbers);
	}
	*row = (struct history_row){ id, .first = history->now, .last = history->now };
	return row;
}

static float *numbers_at(const struct history_row *row, uint64_t time)
{
	return &row->numbers[(time - row->first) % HISTORY_LENGTH * row->column_count];
}

void history_record(struct history *history, uint64_t id, const struct value *values,
		    size_t column_count)
{
	size_t index = find_row(history, id);
	struct history_row *row =
		index < history->row_count ? &history->rows[index] : claim_row(history, id);
	float *numbers;

	if (!row)
		return;
	row->column_count = column_count;
	/* Most rows are seen only once or twice, so each takes memory as it ages. */
	if (row->room < HISTORY_LENGTH && history->now - row->first >= row->room) {
		row->room = MIN(2 * (history->now - row->first + 1), HISTORY_LENGTH);
		row->numbers = xreallocarray(row->numbers, row->room * column_count,
					     sizeof(*row->numbers));
	}
	for (uint64_t age = 1; age < history->now - row->last && age < HISTORY_LENGTH; age++)
		for (size_t column = 0; column < column_count; column++)
			numbers_at(row, history->now - age)[column] = NAN;
	numbers = numbers_at(row, history->now);
	for (size_t column = 0; column < column_count; column++)
		numbers[column] =
			value_has_number(&values[column]) ? (float)values[column].number : NAN;
	row->last = history->now;
}

void history_read(const struct history *history, uint64_t id, size_t column, float *out, int count)
{
	size_t index = find_row(history, id);
	const struct history_row *row = &history->rows[index];

	for (int i = 0; i < count; i++) {
		uint64_t time = history->now - (count - 1 - i);

		out[i] = index < history->row_count && time >= row->first && time <= row->last
				 ? numbers_at(row, time)[column]
				 : NAN;
	}
}
