#ifndef PMTOP_COLLECT_COUNT_THREAD_COUNTERS_H
#define PMTOP_COLLECT_COUNT_THREAD_COUNTERS_H

#include <stdbool.h>
#include <stdint.h>

#include "collect/count/group.h"
#include "collect/count/mux_jitter.h"

/* The plan's groups, opened on one thread. Zeroed, it is closed. */
struct thread_counters {
	const struct plan *plan;
	/* For each CPU that it is bound to, or just once: the plan's groups, then a clock. */
	struct open_group *groups;
	size_t set_count;
	int *errors; /* for each group of the plan, why it did not open, or 0 */
	bool bound;
	uint64_t read_count;
	struct open_group own_clock; /* tells the thread's time from its heirs', if groups rotate */
	int64_t unseen_ns; /* by how much /proc's time has run ahead of the descriptors' */
};

/* `tid` is an id of /proc; `cpus` may be NULL. Fails, with nothing left open, when the task cannot
 * be counted at all. */
int thread_counters_open(struct thread_counters *counters, const struct plan *plan, pid_t tid,
			 enum group_inherit inherit, const struct cpuset *cpus);
void thread_counters_close(struct thread_counters *counters);

/* Whether it supplies this counter's readings. */
bool thread_counters_covers(const struct plan *plan, size_t counter);

/* Ends the interval, and overwrites the readings that it supplies. Returns whether the task ran. */
bool thread_counters_read(struct thread_counters *counters, struct reading *readings,
			  uint64_t *on_cpu_ns);

/*
 * The kernel silently drops the counters of a task that execs a set-id or unreadable program. This
 * tells so from an interval's time by the descriptors and by /proc, which may be `slack_ns` ahead.
 */
bool thread_counters_was_dropped(struct thread_counters *counters, uint64_t on_cpu_ns,
				 uint64_t proc_ns, uint64_t slack_ns);

/* What stands in for its readings then. */
struct reading thread_counters_dropped_reading(void);

/*
 * Events are off for part of each switch, and /proc's time for a running thread is up to a tick
 * old. Returns the time that the events have certainly missed. `lead_ns` carries how far they may
 * be ahead, for this many `running` threads; it starts at a tick for each.
 */
uint64_t thread_counters_missed_ns(int64_t *lead_ns, uint64_t on_cpu_ns, uint64_t proc_ns,
				   uint64_t running);
/* Adds to the readings that are CPU time. */
void thread_counters_add_time(const struct plan *plan, uint64_t ns, struct reading *readings);

void thread_counters_add_jitter(struct thread_counters *counters, struct mux_jitter *jitter);

#endif
