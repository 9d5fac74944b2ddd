#ifndef PMTOP_COLLECT_COUNT_CPU_TIMES_H
#define PMTOP_COLLECT_COUNT_CPU_TIMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "model/plan.h"
#include "model/snapshot.h"

/* The `os.` builtins of CPU rows, from /proc/stat. A zeroed one is ready. */
struct cpu_times {
	struct cpu_ticks *before, *now; /* by CPU id */
	size_t cpu_limit;
	uint64_t read_ns, least_ticks; /* the latter between the two readings */
};

/* Whether the plan has any of them. */
bool cpu_times_needed(const struct plan *plan);

/* Ends an interval. */
void cpu_times_read(struct cpu_times *times);
void cpu_times_fill(const struct cpu_times *times, const struct plan *plan,
		    struct snapshot_row *row);
/*
 * Interrupts that reach an idle CPU switch no task, so the time of its tasks lacks them. With
 * `tasks_too`, a switch went unreported, and the idle time may hold a task's as well.
 */
void cpu_times_add_unseen(const struct cpu_times *times, int cpu, bool tasks_too,
			  struct reading *busy);
void cpu_times_free(struct cpu_times *times);

#endif
