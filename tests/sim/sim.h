#ifndef PMTOP_SIM_SIM_H
#define PMTOP_SIM_SIM_H

/*
 * A scripted kernel, linked in place of sys/perf.c, sys/clock.c and sys/tracer.c. Time is virtual,
 * and each task gets its share of every instant, so every true count is a product of the script's
 * numbers. script.c lists the script's lines.
 */
#include <stdio.h>

#include "base/cpuset.h"
#include "sys/perf.h"

#define SIM_NAME_SIZE 48
#define SIM_ANY_CPU (-1)

struct sim_pmu {
	char name[SIM_NAME_SIZE];
	uint32_t type;
	bool core, device, modeless;
	bool samples, only_samples;
	unsigned max_precise;
	struct cpuset cpus; /* of a core PMU; empty for all */
	uint64_t counters;  /* a bit for each; 0 for a PMU that needs none */
	uint64_t held;	    /* those that a watchdog has taken */
};

/* An event that the kernel accepts. */
struct sim_rule {
	size_t pmu;
	uint32_t type;
	uint64_t config;
	bool any_config;
	int cpu;
	double per_ns;
	uint64_t counters;	 /* those that it can use; 0 if it needs none */
	uint64_t leader, behind; /* if not 0, the config that must lead its group, or precede it */
};

/* A task's part of one CPU. */
struct sim_stint {
	int pid, cpu;
	char comm[16];
	double share;
	double speed; /* multiplies the rates of core events */
	bool listed;  /* in /proc */
};

struct sim_member {
	const struct sim_rule *rule;
	struct sim_group *group; /* NULL once its group is dissolved */
	double count;
	uint64_t id;
	struct perf_event_attr attr;
	struct perf_event_mmap_page *ring; /* its own, or where its samples go; or NULL */
	uint64_t sample_count;
	double next_sample; /* by its count, or at a frequency by its group's running time */
};

struct sim_group {
	struct sim_member *members[PERF_GROUP_MAX];
	size_t count;
	const struct sim_pmu *hardware; /* or NULL */
	int tid, cpu;
	bool enabled, pinned, failed, dead;
	double enabled_ns, running_ns;
	struct sim_place *place;
	struct sim_group *next;
};

/* A CPU or a thread: what runs there, and the groups opened on it. */
struct sim_place {
	struct sim_group *groups;
	size_t *stints;
	size_t stint_count;
	double share, load; /* the sums of share, and of share times speed */
	uint64_t settled_ns;
};

struct sim_action {
	uint64_t at_ns;
	int cpu;
	bool online;
};

struct sim {
	bool loaded;
	uint64_t start_ns, now_ns;
	struct cpuset online;
	int paranoid;
	bool privileged, bpf, btf;
	bool no_extended_type;	 /* as on Arm before Linux 6.6 */
	bool must_exclude_guest; /* as with Apple's PMU */
	double idle_speed;
	char *sysfs, *procfs;
	FILE *log;

	struct sim_pmu *pmus;
	size_t pmu_count;
	struct sim_rule *rules;
	size_t rule_count;
	struct sim_stint *stints;
	size_t stint_count;
	struct sim_action *actions;
	size_t action_count, actions_done;

	struct sim_place *cpus;	   /* by id */
	struct sim_place *threads; /* by id; 0 is pmtop itself */
	size_t thread_count;
	size_t open_count, opens; /* now, and ever */
};

extern struct sim sim;

/* pmtop's sampling thread enters the kernel too. This holds a lock until the block's end. */
#define SIM_LOCK() __attribute__((cleanup(sim_unlock), unused)) int sim_locked = sim_lock()
int sim_lock(void);
void sim_unlock(const int *locked);

/* Reads the file that PMTOP_SIM names, unless a script is loaded already. */
void sim_start(void);

/* Replaces the script. Nothing may be open. */
void sim_load(const char *text);

/* Lets time pass, and takes CPUs offline and online on the way. */
void sim_advance(uint64_t to_ns);

/* Brings the counts of a place's groups up to now. Call it before changing them. */
void sim_settle(struct sim_place *place);

/* Writes the samples of the `elapsed_ns` in which the group went from `before` to its counts now.
 */
void sim_take_samples(const struct sim_group *group, const struct perf_group_values *before,
		      double elapsed_ns);
void sim_read_group(const struct sim_group *group, struct perf_group_values *values);

/* Whether the members of these groups can all have a counter that is not `taken`. */
bool sim_fits(const struct sim_group *const *groups, size_t count, uint64_t taken);

/* Marks pinned groups that cannot have their counters. */
void sim_judge_pinned(struct sim_place *place);

bool sim_pmu_covers(const struct sim_pmu *pmu, int cpu);

void sim_publish_online(void);
void sim_publish_proc(void);

/* The open event behind a descriptor, or NULL. */
struct sim_member *sim_member(int fd);

#endif
