#include "collect/count/exec_watch.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/thread.h"
#include "pmu/encoding.h"
#include "pmu/pmu.h"
#include "sys/perf.h"
#include "sys/ring.h"

#define RING_BYTES 65536
#define LARGEST_RECORD_BYTES (PATH_MAX + 128)

/* An exec, a mapping or an exit. */
struct step {
	uint64_t time_ns;
	int tid;
	uint32_t type;
	char comm[16];
};

struct exec_watch {
	struct pollfd *polled; /* an event for each ring, then one that stops the thread */
	int *fds;
	struct ring *rings;
	size_t ring_count;
	pthread_t thread;
	bool running;

	pthread_mutex_t lock; /* of the rings and of what follows */
	struct step *steps;   /* that have not been judged */
	size_t step_count;
	const char *doubt;
};

static void add_step(struct exec_watch *watch, const struct perf_event_header *record)
{
	const struct {
		int32_t pid, tid;
		uint64_t time_ns;
	} *trailer = (const void *)((const char *)record + record->size - sizeof(*trailer));
	bool is_exec =
		record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
	struct step *step;

	if (!is_exec && record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_EXIT)
		return;
	step = ARRAY_PUSH(watch->steps, watch->step_count);
	*step = (struct step){ trailer->time_ns, trailer->tid, record->type };
	if (is_exec)
		snprintf(step->comm, sizeof(step->comm), "%s",
			 ((const struct comm_record *)record)->comm);
}

static void read_rings(struct exec_watch *watch)
{
	for (struct ring *ring = watch->rings; ring < watch->rings + watch->ring_count; ring++) {
		uint64_t tail = ring->tail;

		ring_refresh(ring);
		for (const struct perf_event_header *record; (record = ring_peek(ring));
		     ring_consume(ring, record))
			add_step(watch, record);
		ring_refresh(ring);
		if (!watch->doubt && ring->head - tail > ring->size - LARGEST_RECORD_BYTES)
			watch->doubt = "it maps code too fast for pmtop to see whether it runs a "
				       "set-id program, which the kernel would not count";
	}
}

static int compare_steps(const void *first, const void *second)
{
	const struct step *a = first, *b = second;

	return a->tid != b->tid ? a->tid - b->tid
				: (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

/* A task can change CPUs between two steps. A second pass finds all that precede the first's. */
static void judge_steps(struct exec_watch *watch)
{
	uint64_t complete_ns = 0;
	size_t kept = 0;

	read_rings(watch);
	for (size_t i = 0; i < watch->step_count; i++)
		complete_ns = MAX(complete_ns, watch->steps[i].time_ns);
	read_rings(watch);
	if (watch->step_count)
		qsort(watch->steps, watch->step_count, sizeof(*watch->steps), compare_steps);
	for (size_t i = 0; !watch->doubt && i < watch->step_count; i++) {
		const struct step *step = &watch->steps[i], *next = step + 1;
		bool has_next = i + 1 < watch->step_count && next->tid == step->tid &&
				next->time_ns <= complete_ns;

		if (step->type == PERF_RECORD_COMM && has_next && next->type == PERF_RECORD_EXIT)
			watch->doubt =
				text_internf("the kernel stopped counting %s at its exec, as it "
					     "does for a set-id or unreadable program; with root, "
					     "BPF counts it in a single run",
					     step->comm);
		else if (step->time_ns > complete_ns ||
			 (step->type == PERF_RECORD_COMM && !has_next))
			watch->steps[kept++] = *step;
	}
	watch->step_count = kept;
}

const char *exec_watch_find_doubt(struct exec_watch *watch)
{
	const char *doubt;

	if (!watch)
		return NULL;
	pthread_mutex_lock(&watch->lock);
	judge_steps(watch);
	doubt = watch->doubt;
	pthread_mutex_unlock(&watch->lock);
	return doubt;
}

static void *keep_rings_empty(void *context)
{
	struct exec_watch *watch = context;

	while (poll(watch->polled, watch->ring_count + 1, -1) > 0 &&
	       !watch->polled[watch->ring_count].revents && !exec_watch_find_doubt(watch))
		for (size_t i = 0; i < watch->ring_count; i++)
			if (watch->polled[i].revents & ~POLLIN)
				watch->polled[i].fd = -1;
	return NULL;
}

static bool add_ring(struct exec_watch *watch, int pid, int cpu)
{
	struct perf_event_attr attr = encoding_to_attr(&encoding_dummy);
	int fd;

	attr.inherit = attr.disabled = attr.enable_on_exec = true;
	attr.comm = attr.comm_exec = attr.mmap = attr.task = true;
	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr.sample_id_all = attr.use_clockid = attr.watermark = true;
	attr.clockid = CLOCK_MONOTONIC;
	attr.wakeup_watermark = RING_BYTES / 4;
	fd = perf_open(&attr, 0, pid, cpu, -1);
	if (fd < 0 || ring_map(&watch->rings[watch->ring_count], fd, RING_BYTES)) {
		perf_close(fd);
		return false;
	}
	watch->fds[watch->ring_count] = fd;
	watch->polled[watch->ring_count++] = (struct pollfd){ fd, POLLIN };
	return true;
}

struct exec_watch *exec_watch_open(int pid)
{
	struct exec_watch *watch;
	struct cpuset online;
	bool opened = true;

	pmu_read_online_cpus(&online);
	watch = xcalloc(1, sizeof(*watch));
	watch->polled = xcalloc((size_t)cpuset_count(&online) + 1, sizeof(*watch->polled));
	watch->fds = xcalloc((size_t)cpuset_count(&online), sizeof(*watch->fds));
	watch->rings = xcalloc((size_t)cpuset_count(&online), sizeof(*watch->rings));
	pthread_mutex_init(&watch->lock, NULL);
	cpuset_for_each(cpu, &online)
		opened = opened && add_ring(watch, pid, cpu);
	watch->polled[watch->ring_count] = (struct pollfd){ eventfd(0, EFD_CLOEXEC), POLLIN };
	watch->running = opened && watch->polled[watch->ring_count].fd >= 0 &&
			 !thread_start(&watch->thread, keep_rings_empty, watch);
	if (watch->running)
		return watch;
	exec_watch_close(watch);
	return NULL;
}

void exec_watch_close(struct exec_watch *watch)
{
	if (!watch)
		return;
	if (watch->running) {
		eventfd_write(watch->polled[watch->ring_count].fd, 1);
		pthread_join(watch->thread, NULL);
	}
	close(watch->polled[watch->ring_count].fd);
	for (size_t i = 0; i < watch->ring_count; i++) {
		ring_unmap(&watch->rings[i]);
		perf_close(watch->fds[i]);
	}
	pthread_mutex_destroy(&watch->lock);
	free(watch->polled);
	free(watch->fds);
	free(watch->rings);
	free(watch->steps);
	free(watch);
}
