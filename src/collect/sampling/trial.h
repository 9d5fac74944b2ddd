#ifndef PMTOP_COLLECT_SAMPLING_TRIAL_H
#define PMTOP_COLLECT_SAMPLING_TRIAL_H

#include "collect/sampling/events.h"

/* Trials of a recipe on pmtop's own thread. */

/* 0, or why the kernel refuses it. */
int trial_opens(const struct recipe *recipe, enum heirs heirs);

/* Whether it gets onto the PMU, beside whatever holds counters now. */
bool trial_runs(const struct recipe *recipe, bool pinned);

/* For a recipe that cycles lead: whether overflows arrive, which some virtual PMUs leave out. */
bool trial_overflows(const struct recipe *recipe);

#endif
