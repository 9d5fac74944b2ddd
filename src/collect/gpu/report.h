#ifndef PMTOP_COLLECT_GPU_REPORT_H
#define PMTOP_COLLECT_GPU_REPORT_H

#include "collect/gpu/device.h"
#include "collect/request.h"

/* Adds the GPU's rows to the snapshot, with a reason for each counter that was not measured. */
void gpu_report(const struct gpu *gpu, const struct plan *plan, const struct scope *scope,
		struct snapshot *snapshot);

#endif
