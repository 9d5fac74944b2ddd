#ifndef PMTOP_MODEL_QUERY_H
#define PMTOP_MODEL_QUERY_H

#include <stddef.h>

#include <errno.h>

#include "base/arena.h"
#include "base/error.h"
#include "model/formula.h"
#include "model/profile.h"
#include "model/view.h"

#define QUERY_MAX_EVENTS 1024

/* From a check of an event's name: it is unknown, and the message names one that is close. */
#define EVENT_MISSPELT (-ENXIO)

struct query_event {
	struct profile_event def; /* only name and spec, unless the profile defines it */
	int group;		  /* its {} group, or 0 for a loose event */
	unsigned kinds;		  /* bit (1 << kind) for each pane that uses it */
};

struct query_column {
	const struct view_column *look; /* name, style and thresholds */
	const char *label;		/* never NULL */
	const char *unit;		/* never NULL; "" for a plain count */
	const char *about;		/* never NULL */
	const char *text;		/* the formula as written, or the event's spec */
	struct formula *formula;	/* other metrics inlined; NULL when unsupported */
	const char *unsupported;	/* then why; interned */
	size_t *events;			/* for each operand, its index in the query's events */
	size_t event_count;
	size_t *parts; /* those of the query that the formula uses; their events are among its own
			*/
	size_t part_count;
	bool of_machine; /* it counts packages or CPUs, so it does not hold for one of them */
	struct query_column *threshold; /* the metric's, unless that needs more events; or NULL */
};

struct query_verdict {
	const struct profile_verdict *rule;
	struct query_column *operands; /* one for each condition */
};

struct query_pane {
	enum pane_kind kind;
	const struct view_pane *look;
	struct query_column *columns;
	size_t column_count;
	int sort;			/* a column, or -1 for the order of the rows' ids */
	struct query_verdict *verdicts; /* those that it lists, or that need no more events */
	size_t verdict_count;
};

/* A view resolved against a profile: every column as a formula over one list of events. */
struct query {
	struct query_event *events;
	size_t event_count;
	struct query_pane *panes; /* in the view's order */
	size_t pane_count;
	struct query_column *parts; /* long metrics that others use */
	size_t part_count;
	struct arena arena;
};

/*
 * Borrows the profile and view for the query's life. A metric that the profile lacks is an
 * unsupported column. A name in a formula that the profile lacks is taken for an event, and
 * `events` (may be NULL) says which such names exist; the planner refuses the others.
 */
int query_build(const struct profile *profile, const struct view *view,
		const struct formula_names *events, struct query **out, struct error *err);
void query_free(struct query *query);

const struct query_pane *query_find_pane(const struct query *query, enum pane_kind kind);

/* Whether a task that sleeps has a value in this column, so that a list sorted by it needs all. */
bool query_column_is_memory(const struct query *query, const struct query_pane *pane, int column);

/* The first pane that is made of samples, or NULL. Samples read the events of all such panes. */
const struct query_pane *query_sampled_pane(const struct query *query);

#endif
