#ifndef PMTOP_SYS_USUAL_SWITCH_BPF_H
#define PMTOP_SYS_USUAL_SWITCH_BPF_H

/*
 * A short way through the switch of a thread that already has its slice, and of which only the
 * times have moved. The slice shows that charge_slice() and note_state() have seen the thread.
 *
 * In a server the hook runs with cold caches, so its cost grows with its length and with each jump
 * that it takes. Clang lays out BPF with little regard for branch hints; hence the arithmetic.
 */

#include "sys/charge.bpf.h"

extern void *bpf_rdonly_cast(const void *address, __u32 type) __ksym __weak;

/* The key has the task's own id, so a thread that an exec has given another is not found. */
static __always_inline struct slice *find_in_first_slot(const struct cpu_state *cpu,
							const struct task_struct *task,
							const struct thread_state *thread)
{
	__u32 index = slot_index(bpf_get_smp_processor_id(), cpu->interval, task->pid);
	struct slice_slot *slot = bpf_map_lookup_elem(&pmtop_slots, &index);

	if (!slot || !slot->slice.used || slot->key.thread_born != thread->born ||
	    slot->key.kernel_tid != task->pid || slot->key.epoch != thread->epoch ||
	    slot->key.interval != cpu->interval)
		return 0;
	return &slot->slice;
}

/* Whether the switch before was the one that brought it on, and its accounts are as they were. */
static __always_inline bool has_only_run(const struct cpu_state *cpu,
					 const struct task_struct *task)
{
	__u64 accounts[SLICE_ACCOUNT_COUNT] = { 0 };

	if (cpu->task != (__u64)task || cpu->wait_is_charged)
		return false;
	read_accounts(task, accounts);
	return sum_of_rare(accounts) == cpu->rare_sum;
}

static __always_inline bool has_same_owner(const struct cpu_state *cpu,
					   const struct task_struct *task,
					   const struct thread_state *thread,
					   const struct slice *slice)
{
	if (settings.by_user &&
	    (cpu->uid != thread->uid || task->real_cred->uid.val != thread->uid))
		return false;
	return !settings.by_cgroup ||
	       (cpu->css_set == thread->css_set && (__u64)task->cgroups == thread->css_set &&
		slice->cgroup_id == thread->cgroup_id);
}

static __always_inline void charge_usual_wait(const struct cpu_state *cpu,
					      const struct task_struct *task,
					      struct thread_state *thread, struct slice *slice,
					      __u64 now_ns)
{
	__u64 run_delay = task->sched_info.run_delay, runq_ns = run_delay - thread->run_delay;

	thread->run_delay = run_delay;
	add_runq_wait(slice, runq_ns);
	if (thread->waiting > 1 << SLICE_WAIT_RUNQ)
		add_sleep(slice, thread->waiting,
			  (__s64)(cpu->last_ns - thread->left_ns - runq_ns));
	thread->left_ns = now_ns;
}

/* A cast of their address spares the call of a helper. */
static __always_inline const void *registers_of(struct task_struct *task,
						const struct thread_state *thread, bool can_cast)
{
	/* NOLINTBEGIN(performance-no-int-to-ptr) */
	return can_cast ? bpf_rdonly_cast((const void *)thread->registers,
					  bpf_core_type_id_kernel(struct pt_regs___x86))
			: (const void *)bpf_task_pt_regs(task);
	/* NOLINTEND(performance-no-int-to-ptr) */
}

/* Preemption and plain sleep take one path, as the processor cannot foresee which it will be. */
static __always_inline void note_usual_state(struct task_struct *task, struct thread_state *thread,
					     struct slice *slice, const __u64 *arguments,
					     bool can_cast)
{
	const void *registers = registers_of(task, thread, can_cast);
	unsigned state = state_at_switch(arguments), sleeps = state & TASK_INTERRUPTIBLE;
	__u8 waiting = (sleeps ^ 1) << SLICE_WAIT_RUNQ;

	slice->state = (char)('R' + sleeps);
	/* The first test finds a state that is neither. */
	if (state & (sleeps - 1) || in_iowait(task) || can_wait_for_lock(call_in(registers))) {
		slice->state = letter_of(state);
		waiting = waiting_of(task, registers, state);
	}
	if (settings.waits)
		slice->waiting = thread->waiting = waiting;
	describe_again(slice, task);
}

/* Returns false, having changed nothing, if the switch is not a usual one. */
static __always_inline bool charge_usual_switch(const __u64 *arguments, struct cpu_state *cpu,
						struct thread_state *thread, bool can_cast)
{
	struct task_struct *task = (void *)arguments[1]; /* NOLINT(performance-no-int-to-ptr) */
	__u64 queue_ns = queue_clock_of(task), now_ns = queue_ns + cpu->queue_offset_ns;
	struct slice *slice;

	if (!knows_clock_offset(cpu, queue_ns) || !has_only_run(cpu, task))
		return false;
	if (!uses_queue_clock(task))
		now_ns = bpf_ktime_get_ns();
	slice = find_in_first_slot(cpu, task, thread);
	if (!slice || now_ns < cpu->last_ns)
		return false;
	if (task->pid) {
		if (!has_same_owner(cpu, task, thread, slice) || task->__state & TASK_DEAD)
			return false;
		if (settings.waits)
			charge_usual_wait(cpu, task, thread, slice, now_ns);
		note_usual_state(task, thread, slice, arguments, can_cast);
	}
	charge_time(cpu, slice, now_ns);
	slice->accounts[SLICE_PREEMPTIONS] += task->nivcsw - cpu->accounts[SLICE_PREEMPTIONS];
	thread->accounts[SLICE_PREEMPTIONS] = (__u32)task->nivcsw;
	slice->switches++;
	begin_running(cpu, (void *)arguments[2]); /* NOLINT(performance-no-int-to-ptr) */
	charge_events(cpu, slice);
	return true;
}

#endif
