#include <limits.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/gpu/nvidia.h"

#define LIST_ATTEMPTS 6
#define LIST_MAX 65536

/* A list of either kind, fetched by `processes` or else as samples. */
struct list {
	nvml_process_lister *processes;
	size_t item_size;
	void *items;
	unsigned count;
};

/* Asks for the size, then for the items; the list can grow between any two calls. */
static int fetch(const struct nvidia_device *device, struct list *list)
{
	unsigned room = 0;

	for (int attempt = 0; attempt < LIST_ATTEMPTS; attempt++) {
		unsigned count = room;
		int status = list->processes
				     ? list->processes(device->handle, &count, list->items)
				     : NVML_CALL(device->nvml->samples, device->handle, list->items,
						 &count, device->last_sample_us);

		if (status == NVML_SUCCESS && count <= room) {
			list->count = count;
			return status;
		}
		if (status != NVML_SUCCESS && status != NVML_INSUFFICIENT_SIZE)
			return status;
		if (count > LIST_MAX)
			break;
		room = 2 * (count > room ? count : room) + 8;
		free(list->items);
		list->items = xcalloc(room, list->item_size);
	}
	return NVML_INSUFFICIENT_SIZE;
}

static bool is_pid(unsigned pid)
{
	return pid > 0 && pid <= INT_MAX;
}

/* A process is in a list once for each MIG instance, and in both lists with the same memory. */
static void add_process(struct gpu *gpu, const struct list *list, unsigned pid)
{
	const struct nvml_process *processes = list->items;
	struct gpu_row *row = gpu_task(gpu, (int)pid);
	bool known = false;
	double bytes = 0;

	for (unsigned i = 0; i < list->count; i++) {
		if (processes[i].pid == pid && processes[i].bytes != NVML_BYTES_UNKNOWN) {
			bytes += (double)processes[i].bytes;
			known = true;
		}
	}
	if (known && bytes >= (double)row->readings[BUILTIN_GPU_MEM_BYTES].count)
		gpu_row_set(row, BUILTIN_GPU_MEM_BYTES, bytes, NULL);
}

static void read_processes(struct gpu *gpu, nvml_process_lister *lister)
{
	struct list list = { .processes = lister, .item_size = sizeof(struct nvml_process) };
	int status = lister ? fetch(gpu->nvidia, &list) : NVML_SUCCESS;
	const struct nvml_process *processes = list.items;
	struct gpu_row unused = { 0 };

	if (!nvidia_check(gpu, &unused, BUILTIN_GPU_MEM_BYTES, status))
		gpu->task_trouble = unused.readings[BUILTIN_GPU_MEM_BYTES].reason;
	for (unsigned i = 0; i < list.count; i++)
		if (is_pid(processes[i].pid))
			add_process(gpu, &list, processes[i].pid);
	free(list.items);
}

/* Its busiest engine, over its samples. Idle processes have none. */
static double busy_share(const struct list *list, int pid)
{
	const struct nvml_sample *samples = list->items;
	uint64_t sm = 0, encoder = 0, decoder = 0, count = 0, most;

	for (unsigned i = 0; i < list->count; i++) {
		if (samples[i].pid == (unsigned)pid) {
			sm += samples[i].sm_pct;
			encoder += samples[i].encoder_pct;
			decoder += samples[i].decoder_pct;
			count++;
		}
	}
	most = sm > encoder ? sm : encoder;
	most = most > decoder ? most : decoder;
	return count ? most / 100.0 / count : 0;
}

static bool engines_idle(const struct gpu *gpu)
{
	for (size_t i = 0; i < gpu->engine_count; i++)
		if (!gpu_row_has(&gpu->engines[i], BUILTIN_GPU_BUSY_NS) ||
		    gpu->engines[i].readings[BUILTIN_GPU_BUSY_NS].count)
			return false;
	return true;
}

static void read_samples(struct gpu *gpu)
{
	struct list list = { .item_size = sizeof(struct nvml_sample) };
	int status = fetch(gpu->nvidia, &list);
	const struct nvml_sample *samples = list.items;
	enum builtin_id id = BUILTIN_GPU_BUSY_NS;
	bool none = status == NVML_NOT_FOUND || (status == NVML_SUCCESS && list.count == 0);

	for (unsigned i = 0; i < list.count; i++) {
		if (is_pid(samples[i].pid) && busy_share(&list, (int)samples[i].pid) > 0)
			gpu_task(gpu, (int)samples[i].pid);
		if (samples[i].time_us > gpu->nvidia->last_sample_us)
			gpu->nvidia->last_sample_us = samples[i].time_us;
	}
	for (size_t i = 0; i < gpu->task_count; i++) {
		struct gpu_row *row = &gpu->tasks[i];

		/* No sample means either that nothing ran, or that the interval was too short. */
		if (none && !engines_idle(gpu))
			gpu_row_miss(row, id, VALUE_NOT_COUNTED,
				     text_intern("NVML took no sample in this interval"));
		else if (none || nvidia_check(gpu, row, id, status))
			gpu_row_set(row, id, busy_share(&list, row->pid) * gpu->span_ns,
				    text_intern("from the driver's samples"));
	}
	free(list.items);
}

void nvidia_read_tasks(struct gpu *gpu)
{
	read_processes(gpu, gpu->nvidia->nvml->compute_processes);
	read_processes(gpu, gpu->nvidia->nvml->graphics_processes);
	if (gpu->wants->counters[BUILTIN_GPU_BUSY_NS])
		read_samples(gpu);
}
