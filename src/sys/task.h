#ifndef PMTOP_SYS_TASK_H
#define PMTOP_SYS_TASK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* What the kernel keeps about tasks for anyone to read, perf or no perf. */

/* Kernel threads have longer names than the 15 bytes of others. */
#define TASK_COMM_SIZE 64

enum task_figure {
	TASK_CPU_NS,
	TASK_FAULTS,
	TASK_MINOR_FAULTS,
	TASK_MAJOR_FAULTS,
	TASK_SWITCHES,
	TASK_PREEMPTIONS,
	TASK_USER_NS, /* this and the next are sampled at the scheduler's tick */
	TASK_SYSTEM_NS,
	TASK_READ_BYTES,
	TASK_WRITE_BYTES,
	TASK_RUNQ_NS,
	TASK_BLOCKED_NS,
	TASK_DISK_WAIT_NS,
	TASK_LOCK_WAIT_NS,
	TASK_SLEEP_NS,
	TASK_RUNQ_MAX_NS,
	TASK_FIGURE_COUNT,
};

/* Since the task began. */
struct task_usage {
	uint64_t figures[TASK_FIGURE_COUNT];
	uint64_t peak_rss_bytes; /* only in a final usage */
	unsigned missing;	 /* bit (1 << figure) for each that is not known */
	unsigned rough;		 /* likewise, for each that is only an estimate */
};

struct task_stat {
	char comm[TASK_COMM_SIZE];
	char state;   /* the letter of ps */
	bool dead;    /* a zombie */
	bool exiting; /* or that */
	int parent;
	bool running, kernel_thread;
	bool before_exec; /* it has been forked, and still runs its parent's program */
	uint64_t start_ticks;
	uint64_t stack_start; /* differs after an exec; 0 unless the task may be traced */
	int thread_count;
	int last_cpu;
	uint64_t rss_bytes;
	struct task_usage own;	    /* time in whole ticks; no switches */
	struct task_usage children; /* likewise, of those that it has waited for */
};

struct task_status {
	int pid;
	uid_t uid; /* the real one */
	uint64_t switches, preemptions;
	uint64_t rss_bytes, peak_rss_bytes;
	int innermost_tid; /* as the task knows itself */
	bool nested;	   /* it lives in a pid namespace below that of /proc */
};

/* With `tid` 0, the whole process. These return 0 or -errno. */
int task_read_stat(int pid, int tid, struct task_stat *stat);
int task_read_status(int tid, struct task_status *status);

struct task_schedstat {
	uint64_t cpu_ns, runq_ns;
	uint64_t arrivals; /* on a CPU; unlike the time, it is never behind */
};

/* A thread's or a process's time on a CPU, exact as of the last tick or switch. */
int task_read_schedstat(int pid, int tid, struct task_schedstat *schedstat);
/* The same from an open /proc/PID/task, which spares the kernel most of the path. */
int task_read_schedstat_at(int threads_directory, int tid, struct task_schedstat *schedstat);
int task_read_process_ns(int pid, uint64_t *cpu_ns);

/* Sets the storage figures of a thread, or with `tid` 0 of a process and its reaped children. */
int task_read_io(int pid, int tid, struct task_usage *usage);
/* By pidfd, and only if the pid still is that of the process born then, in ns since boot. */
int task_signal(int pid, uint64_t born_ns, int number);

int task_read_rss(int pid, uint64_t *bytes);

/* Of a child that has ended, with the children it waited for. It is left to be reaped. */
bool task_read_final_usage(int pid, struct task_usage *usage);

/* These return NULL where there is none; the caller frees the text. */
char *task_read_cmdline(int pid);
/* Its path on the v1 hierarchy that has this controller; on v2 if that is NULL. */
char *task_read_cgroup_in(int tid, const char *controller);
/* Its v2 path; where that is the root, its path under the v1 cpu or memory controller. */
char *task_read_cgroup(int tid);
/* Turns arguments that end in NULs into one line, in place. */
char *task_join_arguments(char *text, size_t size);

/* Reads a task's memory without stopping it. Returns how many bytes it could. */
size_t task_read_memory(int tid, uint64_t address, void *out, size_t size);

/* How many threads the machine has now, or 0. */
size_t task_count_threads(void);

/* Whether pmtop has the capabilities that tracing with BPF needs. */
bool task_may_use_bpf(void);
bool task_is_admin(void);
bool kernel_is_at_least(int major, int minor);

#endif
