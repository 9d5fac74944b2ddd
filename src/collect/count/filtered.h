#ifndef PMTOP_COLLECT_COUNT_FILTERED_H
#define PMTOP_COLLECT_COUNT_FILTERED_H

#include <stdbool.h>

#include "model/plan.h"
#include "model/snapshot.h"

/*
 * KVM lets a host filter a guest's events: they open, run, and read 0. So in a guest, the zeros of
 * a core event are marked until it has moved once, as are those of an unlisted one anywhere.
 * `moved` has a flag for each counter.
 */
void filtered_events_mark(const struct plan *plan, bool in_guest, bool *moved,
			  struct snapshot *snapshot);

#endif
