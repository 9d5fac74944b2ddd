/*
 * Samples waiting. A thread's stack is the same when it comes back as when it left, and by then the
 * length of the wait is known, so waits can be chosen in proportion to it.
 */

#include "sys/kernel.bpf.h"
#include "sys/wait_sample.h"

#define CLONE_THREAD 0x10000
#define NET_RX_SOFTIRQ 3
#define TIMER_SOFTIRQ 1
#define HRTIMER_SOFTIRQ 8
#define MAX_CGROUP_DEPTH 16

char licence[] SEC("license") = "Dual MIT/GPL";

const volatile struct wait_settings settings = { 0 };
struct wait_shared shared = { 0 };

struct thread_state {
	__u64 left_ns, run_delay;
	__u32 state;
	bool on_cpu;
	char waker[16];
};

enum context {
	IN_TASK,
	IN_INTERRUPT,
	IN_TIMER
};

struct cpu_state {
	bool network_interrupt;
	__u8 hard, soft; /* enum context */
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread_state);
} pmtop_threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_state);
} pmtop_cpus SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 32768);
	__type(key, __s32);
	__type(value, __u8);
} pmtop_listed SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, WAIT_COMM_SIZE);
	__uint(value_size, 1);
} pmtop_comms SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} pmtop_outputs SEC(".maps");

static __always_inline struct cpu_state *this_cpu(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&pmtop_cpus, &zero);
}

static __always_inline int pid_of(const struct task_struct *task)
{
	return settings.namespace_inode ? task_id_in(task->group_leader, settings.namespace_inode)
					: task->tgid;
}

/* Whether its switches are timed: a task that can join the scope in the middle of a wait's are. */
static __always_inline bool is_timed(const struct task_struct *task)
{
	int pid;

	if (task->flags & PF_KTHREAD)
		return false;
	pid = pid_of(task);
	return pid > 0 && pid != (int)settings.own_pid &&
	       (!settings.listed_only || settings.comm_count ||
		bpf_map_lookup_elem(&pmtop_listed, &pid));
}

static __always_inline struct thread_state *thread_of(struct task_struct *task)
{
	return is_timed(task) ? bpf_task_storage_get(&pmtop_threads, task, 0,
						     BPF_LOCAL_STORAGE_GET_F_CREATE)
			      : 0;
}

static __always_inline bool is_listed(const struct task_struct *task)
{
	int pid = pid_of(task), thread = -task_id_in(task, settings.namespace_inode);
	const __u8 *whole = bpf_map_lookup_elem(&pmtop_listed, &pid);
	char comm[WAIT_COMM_SIZE] = { 0 };

	if (whole && (*whole || bpf_map_lookup_elem(&pmtop_listed, &thread)))
		return true;
	bpf_probe_read_kernel_str(comm, sizeof(comm), task->group_leader->comm);
	return bpf_map_lookup_elem(&pmtop_comms, comm);
}

/* By name, as a service that restarts gets a new cgroup at the old path. */
static __noinline bool is_below_named_cgroup(const struct cgroup *cgroup)
{
	for (int i = 0; i < MAX_CGROUP_DEPTH; i++) {
		__u64 name[WAIT_CGROUP_WORDS] = { 0 }, difference = 0;

		if (!cgroup)
			return false;
		bpf_probe_read_kernel_str(name, sizeof(name), BPF_CORE_READ(cgroup, kn, name));
#pragma unroll
		for (int word = 0; word < WAIT_CGROUP_WORDS; word++)
			difference |= name[word] ^ settings.cgroup_name[word];
		if (!difference)
			return true;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return true;
}

static __always_inline bool is_in_cgroup(const struct task_struct *task)
{
	const struct css_set *set = task->cgroups;

	return is_below_named_cgroup(BPF_CORE_READ(set, dfl_cgrp)) ||
	       (settings.v1_cpu &&
		is_below_named_cgroup(v1_cgroup_of(set, looked_up.cpu_controller))) ||
	       (settings.v1_memory &&
		is_below_named_cgroup(v1_cgroup_of(set, looked_up.memory_controller)));
}

/*
 * The reader has the last word on the scope. This keeps the waits of other tasks from filling the
 * ring and from lengthening the period, either of which would spoil the figures of those in it.
 */
static __always_inline bool may_be_in_scope(const struct task_struct *task)
{
	return (!settings.by_user || task->real_cred->uid.val == settings.uid) &&
	       (!settings.listed_only || is_listed(task)) &&
	       (!settings.cgroup_name[0] || is_in_cgroup(task));
}

/* NOLINTBEGIN(performance-no-int-to-ptr) */
SEC("tp_btf/sched_switch")
int pmtop_wait(__u64 *arguments)
{
	struct task_struct *previous = (void *)arguments[1];
	struct thread_state *thread = thread_of(previous);

	if (thread)
		*thread = (struct thread_state){ bpf_ktime_get_ns(), previous->sched_info.run_delay,
						 (bool)arguments[0] ? 0 : previous->__state };
	return 0;
}

/*
 * Runs in the thread that has come back, and by now the kernel has added this wait's time in the
 * run queue. Some kernels leave sched_switch out when certain tasks leave a CPU: such a task still
 * counts as on its CPU, and the wait of the one that follows it is not missed.
 */
static __always_inline int send(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 period_ns = shared.period_ns, wait_ns, weight_ns, runq_ns;
	struct thread_state *thread = period_ns ? thread_of(task) : 0;
	struct wait_sample sample;

	if (!thread || thread->on_cpu)
		return 0;
	thread->on_cpu = true;
	/* One that is younger than the sampling was listed late, and its wait's start is unknown.
	 */
	if (!thread->left_ns && task->start_time > shared.began_ns)
		return 0;
	wait_ns = (bpf_ktime_get_ns() - (thread->left_ns ? thread->left_ns : shared.began_ns)) | 1;
	if ((wait_ns < period_ns && bpf_get_prandom_u32() % period_ns >= wait_ns) ||
	    !may_be_in_scope(task))
		return 0;
	weight_ns = wait_ns > period_ns ? wait_ns : period_ns;
	runq_ns = task->sched_info.run_delay - thread->run_delay;
	/* One that has waited since before the sampling, and was not woken, was runnable all along.
	 */
	if (runq_ns > wait_ns || (thread->left_ns ? !thread->state : !thread->waker[0]))
		runq_ns = wait_ns;
	if (weight_ns > wait_ns)
		runq_ns = runq_ns * weight_ns / wait_ns;
	__builtin_memset(&sample, 0, sizeof(sample));
	sample.left_ns = thread->left_ns;
	sample.asleep_ns = weight_ns - runq_ns;
	sample.runq_ns = runq_ns;
	sample.blocked = state_is_blocked(thread->state);
	__builtin_memcpy(sample.waker, thread->waker, sizeof(thread->waker));
	bpf_perf_event_output(context, &pmtop_outputs, BPF_F_CURRENT_CPU, &sample, sizeof(sample));
	return 0;
}

SEC("raw_tp/sched_exit_tp")
int pmtop_return(struct bpf_raw_tracepoint_args *context)
{
	bool switched = context->args[0];

	return switched ? send(context) : 0;
}

/* For kernels before 6.16, which lack that tracepoint. */
SEC("kprobe")
int pmtop_finish(void *context)
{
	return send(context);
}

SEC("tp_btf/sched_waking")
int pmtop_waking(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	struct thread_state *thread = thread_of(task);
	const struct cpu_state *cpu = this_cpu();
	__u8 context = !cpu ? IN_INTERRUPT : cpu->hard ? cpu->hard : cpu->soft;

	if (!thread)
		return 0;
	if (!thread->left_ns)
		thread->run_delay = task->sched_info.run_delay;
	/* In an interrupt, the current task only happens to be there. */
	if (context == IN_TIMER)
		__builtin_memcpy(thread->waker, "[timer]", 8);
	else if (context == IN_INTERRUPT || !bpf_get_current_pid_tgid())
		__builtin_memcpy(thread->waker, "[interrupt]", 12);
	else
		bpf_get_current_comm(thread->waker, sizeof(thread->waker));
	return 0;
}

SEC("tp_btf/task_newtask")
int pmtop_new(__u64 *arguments)
{
	struct task_struct *task = (void *)arguments[0];
	int pid = task_id_in(task, settings.namespace_inode);
	struct thread_state *thread;
	__u8 listed = 1;

	if (settings.children && !(arguments[1] & CLONE_THREAD) &&
	    is_listed(bpf_get_current_task_btf()))
		bpf_map_update_elem(&pmtop_listed, &pid, &listed, BPF_ANY);
	thread = thread_of(task);
	if (thread)
		thread->left_ns = bpf_ktime_get_ns();
	return 0;
}
/* NOLINTEND(performance-no-int-to-ptr) */

#define ON(tracepoint, statement)                                                                  \
	SEC("raw_tp/" #tracepoint)                                                                 \
	int pmtop_##tracepoint(const __u64 *arguments)                                             \
	{                                                                                          \
		struct cpu_state *cpu = this_cpu();                                                \
                                                                                                   \
		if (cpu)                                                                           \
			(statement);                                                               \
		return 0;                                                                          \
	}

/* A packet on a local socket is delivered in a softirq of the task that sent it. */
static __always_inline __u8 context_of_softirq(struct cpu_state *cpu, __u32 number)
{
	bool from_device = cpu->network_interrupt;

	if (number != NET_RX_SOFTIRQ)
		return number == TIMER_SOFTIRQ || number == HRTIMER_SOFTIRQ ? IN_TIMER
									    : IN_INTERRUPT;
	cpu->network_interrupt = false;
	return from_device ? IN_INTERRUPT : IN_TASK;
}

ON(irq_handler_entry, cpu->hard = IN_INTERRUPT)
ON(irq_handler_exit, cpu->hard = IN_TASK)
ON(hrtimer_expire_entry, cpu->hard = IN_TIMER)
ON(hrtimer_expire_exit, cpu->hard = IN_TASK)
ON(softirq_raise, cpu->network_interrupt |= cpu->hard && (__u32)arguments[0] == NET_RX_SOFTIRQ)
ON(softirq_entry, cpu->soft = context_of_softirq(cpu, arguments[0]))
ON(softirq_exit, cpu->soft = IN_TASK)
