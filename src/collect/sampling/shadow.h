#ifndef PMTOP_COLLECT_SAMPLING_SHADOW_H
#define PMTOP_COLLECT_SAMPLING_SHADOW_H

#include "collect/sampling/station.h"

/*
 * Where the kernel cannot hand a sampling group down to new tasks, it can hand down one that only
 * counts. What that has counted beyond the taps is what tasks did before pmtop could attach.
 */
struct shadow {
	struct recipe recipe;
	struct recipe blind;	       /* for time in which the two cannot be compared */
	struct counts counted, tapped; /* since they were last compared */
};

/* May pin the station's recipes, so it comes before any tap is opened. */
struct shadow *shadow_new(struct station *station);

/* Ignores NULL. */
void shadow_free(struct shadow *shadow);

/* What a tap with this recipe has counted; its enabled time counts only if `first` of its task. */
void shadow_add_tapped(struct shadow *shadow, const struct station *station,
		       const struct recipe *recipe, const struct counts *increase, bool first);

/* Ends an interval: makes the difference unattributed. */
void shadow_charge(struct shadow *shadow, struct station *station);

#endif
