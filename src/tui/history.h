#ifndef PMTOP_TUI_HISTORY_H
#define PMTOP_TUI_HISTORY_H

#include <stddef.h>
#include <stdint.h>

#include "model/value.h"

#define HISTORY_LENGTH 128
#define HISTORY_MAX_ROWS 160

/* The recent values of the rows that were recorded last. Zeroed, it is empty. */
struct history {
	uint64_t now;
	size_t row_count;
	struct history_row {
		uint64_t id;
		uint64_t first, last; /* when it was recorded */
		size_t column_count, room;
		float *numbers; /* a ring of `room` intervals, each with all columns */
	} rows[HISTORY_MAX_ROWS];
};

void history_clear(struct history *history);

/* Begins the next interval. */
void history_advance(struct history *history);

/* `column_count` must stay the same until history_clear(). */
void history_record(struct history *history, uint64_t id, const struct value *values,
		    size_t column_count);

/* The last `count` (at most HISTORY_LENGTH) intervals, oldest first; NAN without a number. */
void history_read(const struct history *history, uint64_t id, size_t column, float *out, int count);

#endif
