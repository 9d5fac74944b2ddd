#ifndef PMTOP_SYS_TRACER_H
#define PMTOP_SYS_TRACER_H

#include <stdbool.h>
#include <stddef.h>

#include "base/cpuset.h"
#include "base/error.h"
#include "sys/slice.h"

/* The BPF program that charges per-CPU counters to threads at each context switch. */
struct tracer;

struct tracer_config {
	struct slice_settings settings;
	int cpu_limit; /* above the highest possible CPU id */
	int cgroup_fd; /* the folder that slices' in_cgroup is about, or -1; needed only to open */
	size_t capacity; /* pairs of thread and CPU in one interval */
};

struct tracer_slice {
	const struct slice_key *key;
	const struct slice *counts;
};

/* Valid until the next call on the tracer. */
struct tracer_batch {
	struct tracer_slice *slices;
	size_t count;
	struct cpuset flushed; /* the CPUs that answered */
	bool overflowed;       /* some slices have pid -1 because the table was full */
};

/* Whether tracer_open() would work; the error has the cause and the smallest remedy. */
int tracer_probe(struct error *err);

/* Tasks keep the identities that `previous`, which may be NULL, gave them. */
int tracer_open(const struct tracer_config *config, const struct tracer *previous,
		struct tracer **out, struct error *err);
void tracer_close(struct tracer *tracer);

/*
 * Traces a CPU from now on. `fds` has its perf descriptor for each of a slice's reads, or -1. Only
 * right after a drain, or before any.
 */
void tracer_start_cpu(struct tracer *tracer, int cpu, const int *fds);

/* Ends the interval on `cpus`, which have been started, and takes its slices. */
void tracer_drain(struct tracer *tracer, const struct cpuset *cpus, struct tracer_batch *batch);

#endif
