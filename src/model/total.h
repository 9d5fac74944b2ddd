#ifndef PMTOP_MODEL_TOTAL_H
#define PMTOP_MODEL_TOTAL_H

#include "model/frame.h"

/* The busiest exited tasks keep their rows; the others are folded by name, and then into one. */
#define TOTAL_MAX_EXITED 2000
#define TOTAL_MAX_NAMES 256
/* Past this many cgroups, functions or GPU users, the least busy are folded into one row. */
#define TOTAL_MAX_ROWS 20000

#define ROW_OTHER "[other]"

/* The sum of a run's frames, in bounded memory. */
struct total;

struct total *total_new(void);
void total_free(struct total *total);

/* Takes a snapshot and its frame. Every frame must come from the same setup and requests. */
void total_add(struct total *total, const struct snapshot *snapshot, const struct frame *frame);

/* NULL before the first frame. Borrows from the total: free it before the next total_add(). */
struct frame *total_frame(struct total *total);

#endif
