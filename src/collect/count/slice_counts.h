#ifndef PMTOP_COLLECT_COUNT_SLICE_COUNTS_H
#define PMTOP_COLLECT_COUNT_SLICE_COUNTS_H

#include "collect/count/cpus.h"
#include "model/setup.h"
#include "sys/task.h"
#include "sys/tracer.h"

/* Turns BPF's slices into the readings of task rows, and sums them into the CPUs' rows. */
struct slice_counts_map {
	const struct plan *plan;
	struct cpus *cpus;
	/* For each counter: an index in a slice's reads, or else a figure, or else neither. */
	struct slice_counter {
		int read, figure;
		bool sums_to_cpu;
	} * counters;
	unsigned read_count;
	struct reading *blank;
	struct cpu_sum *sums; /* by CPU id, for one interval */
	int cpu_limit;
	struct arena arena;
};

/* Marks the groups of `cpus` that need not be opened. */
void slice_counts_open(struct slice_counts_map *map, const struct setup *setup, struct cpus *cpus,
		       bool btf);
void slice_counts_close(struct slice_counts_map *map);
/* A CPU's descriptor for each of a slice's reads, or -1. */
void slice_counts_descriptors(const struct slice_counts_map *map, const struct cpu_counters *cpu,
			      int *fds);

/* Right after the drain: adds the CPUs' rows. */
void slice_counts_begin(struct slice_counts_map *map, const struct tracer_batch *batch,
			struct snapshot *snapshot);
/* Whether this CPU was counting when the interval began. */
bool slice_counts_has_cpu(const struct slice_counts_map *map, int cpu);
/* How much longer than the interval its slices span, if pmtop was held up between two flushes. */
int64_t slice_counts_skew_ns(const struct slice_counts_map *map, int cpu);
/* What a slice itself says of its thread's figures. */
struct task_usage slice_counts_usage(const struct slice *slice);
/* Its part of the thread's figures: as much as it saw, and for the newest all that is left. */
struct task_usage slice_counts_take_share(struct task_usage *left, const struct slice *slice,
					  bool newest);
/* Adds to the CPU's row, and sets `readings` unless NULL. `slice` is NULL if nothing ran. */
void slice_counts_add(const struct slice_counts_map *map, int cpu, const struct slice *slice,
		      const struct task_usage *usage, struct reading *readings);
void slice_counts_end(struct slice_counts_map *map);

#endif
