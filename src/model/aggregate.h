#ifndef PMTOP_MODEL_AGGREGATE_H
#define PMTOP_MODEL_AGGREGATE_H

#include "model/row_map.h"
#include "model/setup.h"
#include "model/snapshot.h"

/*
 * Sums a snapshot's readings into the rows and the total of `pane`, without values. Tasks are not
 * yet grouped and a stack has a row for each waker, so that such panes can be summed over a run.
 * `map` is empty before and after.
 */
void aggregate_pane(const struct setup *setup, const struct snapshot *snapshot,
		    const struct pane_request *request, struct row_map *map,
		    struct frame_pane *pane);

/* Then merges tasks into their groups, and gives each stack the waker that ended most of it. */
void aggregate_groups(struct row_map *map, bool sleepers_listed, struct frame_pane *pane);

#endif
