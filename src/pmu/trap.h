#ifndef PMTOP_PMU_TRAP_H
#define PMTOP_PMU_TRAP_H

#include "pmu/pmu.h"

/* Breakpoints (mem:ADDRESS/LENGTH:ACCESS) and uprobes (uprobe:PATH:FUNCTION, uretprobe:...). */

/* Sets `missing` in place of the encoding if the kernel has no such PMU. */
int trap_encode(struct pmus *pmus, const char *name, struct encoding *encoding,
		struct plan_access *missing, struct error *err);

#endif
