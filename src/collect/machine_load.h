#ifndef PMTOP_COLLECT_MACHINE_LOAD_H
#define PMTOP_COLLECT_MACHINE_LOAD_H

#include "model/snapshot.h"

/* PSI's totals at the last reading. A zeroed one is ready. */
struct pressure_totals {
	uint64_t stalled_us[3];
	bool known;
};

/* The machine's memory, swap and load now, and its pressure over the last `interval_ns`. */
struct machine_load machine_load_read(struct pressure_totals *totals, uint64_t interval_ns);

#endif
