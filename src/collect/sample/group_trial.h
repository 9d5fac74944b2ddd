#ifndef PMTOP_COLLECT_SAMPLE_GROUP_TRIAL_H
#define PMTOP_COLLECT_SAMPLE_GROUP_TRIAL_H

#include "collect/sample/events.h"

/* Trials of a group plan on pmtop's own thread. */

/* 0, or why the kernel refuses it. */
int trial_opens(const struct group_plan *group_plan, enum sample_inherit inherit);

/* Whether it gets onto the PMU, beside whatever holds counters now. */
bool trial_runs(const struct group_plan *group_plan, bool pinned);

/* For a group plan that cycles lead: whether overflows arrive, which some virtual PMUs leave out.
 */
bool trial_overflows(const struct group_plan *group_plan);

#endif
