#ifndef PMTOP_MODEL_FRAME_H
#define PMTOP_MODEL_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "model/count.h"
#include "model/setup.h"
#include "model/snapshot.h"

/* A verdict needs at least this coverage of everything that it rests on. */
#define VERDICT_MIN_COVERAGE 0.1

enum rollup {
	ROLLUP_NONE,
	ROLLUP_CORE,
	ROLLUP_PACKAGE,
	ROLLUP_NODE,
	ROLLUP_KIND,
};

/* Whether a CPU is part of the rolled-up row that has this `place`. */
bool rollup_holds(const struct machine *machine, enum rollup rollup, const char *place, int cpu);

/* Which of a snapshot's rows make a pane, and how they are summed. Zeroed, it takes them all. */
struct focus {
	bool threads;		   /* a task row for each thread, not each process */
	enum rollup rollup;	   /* of CPU rows */
	const struct cpuset *cpus; /* tasks and functions only while on these; may be NULL */
	const char *cgroup;	   /* only in this cgroup; may be NULL */
	int pid, tid;		   /* only this process or thread, when above 0 */
};

/* A pane to derive. Any core kind can take the columns of any other: that is drilling down. */
struct pane_request {
	const struct query_pane *columns;
	enum pane_kind kind;
	struct focus focus;
};

struct frame_row {
	struct row_key key;
	double times[FORMULA_TIME_COUNT];
	size_t thread_count;		       /* of a process: those that ran */
	struct count *counts;		       /* one for each counter of the plan */
	struct value *values;		       /* one for each column */
	const struct profile_verdict *verdict; /* or NULL */
};

struct frame_pane {
	enum pane_kind kind;
	const struct query_pane *query; /* its columns */
	bool threads;
	struct frame_row *rows; /* in the view's order; samples in order of time */
	size_t row_count;
	struct frame_row total;
};

/* What outputs show. It borrows the setup and nothing else. */
struct frame {
	const struct setup *setup;
	bool is_total; /* covers the whole run */
	int64_t time_ns;
	double interval_s;
	double own_cpu_pct;
	enum task_source task_source;
	uint64_t lost_samples, throttled_samples;
	struct snapshot_note *notes;
	size_t note_count;
	struct frame_pane panes[PANE_KIND_COUNT];
	size_t pane_count;
	struct arena arena;
};

/* One request for each of the view's panes. Returns how many. */
size_t frame_requests_of_view(const struct setup *setup, const struct focus *focus,
			      struct pane_request requests[PANE_KIND_COUNT]);

/* Performs no I/O, so a replay gives what the live run gave. At most PANE_KIND_COUNT requests. */
struct frame *frame_derive(const struct setup *setup, const struct snapshot *snapshot,
			   const struct pane_request *requests, size_t request_count);
void frame_set_notes(struct frame *frame, const struct snapshot_note *notes, size_t count);
void frame_free(struct frame *frame);

bool frame_row_is_idle(const struct frame_pane *pane, const struct frame_row *row);

/* Highest first, or by id for column -1. Rows without a number and [idle] come last either way. */
void frame_pane_sort(struct frame_pane *pane, int column, bool reverse);

/* True when the profile lacks the column or it is unsupported in every row: tables leave it out. */
bool frame_column_is_unsupported(const struct frame_pane *pane, size_t column);

struct event_detail {
	struct value value; /* scaled, and times the sysfs scale */
	uint64_t count, enabled_ns, running_ns;
	const char *unit;
	enum counter_kind kind;
};

/*
 * One of the query's events in one row. An event can be in several groups: with `column` it is
 * read from the group which that column uses, and with NULL from its first.
 */
struct event_detail frame_event(const struct frame *frame, const struct frame_row *row,
				const struct query_column *column, size_t query_event);

#endif
