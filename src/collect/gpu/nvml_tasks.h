#ifndef PMTOP_COLLECT_GPU_NVML_TASKS_H
#define PMTOP_COLLECT_GPU_NVML_TASKS_H

#include "collect/gpu/device.h"
#include "collect/gpu/nvml.h"

struct nvidia_device {
	const struct nvml *nvml;
	void *handle;
	struct gpu_counter energy_mj;
	uint64_t last_sample_us;
};

struct plan_access nvidia_access(const struct nvml *nvml, int status);
/* True on success. Otherwise puts the reason in the row, and notices a lost GPU. */
bool nvidia_check(struct gpu *gpu, struct gpu_row *row, enum builtin_id id, int status);
void nvidia_read_tasks(struct gpu *gpu);

#endif
