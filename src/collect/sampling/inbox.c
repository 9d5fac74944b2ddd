#include "collect/sampling/inbox.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>
#include <utlist.h>

#include "base/alloc.h"
#include "sys/clock.h"
#include "sys/fs.h"

/* A process's files must be opened while it still runs, however few samples it takes. */
#define TIMER_NS (50 * NS_PER_MS)
#define RECORDS_PER_CLOCK_READ 64

static int listen_to(const struct inbox *inbox, int fd, uint32_t events)
{
	struct epoll_event event = { .events = events };

	return epoll_ctl(inbox->fd, EPOLL_CTL_ADD, fd, &event) < 0 ? -errno : 0;
}

static int64_t namespace_offset_ns(void)
{
	int64_t seconds = 0, ns = 0;
	char text[128];

	if (fs_read(FS_PROC, text, sizeof(text), "self/timens_offsets") < 0 ||
	    sscanf(text, "monotonic %" SCNd64 " %" SCNd64, &seconds, &ns) != 2)
		return 0;
	return seconds * (int64_t)NS_PER_S + ns;
}

int inbox_open(struct inbox *inbox)
{
	struct itimerspec period = { { 0, TIMER_NS }, { 0, TIMER_NS } };

	*inbox = (struct inbox){ .offset_ns = namespace_offset_ns() };
	inbox->fd = epoll_create1(EPOLL_CLOEXEC);
	inbox->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	if (inbox->fd < 0 || inbox->timer_fd < 0 ||
	    timerfd_settime(inbox->timer_fd, 0, &period, NULL) < 0)
		return -errno;
	return listen_to(inbox, inbox->timer_fd, EPOLLIN);
}

void inbox_close(struct inbox *inbox)
{
	while (inbox->boxes)
		inbox_remove(inbox, inbox->boxes);
	if (inbox->timer_fd >= 0)
		close(inbox->timer_fd);
	if (inbox->fd >= 0)
		close(inbox->fd);
}

static int map_box(struct mailbox *box, struct site site, size_t size, bool urgent)
{
	int result;

	box->fd = ring_event_open(site, urgent ? 1 : size / 4);
	if (box->fd < 0)
		return box->fd;
	result = ring_map(&box->ring, box->fd, size);
	if (result < 0)
		perf_close(box->fd);
	return result;
}

int inbox_add(struct inbox *inbox, int tid, int cpu, size_t size, bool urgent, struct mailbox **out)
{
	struct mailbox *box = xcalloc(1, sizeof(*box));
	size_t page = getpagesize();
	int result;

	size = size < page ? page : size;
	do {
		result = map_box(box, (struct site){ tid, cpu }, size, urgent);
		size /= 2;
	} while ((result == -EPERM || result == -ENOMEM) && size >= page);
	if (result < 0) {
		free(box);
		return result == -EPERM ? -ENOMEM : result;
	}
	/* By edges, because the ring of a thread that has exited stays readable. */
	listen_to(inbox, box->fd, EPOLLIN | EPOLLET);
	DL_APPEND(inbox->boxes, box);
	inbox->box_count++;
	*out = box;
	return 0;
}

void inbox_remove(struct inbox *inbox, struct mailbox *box)
{
	if (!box)
		return;
	DL_DELETE(inbox->boxes, box);
	inbox->box_count--;
	ring_unmap(&box->ring);
	perf_close(box->fd);
	free(box);
}

static void acknowledge(const struct inbox *inbox)
{
	struct epoll_event events[64];
	uint64_t expirations;

	if (read(inbox->timer_fd, &expirations, sizeof(expirations)) < 0)
		expirations = 0;
	while (epoll_wait(inbox->fd, events, ARRAY_SIZE(events), 0) == ARRAY_SIZE(events))
		;
}

void inbox_call_again(const struct inbox *inbox)
{
	struct itimerspec soon = { { 0, TIMER_NS }, { 0, 1 } };

	timerfd_settime(inbox->timer_fd, 0, &soon, NULL);
}

static bool has_record_by(const struct inbox *inbox, struct mailbox *box, uint64_t horizon_ns)
{
	const struct perf_event_header *record = ring_peek(&box->ring);
	const struct record_trailer *trailer;

	if (!record)
		return false;
	trailer = (const struct record_trailer *)((const char *)record + record->size) - 1;
	box->next_ns = record->type == PERF_RECORD_SAMPLE
			       ? ((const struct sample_record *)record)->time_ns
			       : trailer->time_ns;
	box->next_ns += inbox->offset_ns;
	return box->next_ns <= horizon_ns;
}

static void sift_down(struct mailbox **heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		struct mailbox *box = heap[at];

		if (child + 1 < count && heap[child + 1]->next_ns < heap[child]->next_ns)
			child++;
		if (box->next_ns <= heap[child]->next_ns)
			break;
		heap[at] = heap[child];
		heap[child] = box;
	}
}

/*
 * A thread reports a mapping before it can be sampled in it, though maybe to another ring. So with
 * the horizon taken before the rings are looked at, no sample is handled before its mapping.
 */
bool inbox_drain(struct inbox *inbox, uint64_t deadline_ns, inbox_handler *handle, void *context)
{
	struct mailbox **heap = xcalloc(inbox->box_count, sizeof(*heap));
	uint64_t horizon_ns;
	size_t count = 0;

	acknowledge(inbox);
	horizon_ns = clock_now_ns();
	for (struct mailbox *box = inbox->boxes; box; box = box->next) {
		ring_refresh(&box->ring);
		if (has_record_by(inbox, box, horizon_ns))
			heap[count++] = box;
		else if (box->tracking && box->ring.head != box->ring.tail)
			inbox_call_again(inbox);
	}
	for (size_t i = count / 2; i-- > 0;)
		sift_down(heap, count, i);
	for (size_t done = 1; count > 0; done++) {
		struct mailbox *box = heap[0];
		const struct perf_event_header *record = ring_peek(&box->ring);

		handle(context, box, record, box->next_ns);
		ring_consume(&box->ring, record);
		if (!has_record_by(inbox, box, horizon_ns))
			heap[0] = heap[--count];
		sift_down(heap, count, 0);
		if (done % RECORDS_PER_CLOCK_READ == 0 && clock_now_ns() > deadline_ns)
			break;
	}
	free(heap);
	if (count > 0)
		inbox_call_again(inbox);
	return count == 0;
}
