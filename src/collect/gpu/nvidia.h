#ifndef PMTOP_COLLECT_GPU_NVIDIA_H
#define PMTOP_COLLECT_GPU_NVIDIA_H

#include "collect/gpu/device.h"
#include "collect/gpu/nvml.h"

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

#endif
