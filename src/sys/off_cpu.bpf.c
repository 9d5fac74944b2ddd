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

char licence[] SEC("license") = "Dual MIT/GPL";

const volatile struct wait_settings settings = { 0 };
struct wait_shared shared = { 0 };

struct thread_state {
	__u64 left_ns, run_delay;
	__u32 state;
	char waker[16];
};

enum context {
	IN_TASK,
	IN_INTERRUPT,
	IN_TIMER
};

struct cpu_state {
	struct wait_sample sample;
	bool chosen, network_interrupt;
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
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} pmtop_outputs SEC(".maps");

static __always_inline struct cpu_state *this_cpu(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&pmtop_cpus, &zero);
}

static __always_inline bool is_wanted(const struct task_struct *task)
{
	int pid;

	if (task->flags & PF_KTHREAD)
		return false;
	pid = settings.namespace_inode ? task_id_in(task->group_leader, settings.namespace_inode)
				       : task->tgid;
	return pid > 0 && pid != (int)settings.own_pid &&
	       (!settings.listed_only || bpf_map_lookup_elem(&pmtop_listed, &pid));
}

static __always_inline struct thread_state *thread_of(struct task_struct *task)
{
	return is_wanted(task) ? bpf_task_storage_get(&pmtop_threads, task, 0,
						      BPF_LOCAL_STORAGE_GET_F_CREATE)
			       : 0;
}

/* NOLINTBEGIN(performance-no-int-to-ptr) */
SEC("tp_btf/sched_switch")
int pmtop_wait(__u64 *arguments)
{
	struct task_struct *previous = (void *)arguments[1];
	struct thread_state *thread = thread_of(previous);
	__u64 now_ns = bpf_ktime_get_ns(), period_ns = shared.period_ns, wait_ns;
	struct cpu_state *cpu = this_cpu();

	if (thread)
		*thread = (struct thread_state){ now_ns, previous->sched_info.run_delay,
						 (bool)arguments[0] ? 0 : previous->__state };
	thread = thread_of((void *)arguments[2]);
	if (!thread || !cpu)
		return 0;
	wait_ns = now_ns - (thread->left_ns ? thread->left_ns : shared.began_ns);
	cpu->chosen =
		period_ns && (wait_ns >= period_ns || bpf_get_prandom_u32() % period_ns < wait_ns);
	cpu->sample.asleep_ns = wait_ns;
	return 0;
}

/* By now the kernel has added this wait's time in the run queue. */
static __always_inline int send(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_state *cpu = this_cpu();
	const struct thread_state *thread;
	__u64 wait_ns, weight_ns, runq_ns;

	if (!cpu || !cpu->chosen)
		return 0;
	cpu->chosen = false;
	thread = bpf_task_storage_get(&pmtop_threads, task, 0, 0);
	if (!thread)
		return 0;
	wait_ns = cpu->sample.asleep_ns | 1;
	weight_ns = wait_ns > shared.period_ns ? wait_ns : shared.period_ns;
	runq_ns = thread->left_ns ? task->sched_info.run_delay - thread->run_delay : 0;
	if (runq_ns > wait_ns || (thread->left_ns && !thread->state))
		runq_ns = wait_ns;
	if (weight_ns > wait_ns)
		runq_ns = runq_ns * weight_ns / wait_ns;
	cpu->sample = (struct wait_sample){ thread->left_ns, weight_ns - runq_ns, runq_ns,
					    state_is_blocked(thread->state) };
	__builtin_memcpy(cpu->sample.waker, thread->waker, sizeof(thread->waker));
	bpf_perf_event_output(context, &pmtop_outputs, BPF_F_CURRENT_CPU, &cpu->sample,
			      sizeof(cpu->sample));
	return 0;
}

SEC("raw_tp/sched_exit_tp")
int pmtop_return(void *context)
{
	return send(context);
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
	struct thread_state *thread = thread_of((void *)arguments[0]);
	const struct cpu_state *cpu = this_cpu();
	__u8 context = !cpu ? IN_INTERRUPT : cpu->hard ? cpu->hard : cpu->soft;

	if (!thread)
		return 0;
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
	    is_wanted(bpf_get_current_task_btf()))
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
