#ifndef PMTOP_COLLECT_GPU_DISCOVER_H
#define PMTOP_COLLECT_GPU_DISCOVER_H

#include "collect/gpu/device.h"

#define GPU_INTEGRATED_ADDRESS "0000:00:02.0" /* of Intel's */

/* Adds the GPUs that sysfs shows, and brings the places of the known ones up to date. */
void gpu_discover(struct gpu_list *list);

/* The GPU behind a node such as "renderD128" or "accel0", or NULL. */
struct gpu *gpu_of_node(const struct gpu_list *list, const char *node);

/* False once its card or PMU has left sysfs. `*inodes` changes if they were made anew. */
bool gpu_is_there(const struct gpu *gpu, ino_t *inodes);

#endif
