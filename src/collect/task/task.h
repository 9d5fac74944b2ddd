#ifndef PMTOP_COLLECT_TASK_TASK_H
#define PMTOP_COLLECT_TASK_TASK_H

#include <stdbool.h>
#include <stdint.h>
#include <uthash.h>

#include "sys/task.h"

enum task_fact {
	TASK_STAT = 1, /* born, comm, state, ppid, thread_count */
	TASK_UID = 2,
	TASK_CGROUP = 4,
	TASK_CMDLINE = 8,
};

/* A process's resident memory from one interval to the next. */
struct task_memory {
	uint64_t bytes, previous_bytes, peak_bytes;
	uint64_t interval; /* in which `bytes` was set */
	bool has_previous;
	/* A rise: when and from where it began, its highest point, and when that last moved. */
	uint64_t rise_began_ns, rise_floor_bytes, rise_top_bytes, rise_top_ns;
	uint32_t rise_steps;
};

/* A thread. Its leader also stands for the process. Ids are those of the /proc in use. */
struct task {
	int pid, tid;
	uint64_t born; /* as a row's `thread_born` */
	struct task *leader;
	/* The facts that are up to date. A source that learns one by itself sets it, and its bit.
	 */
	unsigned known;
	int ppid;	       /* the leader's counts; -1 until known */
	uint32_t uid;	       /* the real one, or ROW_NO_UID */
	uint32_t thread_count; /* the leader's counts */
	char *cmdline;	       /* the leader's counts */
	char *cgroup;
	char state;
	bool exited;   /* its id may be another's by now, so /proc is no longer asked */
	bool followed; /* a source saw it descend from what the scope names */
	char comm[TASK_COMM_SIZE];
	uint64_t ran_ns;	   /* clock_now_ns() when it last ran, or 0 */
	uint64_t busy_ns;	   /* likewise, of the last interval in which it was busy */
	struct task_memory memory; /* the leader's counts */
	/* The table's own. */
	uint64_t used_interval, ran_interval;
	uint32_t member_count;
	UT_hash_handle hh;
};

/* Reads those of `facts` that are not up to date. A task that is gone keeps what it had. */
void task_load(struct task *task, unsigned facts);

void task_take_stat(struct task *task, const struct task_stat *stat);

/* Forgets what belonged to the program that the process ran before. */
void task_execed(struct task *task);

/* A time since boot, or /proc's start ticks, as `born`. */
uint64_t task_born_at(uint64_t boot_ns);
uint64_t task_born_of_stat(const struct task_stat *stat);

#endif
