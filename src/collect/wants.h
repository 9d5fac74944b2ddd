#ifndef PMTOP_COLLECT_WANTS_H
#define PMTOP_COLLECT_WANTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/cpuset.h"
#include "model/query.h"

/* Which CPUs and tasks are watched. Each part that is set narrows it; zeroed, it is everything. */
struct scope {
	const struct cpuset *cpus; /* may be NULL */
	int *pids;
	size_t pid_count;
	int *tids; /* watched beside `pids` */
	size_t tid_count;
	bool by_user;
	uid_t uid;
	const char *cgroup; /* a v2 path, with what lies below it; may be NULL */
	/* A launched command, held before its exec until collection has begun, and its children. */
	pid_t command;
};

struct sampling_wants {
	/* The pane whose events each sample reads; NULL stops sampling. */
	const struct query_pane *columns;
	int leader;	       /* an index in the query's events, or -1: cycles, else cpu-clock */
	uint64_t frequency_hz; /* -F, or 0 */
	uint64_t period;       /* -c, or 0 */
	bool keep_samples;     /* fill the sample table too */
	bool impatient;	       /* keys are waiting: show "[loading]" rather than wait for symbols */
	/* A drill-down narrows the scope. */
	int pid, tid;		   /* when above 0 */
	const struct cpuset *cpus; /* may be NULL; copied */
	const char *cgroup;	   /* may be NULL; copied */
};

/* What the front end needs now. Nothing else is counted. */
struct wants {
	unsigned kinds; /* bit (1 << kind) for each kind of pane; `sampling` governs functions */
	bool threads;
	bool idle_tasks; /* rows for tasks that did not run; costs a scan of /proc */
	bool cmdlines;
	struct sampling_wants sampling;
};

#endif
