#include "collect/sample/ring_set.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include <utlist.h>

#include "base/alloc.h"
#include "sys/clock.h"
#include "sys/time_namespace.h"

/* A process's files must be opened while it still runs, however few samples it takes. */
#define TIMER_NS (50 * NS_PER_MS)
#define RECORDS_PER_CLOCK_READ 64
/* Waking the reader interrupts the sampled task, so a large ring waits until only this is free. */
#define ENOUGH_ROOM_BYTES ((size_t)3 << 20)

static int listen_to(const struct ring_set *ring_set, int fd, uint32_t events)
{
	struct epoll_event event = { .events = events };

	return epoll_ctl(ring_set->fd, EPOLL_CTL_ADD, fd, &event) < 0 ? -errno : 0;
}

int ring_set_open(struct ring_set *ring_set)
{
	struct itimerspec period = { { 0, TIMER_NS }, { 0, TIMER_NS } };

	*ring_set = (struct ring_set){ .pace_ns = TIMER_NS,
				       .offset_ns = time_namespace_offsets().monotonic_ns };
	ring_set->fd = epoll_create1(EPOLL_CLOEXEC);
	ring_set->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	if (ring_set->fd < 0 || ring_set->timer_fd < 0 ||
	    timerfd_settime(ring_set->timer_fd, 0, &period, NULL) < 0)
		return -errno;
	return listen_to(ring_set, ring_set->timer_fd, EPOLLIN);
}

void ring_set_close(struct ring_set *ring_set)
{
	while (ring_set->buffers)
		ring_set_remove(ring_set, ring_set->buffers);
	if (ring_set->timer_fd >= 0)
		close(ring_set->timer_fd);
	if (ring_set->fd >= 0)
		close(ring_set->fd);
}

static int map_buffer(struct sample_ring *buffer, struct event_target target, size_t size,
		      bool urgent)
{
	size_t room = MIN(size - size / 4, ENOUGH_ROOM_BYTES);
	int result;

	buffer->fd = ring_event_open(target, urgent ? 1 : size - room);
	if (buffer->fd < 0)
		return buffer->fd;
	result = ring_map(&buffer->ring, buffer->fd, size);
	if (result < 0)
		perf_close(buffer->fd);
	return result;
}

int ring_set_add(struct ring_set *ring_set, int tid, int cpu, size_t size, bool urgent,
		 struct sample_ring **out)
{
	struct sample_ring *buffer = xcalloc(1, sizeof(*buffer));
	size_t page = getpagesize();
	int result;

	size = size < page ? page : size;
	do {
		result = map_buffer(buffer, (struct event_target){ tid, cpu }, size, urgent);
		size /= 2;
	} while ((result == -EPERM || result == -ENOMEM) && size >= page);
	if (result < 0) {
		free(buffer);
		return result == -EPERM ? -ENOMEM : result;
	}
	/* By edges, because the ring of a thread that has exited stays readable. */
	listen_to(ring_set, buffer->fd, EPOLLIN | EPOLLET);
	DL_APPEND(ring_set->buffers, buffer);
	ring_set->buffer_count++;
	*out = buffer;
	return 0;
}

void ring_set_remove(struct ring_set *ring_set, struct sample_ring *buffer)
{
	if (!buffer)
		return;
	DL_DELETE(ring_set->buffers, buffer);
	ring_set->buffer_count--;
	ring_unmap(&buffer->ring);
	perf_close(buffer->fd);
	free(buffer);
}

/* A ring wakes its reader at each watermark however much was read, so the timer gives way to it. */
static void acknowledge(const struct ring_set *ring_set)
{
	struct itimerspec later = { { 0, (long)ring_set->pace_ns },
				    { 0, 2 * (long)ring_set->pace_ns } };
	struct epoll_event events[64];
	uint64_t expirations;

	if (read(ring_set->timer_fd, &expirations, sizeof(expirations)) < 0)
		timerfd_settime(ring_set->timer_fd, 0, &later, NULL);
	while (epoll_wait(ring_set->fd, events, ARRAY_SIZE(events), 0) == ARRAY_SIZE(events))
		;
}

void ring_set_set_pace(struct ring_set *ring_set, uint64_t period_ns)
{
	long ns = (long)(period_ns ? period_ns : TIMER_NS);

	if ((uint64_t)ns != ring_set->pace_ns)
		timerfd_settime(ring_set->timer_fd, 0, &(struct itimerspec){ { 0, ns }, { 0, ns } },
				NULL);
	ring_set->pace_ns = (uint64_t)ns;
}

void ring_set_call_again(const struct ring_set *ring_set)
{
	struct itimerspec soon = { { 0, (long)ring_set->pace_ns }, { 0, 1 } };

	timerfd_settime(ring_set->timer_fd, 0, &soon, NULL);
}

static bool has_record_by(const struct ring_set *ring_set, struct sample_ring *buffer,
			  uint64_t horizon_ns)
{
	const struct perf_event_header *record = ring_peek(&buffer->ring);
	const struct record_trailer *trailer;

	if (!record)
		return false;
	trailer = (const struct record_trailer *)((const char *)record + record->size) - 1;
	buffer->next_ns = record->type == PERF_RECORD_SAMPLE
				  ? ((const struct sample_record *)record)->time_ns
				  : trailer->time_ns;
	buffer->next_ns += ring_set->offset_ns;
	return buffer->next_ns <= horizon_ns;
}

static void sift_down(struct sample_ring **heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		struct sample_ring *buffer = heap[at];

		if (child + 1 < count && heap[child + 1]->next_ns < heap[child]->next_ns)
			child++;
		if (buffer->next_ns <= heap[child]->next_ns)
			break;
		heap[at] = heap[child];
		heap[child] = buffer;
	}
}

/*
 * A thread reports a mapping before it can be sampled in it, though maybe to another ring. So with
 * the horizon taken before the rings are looked at, no sample is handled before its mapping.
 */
bool ring_set_drain(struct ring_set *ring_set, uint64_t deadline_ns, ring_set_handler *handle,
		    void *context)
{
	struct sample_ring **heap = xcalloc(ring_set->buffer_count, sizeof(*heap));
	uint64_t horizon_ns;
	size_t count = 0;

	acknowledge(ring_set);
	horizon_ns = clock_now_ns();
	for (struct sample_ring *buffer = ring_set->buffers; buffer; buffer = buffer->next) {
		ring_refresh(&buffer->ring);
		if (has_record_by(ring_set, buffer, horizon_ns))
			heap[count++] = buffer;
		else if (buffer->tracking && buffer->ring.head != buffer->ring.tail)
			ring_set_call_again(ring_set);
	}
	for (size_t i = count / 2; i-- > 0;)
		sift_down(heap, count, i);
	for (size_t done = 1; count > 0; done++) {
		struct sample_ring *buffer = heap[0];
		const struct perf_event_header *record = ring_peek(&buffer->ring);

		handle(context, buffer, record, buffer->next_ns);
		ring_consume(&buffer->ring, record);
		if (!has_record_by(ring_set, buffer, horizon_ns))
			heap[0] = heap[--count];
		sift_down(heap, count, 0);
		if (done % RECORDS_PER_CLOCK_READ == 0 && clock_now_ns() > deadline_ns)
			break;
	}
	free(heap);
	if (count > 0)
		ring_set_call_again(ring_set);
	return count == 0;
}
