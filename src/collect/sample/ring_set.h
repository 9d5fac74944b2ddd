#ifndef PMTOP_COLLECT_SAMPLE_RING_SET_H
#define PMTOP_COLLECT_SAMPLE_RING_SET_H

#include "collect/sample/events.h"
#include "sys/ring.h"

/* The ring of one CPU or one thread. */
struct sample_ring {
	struct ring ring;
	int fd;
	bool tracking;	      /* it holds what tasks do, not their samples */
	bool lost_until_next; /* it has overflowed, and the next sample ends the gap */
	uint64_t lost_ns;     /* the end of the latest gap */
	uint64_t next_ns;     /* the time of its oldest record */
	struct sample_ring *prev, *next;
};

/* All the rings, read as one in the order of time. */
struct ring_set {
	int fd; /* readable at a watermark, and several times a second */
	int timer_fd;
	uint64_t pace_ns;
	struct sample_ring *buffers;
	size_t buffer_count;
	int64_t offset_ns; /* of our clock from that of the records, in a time namespace */
};

int ring_set_open(struct ring_set *ring_set);
void ring_set_close(struct ring_set *ring_set);

/*
 * Adds a ring for a CPU or, with cpu -1, for a thread. It is smaller than `size` where locked
 * memory is short. An `urgent` one wakes the reader for every record.
 */
int ring_set_add(struct ring_set *ring_set, int tid, int cpu, size_t size, bool urgent,
		 struct sample_ring **out);

/* Ignores NULL. */
void ring_set_remove(struct ring_set *ring_set, struct sample_ring *buffer);

/* Makes the ring set readable this often, from now on; 0 for the usual pace. */
void ring_set_set_pace(struct ring_set *ring_set, uint64_t period_ns);
/* Makes the ring set readable again at once. */
void ring_set_call_again(const struct ring_set *ring_set);

/* `time_ns` is by our clock, unlike the record's own. */
typedef void ring_set_handler(void *context, struct sample_ring *buffer,
			      const struct perf_event_header *record, uint64_t time_ns);

/* Hands over every record made before the call. False if it stopped at the deadline instead. */
bool ring_set_drain(struct ring_set *ring_set, uint64_t deadline_ns, ring_set_handler *handle,
		    void *context);

#endif
