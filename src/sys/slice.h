#ifndef PMTOP_SYS_SLICE_H
#define PMTOP_SYS_SLICE_H

/* Shared by the BPF programs and their reader. */

#include <linux/types.h>

#define SLICE_MAX_READS 128
#define SLICE_TEXT_SIZE 1024
/* Set in the id of a v1 cgroup, which stands in for a task's v2 cgroup when that is the root. */
#define SLICE_CGROUP_V1_CPU (1ULL << 63)
#define SLICE_CGROUP_V1_MEMORY (1ULL << 62)

enum slice_flag {
	SLICE_EXITED = 1,
	SLICE_FOLLOWED = 2, /* the launched command or one of its descendants */
	SLICE_MOVED = 4,    /* its user or cgroup changed while it ran, at an unknown moment */
	SLICE_SHARED = 8,   /* it holds the counts of a task whose switch was not reported */
	SLICE_KERNEL_THREAD = 16, /* known only with BTF */
	SLICE_MAYBE_LOCK = 32,	  /* a wait that it ends had SLICE_WAIT_MAYBE_LOCK */
};

/* What a thread waits for when it is off the CPU. */
enum slice_wait {
	SLICE_WAIT_RUNQ,
	SLICE_WAIT_BLOCKED,
	SLICE_WAIT_DISK, /* a part of `blocked`, or of sleep */
	SLICE_WAIT_LOCK, /* a part of sleep */
	SLICE_WAIT_COUNT,
	SLICE_WAIT_MAYBE_LOCK = SLICE_WAIT_COUNT, /* not timed: a lock's wait, or a condition's */
};

/* The kernel's own accounts of a task, which move only while it runs. */
enum slice_account {
	SLICE_MINOR_FAULTS,
	SLICE_MAJOR_FAULTS,
	SLICE_USER_NS,
	SLICE_SYSTEM_NS,
	SLICE_PREEMPTIONS,
	SLICE_READ_BYTES,
	SLICE_WRITE_BYTES,
	SLICE_ACCOUNT_COUNT,
};

struct slice_key {
	__u64 thread_born; /* in ns since boot; without BTF, 0 if it is older than the tracing */
	__u32 kernel_tid : 24;
	__u32 interval : 8; /* numbered; a CPU back from being offline still has an old one */
	__u16 cpu;
	__u16 epoch; /* steps when the thread's user, cgroup, name or SLICE_FOLLOWED changes */
};

struct slice_counts {
	__u64 count, enabled_ns, running_ns;
};

/* What one thread did on one CPU in one interval. */
struct slice {
	__u64 on_ns;
	__u64 switches;
	__u64 latest_ns; /* when it last left the CPU, and so how new the fields below are */
	__u64 process_born;
	__u64 cgroup_id; /* 0 unless asked for */
	__s32 pid, tid;	 /* 0: idle. -1: outside the pid namespace, or the table was full */
	union {
		__s32 forked_by;      /* the process that made its process, or 0 */
		__s32 unreported_pid; /* in a spare slice: one whose switch was not reported */
	};
	__u32 uid;
	char comm[16];
	__u8 flags;
	__u8 used;

	/* Only with BTF. */
	__u8 waiting; /* bits (1 << enum slice_wait): how it left */
	char state;   /* the letter of ps */
	__s32 ppid;
	__u32 thread_count;
	__u32 peak_rss_pages;		  /* of a process that has exited */
	__u64 waits_ns[SLICE_WAIT_COUNT]; /* that ended on this CPU, whenever they began */
	__u64 longest_runq_ns;
	__u64 accounts[SLICE_ACCOUNT_COUNT];

	struct slice_counts reads[];
};

/* An element of the array that is tried before the hash tables: the CPUs' slots, then their rings.
 */
struct slice_slot {
	struct slice_key key;
	struct slice slice;
};

/* A thread that is on a run queue, and not running. */
struct slice_runnable {
	__u64 waited_ns, born, process_born;
	__s32 pid, tid;
};

/* A name that /proc or the cgroup tree may have lost by the interval's end. */
struct slice_name {
	__u64 id;  /* a removed cgroup's, or the start time of a process */
	__s32 pid; /* that process, whose arguments follow; for a path, minus its hierarchy's id */
	__u32 size;
	char text[SLICE_TEXT_SIZE];
};

struct slice_settings {
	__u64 namespace_device, namespace_inode; /* 0: the kernel's own ids */
	__u32 read_count;
	__u32 slot_count;  /* for each CPU and interval; a power of two */
	__u32 ring_count;  /* for each CPU */
	__u32 first_ring;  /* its index in the array */
	__u32 command_pid; /* followed from its exec on */
	__u32 by_cgroup, by_user, by_name;
	__u32 v1_cpu,
		v1_memory; /* whether cgroups are named on these controllers' v1 hierarchies */
	__u32 v1_only;	   /* and on that one even where a task has a v2 cgroup */
	__u32 waits;
	__u32 futex_call, flock_call, fcntl_call; /* this architecture's system call numbers */
};

/* Memory that both sides use while the programs run. */
struct slice_shared {
	__u64 ring_head, flushed_ns; /* of the CPU that was flushed last */
	__u32 wants_cmdlines;
	__u32 has_names;  /* the ring of names has been written to */
	__u32 forks_lost; /* steps when there is no room to follow a new task */
};

enum slice_flush_result {
	SLICE_SPILLED = 1,
	SLICE_OVERFLOWED = 2,
	SLICE_BUSY = 4,	      /* stands alone */
	SLICE_UNREPORTED = 8, /* a task left the CPU without the tracepoint */
	/* The bits from this one up count the CPU's run queue. */
	SLICE_RUNNABLE_UNIT = 16,
};

#endif
