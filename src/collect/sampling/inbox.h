#ifndef PMTOP_COLLECT_SAMPLING_INBOX_H
#define PMTOP_COLLECT_SAMPLING_INBOX_H

#include "collect/sampling/events.h"
#include "sys/ring.h"

/* The ring of one CPU or one thread. */
struct mailbox {
	struct ring ring;
	int fd;
	bool tracking;	      /* it holds what tasks do, not their samples */
	bool lost_until_next; /* it has overflowed, and the next sample ends the gap */
	uint64_t lost_ns;     /* the end of the latest gap */
	uint64_t next_ns;     /* the time of its oldest record */
	struct mailbox *prev, *next;
};

/* All the rings, read as one in the order of time. */
struct inbox {
	int fd; /* readable at a watermark, and several times a second */
	int timer_fd;
	struct mailbox *boxes;
	size_t box_count;
	int64_t offset_ns; /* of our clock from that of the records, in a time namespace */
};

int inbox_open(struct inbox *inbox);
void inbox_close(struct inbox *inbox);

/*
 * Adds a ring for a CPU or, with cpu -1, for a thread. It is smaller than `size` where locked
 * memory is short. An `urgent` one wakes the reader for every record.
 */
int inbox_add(struct inbox *inbox, int tid, int cpu, size_t size, bool urgent,
	      struct mailbox **out);

/* Ignores NULL. */
void inbox_remove(struct inbox *inbox, struct mailbox *box);

/* Makes the inbox readable again at once. */
void inbox_call_again(const struct inbox *inbox);

/* `time_ns` is by our clock, unlike the record's own. */
typedef void inbox_handler(void *context, struct mailbox *box,
			   const struct perf_event_header *record, uint64_t time_ns);

/* Hands over every record made before the call. False if it stopped at the deadline instead. */
bool inbox_drain(struct inbox *inbox, uint64_t deadline_ns, inbox_handler *handle, void *context);

#endif
