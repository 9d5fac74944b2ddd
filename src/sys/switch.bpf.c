/* Only helper calls touch the kernel's data here, so this needs no BTF, and loads quickly. */

#include "sys/switch.bpf.h"

/* By the address of the task, which is all that the fork hook can know of the child. */
MAP(pmtop_threads, BPF_MAP_TYPE_HASH, sizeof(__u64), sizeof(struct thread_state));

static __always_inline __u64 own_cgroup(void)
{
	return settings.by_cgroup ? bpf_get_current_cgroup_id() : 0;
}

static __always_inline void learn_ids(struct thread_state *thread, __u64 ids)
{
	struct bpf_pidns_info info = { .pid = (__u32)ids, .tgid = ids >> 32 };

	if (settings.namespace_inode &&
	    bpf_get_ns_current_pid_tgid(settings.namespace_device, settings.namespace_inode, &info,
					sizeof(info)))
		info.pid = info.tgid = -1;
	/* A thread that execs takes its leader's place. */
	if (thread->kernel_tid)
		thread->born = thread->process_born;
	else
		set_owner(thread, (__u32)bpf_get_current_uid_gid(), own_cgroup());
	thread->kernel_tid = (__u32)ids;
	thread->pid = (__s32)info.tgid;
	thread->tid = (__s32)info.pid;
}

static __always_inline struct thread_state *own_thread(struct cpu_state *cpu)
{
	__u64 task = bpf_get_current_task(), ids = bpf_get_current_pid_tgid();
	struct thread_state *thread;

	if (!ids)
		return &cpu->idle;
	thread = bpf_map_lookup_elem(&pmtop_threads, &task);
	if (!thread) {
		cpu->stand_in = (struct thread_state){ 0 };
		bpf_map_update_elem(&pmtop_threads, &task, &cpu->stand_in, BPF_NOEXIST);
		thread = bpf_map_lookup_elem(&pmtop_threads, &task);
	}
	if (!thread)
		thread = &cpu->stand_in;
	if (thread->kernel_tid != (__u32)ids)
		learn_ids(thread, ids);
	return thread;
}

static __always_inline void charge(struct cpu_state *cpu, struct thread_state *thread,
				   __u64 switches)
{
	__u32 uid = (__u32)bpf_get_current_uid_gid();
	__u64 cgroup_id = thread->kernel_tid ? own_cgroup() : 0;
	bool moved = owner_differs(thread, uid, cgroup_id);
	struct slice *slice = find_slice(cpu, thread);

	if (!slice)
		return;
	if (cpu->task != bpf_get_current_task() && cpu->last_ns) {
		cpu->trouble |= SLICE_UNREPORTED;
		slice->flags |= SLICE_SHARED;
	}
	cpu->task = bpf_get_current_task();
	charge_counters(cpu, slice, bpf_ktime_get_ns());
	slice->switches += switches;
	set_owner(thread, uid, cgroup_id);
	if (moved) {
		slice->flags |= SLICE_MOVED;
		slice = find_slice(cpu, thread);
		if (!slice)
			return;
		slice->flags |= SLICE_MOVED;
		slice->latest_ns = cpu->last_ns + 1;
	}
	slice->uid = uid;
	bpf_get_current_comm(slice->comm, sizeof(slice->comm));
}

SEC("raw_tp/sched_switch")
int pmtop_switch(struct bpf_raw_tracepoint_args *context)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return 0;
	if (cpu->last_ns && !cpu->busy)
		charge(cpu, own_thread(cpu), 1);
	cpu->task = context->args[2];
	return 0;
}

SEC("raw_tp/sched_exit_tp")
int pmtop_arrive(void *context)
{
	struct cpu_state *cpu = this_cpu();

	if (charge_unreported(cpu)) {
		cpu->task = bpf_get_current_task();
		cpu->busy = 0;
	}
	return 0;
}

/* Run on each CPU at the end of an interval, or a thread that never switches would be missed. */
SEC("raw_tp")
int pmtop_flush(struct bpf_raw_tracepoint_args *context)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu || cpu->busy)
		return SLICE_BUSY;
	charge(cpu, own_thread(cpu), 0);
	return end_interval(cpu, context->args[0]);
}

/* Interrupts are on in the next four hooks, and so may bring a flush: hence `busy`. */
SEC("raw_tp/task_newtask")
int pmtop_fork(struct bpf_raw_tracepoint_args *context)
{
	struct thread_state child = { .born = bpf_ktime_get_boot_ns() };
	bool is_thread = context->args[1] & CLONE_THREAD;
	struct cpu_state *cpu = this_cpu();
	const struct thread_state *parent;
	__u64 task = context->args[0];

	if (!cpu)
		return 0;
	cpu->busy = 1;
	parent = own_thread(cpu);
	child.process_born = is_thread ? parent->process_born : child.born;
	child.forked_by = is_thread ? parent->forked_by : parent->pid;
	child.flags = parent->flags & SLICE_FOLLOWED;
	cpu->busy = 0;
	if (bpf_map_update_elem(&pmtop_threads, &task, &child, BPF_ANY))
		shared.forks_lost++;
	return 0;
}

SEC("raw_tp/sched_process_exec")
int pmtop_follow(void *context)
{
	struct cpu_state *cpu = this_cpu();
	struct thread_state *thread;

	if (!cpu)
		return 0;
	cpu->busy = 1;
	thread = own_thread(cpu);
	/* What came before the exec was pmtop's doing. */
	if (thread->pid == (__s32)settings.command_pid && !(thread->flags & SLICE_FOLLOWED)) {
		if (cpu->last_ns)
			charge(cpu, thread, 0);
		thread->flags |= SLICE_FOLLOWED;
		thread->epoch++;
	}
	cpu->busy = 0;
	return 0;
}

/* It runs before the name changes, at an exec too. */
SEC("raw_tp/task_rename")
int pmtop_rename(struct bpf_raw_tracepoint_args *context)
{
	struct cpu_state *cpu = this_cpu();
	struct thread_state *thread;

	if (!cpu || context->args[0] != bpf_get_current_task())
		return 0;
	cpu->busy = 1;
	thread = own_thread(cpu);
	if (thread->pid == thread->tid && cpu->last_ns) {
		charge(cpu, thread, 0);
		thread->epoch++;
	}
	cpu->busy = 0;
	return 0;
}

SEC("raw_tp/sched_process_exit")
int pmtop_exit(void *context)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return 0;
	cpu->busy = 1;
	own_thread(cpu)->flags |= SLICE_EXITED;
	cpu->busy = 0;
	return 0;
}

SEC("raw_tp/sched_process_free")
int pmtop_free(struct bpf_raw_tracepoint_args *context)
{
	__u64 task = context->args[0];

	bpf_map_delete_elem(&pmtop_threads, &task);
	return 0;
}
