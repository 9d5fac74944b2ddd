/* With BTF the hook reads the task itself: its waits, its accounts and who it is. Linux 5.15. */

#include "sys/charge.bpf.h"
#include "sys/usual_switch.bpf.h"

#define MANY_THREADS 0xffff

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1);
} pmtop_names SEC(".maps");

MAP(pmtop_name, BPF_MAP_TYPE_PERCPU_ARRAY, sizeof(__u32), sizeof(struct slice_name));

/* NOLINTBEGIN(performance-no-int-to-ptr) */
/* Not inlined, so that the usual switch stays short and needs little stack. */
static __noinline int charge_any_switch(const __u64 *arguments, struct cpu_state *cpu,
					struct thread_state *thread)
{
	struct task_struct *task = (void *)arguments[1];
	unsigned state = state_at_switch(arguments);
	__u64 now_ns = time_of_switch(cpu, task);
	const void *registers = (const void *)bpf_task_pt_regs(task);

	if (!thread) {
		cpu->stand_in = (struct thread_state){ 0 };
		thread = &cpu->stand_in;
	}
	if (!knows_ids(thread, task))
		learn_ids(thread, task);
	thread->registers = (__u64)registers;
	note_state(charge_slice(cpu, task, thread, SWITCH, now_ns), task, thread, state,
		   settings.waits ? waiting_of(task, registers, state) : 0, now_ns);
	begin_running(cpu, (void *)arguments[2]);
	cpu->wait_is_charged = 0;
	return 0;
}

static __always_inline int on_switch(const __u64 *arguments, bool can_cast)
{
	struct task_struct *task = (void *)arguments[1];
	struct cpu_state *cpu = this_cpu();
	struct thread_state *thread;

	if (!cpu)
		return 0;
	thread = task->pid ? storage_of(task) : &cpu->idle;
	if (!thread || !charge_usual_switch(arguments, cpu, thread, can_cast))
		charge_any_switch(arguments, cpu, thread);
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
	waiting = waiting_of(task, (const void *)bpf_task_pt_regs(task), task->__state);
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
