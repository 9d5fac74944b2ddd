#ifndef PMTOP_SYS_WAIT_SAMPLE_H
#define PMTOP_SYS_WAIT_SAMPLE_H

/* Shared by the off-CPU BPF program and its reader. */

#include <linux/types.h>

#define WAIT_COMM_SIZE 16
#define WAIT_CGROUP_WORDS 8

/* The raw part of a sample, which is taken as the thread comes back onto a CPU. */
struct wait_sample {
	__u64 left_ns;
	/* What the sample stands for: a short wait is seldom chosen, and then weighs more. */
	__u64 asleep_ns, runq_ns;
	__u32 blocked;
	char waker[16];
};

struct wait_settings {
	__u64 namespace_inode;
	__u32 own_pid;
	__u32 listed_only; /* the processes and threads that are added, and those of these names */
	__u32 comm_count;
	__u32 children; /* and what they fork */
	__u32 by_user, uid;
	__u32 v1_cpu,
		v1_memory; /* whether the cgroup can be on these controllers' v1 hierarchies */
	__u64 cgroup_name[WAIT_CGROUP_WORDS]; /* the last part of its path, or empty */
};

struct wait_shared {
	__u64 began_ns;
	__u64 period_ns; /* a wait of this length is always chosen */
};

#endif
