#ifndef PMTOP_MODEL_OPERAND_H
#define PMTOP_MODEL_OPERAND_H

#include "model/pane.h"
#include "model/setup.h"

/* The counters that stand for one event in one column: one of each PMU. */
struct operand {
	bool is_absent_clock; /* cpu-clock or task-clock, and no column of a recording */
	size_t *counters;
	size_t counter_count;
	enum builtin_id of_pane; /* a built-in that follows from the pane's rows, or none */
};

/* With `column` NULL, an event that is in several groups is taken from its first. */
struct operand operand_bind(const struct setup *setup, const struct query_column *column,
			    size_t query_event, struct arena *arena);
struct value operand_value(const struct plan *plan, double interval_s, const struct frame_row *row,
			   const struct operand *operand);

/* A column with its operands found in the plan. */
struct bound_column {
	const struct query_column *column;
	struct operand *operands;
	struct value *values; /* one for each operand */
};

struct bound_column bound_column_make(const struct setup *setup, const struct query_column *column,
				      struct arena *arena);

/* Sets the operands' `values`, and the `times` that the formula sees, to those of one row. */
void bound_column_load(const struct bound_column *bound, const struct plan *plan, double interval_s,
		       const struct frame_pane *pane, const struct frame_row *row,
		       double times[FORMULA_TIME_COUNT]);

/* Whether two of the operands were multiplexed on one PMU, and so counted at different times. */
bool bound_column_is_split(const struct bound_column *bound, const struct plan *plan,
			   const struct frame_row *row);

#endif
