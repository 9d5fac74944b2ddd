#ifndef PMTOP_SYS_CHARGE_BPF_H
#define PMTOP_SYS_CHARGE_BPF_H

/* With BTF: adds a thread's time, waits and accounts to its slice. */

#include "sys/thread.bpf.h"
#include "sys/waiting.bpf.h"

#define CLOCKS_AGREE_NS 4000000

static __always_inline void read_accounts(const struct task_struct *task, __u64 *accounts)
{
	accounts[SLICE_MINOR_FAULTS] = task->min_flt;
	accounts[SLICE_MAJOR_FAULTS] = task->maj_flt;
	accounts[SLICE_USER_NS] = task->utime;
	accounts[SLICE_SYSTEM_NS] = task->stime;
	accounts[SLICE_PREEMPTIONS] = task->nivcsw;
	if (bpf_core_field_exists(task->ioac.read_bytes)) {
		accounts[SLICE_READ_BYTES] = task->ioac.read_bytes;
		accounts[SLICE_WRITE_BYTES] = task->ioac.write_bytes;
	}
}

/* They only rise, so one sum tells whether any has. Preemptions are too common to be among them. */
static __always_inline __u64 sum_of_rare(const __u64 *accounts)
{
	__u64 sum = 0;

#pragma unroll
	for (int i = 0; i < SLICE_ACCOUNT_COUNT; i++)
		sum += i == SLICE_PREEMPTIONS ? 0 : accounts[i];
	return sum;
}

static __always_inline void begin_running(struct cpu_state *cpu, const struct task_struct *task)
{
	cpu->task = (__u64)task;
	cpu->tgid = task->tgid;
	read_accounts(task, cpu->accounts);
	cpu->rare_sum = sum_of_rare(cpu->accounts);
	cpu->run_delay = task->sched_info.run_delay;
	cpu->css_set = css_set_of(task);
	if (settings.by_user)
		cpu->uid = task->real_cred->uid.val;
}

/*
 * After a switch that was not reported, the kernel still knows when the thread came on, and its
 * accounts have not moved since it last left. Returns whether that gives its whole baseline.
 */
static __always_inline bool recover_baseline(struct cpu_state *cpu, const struct task_struct *task,
					     const struct thread_state *thread, __u64 now_ns)
{
	__u64 arrival_ns = task->sched_info.last_arrival + cpu->queue_offset_ns;
	struct slice *spare = find_unreported(cpu);

	begin_running(cpu, task);
	if (!spare || !cpu->compared_ns || !thread->has_accounts)
		return false;
	if (arrival_ns > cpu->last_ns && arrival_ns < now_ns) {
		spare->on_ns += arrival_ns - cpu->last_ns;
		cpu->last_ns = arrival_ns;
	}
	spare->switches++;
#pragma unroll
	for (int i = 0; i < SLICE_ACCOUNT_COUNT; i++)
		cpu->accounts[i] -= (__u32)cpu->accounts[i] - thread->accounts[i];
	return !settings.read_count;
}

static __always_inline void add_runq_wait(struct slice *slice, __u64 runq_ns)
{
	__s64 excess_ns = (__s64)(runq_ns - slice->longest_runq_ns);
	__s64 is_shorter = excess_ns >> 63;

	/* Else clang makes a jump of it. */
	barrier_var(is_shorter);
	slice->longest_runq_ns += excess_ns & ~is_shorter;
	slice->waits_ns[SLICE_WAIT_RUNQ] += runq_ns;
}

static __always_inline void add_sleep(struct slice *slice, __u8 waiting, __s64 sleep_ns)
{
	if (sleep_ns <= 0)
		return;
	if (waiting & 1 << SLICE_WAIT_MAYBE_LOCK)
		slice->flags |= SLICE_MAYBE_LOCK;
#pragma unroll
	for (int wait = SLICE_WAIT_BLOCKED; wait < SLICE_WAIT_COUNT; wait++)
		if (waiting & 1 << wait)
			slice->waits_ns[wait] += sleep_ns;
}

/* The wait that ended when the thread came onto this CPU. The kernel has timed its queueing. */
static __always_inline void charge_wait(const struct cpu_state *cpu, struct slice *slice,
					const struct thread_state *thread, __u64 run_delay)
{
	__s64 off_ns = thread->left_ns ? (__s64)(cpu->last_ns - thread->left_ns) : 0;
	__s64 runq_ns = (__s64)(run_delay - (thread->left_ns ? thread->run_delay : cpu->run_delay));

	if (thread->wait_began_earlier && runq_ns > off_ns)
		runq_ns = off_ns > 0 ? off_ns : 0;
	add_runq_wait(slice, runq_ns);
	add_sleep(slice, thread->waiting, off_ns - runq_ns);
}

/* What can change from one switch to the next, apart from the state. */
static __always_inline void describe_again(struct slice *slice, struct task_struct *task)
{
	slice->uid = task->real_cred->uid.val;
	slice->thread_count = task->signal->nr_threads;
	__builtin_memcpy(slice->comm, __builtin_assume_aligned(task->comm, 8), sizeof(slice->comm));
}

static __always_inline void describe(struct slice *slice, struct task_struct *task,
				     const struct thread_state *thread, unsigned state)
{
	if (!slice->state)
		slice->ppid = task_id_in(task->real_parent->group_leader, settings.namespace_inode);
	slice->state = letter_of(state);
	slice->waiting = thread->waiting;
	describe_again(slice, task);
	if (settings.by_user)
		slice->uid = thread->uid;
	if (task->flags & PF_KTHREAD)
		slice->flags |= SLICE_KERNEL_THREAD;
	if (state & TASK_DEAD) {
		slice->flags |= SLICE_EXITED;
		slice->peak_rss_pages = task->signal->maxrss;
	}
}

enum cause {
	SWITCH,
	FLUSH,
	OWN_MOVE
};

static __always_inline struct slice *charge_slice(struct cpu_state *cpu, struct task_struct *task,
						  struct thread_state *thread, enum cause cause,
						  __u64 now_ns)
{
	__u64 accounts[SLICE_ACCOUNT_COUNT] = { 0 };
	struct slice *slice;
	bool is_own;
	__u16 epoch;

	if (!cpu->last_ns)
		return 0;
	is_own = cpu->task == (__u64)task || recover_baseline(cpu, task, thread, now_ns);
	/* The slice is the owner's that the thread had when it came on. */
	if (thread->kernel_tid)
		learn_owner(thread, cpu->uid, cpu->css_set, !thread->cgroup_id);
	slice = find_slice(cpu, thread);
	if (!slice)
		return 0;
	if (settings.waits && thread->kernel_tid && !cpu->wait_is_charged)
		charge_wait(cpu, slice, thread, task->sched_info.run_delay);
	read_accounts(task, accounts);
#pragma unroll
	for (int i = 0; i < SLICE_ACCOUNT_COUNT; i++) {
		slice->accounts[i] += accounts[i] - cpu->accounts[i];
		thread->accounts[i] = (__u32)accounts[i];
	}
	thread->has_accounts = thread->kernel_tid != 0;
	if (!is_own)
		slice->flags |= SLICE_SHARED;
	charge_counters(cpu, slice, now_ns);
	slice->switches += cause == SWITCH;
	if (!thread->kernel_tid || (!settings.by_user && !settings.by_cgroup) ||
	    (!settings.by_user && cause == SWITCH && css_set_of(task) == thread->css_set))
		return slice;
	epoch = thread->epoch;
	learn_owner(thread, settings.by_user ? task->real_cred->uid.val : 0, css_set_of(task),
		    cause != SWITCH);
	if (epoch == thread->epoch || cause == OWN_MOVE)
		return slice;
	slice->flags |= SLICE_MOVED;
	slice = find_slice(cpu, thread);
	if (slice) {
		slice->flags |= SLICE_MOVED;
		slice->latest_ns = now_ns + 1;
	}
	return slice;
}

/* `state` is 0 unless the task goes to sleep, and `waiting` unless it leaves the CPU. */
static __always_inline void note_state(struct slice *slice, struct task_struct *task,
				       struct thread_state *thread, unsigned state, __u8 waiting,
				       __u64 now_ns)
{
	if (!thread->kernel_tid)
		return;
	if (settings.waits) {
		thread->left_ns = now_ns;
		thread->run_delay = task->sched_info.run_delay;
		thread->waiting = waiting;
		thread->wait_began_earlier = 0;
	}
	if (slice)
		describe(slice, task, thread, state);
}

static __always_inline void charge_running(struct cpu_state *cpu, struct task_struct *task,
					   struct thread_state *thread, enum cause cause)
{
	__u64 now_ns = bpf_ktime_get_ns();

	/* The run queue's clock may have run a little ahead. */
	if (now_ns < cpu->last_ns)
		now_ns = cpu->last_ns;
	note_state(charge_slice(cpu, task, thread, cause, now_ns), task, thread, 0, 0, now_ns);
	begin_running(cpu, task);
	cpu->wait_is_charged = 1;
}

/*
 * The scheduler has just read its own clock, by which it times tasks and their waits. Reading ours
 * is much of the hook's cost, so that is done only now and then, or to go with counters.
 */
static __always_inline bool uses_queue_clock(const struct task_struct *task)
{
	return has_run_queue(task) && settings.waits && !settings.read_count;
}

static __always_inline bool knows_clock_offset(const struct cpu_state *cpu, __u64 queue_ns)
{
	return queue_ns - cpu->compared_ns <= CLOCKS_AGREE_NS;
}

static __always_inline __u64 time_of_switch(struct cpu_state *cpu, const struct task_struct *task)
{
	__u64 now_ns = queue_clock_of(task);

	if (!uses_queue_clock(task) || !knows_clock_offset(cpu, now_ns)) {
		cpu->compared_ns = now_ns;
		cpu->queue_offset_ns = bpf_ktime_get_ns() - now_ns;
	}
	now_ns += cpu->queue_offset_ns;
	return now_ns > cpu->last_ns ? now_ns : cpu->last_ns;
}

#endif
