#ifndef PMTOP_COLLECT_COUNT_GROUP_H
#define PMTOP_COLLECT_COUNT_GROUP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "model/plan.h"
#include "model/snapshot.h"

enum group_inherit {
	INHERIT_NOTHING,
	INHERIT_THREADS,
	INHERIT_FROM_EXEC, /* threads and children; it starts counting at the task's exec */
};

struct group_target {
	pid_t tid; /* -1: whatever runs on the CPU */
	int cpu;   /* -1: wherever the task runs */
	enum group_inherit inherit;
};

/* One group of the plan, opened on one CPU or task. Zeroed, it is closed. */
struct open_group {
	const struct plan_counter *counters;
	size_t counter_count;
	int *fds;
	uint64_t *last_counts;
	uint64_t last_enabled_ns, last_running_ns;
	bool rotating;		  /* it had to share its PMU in the last interval */
	bool taking_turns;	  /* pmtop keeps it from having to */
	uint64_t paused_since_ns; /* 0 while it is not paused */
	uint64_t paused_ns;	  /* since the last read */
};

/* Opens all of the counters or none. Returns 0 or -errno. */
int group_open(struct open_group *group, const struct plan_counter *counters, size_t count,
	       struct group_target target);
void group_close(struct open_group *group);

/*
 * One read; `readings` gets each member's increase, with the kernel's times. Fails with -ENODEV
 * once the kernel has dissolved the group, as it does when the CPU goes offline.
 */
int group_read(struct open_group *group, struct reading *readings);

/* Whether a per-CPU group's clock has stopped since the last read, as it does after hotplug. */
bool group_is_frozen(const struct open_group *group);

void group_pause(struct open_group *group, bool pause, uint64_t now_ns);

/* The reading for a counter whose group failed to open or to be read with this -errno. */
struct reading group_failure(int error);

/*
 * What a CPU's or a task's row starts from: the reason for each counter that it can never have.
 * Returns one reading for each of the plan's counters, for the caller to free.
 */
struct reading *group_blank_readings(const struct plan *plan, bool for_tasks);

/* Whether it is opened on CPUs and tasks, and so is neither refused, built in nor a device's. */
bool group_is_core(const struct plan *plan, const struct plan_group *group);

#endif
