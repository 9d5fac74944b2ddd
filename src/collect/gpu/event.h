#ifndef PMTOP_COLLECT_GPU_EVENT_H
#define PMTOP_COLLECT_GPU_EVENT_H

#include "model/plan.h"

struct gpu_event {
	struct encoding encoding;
	double scale;
	char unit[32];
};

/* A named event of a PMU, as sysfs has it now, with further terms. Returns 0 or -errno. */
int gpu_event_resolve(const char *pmu, const char *name, const char *terms,
		      struct gpu_event *event);

#endif
