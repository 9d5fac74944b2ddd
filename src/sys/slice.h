#ifndef PMTOP_SYS_SLICE_H
#define PMTOP_SYS_SLICE_H

/* Shared by the BPF program and its reader. */

#include <linux/types.h>

#define SLICE_MAX_READS 128

enum slice_flag {
	SLICE_EXITED = 1,
	SLICE_FOLLOWED = 2, /* the launched command or one of its descendants */
};

struct slice_key {
	__u64 thread_born; /* when it was forked; 0 if that was before tracing began */
	__u64 cgroup_id;   /* 0 unless asked for */
	__u32 kernel_tid;
	__u32 uid; /* 0 unless asked for */
	__u32 cpu;
	__u16 followed;
	__u16 interval; /* numbered; a CPU back from being offline still has an old one */
};

struct slice_counts {
	__u64 count, enabled_ns, running_ns;
};

/* What one thread did on one CPU in one interval. */
struct slice {
	__u64 on_ns;
	__u64 switches;
	__u64 latest_ns; /* when it last left the CPU, and so how new `comm` is */
	__u64 process_born;
	__s32 pid, tid; /* 0: idle. -1: outside the pid namespace, or the table was full */
	__u32 flags;
	__u32 in_cgroup; /* the one that the tracer was given, or one below it */
	char comm[16];
	struct slice_counts reads[];
};

struct slice_settings {
	__u64 namespace_device, namespace_inode; /* 0: the kernel's own ids */
	__u32 read_count;
	__u32 command_pid; /* followed from its exec on */
	__u32 by_cgroup, by_user;
};

struct slice_lineage {
	__u64 thread_born, process_born;
	__s32 pid, tid; /* saved at exit, since a reaped task has no id in its namespace */
	__u32 flags;
	__u32 unused;
};

enum slice_flush_result {
	SLICE_FLUSHED,
	SLICE_OVERFLOWED,
	SLICE_BUSY,
};

#endif
