#ifndef PMTOP_COLLECT_SAMPLE_GROUP_FIT_H
#define PMTOP_COLLECT_SAMPLE_GROUP_FIT_H

#include "collect/sample/group_plan.h"

/*
 * These add to a group plan, with the kernel as the judge of what fits, and leave it alone when
 * they fail. The first member added is the one that samples.
 */

/* -ENODEV: the event does not exist on these cores. */
int fit_event(const struct plan *plan, struct group_plan *group_plan,
	      const struct plan_event *event);

/* -ETIME: cycles count but never overflow. */
int fit_cycles(struct group_plan *group_plan);
int fit_clock(struct group_plan *group_plan);

/* As many of the events as can really run together, the earlier ones first. */
void fit_members(const struct plan *plan, struct group_plan *group_plan,
		 const struct plan_event **events, size_t count);

#endif
