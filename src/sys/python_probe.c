#include "sys/python_probe.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <utlist.h>

#include "base/alloc.h"
#include "sys/bpf_object.h"
#include "sys/pid_namespace.h"
#include "sys/task.h"

/* The program and the sample read the clock one after the other, in either order. */
#define SAME_SAMPLE_NS 100000
#define KEPT_NS 5000000

struct taken {
	struct taken *prev, *next;
	size_t size;
	struct python_frames frames; /* only `size` bytes of it */
};

struct python_probe {
	struct bpf_program_set programs;
	struct ring_buffer *ring;
	struct taken *queue;
};

static int enqueue(void *context, void *data, size_t size)
{
	struct python_probe *probe = context;
	struct taken *taken = xcalloc(1, offsetof(struct taken, frames) + size);

	taken->size = size;
	memcpy((char *)taken + offsetof(struct taken, frames), data, size);
	DL_APPEND(probe->queue, taken);
	return 0;
}

struct python_probe *python_probe_open(void)
{
	struct pid_namespace namespace = pid_namespace_of_proc();
	struct python_probe *probe;

	if (!task_may_use_bpf())
		return NULL;
	probe = xcalloc(1, sizeof(*probe));
	bpf_set_open(&probe->programs, "python", &namespace, sizeof(namespace));
	bpf_set_load(&probe->programs);
	if (!probe->programs.result)
		probe->ring = ring_buffer__new(bpf_set_map_fd(&probe->programs, "pmtop_frames"),
					       enqueue, probe, NULL);
	if (probe->ring)
		return probe;
	python_probe_close(probe);
	return NULL;
}

static void drop(struct python_probe *probe, struct taken *taken)
{
	DL_DELETE(probe->queue, taken); /* NOLINT(clang-analyzer-core.NullDereference) */
	free(taken);
}

void python_probe_close(struct python_probe *probe)
{
	if (!probe)
		return;
	while (probe->queue)
		drop(probe, probe->queue);
	ring_buffer__free(probe->ring);
	bpf_set_close(&probe->programs);
	free(probe);
}

void python_probe_attach(const struct python_probe *probe, int event_fd)
{
	ioctl(event_fd, PERF_EVENT_IOC_SET_BPF,
	      bpf_set_program_fd(&probe->programs, "pmtop_python"));
}

void python_probe_add_thread(const struct python_probe *probe, int tid,
			     const struct python_thread *thread)
{
	bpf_map_update_elem(bpf_set_map_fd(&probe->programs, "pmtop_pythons"), &tid, thread,
			    BPF_ANY);
}

bool python_probe_take(struct python_probe *probe, int tid, uint64_t time_ns,
		       struct python_frames *out)
{
	struct taken *taken, *best = NULL;
	uint64_t least_ns = SAME_SAMPLE_NS;

	ring_buffer__consume(probe->ring);
	while (probe->queue && probe->queue->frames.time_ns + KEPT_NS < time_ns)
		drop(probe, probe->queue);
	for (taken = probe->queue; taken && taken->frames.time_ns < time_ns + KEPT_NS;
	     taken = taken->next) {
		uint64_t gap_ns = (uint64_t)llabs((long long)(taken->frames.time_ns - time_ns));

		if (taken->frames.tid == tid && gap_ns < least_ns) {
			best = taken;
			least_ns = gap_ns;
		}
	}
	if (!best)
		return false;
	memcpy(out, (char *)best + offsetof(struct taken, frames), best->size);
	drop(probe, best);
	return true;
}
