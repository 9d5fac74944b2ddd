#ifndef PMTOP_SYS_RING_H
#define PMTOP_SYS_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct comm_record {
	struct perf_event_header header;
	int32_t pid, tid;
	char comm[];
};

/* The buffer through which the kernel passes a perf event's records. */
struct ring {
	struct perf_event_mmap_page *control;
	const char *data;
	size_t size;
	uint64_t head, tail;
	void *joined; /* a copy of the record that wraps around the end */
};

/* `size` is a power of two, and at least a page. -EPERM: too much memory is locked already. */
int ring_map(struct ring *ring, int fd, size_t size);
void ring_unmap(struct ring *ring);

/* Makes the records written so far visible to ring_peek(). */
void ring_refresh(struct ring *ring);

/* The oldest record, or NULL. It lasts until the ring is next used. */
const struct perf_event_header *ring_peek(struct ring *ring);
void ring_consume(struct ring *ring, const struct perf_event_header *record);

#endif
