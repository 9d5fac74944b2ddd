#ifndef PMTOP_MODEL_FOCUS_H
#define PMTOP_MODEL_FOCUS_H

#include "base/cpuset.h"
#include "model/machine.h"
#include "model/row.h"

enum rollup {
	ROLLUP_NONE,
	ROLLUP_CORE,
	ROLLUP_PACKAGE,
	ROLLUP_NODE,
	ROLLUP_KIND,
};

enum group_by {
	GROUP_BY_NOTHING,
	GROUP_BY_COMM,
	GROUP_BY_USER,
	GROUP_BY_PARENT,
	GROUP_BY_COUNT,
};

extern const char *const group_by_names[GROUP_BY_COUNT];

/*
 * Which of a snapshot's rows make a pane, and how they are summed: the one filter of a drill-down.
 * Zeroed, it takes them all. It borrows its strings and its set of CPUs.
 */
struct focus {
	bool threads;		/* a task row for each thread, not each process */
	enum rollup rollup;	/* of CPU rows */
	enum group_by group_by; /* of task rows */

	const struct cpuset *cpus;   /* tasks and samples only while on these; may be NULL */
	const char *cgroup;	     /* only in this cgroup; may be NULL */
	int pid, tid;		     /* only this process or thread, when above 0 */
	int ppid;		     /* only this process's children, when above 0 */
	const char *comm, *user;     /* only tasks of this name, or of this user; may be NULL */
	const char *symbol, *object; /* only samples in this function; may be NULL */
	unsigned waits; /* only these off-CPU samples, as bits (1 << enum row_wait); 0 is all */
};

/* Whether a row of a snapshot passes the filter. */
bool focus_holds(const struct focus *focus, const struct row_key *key);

/* The name of the group that a task's row falls in. Never NULL. */
const char *focus_group_of(const struct focus *focus, const struct row_key *key);

#define ROLLUP_PLACE_SIZE 40

/* The `place` of the rolled-up row that a CPU is part of. */
char *rollup_place(const struct machine *machine, enum rollup rollup, int cpu,
		   char out[ROLLUP_PLACE_SIZE]);

#endif
