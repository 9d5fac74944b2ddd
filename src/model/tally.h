#ifndef PMTOP_MODEL_TALLY_H
#define PMTOP_MODEL_TALLY_H

#include <stddef.h>

#include "model/frame.h"

/* A pane's rows being summed by key: counts and times, but no values yet. */
struct tally {
	enum pane_kind kind;
	size_t counter_count;
	struct arena *arena; /* holds the rows' strings and counts */
	struct frame_row *rows;
	size_t row_count;
	size_t *slots; /* a hash index: a row's number plus one */
	size_t slot_count;
};

struct tally tally_start(enum pane_kind kind, size_t counter_count, struct arena *arena);

/* A zeroed row outside the index, for a total. */
struct frame_row tally_blank_row(const struct tally *tally);

/* The row with this key, added if it is new. It moves when another is added. */
struct frame_row *tally_row(struct tally *tally, const struct row_key *key);

/* Adds the counts, samples, and the times other than `seconds`. */
void tally_merge(const struct tally *tally, struct frame_row *sum, const struct frame_row *part);

/* Frees the index; the rows pass to `pane`. */
void tally_finish(struct tally *tally, struct frame_pane *pane);

#endif
