#ifndef PMTOP_COLLECT_SAMPLE_PER_CPU_H
#define PMTOP_COLLECT_SAMPLE_PER_CPU_H

#include "collect/sample/session.h"

/* Samples whatever runs on the wanted CPUs, through hotplug. */
struct per_cpu;

/*
 * Borrows the session, and takes over `cgroup_fd`: unless that is -1, only the cgroup's tasks are
 * sampled. Gives an object to close even when it fails, for want of any CPU.
 */
int per_cpu_open(struct session *session, int cgroup_fd, struct per_cpu **out);

/* Ends an interval: charges everything that is due. */
void per_cpu_read(struct per_cpu *per_cpu, struct snapshot *snapshot);
void per_cpu_close(struct per_cpu *per_cpu);

#endif
