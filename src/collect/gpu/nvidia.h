#ifndef PMTOP_COLLECT_GPU_NVIDIA_H
#define PMTOP_COLLECT_GPU_NVIDIA_H

#include "collect/gpu/device.h"
#include "collect/gpu/nvml.h"

struct nvidia_device {
	const struct nvml *nvml;
	void *handle;
	struct gpu_counter energy_mj;
	uint64_t last_sample_us;
};

/* One use of NVML. Zeroed, it has not begun. */
struct nvidia_session {
	const struct nvml *nvml; /* once started */
	bool tried;
	struct plan_access failure; /* with a reason: why it did not start */
	bool broken;		    /* it is installed, with a driver, and still did not */
};

/* Starts NVML, unless all its GPUs sleep, and adds the GPUs that it knows. */
void nvidia_discover(struct nvidia_session *session, struct gpu_list *list);
void nvidia_close(struct nvidia_session *session, struct gpu_list *list);

/* True on success. Otherwise puts the reason in the row, and notices a lost GPU. */
bool nvidia_check(struct gpu *gpu, struct gpu_row *row, enum builtin_id id, int status);

void nvidia_read_tasks(struct gpu *gpu);

#endif
