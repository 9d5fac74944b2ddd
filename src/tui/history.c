#include "tui/history.h"

#include <math.h>
#include <stdlib.h>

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
static struct history_row *claim_row(struct history *history, uint64_t id, size_t column_count)
{
	struct history_row *row = history->rows;

	if (history->row_count < HISTORY_MAX_ROWS) {
		row += history->row_count++;
		row->numbers = xcalloc(column_count * HISTORY_LENGTH, sizeof(float));
	} else {
		for (size_t i = 1; i < HISTORY_MAX_ROWS; i++)
			if (history->rows[i].last < row->last)
				row = &history->rows[i];
		if (row->last == history->now)
			return NULL;
	}
	row->id = id;
	row->last = 0;
	return row;
}

void history_record(struct history *history, uint64_t id, const struct value *values,
		    size_t column_count)
{
	size_t index = find_row(history, id);
	struct history_row *row = index < history->row_count ? &history->rows[index]
							     : claim_row(history, id, column_count);
	uint64_t gap;

	if (!row)
		return;
	gap = history->now - row->last;
	for (size_t column = 0; column < column_count; column++) {
		float *ring = &row->numbers[column * HISTORY_LENGTH];

		for (uint64_t age = 1; age < gap && age < HISTORY_LENGTH; age++)
			ring[(history->now - age) % HISTORY_LENGTH] = NAN;
		ring[history->now % HISTORY_LENGTH] =
			value_has_number(&values[column]) ? (float)values[column].number : NAN;
	}
	row->last = history->now;
}

void history_read(const struct history *history, uint64_t id, size_t column, float *out, int count)
{
	size_t index = find_row(history, id);

	for (int i = 0; i < count; i++) {
		uint64_t time = history->now - (count - 1 - i);
		const struct history_row *row = &history->rows[index];

		out[i] = NAN;
		if (index < history->row_count && time <= row->last)
			out[i] = row->numbers[column * HISTORY_LENGTH + time % HISTORY_LENGTH];
	}
}
