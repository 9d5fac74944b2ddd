#ifndef PMTOP_PMU_CORE_HEALTH_H
#define PMTOP_PMU_CORE_HEALTH_H

#include "pmu/access.h"

/* Looks whether the cores' counters move, the first time. */
const struct core_health *probe_core(struct pmus *pmus, const struct access *access);

#endif
