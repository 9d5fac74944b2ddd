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
	struct slice_settings settings; /* the tracer fills in the namespace and the call numbers */
	int cpu_limit;			/* above the highest possible CPU id */
	size_t thread_count;		/* how many the machine has now */
	bool cmdlines; /* they will be wanted from the start, and so get more room */
	bool btf;      /* the program that reads tasks themselves, or else fail */
};

struct tracer_slice {
	struct slice_key *key;
	struct slice *counts;
	/* 0, until a reader makes it the sum of several threads. */
	uint32_t threads;
	uint64_t unborn_ns; /* the part of the interval before they began, summed */
};

/* Valid until tracer_release(). */
struct tracer_batch {
	struct tracer_slice *slices;
	size_t count;
	struct cpuset flushed;	  /* the CPUs that answered */
	struct cpuset unreported; /* those that a task left without the tracepoint */
	uint64_t flushed_ns;	  /* when the first did, on the clock of clock_now_ns() */
	bool overflowed;	  /* some slices have pid -1 because the table was full */
	bool forks_lost;	  /* some new tasks were not followed */
	struct slice_name **names;
	size_t name_count;
	size_t runnable_count; /* with BTF: threads that were running or queued at the flush */
};

/* Whether tracer_open() would work; the error has the cause and the smallest remedy. */
int tracer_probe(bool btf, struct error *err);
int tracer_open(const struct tracer_config *config, struct tracer **out, struct error *err);
void tracer_close(struct tracer *tracer);

/*
 * Traces a CPU from now on. `fds` has its perf descriptor for each of a slice's reads, or -1. Only
 * right after a drain, or before any.
 */
void tracer_start_cpu(struct tracer *tracer, int cpu, const int *fds);
/* With BTF, later batches name the arguments of each exec. */
void tracer_want_cmdlines(struct tracer *tracer, bool wanted);

/* With waits, the next batch also has an empty slice for each thread that is waiting by then. */
void tracer_want_waiting(struct tracer *tracer);

/* With waits: visits every thread, to list those queued for a CPU. The caller frees the list. */
size_t tracer_list_runnable(const struct tracer *tracer, struct slice_runnable **out);

/* Ends the interval on `cpus`, which have been started, and takes its slices. */
void tracer_drain(struct tracer *tracer, const struct cpuset *cpus, struct tracer_batch *out);
/* Replaces the last batch's names by those that have come since. */
void tracer_take_names(struct tracer *tracer, struct tracer_batch *batch);
/* Gives the last batch's room back to the program, which until then has less. */
void tracer_release(struct tracer *tracer);

#endif
