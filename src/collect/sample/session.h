#ifndef PMTOP_COLLECT_SAMPLE_SESSION_H
#define PMTOP_COLLECT_SAMPLE_SESSION_H

#include "collect/sample/group_plans.h"
#include "collect/sample/records.h"

/* The groups and their clocks are read at slightly different moments. */
#define SESSION_FULL_COVERAGE 0.99

/* What sampling whole CPUs and sampling tasks have in common. */
struct session {
	const struct plan *plan;
	const struct scope *scope;
	struct sample_request request; /* its `cgroup` is owned, its `cpus` unused */
	struct cpuset present, cpus;   /* those that exist; those of them that are wanted */
	struct group_plans group_plans;
	struct ring_set ring_set;
	struct records records;
	struct session_cpu {
		struct sample_ring *samples, *tasks;
	} * rings; /* by CPU id; each is made when first needed */
	int cpu_limit;
	size_t sample_ring_bytes;

	/* In this interval: how long the groups were on the PMU, and were due to be. */
	uint64_t running_ns, due_ns;
	uint64_t began_ns; /* this interval's start */
	uint64_t lost;	   /* by the groups' own counts, since the start */
};

/* An event that reports what tasks do. */
struct sideband {
	int fd;
	int cpu;
	uint64_t running_ns;
};

const struct group_plan *session_group_plan_for(const struct session *session, int cpu);

/* Chooses one size for the CPUs' rings, so that all of them fit in locked memory. */
void session_size_rings(struct session *session);
/* Sends an event's samples to the ring of its CPU. */
int session_redirect(struct session *session, int cpu, int fd);
/* Opens and starts a group. Its samples go to `buffer`, or with NULL to the ring of its CPU. */
int session_open_evlist(struct session *session, const struct group_plan *group_plan, int pid,
			struct event_target target, struct sample_ring *buffer,
			struct evlist **out);
void session_close_evlist(struct session *session, struct evlist *evlist);

/* Updates the sampling group's total and adds to the session's `running_ns`. Gives the increase. */
int session_read_evlist(struct session *session, struct evlist *evlist, struct counts *increase);

/*
 * Once the sampling group has been read and the rings drained. What has long waited for a sample
 * becomes unattributed, since in a later interval it would make a rate that never was.
 */
void session_flush_unsampled(struct session *session, struct evlist *evlist);

/* As session_open_evlist(), but for a sideband event. An `urgent` one wakes pmtop with each record.
 */
int session_open_sideband(struct session *session, struct event_target target,
			  struct sample_ring *buffer, bool urgent, struct sideband *sideband);

/* How long its tasks ran since the last call. */
uint64_t session_read_sideband(struct sideband *sideband);

/* The state and reason for events that failed to open with this -errno. */
struct reading session_failure(int error);

/* False if the deadline came first. */
bool session_drain(struct session *session, uint64_t deadline_ns);

#endif
