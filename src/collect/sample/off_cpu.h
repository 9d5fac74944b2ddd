#ifndef PMTOP_COLLECT_SAMPLE_OFF_CPU_H
#define PMTOP_COLLECT_SAMPLE_OFF_CPU_H

#include "collect/sample/session.h"

/*
 * Samples waiting. BPF takes a stack as a wait ends. Threads that stay asleep, and all threads
 * where there is no BPF, are read through /proc.
 */
struct off_cpu;

/* Borrows the session. */
struct off_cpu *off_cpu_open(struct session *session);
void off_cpu_service(struct off_cpu *self, uint64_t deadline_ns);
/* Ends an interval: charges the waits that are still open. */
void off_cpu_read(struct off_cpu *self, struct snapshot *snapshot);
void off_cpu_close(struct off_cpu *self);

#endif
