#ifndef PMTOP_COLLECT_GPU_PROCESS_H
#define PMTOP_COLLECT_GPU_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

#include "collect/wants.h"

struct gpu_process {
	char comm[64]; /* "[unknown]" for one that /proc does not show */
	uint64_t born;
	int parent;
};

struct gpu_process gpu_process_read(int pid);

/* A GPU's work belongs to no CPU and no thread: -C is ignored, and -t means the whole process. */
bool gpu_process_in_scope(const struct scope *scope, int pid);

#endif
