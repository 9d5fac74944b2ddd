#ifndef PMTOP_MODEL_TOTAL_H
#define PMTOP_MODEL_TOTAL_H

#include "model/frame.h"

/* The busiest exited tasks keep their rows; the others are folded by name, and then into one. */
#define TOTAL_MAX_EXITED 2000
#define TOTAL_MAX_NAMES 256
/* Past this many rows of another kind, the least busy are folded as the kind says. */
#define TOTAL_MAX_ROWS 20000

/* The sum of a run's snapshots, in bounded memory. */
struct total;

/* Borrows the setup, and whatever the requests point to. It leaves out single samples. */
struct total *total_new(const struct setup *setup, const struct pane_request *requests,
			size_t request_count);
void total_free(struct total *total);

void total_add(struct total *total, const struct snapshot *snapshot);

/* Marks every sum `estimated`, for a run that is known to lack a part. */
void total_mark_incomplete(struct total *total, const char *reason);

/* NULL before the first snapshot. The frame borrows only the setup. */
struct frame *total_frame(struct total *total);

#endif
