#ifndef PMTOP_MODEL_COMPARISON_H
#define PMTOP_MODEL_COMPARISON_H

#include <stdbool.h>
#include <stddef.h>

#include "base/hash.h"
#include "model/flame.h"
#include "model/frame.h"
#include "model/statistics.h"

/* One column's numbers from one command's runs, or from one recording's intervals. */
struct compared_value {
	double *numbers;
	size_t count;
	struct value quality; /* the worst of them; without a number, there is no summary */
	struct summary summary;
	struct change change; /* from the first side */
};

/* A command, or a recording. */
struct compared_side {
	const char *name;
	size_t runs; /* or intervals */
	double seconds;
	struct compared_value *values; /* one for each column */
	size_t value_count;
};

struct compared_column {
	const char *name, *unit;
};

struct compared_row {
	const char *name;
	double amounts[2];
};

/* Where two recordings differ. */
struct compared_table {
	const char *name;	   /* "programs" */
	struct compared_row *rows; /* the largest change first, once finished */
	size_t row_count;
	struct hash_index index;
};

enum {
	COMPARED_PROGRAMS,
	COMPARED_FUNCTIONS,
	COMPARED_STACKS,
	COMPARED_TABLE_COUNT
};

struct comparison {
	bool of_recordings;
	struct compared_side *sides;
	size_t side_count;
	struct compared_column *columns;
	size_t column_count;

	/* The rest is for recordings. */
	struct compared_table tables[COMPARED_TABLE_COUNT];
	const char *measure, *measure_unit; /* what the tables' amounts are */
	bool per_second;     /* amounts and counts are divided by each side's length */
	struct flame *flame; /* the first side is its baseline; NULL without stacks */
	const char **notes;
	size_t note_count;
	struct arena arena;
};

/* Copies the names. */
struct comparison *comparison_new(const char *const *names, size_t count, bool of_recordings);
void comparison_free(struct comparison *comparison);

/* Adds one run or interval: the totals of its panes, by the names of the columns. */
void comparison_add(struct comparison *comparison, size_t side, const struct frame *frame);

/* Makes a recording's total stand for it. Without `per_second`, its intervals say nothing more. */
void comparison_set_total(struct comparison *comparison, size_t side, const struct frame *total);

/* Adds to the row of that name. */
void comparison_add_amount(struct comparison *comparison, int index, size_t side, const char *name,
			   double amount);

/* Works out summaries and changes, and sorts the tables. */
void comparison_finish(struct comparison *comparison);

/* Its index, or -1. */
int comparison_find_column(const struct comparison *comparison, const char *name);

/* Whether a longer run has more of it: a count or a time, as opposed to a rate or a level. */
bool comparison_column_accumulates(const struct frame *frame, const struct frame_pane *pane,
				   size_t column);

#endif
