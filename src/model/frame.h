#ifndef PMTOP_MODEL_FRAME_H
#define PMTOP_MODEL_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "model/finding.h"
#include "model/pane.h"
#include "model/setup.h"
#include "model/snapshot.h"

/* What outputs show. It borrows the setup and nothing else. */
struct frame {
	const struct setup *setup;
	bool is_total; /* covers the whole run */
	int64_t time_ns;
	double interval_s;
	double own_cpu_pct;
	enum task_source task_source;
	uint64_t lost_samples, throttled_samples;
	struct machine_load load;
	struct stack_table *stacks; /* of its rows; may be NULL */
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

/* Its first pane whose kind has all of `traits`, or NULL. */
const struct frame_pane *frame_find_pane(const struct frame *frame, unsigned traits);

/* A column's total, from the first pane that has a number for it, tasks first; or NULL. */
const struct value *frame_find_total(const struct frame *frame, const char *column);

void frame_findings(const struct frame *frame, struct findings *out);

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
