#ifndef PMTOP_COLLECT_GPU_POWER_H
#define PMTOP_COLLECT_GPU_POWER_H

#include "collect/gpu/device.h"

/* Runtime power management. The kernel answers all of this without waking the device. */

bool gpu_power_is_suspended(const struct gpu *gpu);

/* Whether the GPU has been seen to suspend, and no display holds it awake now. */
bool gpu_power_may_rest(const struct gpu *gpu);

/* Sets `asleep` and `quiet`, before the backend reads. */
void gpu_power_check(struct gpu *gpu);

/* Supplies the time suspended as the time asleep, where the backend had nothing finer. */
void gpu_power_read(struct gpu *gpu);

/*
 * Each read restarts a driver's autosuspend timer, so a GPU that is read every second never
 * suspends. This keeps an idle one quiet for as long as that timer runs.
 */
void gpu_power_rest(struct gpu *gpu);

#endif
