#ifndef PMTOP_COLLECT_COUNT_CPUS_H
#define PMTOP_COLLECT_COUNT_CPUS_H

#include <stdbool.h>
#include <stdint.h>

#include "collect/count/cpu_times.h"
#include "collect/count/group.h"

struct cpu_counters {
	int cpu;
	bool open;		   /* it was online at the start of the interval */
	struct open_group *groups; /* one for each of the plan's */
	int *errors;		   /* for each, why it did not open, or 0 */
	uint64_t read_ns;	   /* the last read had ended by then */
	uint64_t began_ns;	   /* and had begun then */
};

/* The plan's groups on each CPU, through hotplug. */
struct cpus {
	const struct plan *plan;
	const struct cpuset *scope; /* may be NULL */
	struct cpu_counters *items; /* those that have been online, or that the scope names */
	size_t count;
	struct cpuset known, online; /* the ids of `items`; those of them that are open */
	struct cpuset fresh;	     /* opened by the last cpus_follow_hotplug() */
	bool changed;	/* one came or went in the interval that cpus_read() last ended */
	bool *unneeded; /* for each group: BPF has its counts without it, so it stays closed */
	struct reading *blank;
	struct cpu_times times;
};

/* Borrows both. Nothing is opened until cpus_follow_hotplug(). */
struct cpus *cpus_new(const struct plan *plan, const struct cpuset *scope);
void cpus_free(struct cpus *cpus);

/* Opens the CPUs that are online and not yet counting. */
void cpus_follow_hotplug(struct cpus *cpus);

/* Adds one row for each of `items`, in their order. */
void cpus_read(struct cpus *cpus, struct snapshot *snapshot);

/* Turns a row into that of a CPU which was offline for some or all of the interval. */
void cpus_mark_offline(const struct cpus *cpus, struct snapshot_row *row);

#endif
