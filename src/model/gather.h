#ifndef PMTOP_MODEL_GATHER_H
#define PMTOP_MODEL_GATHER_H

#include "model/frame.h"

/* Sums a snapshot's readings into the rows and the total of `pane`, without values. */
void gather_pane(struct frame *frame, const struct snapshot *snapshot,
		 const struct pane_request *request, struct frame_pane *pane);

/* Whether rows of this kind are CPUs or devices, each with an interval of its own. */
bool gather_has_own_span(enum pane_kind kind);

#endif
