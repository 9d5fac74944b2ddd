#ifndef PMTOP_SYS_PYTHON_PROBE_H
#define PMTOP_SYS_PYTHON_PROBE_H

#include <stdbool.h>
#include <stdint.h>

#include "sys/python_walk.h"

/* The BPF program that takes a Python thread's frames at the moment of a sample. */
struct python_probe;

/* NULL where BPF cannot be used. */
struct python_probe *python_probe_open(void);
void python_probe_close(struct python_probe *probe);
/* Makes it run at each sample of this event. */
void python_probe_attach(const struct python_probe *probe, int event_fd);
void python_probe_add_thread(const struct python_probe *probe, int tid,
			     const struct python_thread *thread);
/* The frames that were taken with a thread's sample. Samples must be asked for in order. */
bool python_probe_take(struct python_probe *probe, int tid, uint64_t time_ns,
		       struct python_frames *out);

#endif
