#ifndef PMTOP_RECORD_STACK_CODEC_H
#define PMTOP_RECORD_STACK_CODEC_H

#include "base/wire.h"
#include "model/snapshot.h"

/* An interval's stacks as one tree: each name once, then each frame, callers first. */

struct stack_nodes {
	const struct stack_node **items; /* in the order written; for the caller to free */
	size_t count;
};

/* `stacks` may be NULL. */
void codec_put_stacks(struct wire_buffer *buffer, const struct stack_table *stacks);
bool codec_get_stacks(struct wire_span span, struct snapshot *snapshot, struct stack_nodes *nodes);

#endif
