#ifndef PMTOP_COLLECT_SAMPLING_STATION_H
#define PMTOP_COLLECT_SAMPLING_STATION_H

#include "collect/sampling/ledger.h"
#include "collect/sampling/recipes.h"

/* The groups and their clocks are read at slightly different moments. */
#define STATION_FULL_COVERAGE 0.99

/* What sampling whole CPUs and sampling tasks have in common. */
struct station {
	const struct plan *plan;
	const struct scope *scope;
	struct sample_request wants; /* its `cgroup` is owned, its `cpus` unused */
	struct cpuset present, cpus; /* those that exist; those of them that are wanted */
	struct recipes recipes;
	struct inbox inbox;
	struct ledger ledger;
	struct station_cpu {
		struct mailbox *samples, *tasks;
	} * rings; /* by CPU id; each is made when first needed */
	int cpu_limit;

	/* In this interval: how long the groups were on the PMU, and were due to be. */
	uint64_t running_ns, due_ns;
	uint64_t began_ns; /* this interval's start */
	uint64_t lost;	   /* by the groups' own counts, since the start */
};

/* An event that reports what tasks do. */
struct tracker {
	int fd;
	int cpu;
	uint64_t running_ns;
};

const struct recipe *station_recipe_for(const struct station *station, int cpu);

/* Opens and starts a group. Its samples go to `box`, or with NULL to the ring of its CPU. */
int station_open_tap(struct station *station, const struct recipe *recipe, int pid,
		     struct site site, struct mailbox *box, struct tap **out);
void station_close_tap(struct station *station, struct tap *tap);

/* Updates the tap's total and adds to the station's `running_ns`. Gives the increase. */
int station_read_tap(struct station *station, struct tap *tap, struct counts *increase);

/*
 * Once the tap has been read and the rings drained. What has long waited for a sample becomes
 * unattributed, since in a later interval it would make a rate that never was.
 */
void station_settle_overdue(struct station *station, struct tap *tap);

/* As station_open_tap(), but for a tracker. An `urgent` one wakes pmtop with each record. */
int station_open_tracker(struct station *station, struct site site, struct mailbox *box,
			 bool urgent, struct tracker *tracker);

/* How long its tasks ran since the last call. */
uint64_t station_read_tracker(struct tracker *tracker);

/* The state and reason for events that failed to open with this -errno. */
struct reading station_failure(int error);

/* False if the deadline came first. */
bool station_drain(struct station *station, uint64_t deadline_ns);

#endif
