#ifndef PMTOP_RECORD_SOURCE_H
#define PMTOP_RECORD_SOURCE_H

#include "base/wire.h"

/* One of several files that are read as one. Only the last may grow. */
struct source_part {
	int fd;
	uint64_t offset; /* in the whole */
};

/* A window on the bytes of a file or a pipe. In a pipe it only moves forward. */
struct source {
	int fd;
	bool seekable;
	uint64_t origin; /* where the recording begins in a file */
	uint64_t offset; /* of the window, in the recording */
	struct wire_buffer window;
	const struct source_part *parts; /* borrowed; in place of `fd` */
	size_t part_count;
};

/* Borrows the descriptor. */
void source_init(struct source *source, int fd);
void source_free(struct source *source);

/*
 * Gives the bytes from `offset` on: at least `size`, or fewer at the end. They last until the next
 * call. Never waits: -EAGAIN means that a pipe has not brought them yet.
 */
int source_view(struct source *source, uint64_t offset, size_t size, struct wire_span *bytes);

#endif
