#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/gpu/nvml_tasks.h"

#define LIST_ATTEMPTS 6
#define LIST_MAX 65536
#define LONGEST_RECORD_BYTES 32

/* A list of either kind, fetched by `processes` or else as samples. */
struct list {
	nvml_process_lister *processes;
	size_t item_size;
	void *items;
	unsigned count;
};

struct plan_access nvidia_access(const struct nvml *nvml, int status)
{
	enum value_state state = VALUE_UNSUPPORTED;

	if (status == NVML_NO_PERMISSION || status == NVML_BLOCKED_BY_SYSTEM)
		state = VALUE_DENIED;
	else if (status == NVML_GPU_IS_LOST)
		state = VALUE_OFFLINE;
	return (struct plan_access){ state, nvml_reason(nvml, status) };
}

bool nvidia_check(struct gpu *gpu, struct gpu_row *row, enum builtin_id id, int status)
{
	struct plan_access access;

	if (status == NVML_SUCCESS)
		return true;
	access = nvidia_access(gpu->nvidia->nvml, status);
	gpu_row_miss(row, id, access.state, access.reason);
	if (status == NVML_GPU_IS_LOST) {
		gpu->gone = true;
		gpu->quiet = access;
	}
	return false;
}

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
		list->items = memset(xcalloc(room, LONGEST_RECORD_BYTES), 0xff,
				     (size_t)room * LONGEST_RECORD_BYTES);
	}
	return NVML_INSUFFICIENT_SIZE;
}

static bool is_pid(unsigned pid)
{
	return pid > 0 && pid <= INT_MAX;
}

static const struct nvml_process *process_at(const struct list *list, unsigned index)
{
	return (const void *)((const char *)list->items + index * list->item_size);
}

/* A process is in a list once for each MIG instance, and in several lists with the same memory. */
static void add_process(struct gpu *gpu, const struct list *list, unsigned pid)
{
	struct gpu_row *row = gpu_task(gpu, (int)pid);
	bool known = false;
	double bytes = 0;

	for (unsigned i = 0; i < list->count; i++) {
		const struct nvml_process *process = process_at(list, i);

		if (process->pid == pid && process->bytes != NVML_BYTES_UNKNOWN) {
			bytes += (double)process->bytes;
			known = true;
		}
	}
	if (known && bytes >= (double)row->readings[BUILTIN_GPU_MEM_BYTES].count)
		gpu_row_set(row, BUILTIN_GPU_MEM_BYTES, bytes, NULL);
}

/* Returns whether the library has the list. */
static bool read_processes(struct gpu *gpu, nvml_process_lister *const *versions, bool optional)
{
	enum nvml_list_version version = 0;
	struct gpu_row unused = { 0 };
	struct list list;
	int status;

	while (version < NVML_LIST_VERSIONS && !versions[version])
		version++;
	if (version == NVML_LIST_VERSIONS)
		return false;
	list = (struct list){ versions[version], version == NVML_LIST_V1 ? 16 : 24 };
	status = fetch(gpu->nvidia, &list);
	/* Drivers 535.43 to 535.86 fill longer records in _v3, which shows in what they overwrite.
	 */
	if (version == NVML_LIST_V3 && list.count &&
	    ((const uint64_t *)list.items)[4 * list.count - 1] != UINT64_MAX)
		list.item_size = LONGEST_RECORD_BYTES;
	if (!nvidia_check(gpu, &unused, BUILTIN_GPU_MEM_BYTES, status) &&
	    !(optional && status == NVML_NOT_SUPPORTED))
		gpu->task_trouble = unused.readings[BUILTIN_GPU_MEM_BYTES].reason;
	for (unsigned i = 0; i < list.count; i++)
		if (is_pid(process_at(&list, i)->pid))
			add_process(gpu, &list, process_at(&list, i)->pid);
	free(list.items);
	return true;
}

/* After a process has died on the GPU, the driver can return samples of anything. */
static bool drop_junk(struct list *list)
{
	struct nvml_sample *samples = list->items;
	unsigned kept = 0;
	bool junk = false;

	for (unsigned i = 0; i < list->count; i++) {
		if (samples[i].sm_pct > 100 || samples[i].encoder_pct > 100 ||
		    samples[i].decoder_pct > 100)
			junk = true;
		else
			samples[kept++] = samples[i];
	}
	list->count = junk ? 0 : kept;
	return junk;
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
	bool junk = drop_junk(&list);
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
		if (junk)
			gpu_row_miss(row, id, VALUE_NOT_COUNTED,
				     text_intern("NVML's samples are out of range"));
		else if (none && !engines_idle(gpu))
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
	bool listed = false;

	for (int i = 0; i < NVML_LIST_COUNT; i++)
		listed |= read_processes(gpu, gpu->nvidia->nvml->processes[i],
					 i == NVML_LIST_COUNT - 1);
	if (!listed)
		gpu->task_trouble = text_intern("this NVML has no call that lists them");
	if (gpu->wants->counters[BUILTIN_GPU_BUSY_NS])
		read_samples(gpu);
}
