#ifndef PMTOP_MODEL_EVALUATE_H
#define PMTOP_MODEL_EVALUATE_H

#include "model/pane.h"
#include "model/setup.h"

/* A verdict needs at least this coverage of everything that it rests on. */
#define VERDICT_MIN_COVERAGE 0.1

/* Gives a pane's rows and total their values and verdicts, from their counts, and sorts them. */
void evaluate_pane(const struct setup *setup, double interval_s, struct arena *arena,
		   struct frame_pane *pane);

#endif
