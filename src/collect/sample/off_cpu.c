#include "collect/sample/off_cpu.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/sample/targets.h"
#include "collect/task/cgroups.h"
#include "collect/task/table.h"
#include "sys/clock.h"
#include "sys/fs.h"
#include "sys/task.h"
#include "sys/wait_probe.h"

#define SHORTEST_PERIOD_NS (2 * NS_PER_MS)
#define LONGEST_PERIOD_NS NS_PER_S
#define MOST_SAMPLES_PER_S 2000
#define POLL_NS (20 * NS_PER_MS)
#define POLL_WITH_BPF_NS (250 * NS_PER_MS)
#define LIST_NS (200 * NS_PER_MS)
/* Polling takes at most this fraction of the time, however many threads there are. */
#define POLL_DUTY_DIVISOR 20
#define STACK_BYTES 65536
/* Sleep that no poll has met goes to the last stack found, past this many polls' worth. */
#define MOST_UNPLACED_POLLS 3
#define MAX_KERNEL_FRAMES 64

struct polled_thread {
	int pid, tid;
	struct task_schedstat sched; /* at the last poll */
	int64_t asleep_ns; /* without BPF: its sleep for which no poll has found a stack yet */
	uint64_t polled_ns;
	uint64_t charged_ns, charged_until_ns; /* of the wait that it is in */
	struct hist_key owner;		       /* of that wait */
	uint64_t owner_interval;
	bool has_run; /* since then, so `owner` is of an earlier wait */
	bool listed;
	UT_hash_handle hh;
};

struct off_cpu {
	struct session *session;
	struct wait_probe *probe; /* may be NULL */
	struct error no_probe;
	struct cpu_output {
		struct sideband sideband;
		int fd;
	} * outputs;
	size_t output_count;
	struct polled_thread *threads;
	uint64_t period_ns, period_set_ns, samples, lost;
	uint64_t poll_ns, list_ns, interval;
	size_t denied, queued;
	int held_command;
	uint8_t stack[STACK_BYTES];
};

static struct polled_thread *find_thread(const struct off_cpu *self, int tid)
{
	struct polled_thread *thread;

	HASH_FIND_INT(self->threads, &tid, thread);
	return thread;
}

static struct hist_key owner_of(struct off_cpu *self, const struct stack_sample *stack, int cpu)
{
	struct records *records = &self->session->records;
	struct hist_key owner = { &self->session->group_plans.blank, .pid = stack->user.pid,
				  .tid = stack->user.tid, .cpu = cpu };

	records_name_owner(records, &owner);
	owner.where = records_add_stack(records, stack, &owner);
	owner.kind = owner.where.object ? HIST_FUNCTION : HIST_UNATTRIBUTED;
	return owner;
}

static void charge(struct off_cpu *self, struct hist_key owner, enum row_wait wait, uint64_t ns,
		   bool sampled)
{
	struct counts increase = { ns, ns };

	owner.wait = wait;
	if (ns)
		hist_add(&self->session->records.hist,
			 &(struct hist_delta){ owner, &increase, .samples = sampled,
					       .time_ns = clock_now_ns() });
}

static void take_sample(void *context, const struct sample_record *record)
{
	struct off_cpu *self = context;
	const struct focus *focus = &self->session->request.focus;
	struct polled_thread *thread = find_thread(self, record->tid);
	struct stack_sample stack;
	struct wait_sample wait;
	struct hist_key owner;

	self->samples++;
	/* Until its exec a command is still pmtop. */
	if (record->tid == self->held_command &&
	    !thread_names_get(&self->session->records.threads, record->tid)->has_execed)
		return;
	if (record->tid == self->held_command)
		self->held_command = 0;
	if (!sample_parse_stack(NULL, record, &stack, &wait, sizeof(wait)) ||
	    (focus->tid > 0 && record->tid != focus->tid) ||
	    !records_in_scope(&self->session->records, record->pid, record->tid))
		return;
	if (thread && wait.left_ns < thread->charged_until_ns) {
		uint64_t asleep_ns = MIN(wait.asleep_ns, thread->charged_ns);

		wait.asleep_ns -= asleep_ns;
		wait.runq_ns -= MIN(wait.runq_ns, thread->charged_ns - asleep_ns);
		thread->charged_ns = thread->charged_until_ns = 0;
		/* Of a wait that began before the sampling, BPF does not know the kind. */
		wait.blocked |= !wait.left_ns && thread->owner.wait == WAIT_BLOCKED;
	}
	owner = owner_of(self, &stack, (int)record->cpu);
	charge(self, owner, WAIT_RUNQ, wait.runq_ns, wait.runq_ns > wait.asleep_ns);
	memcpy(owner.waker, wait.waker, strnlen(wait.waker, sizeof(owner.waker) - 1));
	charge(self, owner, wait.blocked ? WAIT_BLOCKED : WAIT_SLEEP, wait.asleep_ns,
	       wait.runq_ns <= wait.asleep_ns);
}

static int open_output(struct off_cpu *self, int cpu)
{
	struct cpu_output output;
	int result = session_open_sideband(self->session, (struct event_target){ -1, cpu }, NULL,
					   false, &output.sideband);

	if (result)
		return result;
	output.fd = cpuset_has(&self->session->cpus, cpu) ? wait_event_open(cpu) : -1;
	*ARRAY_PUSH(self->outputs, self->output_count) = output;
	if (!cpuset_has(&self->session->cpus, cpu))
		return 0;
	result = output.fd < 0 ? output.fd : session_redirect(self->session, cpu, output.fd);
	return result ? result : wait_probe_set_output(self->probe, cpu, output.fd);
}

static void close_probe(struct off_cpu *self)
{
	wait_probe_close(self->probe);
	self->probe = NULL;
	while (self->output_count) {
		perf_close(self->outputs[--self->output_count].fd);
		perf_close(self->outputs[self->output_count].sideband.fd);
	}
}

static struct wait_settings filter_of(const struct scope *scope, const struct focus *focus)
{
	const char *cgroup = focus->cgroup ? focus->cgroup : scope->cgroup;
	bool drilled = focus->pid > 0 || focus->tid > 0;
	struct wait_settings filter = {
		.listed_only = drilled || scope_names_tasks(scope),
		.comm_count = drilled ? 0 : (__u32)scope->name_count,
		.children = !drilled && (scope->command || scope->children),
		.by_user = scope->by_user,
		.uid = scope->uid,
		.v1_cpu = cgroup && cgroups_are_named_on(CGROUP_V1_CPU),
		.v1_memory = cgroup && cgroups_are_named_on(CGROUP_V1_MEMORY),
	};

	if (cgroup && *cgroup == '/')
		snprintf((char *)filter.cgroup_name, sizeof(filter.cgroup_name), "%s",
			 strrchr(cgroup, '/') + 1);
	return filter;
}

/* A process of another user or cgroup is not sampled, but its children may join the scope. */
static void add_ancestors(struct off_cpu *self)
{
	int *pids;
	size_t count = fs_list_ids(FS_PROC, &pids, ".");

	for (size_t i = 0; i < count; i++)
		if (task_id_is_listed(self->session->scope->tasks, pids[i]))
			wait_probe_add_task(self->probe, pids[i], 0);
	free(pids);
}

static void open_probe(struct off_cpu *self)
{
	struct session *session = self->session;
	struct wait_settings filter = filter_of(session->scope, &session->request.focus);

	if (wait_probe_open(filter, session->scope->names, &self->probe, &self->no_probe))
		return;
	if (filter.children && (filter.by_user || filter.cgroup_name[0]))
		add_ancestors(self);
	cpuset_for_each(cpu, &session->present) {
		int result = open_output(self, cpu);

		if (result && result != -ENODEV) {
			error_format(&self->no_probe, "%s", session_failure(result).reason);
			close_probe(self);
			return;
		}
	}
}

static void list_threads(struct off_cpu *self)
{
	struct session *session = self->session;
	struct polled_thread *thread = NULL, *next;
	struct target *targets;
	size_t count = targets_list(session->scope, &session->request,
				    session->plan->cpus.state == VALUE_EXACT, &targets);

	for (size_t i = 0; i < count; i++) {
		if (targets[i].kernel_thread)
			continue;
		thread = find_thread(self, targets[i].tid);
		if (!thread) {
			thread = xcalloc(1, sizeof(*thread));
			*thread = (struct polled_thread){ targets[i].pid, targets[i].tid };
			HASH_ADD_INT(self->threads, tid, thread);
			if (self->probe)
				wait_probe_add_task(self->probe, targets[i].pid,
						    targets[i].inherit == SAMPLE_INHERIT_NONE
							    ? targets[i].tid
							    : 0);
		}
		thread->listed = true;
	}
	free(targets);
	HASH_ITER(hh, self->threads, thread, next) {
		if (!thread->listed) {
			HASH_DEL(self->threads, thread); /* NOLINT(clang-analyzer-unix.Malloc) */
			free(thread);
		} else {
			thread->listed = false;
		}
	}
	/* Nothing reports what the processes have mapped meanwhile, or what they are called. */
	if (!self->probe) {
		symbols_distrust(session->records.symbols);
		thread_names_clear(&session->records.threads);
	}
}

/* Lines are "[<0>] name+0x1f/0x60". */
static size_t split_kernel_stack(char *text, const char **names)
{
	size_t count = 0;

	for (char *line; count < MAX_KERNEL_FRAMES && (line = strsep(&text, "\n"));)
		if (strsep(&line, " ") && line)
			names[count++] = strsep(&line, "+");
	return count;
}

/* /proc's line ends with the stack pointer and the program counter. False while it runs. */
static bool read_waiting_stack(struct off_cpu *self, struct polled_thread *thread, bool ran)
{
	struct stack_sample stack = { { thread->pid, thread->tid, .bytes = self->stack } };
	struct frame_registers *registers = &stack.user.registers;
	const struct unwind_arch *arch = unwind_arch_own();
	const char *names[MAX_KERNEL_FRAMES];
	char text[256], kernel[4096], *last;
	struct task_schedstat sched = { 0 };
	struct task_stat stat;
	ssize_t length;

	if (task_read_stat(thread->pid, thread->tid, &stat) || stat.dead ||
	    (stat.before_exec && thread->pid == self->held_command))
		return false;
	length = fs_read(FS_PROC, text, sizeof(text), "%d/task/%d/syscall", thread->pid,
			 thread->tid);
	self->denied += length == -EPERM || length == -EACCES;
	/* With BPF, a thread that waits for a CPU gets its stack, and all of it, when it has one.
	 */
	self->queued += stat.running && !ran;
	if (stat.running)
		return false;
	if (arch && (last = strrchr(text, ' '))) {
		*last = '\0';
		registers->pc = strtoull(last + 1, NULL, 16);
		last = strrchr(text, ' ');
		registers->values[arch->sp] = last ? strtoull(last, NULL, 16) : 0;
		registers->known = UINT64_C(1) << arch->sp;
		stack.user.size = task_read_memory(thread->tid, registers->values[arch->sp],
						   self->stack, sizeof(self->stack));
	}
	stack.foreign_abi = !registers->known;
	fs_read(FS_PROC, kernel, sizeof(kernel), "%d/task/%d/stack", thread->pid, thread->tid);
	stack.kernel_names = names;
	stack.kernel_count = split_kernel_stack(kernel, names);
	if (task_read_schedstat(thread->pid, thread->tid, &sched) == -ENOENT ||
	    sched.arrivals != thread->sched.arrivals)
		return false;
	thread->owner = owner_of(self, &stack, stat.last_cpu);
	thread->owner.wait = stat.state == 'D' ? WAIT_BLOCKED : WAIT_SLEEP;
	thread->owner_interval = self->interval;
	thread->has_run = false;
	return true;
}

/*
 * A poll tends to come while a thread that shares pmtop's CPU is runnable. So the kernel's accounts
 * say how long it waited, and the polls only where.
 */
static void account_waits(struct off_cpu *self, struct polled_thread *thread,
			  const struct task_schedstat *before, uint64_t span_ns)
{
	uint64_t runq_ns = thread->sched.runq_ns - before->runq_ns, unplaced_ns = 0;
	struct hist_key stackless;

	/* While it is queued, the wait that the kernel has yet to add passes for sleep. */
	if (thread->sched.arrivals != before->arrivals &&
	    thread->asleep_ns - (int64_t)runq_ns > (int64_t)(MOST_UNPLACED_POLLS * span_ns)) {
		unplaced_ns = (uint64_t)thread->asleep_ns - runq_ns;
		thread->asleep_ns -= (int64_t)unplaced_ns;
	}
	thread->asleep_ns += (int64_t)(span_ns - runq_ns - (thread->sched.cpu_ns - before->cpu_ns));
	if (self->session->records.cpus || (!runq_ns && !unplaced_ns))
		return;
	stackless =
		owner_of(self, &(struct stack_sample){ { thread->pid, thread->tid }, true }, -1);
	charge(self, stackless, WAIT_RUNQ, runq_ns, false);
	if (thread->owner_interval == self->interval)
		charge(self, thread->owner, thread->owner.wait, unplaced_ns, false);
	else
		charge(self, stackless, WAIT_SLEEP, unplaced_ns, false);
}

static void poll_thread(struct off_cpu *self, struct polled_thread *thread, uint64_t now_ns)
{
	struct task_schedstat before = thread->sched;
	uint64_t span_ns = thread->polled_ns ? now_ns - thread->polled_ns : 0;
	const struct cpuset *cpus = self->session->records.cpus;
	int result = task_read_schedstat(thread->pid, thread->tid, &thread->sched);
	bool still = before.arrivals == thread->sched.arrivals;

	if (result && result != -ENOTSUP)
		return;
	thread->polled_ns = now_ns;
	thread->has_run |= !still;
	if (!span_ns || (self->probe && !still))
		return;
	if (!self->probe && !result)
		account_waits(self, thread, &before, span_ns);
	if ((thread->has_run || thread->owner_interval != self->interval) &&
	    !read_waiting_stack(self, thread, !still || thread->sched.cpu_ns != before.cpu_ns))
		return;
	if (!self->probe && !result) {
		span_ns = (uint64_t)MAX(thread->asleep_ns, 0);
		thread->asleep_ns -= (int64_t)span_ns;
	}
	if (cpus && !cpuset_has(cpus, thread->owner.cpu))
		return;
	charge(self, thread->owner, thread->owner.wait, span_ns, true);
	thread->charged_ns =
		span_ns + (thread->charged_until_ns == now_ns - span_ns ? thread->charged_ns : 0);
	thread->charged_until_ns = now_ns;
}

static void poll_threads(struct off_cpu *self)
{
	uint64_t now_ns = clock_now_ns(), pause_ns = self->probe ? POLL_WITH_BPF_NS : POLL_NS;
	uint64_t list_ns = self->session->scope->command && !self->probe ? 0 : LIST_NS;

	if (now_ns >= self->list_ns) {
		list_threads(self);
		/* A command changes its program, and starts others, right at its beginning. */
		self->list_ns =
			now_ns +
			(targets_await_exec(self->session->scope)
				 ? 0
				 : MAX(list_ns, POLL_DUTY_DIVISOR * (clock_now_ns() - now_ns)));
	}
	now_ns = clock_now_ns();
	self->denied = self->queued = 0;
	for (struct polled_thread *thread = self->threads; thread; thread = thread->hh.next)
		poll_thread(self, thread, now_ns);
	self->poll_ns = now_ns + MAX(pause_ns, POLL_DUTY_DIVISOR * (clock_now_ns() - now_ns));
}

struct off_cpu *off_cpu_open(struct session *session)
{
	struct off_cpu *self = xcalloc(1, sizeof(*self));

	self->session = session;
	self->interval = 1;
	self->held_command = targets_await_exec(session->scope) ? session->scope->command : 0;
	self->period_ns = session->request.frequency_hz
				  ? MAX(NS_PER_S / session->request.frequency_hz, 1)
				  : SHORTEST_PERIOD_NS;
	session->records.on_wait_sample = take_sample;
	session->records.context = self;
	session->records.scope = session->scope;
	open_probe(self);
	poll_threads(self);
	if (self->probe)
		wait_probe_set_period(self->probe, self->period_ns);
	else
		ring_set_set_pace(&session->ring_set, POLL_NS / 2);
	self->period_set_ns = clock_now_ns();
	return self;
}

/* Each waking thread can give a sample for every period, so the period follows their number. */
static void adjust_period(struct off_cpu *self, uint64_t now_ns)
{
	uint64_t lost = self->session->records.lost;
	double rate = (double)(self->samples + lost - self->lost) * 1e9 /
		      (double)(now_ns - self->period_set_ns);

	if (self->session->request.frequency_hz || now_ns - self->period_set_ns < NS_PER_S / 10)
		return;
	if (rate > MOST_SAMPLES_PER_S)
		self->period_ns = MIN(2 * self->period_ns, LONGEST_PERIOD_NS);
	else if (4 * rate < MOST_SAMPLES_PER_S)
		self->period_ns = MAX(self->period_ns / 2, SHORTEST_PERIOD_NS);
	wait_probe_set_period(self->probe, self->period_ns);
	self->period_set_ns = now_ns;
	self->samples = 0;
	self->lost = lost;
}

void off_cpu_service(struct off_cpu *self, uint64_t deadline_ns)
{
	if (!session_drain(self->session, deadline_ns))
		return;
	if (self->probe)
		adjust_period(self, clock_now_ns());
	if (clock_now_ns() >= self->poll_ns)
		poll_threads(self);
}

void off_cpu_read(struct off_cpu *self, struct snapshot *snapshot)
{
	session_drain(self->session, CLOCK_NEVER);
	poll_threads(self);
	self->interval++;
	if (!self->probe)
		snapshot_add_note(snapshot, PANE_FUNCTION,
				  "Waits are polled in /proc, without wakers, run-queue stacks or "
				  "brief tasks: %s",
				  self->no_probe.text);
	if (self->queued)
		snapshot_add_note(
			snapshot, PANE_FUNCTION,
			"Threads still waiting for a CPU: %zu. Such a wait is added when it ends",
			self->queued);
	if (self->denied)
		snapshot_add_note(
			snapshot, PANE_FUNCTION,
			"%zu waiting threads have no stack: reading it needs the right to "
			"ptrace them",
			self->denied);
}

void off_cpu_close(struct off_cpu *self)
{
	struct polled_thread *thread = self->threads, *next;

	close_probe(self);
	HASH_CLEAR(hh, self->threads);
	for (; thread; thread = next) {
		next = thread->hh.next;
		free(thread);
	}
	free(self->outputs);
	free(self);
}
