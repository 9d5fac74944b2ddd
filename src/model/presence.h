#ifndef PMTOP_MODEL_PRESENCE_H
#define PMTOP_MODEL_PRESENCE_H

#include "model/pane.h"
#include "model/plan.h"
#include "model/snapshot.h"

#define PRESENCE_LEVELS 4

/* A task or cgroup has a row only in some intervals; in the others it slept. Seconds of the run. */
struct presence {
	double listed_s; /* what its levels cover; 0 for a folded row */
	double alive_s;
	double seen_until_s;
	double levels[PRESENCE_LEVELS]; /* those of its process and cgroup, in its last row */
	bool outside;			/* it left the scope then */
};

bool counter_is_level(const struct plan_counter *counter);

/* How long the row's task slept before this interval, which begins `began_s` into the run. */
double presence_gap_s(const struct presence *presence, bool is_new, const struct row_key *key,
		      const struct snapshot *snapshot, double began_s);

/* Adds a gap to a row's sum: a task's sleep, which `total` gets too, and levels as they last were.
 */
void presence_fill_gap(struct presence *presence, const struct plan *plan, struct frame_row *row,
		       struct frame_row *total, double gap_s, bool before_first_row);

/* Notes an interval in which there was a row. */
void presence_add(struct presence *presence, const struct plan *plan, const struct frame_row *part,
		  double began_s, double interval_s);

/* Makes a process's or cgroup's levels as if they had stood at their mean for `span_s`. */
void presence_stretch_levels(const struct presence *presence, const struct plan *plan,
			     struct frame_row *row, double span_s);

#endif
