#ifndef PMTOP_COLLECT_SAMPLING_ON_CPUS_H
#define PMTOP_COLLECT_SAMPLING_ON_CPUS_H

#include "collect/sampling/station.h"

/* Samples whatever runs on the wanted CPUs, through hotplug. */
struct on_cpus;

/* Borrows the station. Gives an object to close even when it fails, for want of any CPU. */
int on_cpus_open(struct station *station, struct on_cpus **out);

/* Ends an interval: charges everything that is due. */
void on_cpus_read(struct on_cpus *on_cpus, struct snapshot *snapshot);
void on_cpus_close(struct on_cpus *on_cpus);

#endif
