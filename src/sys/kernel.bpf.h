#ifndef PMTOP_SYS_KERNEL_BPF_H
#define PMTOP_SYS_KERNEL_BPF_H

/* The few kernel fields that the BPF programs read. libbpf finds their offsets in BTF. */

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define TASK_INTERRUPTIBLE 0x1
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED 0x4
#define TASK_TRACED 0x8
#define TASK_DEAD 0x80
#define TASK_NOLOAD 0x400
#define PF_KTHREAD 0x200000
#define PID_MAX_LEVELS 33

#define RELOCATED __attribute__((preserve_access_index))

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
struct pid_namespace {
	struct ns_common {
		unsigned inum;
	} RELOCATED ns;
} RELOCATED;

struct upid {
	int nr;
	struct pid_namespace *ns;
} RELOCATED;

struct pid {
	unsigned level;
	struct upid numbers[1];
} RELOCATED;

struct kernfs_node {
	__u64 id;
	const char *name;
} RELOCATED;

struct cgroup_root {
	int hierarchy_id;
} RELOCATED;

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
} RELOCATED;

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	struct cgroup_root *root;
	int level;
} RELOCATED;

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
} RELOCATED;

enum cgroup_subsys_id {
	cpu_cgrp_id,
	memory_cgrp_id,
};

struct cred {
	struct {
		unsigned val;
	} RELOCATED uid;
} RELOCATED;

struct signal_struct {
	int nr_threads;
	unsigned long maxrss;
} RELOCATED;

struct mm_struct {
	unsigned long arg_start, arg_end;
} RELOCATED;

struct rq {
	unsigned nr_running;
	__u64 clock;
} RELOCATED;

struct cfs_rq {
	struct rq *rq;
} RELOCATED;

struct task_struct {
	unsigned __state, flags;
	int on_cpu, wake_cpu, pid, tgid;
	unsigned in_iowait : 1;
	struct sched_info {
		unsigned long long run_delay, last_arrival, last_queued;
	} RELOCATED sched_info;
	struct sched_entity {
		struct cfs_rq *cfs_rq;
	} RELOCATED se;
	struct task_io_accounting {
		__u64 read_bytes, write_bytes;
	} RELOCATED ioac;
	__u64 utime, stime, start_time, start_boottime;
	unsigned long nivcsw, min_flt, maj_flt;
	char comm[16];
	struct task_struct *real_parent, *group_leader;
	struct pid *thread_pid;
	const struct cred *real_cred;
	struct signal_struct *signal;
	struct mm_struct *mm;
	struct css_set *cgroups;
} RELOCATED;

struct bpf_iter_meta {
	struct seq_file *seq;
} RELOCATED;

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
} RELOCATED;

struct pt_regs___x86 {
	unsigned long orig_ax, si, dx;
} RELOCATED;

struct pt_regs___arm64 {
	__u64 regs[31];
	__s32 syscallno;
} RELOCATED;

struct pt_regs___ppc {
	unsigned long gpr[32];
} RELOCATED;
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/*
 * The kernel's loader searches all of its types whenever a program turns from one of these to
 * `struct pid` or `struct css_set`, as they share a place in its cache. So they are looked up once.
 */
struct {
	__u32 namespace_inode_offset, cpu_controller, memory_controller;
} looked_up SEC(".data");

SEC("raw_tp")
int pmtop_look_up(void *context)
{
	looked_up.namespace_inode_offset = bpf_core_field_offset(struct pid_namespace, ns.inum);
	looked_up.cpu_controller = bpf_core_enum_value(enum cgroup_subsys_id, cpu_cgrp_id);
	looked_up.memory_controller = bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id);
	return 0;
}

static __noinline int id_in_namespace(const struct pid *pid, __u64 namespace_inode)
{
	unsigned level = pid->level;

	for (unsigned i = 1; i < PID_MAX_LEVELS && i <= level; i++) {
		const struct upid *id = (const void *)((const char *)pid->numbers +
						       i * bpf_core_type_size(struct upid));
		unsigned inode = 0;

		bpf_probe_read_kernel(&inode, sizeof(inode),
				      (const char *)BPF_CORE_READ(id, ns) +
					      looked_up.namespace_inode_offset);
		if (inode == namespace_inode)
			return BPF_CORE_READ(id, nr);
	}
	return -1;
}

/* A thread's id in the pid namespace with this inode, or -1. Inode 0 is the initial one. */
static __always_inline int task_id_in(const struct task_struct *task, __u64 namespace_inode)
{
	return namespace_inode && task->pid ? id_in_namespace(task->thread_pid, namespace_inode)
					    : task->pid;
}

static __always_inline const struct cgroup *v1_cgroup_of(const struct css_set *set,
							 __u64 controller)
{
	const struct cgroup_subsys_state *state = 0;

	bpf_probe_read_kernel(&state, sizeof(void *),
			      (const char *)set->subsys + controller * sizeof(void *));
	return BPF_CORE_READ(state, cgroup);
}

/* Not in a kernel without group scheduling. A task of any class has this link. */
static __always_inline bool has_run_queue(const struct task_struct *task)
{
	return bpf_core_field_exists(task->se.cfs_rq);
}

static __always_inline const struct rq *run_queue_of(const struct task_struct *task)
{
	return has_run_queue(task) ? task->se.cfs_rq->rq : 0;
}

static __always_inline __u64 queue_clock_of(const struct task_struct *task)
{
	return has_run_queue(task) ? task->se.cfs_rq->rq->clock : 0;
}

static __always_inline bool state_is_blocked(unsigned state)
{
	return (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
}

#endif
