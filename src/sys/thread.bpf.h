#ifndef PMTOP_SYS_THREAD_BPF_H
#define PMTOP_SYS_THREAD_BPF_H

/* With BTF: who a thread is and whose, kept in the task's own storage. */

#include "sys/kernel.bpf.h"
#include "sys/switch.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread_state);
} pmtop_threads SEC(".maps");

static __always_inline __u64 v1_cgroup(const struct css_set *set, __u64 controller, __u64 tag)
{
	const struct cgroup *cgroup = v1_cgroup_of(set, controller);

	if (!settings.v1_only && !BPF_CORE_READ(cgroup, level))
		return 0;
	return BPF_CORE_READ(cgroup, kn, id) | tag;
}

static __always_inline __u64 cgroup_of(__u64 css_set)
{
	const struct css_set *set = (const void *)css_set; /* NOLINT(performance-no-int-to-ptr) */
	__u64 id = 0;

	if (settings.v1_only || !BPF_CORE_READ(set, dfl_cgrp, level)) {
		if (settings.v1_cpu)
			id = v1_cgroup(set, looked_up.cpu_controller, SLICE_CGROUP_V1_CPU);
		if (settings.v1_memory && !id)
			id = v1_cgroup(set, looked_up.memory_controller, SLICE_CGROUP_V1_MEMORY);
	}
	return id ? id : BPF_CORE_READ(set, dfl_cgrp, kn, id);
}

static __always_inline __u64 css_set_of(const struct task_struct *task)
{
	return settings.by_cgroup ? (__u64)task->cgroups : 0;
}

/* A freed css_set's address can come back as another's, so `afresh` looks even at the same one. */
static __always_inline void learn_owner(struct thread_state *thread, __u32 uid, __u64 css_set,
					bool afresh)
{
	bool changed = settings.by_cgroup && (afresh || css_set != thread->css_set);

	set_owner(thread, uid, changed ? cgroup_of(css_set) : thread->cgroup_id);
	thread->css_set = css_set;
}

static __always_inline void learn_ids(struct thread_state *thread, const struct task_struct *task)
{
	thread->kernel_tid = task->pid;
	thread->born = task->start_boottime;
	thread->process_born = task->group_leader->start_boottime;
	thread->pid = task_id_in(task->group_leader, settings.namespace_inode);
	thread->tid = task_id_in(task, settings.namespace_inode);
}

static __always_inline struct thread_state *storage_of(struct task_struct *task)
{
	return bpf_task_storage_get(&pmtop_threads, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* A thread that execs swaps ids with its leader. */
static __always_inline bool knows_ids(const struct thread_state *thread,
				      const struct task_struct *task)
{
	return thread->kernel_tid == task->pid;
}

static __always_inline struct thread_state *thread_of(struct task_struct *task)
{
	struct thread_state *thread = storage_of(task);

	if (thread && !knows_ids(thread, task))
		learn_ids(thread, task);
	return thread;
}

#endif
