#include "sys/ring.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "sys/perf.h"

#define PAGE_BYTES 4096
#define PREFETCH_BYTES 3072
#define CACHE_LINE_BYTES 64

int ring_map(struct ring *ring, int fd, size_t size)
{
	size_t page = getpagesize();
	void *memory;
	int result = perf_map(fd, page + size, &memory);

	if (result)
		return result;
	*ring = (struct ring){ .control = memory, .data = (char *)memory + page, .size = size };
	return 0;
}

void ring_unmap(struct ring *ring)
{
	perf_unmap(ring->control, getpagesize() + ring->size);
	free(ring->joined);
}

void ring_refresh(struct ring *ring)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

const struct perf_event_header *ring_peek(struct ring *ring)
{
	size_t start = ring->tail & (ring->size - 1);
	size_t before_end = ring->size - start;
	/* Records are multiples of eight bytes, so a header never wraps. */
	const struct perf_event_header *record = (const void *)(ring->data + start);

	if (ring->tail == ring->head)
		return NULL;
	if (record->size <= before_end)
		return record;
	ring->joined = xreallocarray(ring->joined, record->size, 1);
	memcpy(ring->joined, record, before_end);
	memcpy((char *)ring->joined + before_end, ring->data, record->size - before_end);
	return ring->joined;
}

void ring_consume(struct ring *ring, const struct perf_event_header *record)
{
	ring->tail += record->size;
	/* Records with stacks lie pages apart, where no prefetcher of the processor follows. */
	for (size_t i = 0; record->size > PAGE_BYTES && i < PREFETCH_BYTES; i += CACHE_LINE_BYTES)
		__builtin_prefetch(ring->data +
				   ((ring->tail + record->size - 8 + i) & (ring->size - 1)));
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
