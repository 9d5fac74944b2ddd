#ifndef PMTOP_MODEL_EVALUATE_H
#define PMTOP_MODEL_EVALUATE_H

#include "model/frame.h"

/* Gives a pane's rows and total their values and verdicts, from their counts, and sorts them. */
void evaluate_pane(struct frame *frame, struct frame_pane *pane);

#endif
