/* With BTF the hook reads the task itself: its waits, its accounts and who it is. Linux 5.15. */

#include "sys/kernel.bpf.h"
#include "sys/switch.bpf.h"
#include "sys/waiting.bpf.h"

#define MANY_THREADS 0xffff
#define CLOCKS_AGREE_NS 4000000

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread_state);
} pmtop_threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1);
} pmtop_names SEC(".maps");

MAP(pmtop_name, BPF_MAP_TYPE_PERCPU_ARRAY, sizeof(__u32), sizeof(struct slice_name));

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

	set_owner(thread, uid, RARELY(changed) ? cgroup_of(css_set) : thread->cgroup_id);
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

static __always_inline struct thread_state *thread_of(struct task_struct *task)
{
	struct thread_state *thread =
		bpf_task_storage_get(&pmtop_threads, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);

	/* A thread that execs swaps ids with its leader. */
	if (thread && RARELY(thread->kernel_tid != task->pid))
		learn_ids(thread, task);
	return thread;
}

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

static __always_inline void begin_running(struct cpu_state *cpu, const struct task_struct *task)
{
	cpu->task = (__u64)task;
	cpu->tgid = task->tgid;
	read_accounts(task, cpu->accounts);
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

/* The wait that ended when the thread came onto this CPU. The kernel has timed its queueing. */
static __always_inline void charge_wait(const struct cpu_state *cpu, struct slice *slice,
					const struct thread_state *thread, __u64 run_delay)
{
	__s64 off_ns = thread->left_ns ? (__s64)(cpu->last_ns - thread->left_ns) : 0;
	__s64 runq_ns = (__s64)(run_delay - (thread->left_ns ? thread->run_delay : cpu->run_delay));

	if (thread->wait_began_earlier && runq_ns > off_ns)
		runq_ns = off_ns > 0 ? off_ns : 0;
	slice->waits_ns[SLICE_WAIT_RUNQ] += runq_ns;
	if (runq_ns > slice->longest_runq_ns)
		slice->longest_runq_ns = runq_ns;
	if (thread->waiting <= 1 << SLICE_WAIT_RUNQ || off_ns <= runq_ns)
		return;
	if (thread->waiting & 1 << SLICE_WAIT_MAYBE_LOCK)
		slice->flags |= SLICE_MAYBE_LOCK;
#pragma unroll
	for (int wait = SLICE_WAIT_BLOCKED; wait < SLICE_WAIT_COUNT; wait++)
		if (thread->waiting & 1 << wait)
			slice->waits_ns[wait] += off_ns - runq_ns;
}

static __always_inline void describe(struct slice *slice, struct task_struct *task,
				     const struct thread_state *thread, unsigned state)
{
	if (RARELY(!slice->state))
		slice->ppid = task_id_in(task->real_parent->group_leader, settings.namespace_inode);
	slice->state = letter_of(state);
	slice->waiting = thread->waiting;
	slice->uid = settings.by_user ? thread->uid : task->real_cred->uid.val;
	slice->thread_count = task->signal->nr_threads;
	__builtin_memcpy(slice->comm, __builtin_assume_aligned(task->comm, 4), sizeof(slice->comm));
	if (task->flags & PF_KTHREAD)
		slice->flags |= SLICE_KERNEL_THREAD;
	if (RARELY(state & TASK_DEAD)) {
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
	is_own = !RARELY(cpu->task != (__u64)task) || recover_baseline(cpu, task, thread, now_ns);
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
	    (!settings.by_user && cause == SWITCH && !RARELY(css_set_of(task) != thread->css_set)))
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

/* They only rise, so one sum tells whether any has. Preemptions are too common to be among them. */
static __always_inline __u64 sum_of_rare(const __u64 *accounts)
{
	__u64 sum = 0;

#pragma unroll
	for (int i = 0; i < SLICE_ACCOUNT_COUNT; i++)
		sum += i == SLICE_PREEMPTIONS ? 0 : accounts[i];
	return sum;
}

static __always_inline bool has_same_owner(const struct cpu_state *cpu,
					   const struct task_struct *task,
					   const struct thread_state *thread)
{
	if (settings.by_user &&
	    (RARELY(cpu->uid != thread->uid) || RARELY(task->real_cred->uid.val != thread->uid)))
		return false;
	return !settings.by_cgroup || !(RARELY(cpu->css_set != thread->css_set) ||
					RARELY(css_set_of(task) != thread->css_set));
}

/* A shorter charge_slice() for a thread of which only the times have moved; else NULL. */
static __always_inline struct slice *charge_again(struct cpu_state *cpu, struct task_struct *task,
						  struct thread_state *thread, __u64 now_ns)
{
	__u64 accounts[SLICE_ACCOUNT_COUNT] = { 0 };
	struct slice *slice;

	read_accounts(task, accounts);
	if (RARELY(!cpu->last_ns) || RARELY(cpu->task != (__u64)task) ||
	    RARELY(cpu->wait_is_charged) ||
	    RARELY(sum_of_rare(accounts) != sum_of_rare(cpu->accounts)) ||
	    (thread->kernel_tid && !has_same_owner(cpu, task, thread)))
		return 0;
	slice = find_in_first_slot(cpu, thread);
	if (RARELY(!slice))
		return 0;
	if (settings.waits && thread->kernel_tid)
		charge_wait(cpu, slice, thread, task->sched_info.run_delay);
	slice->accounts[SLICE_PREEMPTIONS] +=
		accounts[SLICE_PREEMPTIONS] - cpu->accounts[SLICE_PREEMPTIONS];
	thread->accounts[SLICE_PREEMPTIONS] = (__u32)accounts[SLICE_PREEMPTIONS];
	charge_counters(cpu, slice, now_ns);
	slice->switches++;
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
 * is a sixth of the hook's cost, so that is done only now and then, or to go with counters.
 */
static __always_inline __u64 time_of_switch(struct cpu_state *cpu, const struct rq *queue)
{
	__u64 now_ns = queue ? queue->clock : 0;

	if (!queue || settings.read_count || !settings.waits ||
	    RARELY(now_ns - cpu->compared_ns > CLOCKS_AGREE_NS)) {
		cpu->compared_ns = now_ns;
		cpu->queue_offset_ns = bpf_ktime_get_ns() - now_ns;
	}
	now_ns += cpu->queue_offset_ns;
	return now_ns > cpu->last_ns ? now_ns : cpu->last_ns;
}

/* NOLINTBEGIN(performance-no-int-to-ptr) */
static __always_inline void note_leaving(struct slice *slice, const __u64 *arguments,
					 struct thread_state *thread, bool can_cast, __u64 now_ns)
{
	struct task_struct *task = (void *)arguments[1];
	unsigned state = (bool)arguments[0] ? 0 : task->__state;

	note_state(slice, task, thread, state,
		   settings.waits ? waiting_of(task, can_cast ? thread : 0, state) : 0, now_ns);
}

static __always_inline int on_switch(const __u64 *arguments, bool can_cast)
{
	struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
	struct cpu_state *cpu = this_cpu();
	struct thread_state *thread;
	struct slice *slice;
	__u64 now_ns;

	if (!cpu)
		return 0;
	thread = previous->pid ? thread_of(previous) : &cpu->idle;
	if (RARELY(!thread)) {
		cpu->stand_in = (struct thread_state){ 0 };
		thread = &cpu->stand_in;
		learn_ids(thread, previous);
	}
	now_ns = time_of_switch(cpu, run_queue_of(previous));
	slice = charge_again(cpu, previous, thread, now_ns);
	/* Two calls keep the usual path in one piece. */
	if (RARELY(!slice))
		note_leaving(charge_slice(cpu, previous, thread, SWITCH, now_ns), arguments, thread,
			     can_cast, now_ns);
	else
		note_leaving(slice, arguments, thread, can_cast, now_ns);
	begin_running(cpu, next);
	cpu->wait_is_charged = 0;
	return 0;
}

SEC("tp_btf/sched_switch")
int pmtop_switch(__u64 *arguments)
{
	return on_switch(arguments, false);
}

/* Takes its place from Linux 6.10. Before that, some kernels refuse even a cast that is not
 * reached. */
SEC("tp_btf/sched_switch")
int pmtop_switch_cast(__u64 *arguments)
{
	return on_switch(arguments, true);
}

SEC("raw_tp/sched_exit_tp")
int pmtop_arrive(void *context)
{
	struct cpu_state *cpu = this_cpu();

	if (charge_unreported(cpu)) {
		begin_running(cpu, bpf_get_current_task_btf());
		cpu->busy = 0;
	}
	return 0;
}

/* Run on each CPU at the end of an interval, or a thread that never switches would be missed. */
SEC("raw_tp")
int pmtop_flush(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct rq *queue = run_queue_of(task);
	struct cpu_state *cpu = this_cpu();
	struct thread_state *thread;

	if (!cpu || cpu->busy)
		return SLICE_BUSY;
	thread = task->pid ? thread_of(task) : &cpu->idle;
	if (!thread)
		return SLICE_BUSY;
	charge_running(cpu, task, thread, FLUSH);
	if (!cpu->last_ns)
		cpu->last_ns = bpf_ktime_get_ns();
	return end_interval(cpu, context->args[0]) |
	       SLICE_RUNNABLE_UNIT * (queue ? queue->nr_running : MANY_THREADS);
}

SEC("tp_btf/task_newtask")
int pmtop_fork(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	const struct thread_state *parent = thread_of(bpf_get_current_task_btf());
	struct thread_state *child = thread_of(task);

	if (!parent || !child) {
		shared.forks_lost++;
		return 0;
	}
	child->forked_by = arguments[1] & CLONE_THREAD ? parent->forked_by : parent->pid;
	child->flags = parent->flags & SLICE_FOLLOWED;
	child->has_accounts = 1;
	return 0;
}

static __always_inline struct slice_name *blank_name(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&pmtop_name, &zero);
}

static __always_inline void send_name(struct slice_name *name, __u64 size)
{
	name->size = size;
	shared.has_names = 1;
	if (size <= SLICE_TEXT_SIZE)
		bpf_ringbuf_output(&pmtop_names, name,
				   __builtin_offsetof(struct slice_name, text) + size,
				   BPF_RB_NO_WAKEUP);
}

/* What came before the command's exec was pmtop's doing. Interrupts are on, hence the flag. */
SEC("tp_btf/sched_process_exec")
int pmtop_follow(void *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread_state *thread = thread_of(task);
	struct cpu_state *cpu = this_cpu();

	if (!cpu || !thread || thread->pid != (__s32)settings.command_pid ||
	    thread->flags & SLICE_FOLLOWED)
		return 0;
	cpu->busy = 1;
	charge_running(cpu, task, thread, FLUSH);
	thread->flags |= SLICE_FOLLOWED;
	thread->epoch++;
	cpu->busy = 0;
	return 0;
}

/* A change of user is mostly followed by an exec, and what comes after that is the new user's. */
SEC("tp_btf/sched_process_exec")
int pmtop_new_user(void *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread_state *thread = thread_of(task);
	struct cpu_state *cpu = this_cpu();

	if (!cpu || !thread || task->real_cred->uid.val == cpu->uid)
		return 0;
	cpu->busy = 1;
	charge_running(cpu, task, thread, FLUSH);
	cpu->busy = 0;
	return 0;
}

/* It runs before the name changes, at an exec too. */
SEC("tp_btf/task_rename")
int pmtop_rename(__u64 *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread_state *thread = thread_of(task);
	struct cpu_state *cpu = this_cpu();

	if (!cpu || !thread || arguments[0] != (__u64)task || task->pid != task->tgid)
		return 0;
	cpu->busy = 1;
	charge_running(cpu, task, thread, FLUSH);
	thread->epoch++;
	cpu->busy = 0;
	return 0;
}

SEC("tp_btf/sched_process_exec")
int pmtop_exec(void *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct thread_state *thread = shared.wants_cmdlines ? thread_of(task) : 0;
	__u64 size = task->mm->arg_end - task->mm->arg_start;
	struct slice_name *name = blank_name();

	if (!thread || !name || thread->pid <= 0)
		return 0;
	if (size > SLICE_TEXT_SIZE)
		size = SLICE_TEXT_SIZE;
	name->id = thread->process_born;
	name->pid = thread->pid;
	if (!bpf_probe_read_user(name->text, size, (void *)task->mm->arg_start))
		send_name(name, size);
	return 0;
}

/* A task that moves itself is charged at that moment, so each cgroup gets its true part. */
SEC("tp_btf/cgroup_attach_task")
int pmtop_move(void *arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread_state *thread = thread_of(task);
	struct cpu_state *cpu = this_cpu();

	if (cpu && thread && css_set_of(task) != cpu->css_set)
		charge_running(cpu, task, thread, OWN_MOVE);
	return 0;
}

SEC("tp_btf/cgroup_rmdir")
int pmtop_rmdir(__u64 *arguments)
{
	const struct cgroup *cgroup = (void *)arguments[0];
	struct slice_name *name = blank_name();
	long size;

	if (!name)
		return 0;
	name->id = cgroup->kn->id;
	/* The reader tells v1 hierarchies apart by their numbers. */
	name->pid = -cgroup->root->hierarchy_id;
	size = bpf_probe_read_kernel_str(name->text, sizeof(name->text), (void *)arguments[1]);
	if (size > 0)
		send_name(name, size);
	return 0;
}
/* NOLINTEND(performance-no-int-to-ptr) */

/* Run once: the threads that were waiting before tracing began, each as a slice without counts. */
SEC("iter/task")
int pmtop_waiting(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct slice_key key = { 0 };
	struct thread_state *thread;
	struct slice slice;
	__u8 waiting;

	/* Its size differs between kernels. */
	if (!task || BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu))
		return 0;
	waiting = waiting_of(task, 0, task->__state);
	thread = waiting ? thread_of(task) : 0;
	if (!thread)
		return 0;
	if (!thread->left_ns) {
		thread->left_ns = bpf_ktime_get_ns();
		thread->run_delay = task->sched_info.run_delay;
		thread->waiting = waiting;
		thread->wait_began_earlier = 1;
	}
	learn_owner(thread, task->real_cred->uid.val, css_set_of(task), true);
	key.thread_born = thread->born;
	key.kernel_tid = thread->kernel_tid;
	key.cpu = BPF_CORE_READ_BITFIELD_PROBED(task, wake_cpu);
	__builtin_memset(&slice, 0, sizeof(slice));
	name_slice(&slice, thread);
	describe(&slice, task, thread, task->__state);
	slice.latest_ns = thread->left_ns;
	bpf_seq_write(context->meta->seq, &key, sizeof(key));
	bpf_seq_write(context->meta->seq, &slice, sizeof(slice));
	return 0;
}

/* The threads that are queued for a CPU, of which a switch says nothing until they get one. */
SEC("iter/task")
int pmtop_runnable(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct slice_runnable found = { 0 };
	const struct thread_state *thread;
	const struct rq *queue;

	if (!task || task->__state || BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu))
		return 0;
	queue = run_queue_of(task);
	thread = bpf_task_storage_get(&pmtop_threads, task, 0, 0);
	if (queue && task->sched_info.last_queued && queue->clock > task->sched_info.last_queued)
		found.waited_ns = queue->clock - task->sched_info.last_queued;
	/* A move to another queue adds the wait so far to the kernel's sum. */
	if (thread && thread->left_ns)
		found.waited_ns += task->sched_info.run_delay - thread->run_delay;
	found.born = task->start_boottime;
	found.process_born = task->group_leader->start_boottime;
	found.pid = task_id_in(task->group_leader, settings.namespace_inode);
	found.tid = task_id_in(task, settings.namespace_inode);
	bpf_seq_write(context->meta->seq, &found, sizeof(found));
	return 0;
}
