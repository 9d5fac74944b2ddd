#ifndef PMTOP_MODEL_SETUP_H
#define PMTOP_MODEL_SETUP_H

#include <stdbool.h>

#include "model/machine.h"
#include "model/plan.h"
#include "model/profile.h"
#include "model/query.h"
#include "model/view.h"

/* All that is needed to turn snapshots into frames. It owns every part. */
struct setup {
	struct machine *machine;
	struct profile *profile;
	struct view *view; /* after -e, -M and --pane */
	struct query *query;
	/* Made from this query, or recorded: events are matched by spec, then by name. */
	struct plan *plan;
	bool replay;
};

void setup_free(struct setup *setup);

/* The plan's entry for one of the query's events, or NULL when it was not recorded. */
const struct plan_event *setup_find_event(const struct setup *setup, size_t query_event);

/* The column's unit; for an event, the one that the kernel gives it. */
const char *setup_column_unit(const struct setup *setup, const struct query_column *column);

#endif
