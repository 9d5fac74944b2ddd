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
	TASK_FIGURE_COUNT,
};

/* Since the task began. */
struct task_usage {
	uint64_t figures[TASK_FIGURE_COUNT];
};

struct task_stat {
	char comm[TASK_COMM_SIZE];
	char state; /* the letter of ps */
	bool dead;  /* a zombie */
	int parent;
	bool running;
	bool before_exec; /* it has been forked, and still runs its parent's program */
	uint64_t start_ticks;
	int thread_count;
	int last_cpu;
	uint64_t rss_bytes;
	struct task_usage own;	    /* time in whole ticks; no switches */
	struct task_usage children; /* likewise, of those that it has waited for */
};

struct task_status {
	int pid;
	uid_t uid; /* the real one */
	uint64_t switches;
	bool nested; /* it lives in a pid namespace below that of /proc */
};

/* With `tid` 0, the whole process. These return 0 or -errno. */
int task_read_stat(int pid, int tid, struct task_stat *stat);
int task_read_status(int tid, struct task_status *status);

/* A thread's or a process's time on a CPU, exact as of the last tick or switch. */
int task_read_thread_ns(int pid, int tid, uint64_t *cpu_ns);
int task_read_process_ns(int pid, uint64_t *cpu_ns);

/* Of a child that has ended, with the children it waited for. It is left to be reaped. */
bool task_read_final_usage(int pid, struct task_usage *usage);

/* These return NULL where there is none; the caller frees the text. */
char *task_read_cmdline(int pid);
char *task_read_cgroup(int tid); /* its v2 path */

/* How many threads the machine has now, or 0. */
size_t task_count_threads(void);

#endif
