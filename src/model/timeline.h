#ifndef PMTOP_MODEL_TIMELINE_H
#define PMTOP_MODEL_TIMELINE_H

#include <stddef.h>
#include <stdint.h>

#include "model/setup.h"
#include "model/snapshot.h"

#define TIMELINE_MAX_POINTS 2048

/* A stretch of a recording, told by its busiest interval. */
struct timeline_point {
	uint64_t index;
	int64_t time_ns;
	float load;	     /* `cpu_pct` over the first pane that has it, else the first column */
	const char *verdict; /* the top finding of an interval in the stretch; interned, or NULL */
	uint64_t verdict_index; /* that interval */
};

/* A whole recording in bounded memory. Zeroed, it is empty. */
struct timeline {
	struct timeline_point points[TIMELINE_MAX_POINTS];
	size_t count;
	uint64_t added, next_index;
	unsigned halvings; /* a point stands for 1 << halvings intervals */
	const char *label; /* of `load`; interned */
};

void timeline_add(struct timeline *timeline, uint64_t index, const struct setup *setup,
		  const struct snapshot *snapshot);

#endif
