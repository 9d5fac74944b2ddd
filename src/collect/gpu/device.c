#include "collect/gpu/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sys/clock.h"

static const struct gpu_backend *backend_of(const char *driver)
{
	static const struct gpu_backend *const backends[] = { &gpu_i915, &gpu_xe, &gpu_amdgpu,
							      &gpu_nvidia };

	for (size_t i = 0; i < ARRAY_SIZE(backends); i++)
		if (text_equal(backends[i]->driver, driver))
			return backends[i];
	return &gpu_other;
}

struct gpu *gpu_list_find(const struct gpu_list *list, const char *address, const char *driver)
{
	for (size_t i = 0; i < list->count; i++) {
		struct gpu *gpu = list->gpus[i];

		if ((!address || text_equal(gpu->address, address)) &&
		    (!driver || text_equal(gpu->driver, driver)))
			return gpu;
	}
	return NULL;
}

struct gpu *gpu_list_get(struct gpu_list *list, const char *address, const char *driver)
{
	struct gpu *gpu = gpu_list_find(list, address, driver);

	if (gpu)
		return gpu;
	gpu = xcalloc(1, sizeof(*gpu));
	gpu->wants = list->wants;
	gpu->backend = backend_of(driver);
	gpu->number = (int)list->count;
	gpu_copy_name(gpu->address, address);
	gpu_copy_name(gpu->driver, driver);
	*ARRAY_PUSH(list->gpus, list->count) = gpu;
	return gpu;
}

void gpu_list_free(struct gpu_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		free(list->gpus[i]->engines);
		free(list->gpus[i]->tasks);
		free(list->gpus[i]);
	}
	free(list->gpus);
}

void gpu_copy_name(char out[GPU_NAME_SIZE], const char *name)
{
	snprintf(out, GPU_NAME_SIZE, "%.*s", GPU_NAME_SIZE - 1, name);
}

struct gpu_row *gpu_engine(struct gpu *gpu, const char *name)
{
	struct gpu_row *row;

	for (size_t i = 0; i < gpu->engine_count; i++)
		if (text_equal(gpu->engines[i].engine, name))
			return &gpu->engines[i];
	row = ARRAY_PUSH(gpu->engines, gpu->engine_count);
	gpu_copy_name(row->engine, name);
	return row;
}

struct gpu_row *gpu_task(struct gpu *gpu, int pid)
{
	struct gpu_row *row;

	for (size_t i = 0; i < gpu->task_count; i++)
		if (gpu->tasks[i].pid == pid)
			return &gpu->tasks[i];
	row = ARRAY_PUSH(gpu->tasks, gpu->task_count);
	row->pid = pid;
	return row;
}

bool gpu_needs(const struct gpu *gpu, enum builtin_id id)
{
	return gpu->wants->gpus && gpu->wants->counters[id] && !gpu_row_has(&gpu->row, id);
}

bool gpu_row_has(const struct gpu_row *row, enum builtin_id id)
{
	return row->readings[id].present && row->readings[id].state <= VALUE_ESTIMATED;
}

void gpu_row_set(struct gpu_row *row, enum builtin_id id, double number, const char *estimate)
{
	double count = number / builtins[id].scale + 0.5;

	if (!(count >= 0 && count < 0x1p63)) {
		gpu_row_miss(row, id, VALUE_UNDEFINED,
			     text_intern("the driver's value is out of range"));
		return;
	}
	row->readings[id] = (struct reading){
		.count = (uint64_t)count,
		.state = estimate ? VALUE_ESTIMATED : VALUE_EXACT,
		.reason = estimate,
		.present = true,
	};
}

void gpu_row_miss(struct gpu_row *row, enum builtin_id id, enum value_state state,
		  const char *reason)
{
	if (!gpu_row_has(row, id))
		row->readings[id] = reading_missing(state, reason);
}

void gpu_set_watts(struct gpu *gpu, double watts, const char *estimate)
{
	if (!gpu_row_has(&gpu->row, BUILTIN_GPU_WATTS))
		gpu_row_set(&gpu->row, BUILTIN_GPU_WATTS, watts, estimate);
	if (!gpu_row_has(&gpu->row, BUILTIN_GPU_JOULES))
		gpu_row_set(&gpu->row, BUILTIN_GPU_JOULES, watts * gpu->span_ns / NS_PER_S,
			    estimate);
}

const char *gpu_reason_out_of_range(void)
{
	return text_intern("the driver's value is out of range");
}

const char *gpu_reason_first_reading(void)
{
	return text_intern("its counter is new, or has gone back");
}

const char *gpu_reason_instant(enum builtin_id id)
{
	return id == BUILTIN_GPU_MHZ || id == BUILTIN_GPU_MEM_MHZ || id == BUILTIN_GPU_REQUESTED_MHZ
		       ? text_intern("the frequency at the interval's end")
		       : NULL;
}

bool gpu_counter_rate(struct gpu_counter *counter, const struct gpu *gpu, uint64_t value,
		      double *per_second, const char **estimate)
{
	struct gpu_counter before = *counter;

	*counter = (struct gpu_counter){ .value = value,
					 .at_ns = gpu->now_ns,
					 .went_back = value < before.value };
	if (!before.at_ns || before.at_ns >= gpu->now_ns || counter->went_back || before.went_back)
		return false;
	*per_second = (double)(value - before.value) * NS_PER_S / (gpu->now_ns - before.at_ns);
	*estimate = gpu->now_ns - before.at_ns > gpu->span_ns
			    ? text_intern("the mean since the GPU was last read")
			    : NULL;
	return true;
}
