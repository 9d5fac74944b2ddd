#ifndef PMTOP_MODEL_PANE_H
#define PMTOP_MODEL_PANE_H

#include "model/count.h"
#include "model/query.h"
#include "model/row_kind.h"

/* A pane to derive. Any core kind can take the columns of any other: that is drilling down. */
struct pane_request {
	const struct query_pane *columns;
	enum pane_kind kind;
	struct focus focus;
};

struct frame_row {
	struct row_key key;
	double times[FORMULA_TIME_COUNT];
	double skew_s;	     /* the mean of its parts' `skew_ns`, weighted by their time on a CPU */
	size_t thread_count; /* of a process: those that have a row; quiet ones count as several */
	uint64_t cpu_bits;   /* of a task: the CPUs that it was on, by their ids modulo 64 */
	struct count *counts;		       /* one for each counter of the plan */
	struct value *values;		       /* one for each column */
	const struct profile_verdict *verdict; /* or NULL */
};

struct frame_pane {
	enum pane_kind kind;
	const struct query_pane *query; /* its columns */
	bool threads;
	enum group_by group_by;
	struct frame_row *rows; /* in the view's order; samples in order of time */
	size_t row_count;
	struct frame_row total;
	size_t verdicts_checked; /* the rules whose every operand had a number in some row */
};

/* A pane without rows. */
struct frame_pane frame_pane_of_request(const struct pane_request *request);

/* The fields of its rows' keys. Returns how many. */
size_t frame_pane_fields(const struct frame_pane *pane,
			 const struct row_field *out[ROW_FIELDS_MAX]);

/* Whether its samples are of waiting, not of running. */
bool frame_pane_is_off_cpu(const struct frame_pane *pane);

/* Highest first, or by id for column -1. Rows without a number and [idle] come last either way. */
void frame_pane_sort(struct frame_pane *pane, int column, bool reverse);

/* True when the profile lacks the column or it is unsupported in every row: tables leave it out. */
bool frame_column_is_unsupported(const struct frame_pane *pane, size_t column);

#endif
