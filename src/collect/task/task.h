#ifndef PMTOP_COLLECT_TASK_TASK_H
#define PMTOP_COLLECT_TASK_TASK_H

#include <stdbool.h>
#include <stdint.h>

#include "base/hash_table.h"
#include "sys/slice.h"
#include "sys/task.h"

/* Of a task's name, by the kernel. /proc has more of a kernel thread's. */
#define TASK_KEPT_NAME_BYTES 15

enum task_fact {
	TASK_STAT = 1, /* born, comm, state, ppid, thread_count */
	TASK_UID = 2,
	TASK_CGROUP = 4,
	TASK_CMDLINE = 8,
};

/* A process's resident memory from one interval to the next. */
struct task_memory {
	uint64_t bytes, previous_bytes, peak_bytes;
	uint64_t exit_peak_bytes; /* BPF's figure for a process that has exited */
	uint64_t interval;	  /* in which `bytes` was set */
	bool has_previous, hidden, peak_unseen, is_kernel_thread;
	/* A rise: when and from where it began, its highest point, and when that last moved. */
	uint64_t rise_began_ns, rise_floor_bytes, rise_top_bytes, rise_top_ns;
	uint32_t rise_steps;
};

/* A thread's waits from one interval to the next. Arrays are by enum slice_wait. */
struct task_waits {
	unsigned waiting; /* bits: what it was waiting for at the last interval's end */
	uint64_t open_ns[SLICE_WAIT_COUNT];  /* how long its present wait has lasted */
	uint64_t shown_ns[SLICE_WAIT_COUNT]; /* the part of that which rows have shown */
	uint64_t owed_ns;   /* of run-queue waits, for which the last interval had no room */
	uint64_t queued_ns; /* it was found on a run queue after this long, in this interval */
	double user_share;  /* of its time, when a tick last hit it */
};

/* A thread. Its leader also stands for the process. Ids are those of the /proc in use. */
struct task {
	int pid, tid;
	uint64_t born; /* as a row's `thread_born` */
	uint64_t
		stamp; /* BPF's start time for it, which tells apart users of an id within a tick */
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
	bool exited;	    /* its id may be another's by now, so /proc is no longer asked */
	bool followed;	    /* a source saw it descend from what the scope names */
	bool unrelated;	    /* it is known not to descend from that */
	bool renamed;	    /* a leader: since its figures were last read from /proc */
	bool stat_is_stale; /* it has run since its faults and state were last read from /proc */
	bool was_shown, was_outside; /* its last slice was in the scope, or outside; or neither */
	int last_cpu;
	char comm[TASK_COMM_SIZE];
	uint64_t ran_ns;	   /* clock_now_ns() when it last ran, or 0 */
	uint64_t busy_ns;	   /* likewise, of the last interval in which it was busy */
	struct task_memory memory; /* the leader's counts */
	struct task_waits waits;
	struct task_usage *usage;	/* /proc's figures at the last read, or NULL */
	uint64_t stack_start, arrivals; /* likewise */
	uint64_t stale_ns;		/* its time on a CPU while `stat_is_stale` */
	size_t listed_index;		/* the source's own */
	uint64_t row_interval; /* the source's number for the last interval with a row for it */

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

/* Keeps the task's address valid from one interval to the next, until it is released. */
static inline struct task *task_hold(struct task *task)
{
	task->member_count++;
	return task;
}

static inline void task_release(struct task *task)
{
	task->member_count--;
}

/* Stands for `count` quiet threads of the process when a key is made. The table does not have it.
 */
struct task task_of_quiet_threads(struct task *leader, uint32_t count);

/* Drops /proc's figures, which are then no baseline. */
void task_forget_usage(struct task *task);
/* Whether a start time from /proc, or from BPF, can be this task's. */
bool task_was_born_at(const struct task *task, uint64_t born, bool from_bpf);
/* A time since boot, or /proc's start ticks, as `born`. */
uint64_t task_born_at(uint64_t boot_ns);
uint64_t task_born_of_stat(const struct task_stat *stat);

#endif
