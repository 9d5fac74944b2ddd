#ifndef PMTOP_SYS_WAIT_PROBE_H
#define PMTOP_SYS_WAIT_PROBE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "sys/wait_sample.h"

/* The BPF programs that sample threads as their waits end. */
struct wait_probe;

/* It fills in the namespace and pmtop's own id. */
int wait_probe_open(struct wait_settings settings, char *const *comms, struct wait_probe **out,
		    struct error *err);
void wait_probe_close(struct wait_probe *probe);
/* Sends a CPU's samples to this PERF_COUNT_SW_BPF_OUTPUT event. */
int wait_probe_set_output(const struct wait_probe *probe, int cpu, int event_fd);
/* Lists a whole process, or with `tid` above 0 only that thread of it. */
void wait_probe_add_task(const struct wait_probe *probe, int pid, int tid);
/* Nothing is sampled before the first call. */
void wait_probe_set_period(struct wait_probe *probe, uint64_t period_ns);

#endif
