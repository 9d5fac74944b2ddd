#ifndef PMTOP_PMU_GENERIC_H
#define PMTOP_PMU_GENERIC_H

#include "model/plan.h"

/* Receives one named event. The strings last for the call. */
typedef void event_visitor(void *context, const char *spec, const char *pmu, const char *about);

/* The events that the perf interface itself defines: hardware, cache and software. */
bool generic_find(const char *name, struct encoding *encoding);
/* What Arm's PMUs call that hardware event in sysfs, or NULL. */
const char *generic_arm_name(uint64_t config);
void generic_list(event_visitor *visit, void *context);

#endif
