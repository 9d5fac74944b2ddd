#ifndef PMTOP_COLLECT_GPU_SCAN_H
#define PMTOP_COLLECT_GPU_SCAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "collect/request.h"

/* Walks every process's descriptors for DRM devices, a bounded number at a time. */
struct gpu_scan {
	const struct scope *scope; /* its pids are looked at first */
	/* `node` is the device's name, such as "renderD128". */
	void (*found)(void *context, int pid, int fd, const char *node);
	void *context;

	unsigned passes;  /* finished so far */
	bool some_denied; /* a process's descriptors were not ours to see */
	struct kfd_holder {
		int pid, fd;
	} * kfd_holders;
	size_t kfd_holder_count;
	bool in_pass;
	int *pids, *fds;
	size_t pid_count, next_pid, fd_count, next_fd;
	size_t steps; /* taken in this pass */
	uint64_t next_pass_ns;
};

/* Goes on, if a pass is under way or due. True when this call finished one. */
bool gpu_scan_step(struct gpu_scan *scan, uint64_t now_ns);
/* Whether the process has ROCm's device open. */
bool gpu_scan_uses_kfd(const struct gpu_scan *scan, int pid);
void gpu_scan_free(struct gpu_scan *scan);

#endif
