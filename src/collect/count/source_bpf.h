#ifndef PMTOP_COLLECT_COUNT_SOURCE_BPF_H
#define PMTOP_COLLECT_COUNT_SOURCE_BPF_H

#include "collect/count/cpus.h"
#include "collect/request.h"
#include "model/setup.h"
#include "model/snapshot.h"

/* Task rows from BPF: each CPU's counters, split among threads at every context switch. */
struct source_bpf;

/*
 * Borrows the first four, and marks the groups of `cpus` that it can do without. If the program of
 * `previous` (may be NULL) will do, it takes that over; `previous` can be read until this starts.
 */
int source_bpf_open(const struct setup *setup, struct cpus *cpus, const struct scope *scope,
		    const struct collect_request *request, struct source_bpf *previous,
		    struct source_bpf **out, struct error *err);
/* After the first cpus_follow_hotplug(). */
void source_bpf_start(struct source_bpf *source);
void source_bpf_close(struct source_bpf *source);

/* After cpus_follow_hotplug(): starts reading the CPUs that it opened. */
void source_bpf_follow_hotplug(struct source_bpf *source);

/* Returns the time of the end, by clock_now_ns(). A read must follow. */
uint64_t source_bpf_end_interval(struct source_bpf *source);
/* Adds the task rows of the interval that was ended, and the CPU rows as their sums. */
void source_bpf_read(struct source_bpf *source, struct snapshot *snapshot);

#endif
