#ifndef PMTOP_SYS_WAIT_SAMPLE_H
#define PMTOP_SYS_WAIT_SAMPLE_H

/* Shared by the off-CPU BPF program and its reader. */

#include <linux/types.h>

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
	__u32 listed_only, children;
	__u32 unused;
};

struct wait_shared {
	__u64 began_ns;
	__u64 period_ns; /* a wait of this length is always chosen */
};

#endif
