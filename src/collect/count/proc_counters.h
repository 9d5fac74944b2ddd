#ifndef PMTOP_COLLECT_COUNT_PROC_COUNTERS_H
#define PMTOP_COLLECT_COUNT_PROC_COUNTERS_H

#include "collect/task/task.h"
#include "model/setup.h"
#include "model/snapshot.h"

/* The figures that the kernel keeps for every task, as counters. Sets of them are bit masks. */

#define FIGURE(name) (1U << TASK_##name)
#define FIGURES_ALL ((1U << TASK_FIGURE_COUNT) - 1)
/* Those that no perf event has. */
#define FIGURES_BUILT_IN (FIGURES_ALL & ~((FIGURE(SWITCHES) << 1) - 1))
#define FIGURES_OF_WAITS (FIGURES_ALL & ~(FIGURE(RUNQ_NS) - 1))
#define FIGURES_OF_FAULTS (FIGURE(FAULTS) | FIGURE(MINOR_FAULTS) | FIGURE(MAJOR_FAULTS))

/* A task's own fault counts take in pages that the kernel populates; perf's event does not. */
bool is_named_fault_event(const struct setup *setup, size_t counter);

/*
 * The figure that equals this counter on a task, or -1. It stands in where perf is denied, and
 * spares BPF a read at each switch.
 */
int figure_of_counter(const struct plan_counter *counter);
/* The plan's figures. With `refused_only`, not those that a perf event counts. */
unsigned proc_counters_needed(const struct plan *plan, bool refused_only);

void proc_counters_add(struct task_usage *sum, const struct task_usage *part);
/* What `now` has beyond `last`, figure by figure; `last` never steps back. */
struct task_usage proc_counters_advance(struct task_usage *last, const struct task_usage *now);

/* A quiet thread has less time on a CPU than `cpu_ns`, and with its waits less than `active_ns`. */
struct quiet_limit {
	uint64_t cpu_ns, active_ns;
};

bool proc_counters_is_quiet(const struct task_usage *increase, struct quiet_limit limit);

/* Ways to spare the files of a thread that was asleep when it was last read. */
struct proc_shortcuts {
	bool slept;	       /* it is known not to have run, so none is read */
	bool may_assume_sleep; /* if schedstat says that it has not run, that is all */
	/* Likewise if it says that it was quiet. Its faults are then left out, and its
	 * `stat_is_stale`. */
	struct quiet_limit quiet;
	bool needs_state;	      /* a quiet one is spared only its status file */
	const int *threads_directory; /* its open /proc/PID/task, or NULL */
};

/*
 * The increase of a thread's `wanted` figures, and of its time, since the last call. A thread that
 * is met for the first time has none unless `is_new`. Returns false if it is gone.
 */
bool proc_counters_read(struct task *task, unsigned wanted, bool is_new,
			struct proc_shortcuts shortcuts, struct task_usage *increase);
/*
 * After a stale stat file was read: removes the figures that cover more than the interval. Returns
 * the part of those faults that goes with the interval's part of the time on a CPU.
 */
struct task_usage proc_counters_take_undated(struct task *task, struct task_usage *increase);
/* Turns such an increase's waits into those of an interval, of which it lived `life_ns`. */
void proc_counters_settle(struct task *task, uint64_t life_ns, struct task_usage *increase);

/* Scales the user and system ticks to the time on a CPU. `user_share` stands in for no ticks. */
void proc_counters_split_time(struct task_usage *usage, double *user_share);
struct reading proc_counters_reading(const struct task_usage *usage, enum task_figure figure);
/* Sets the readings of the counters that have one of `figures`. */
void proc_counters_fill(const struct plan *plan, const struct task_usage *usage, unsigned figures,
			struct reading *readings);

#endif
