#include "collect/sample/per_thread.h"

#include <errno.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/alloc.h"
#include "collect/sample/group_trial.h"
#include "collect/sample/thread_sampler.h"
#include "sys/clock.h"

#define MAX_DESCRIPTORS 8192
#define MAX_OWN_RINGS 512
#define FEW_THREADS 8
#define FEW_THREADS_RING_BYTES ((size_t)256 * 1024)
#define MANY_THREADS_RING_BYTES ((size_t)32 * 1024)

#define STACK_RING_FACTOR 16
#define ATTACH_SLICE_NS (20 * NS_PER_MS)
#define SECOND_SCAN_NS (100 * NS_PER_MS)
#define SCAN_PERIOD_NS NS_PER_S
/* Scans take at most this fraction of the time, however many tasks there are. */
#define SCAN_DUTY_DIVISOR 50
/* A thread without a sample for this long makes room for one that is running. */
#define IDLE_NS (2 * NS_PER_S)
/* A leader exits too when another thread execs, but the record of that exec follows within this. */
#define EXEC_NS (20 * NS_PER_MS)

struct arrival {
	struct target target;
	bool reported; /* by a sideband event, as opposed to found in /proc */
};

struct per_thread {
	struct session *session;
	enum following following;
	enum sample_inherit inherit;
	size_t max_samplers;
	struct thread_sampler *samplers; /* by tid */
	struct arrival *arrivals;
	size_t arrival_count, next_arrival;
	uint64_t scan_ns; /* when /proc is next searched */
	bool exits_pending;
	struct target *exited; /* processes that may only have lost their events */
	size_t exited_count;
	char dropped[THREAD_COMM_SIZE]; /* one that had, in this interval; or "" */
	uint64_t task_losses;		/* those of the records that have been acted on */

	size_t left_out; /* threads without a sampler, since the last scan */
	int error;	 /* why, for the latest of them */

	struct counting_group *counting_group; /* may be NULL */
};

static struct thread_sampler *find_thread_sampler(const struct per_thread *self, int tid)
{
	struct thread_sampler *thread_sampler;

	HASH_FIND_INT(self->samplers, &tid, thread_sampler);
	return thread_sampler;
}

static void close_thread_sampler(struct per_thread *self, struct thread_sampler *thread_sampler)
{
	HASH_DEL(self->samplers, thread_sampler);
	thread_sampler_close(self->session, thread_sampler);
}

static void flush_unsampled(struct per_thread *self, struct thread_sampler *thread_sampler)
{
	for (size_t i = 0; i < thread_sampler->evlist_count; i++)
		records_flush_unsampled(&self->session->records, thread_sampler->evlists[i], true);
	thread_sampler->saw_exit = false;
}

static void note_exit(struct per_thread *self, int tid)
{
	struct thread_sampler *thread_sampler = find_thread_sampler(self, tid);

	if (thread_sampler)
		thread_sampler->saw_exit = self->exits_pending = true;
}

static void on_task(void *context, int pid, const struct thread_name *thread)
{
	struct per_thread *self = context;
	const struct thread_sampler *root = find_thread_sampler(self, thread->root_tid);
	enum sample_inherit inherit = root ? root->target.inherit : self->inherit;

	if (thread->exited) {
		for (size_t i = 0; root && i < root->evlist_count; i++)
			root->evlists[i]->exits++;
		note_exit(self, thread->tid);
		note_exit(self, thread->root_tid);
		if (pid == thread->tid)
			*ARRAY_PUSH(self->exited, self->exited_count) =
				(struct target){ pid, pid, inherit, .running = true };
	} else if (self->following != FOLLOW_INHERIT &&
		   (inherit == SAMPLE_INHERIT_ALL ||
		    (inherit == SAMPLE_INHERIT_THREADS && pid != thread->tid))) {
		*ARRAY_PUSH(self->arrivals, self->arrival_count) =
			(struct arrival){ { pid, thread->tid, inherit, .running = true }, true };
	}
}

/* Closes the samplers that have nothing left to count. */
static void reap(struct per_thread *self)
{
	struct thread_sampler *thread_sampler, *next;
	bool any = false;

	self->exits_pending = false;
	for (thread_sampler = self->samplers; thread_sampler;
	     thread_sampler = thread_sampler->hh.next) {
		thread_sampler->ended |=
			thread_sampler->saw_exit && thread_sampler_has_ended(thread_sampler);
		if (thread_sampler->ended) {
			thread_sampler_read_counting_group(thread_sampler, self->counting_group);
			thread_sampler_read(self->session, thread_sampler, self->counting_group);
			any = true;
		}
	}
	if (!any)
		return;
	session_drain(self->session, CLOCK_NEVER);
	HASH_ITER(hh, self->samplers, thread_sampler, next) {
		if (thread_sampler->ended) {
			flush_unsampled(self, thread_sampler);
			close_thread_sampler(self, thread_sampler);
		}
	}
}

/* Only a sampler that no other task depends on can go early. */
static void evict_idlest(struct per_thread *self)
{
	uint64_t oldest_ns = clock_now_ns() - IDLE_NS;
	struct thread_sampler *idlest = NULL;

	for (struct thread_sampler *thread_sampler = self->samplers; thread_sampler;
	     thread_sampler = thread_sampler->hh.next) {
		if (thread_sampler_active_ns(thread_sampler) < oldest_ns) {
			oldest_ns = thread_sampler_active_ns(thread_sampler);
			idlest = thread_sampler;
		}
	}
	if (idlest) {
		idlest->ended = true;
		reap(self);
	}
}

/* A thread that was forked under a sideband event has its events, or is among the arrivals. */
static bool is_covered(const struct per_thread *self, const struct arrival *arrival)
{
	const struct thread_name *thread =
		thread_names_find(self->session->records.threads, arrival->target.tid);

	if (find_thread_sampler(self, arrival->target.tid))
		return true;
	if (arrival->reported)
		return !thread || thread->exited;
	return self->following != FOLLOW_PARENTS && thread && thread->born_ns &&
	       find_thread_sampler(self, thread->root_tid) &&
	       find_thread_sampler(self, thread->root_tid)->target.inherit != SAMPLE_INHERIT_NONE;
}

static void attach(struct per_thread *self, struct arrival arrival, bool from_exec)
{
	struct session *session = self->session;
	struct thread_sampler_terms terms = { self->following, arrival.reported, from_exec };
	struct thread_sampler *thread_sampler;
	int result = self->max_samplers == MAX_OWN_RINGS ? -EUSERS : -EMFILE;

	if (is_covered(self, &arrival))
		return;
	if (HASH_COUNT(self->samplers) >= self->max_samplers && arrival.target.running &&
	    self->following == FOLLOW_PARENTS)
		evict_idlest(self);
	terms.ring_bytes = HASH_COUNT(self->samplers) < FEW_THREADS ? FEW_THREADS_RING_BYTES
								    : MANY_THREADS_RING_BYTES;
	if (session->request.stacks)
		terms.ring_bytes *= STACK_RING_FACTOR;
	terms.counting_group = self->counting_group;
	if (HASH_COUNT(self->samplers) < self->max_samplers)
		result = thread_sampler_open(session, &arrival.target, &terms, &thread_sampler);
	if (result == 0) {
		HASH_ADD_INT(self->samplers, target.tid, thread_sampler);
		if (!arrival.reported)
			thread_names_get(&session->records.threads, thread_sampler->target.tid)
				->root_tid = thread_sampler->target.tid;
	} else if (result != -ESRCH) {
		self->left_out++;
		self->error = result;
	}
}

/* At the exec of a set-id program the kernel drops a task's events, and reports an exit. */
static void resume_after_exec(struct per_thread *self, struct target target,
			      struct thread_name *thread)
{
	struct session *session = self->session;
	struct task_stat stat;

	if (task_read_stat(target.pid, target.pid, &stat) || stat.exiting ||
	    !targets_have(session->scope, &session->request, target.pid, target.pid, NULL))
		return;
	thread->exited = thread->awaits_mapping = false;
	thread->born_ns = 0;
	snprintf(thread->comm, sizeof(thread->comm), "%.15s", stat.comm);
	symbols_executed_unseen(session->records.symbols, target.pid);
	attach(self, (struct arrival){ target }, false);
	memcpy(self->dropped, thread->comm, sizeof(self->dropped));
}

static void check_exits(struct per_thread *self, uint64_t drained_ns)
{
	size_t kept = 0;

	for (size_t i = 0; i < self->exited_count; i++) {
		struct target target = self->exited[i];
		struct thread_name *thread =
			thread_names_find(self->session->records.threads, target.tid);

		/* This tells even of a program that is gone by now, unless a mapping was lost. */
		if (thread && thread->exited && thread->awaits_mapping && !self->task_losses)
			memcpy(self->dropped, thread->comm, sizeof(self->dropped));
		if (thread && thread->exited && thread->exited_ns + EXEC_NS > drained_ns)
			self->exited[kept++] = target;
		else if (thread && thread->exited)
			resume_after_exec(self, target, thread);
	}
	self->exited_count = kept;
}

static void attach_arrivals(struct per_thread *self, uint64_t deadline_ns, bool from_exec)
{
	while (self->next_arrival < self->arrival_count) {
		attach(self, self->arrivals[self->next_arrival++], from_exec);
		if (clock_now_ns() > deadline_ns) {
			ring_set_call_again(&self->session->ring_set);
			return;
		}
	}
	self->arrival_count = self->next_arrival = 0;
}

/* Queues the wanted threads. Returns how many there are. */
static size_t scan(struct per_thread *self)
{
	const struct session *session = self->session;
	uint64_t start_ns = clock_now_ns(), pause_ns;
	struct target *targets;
	size_t count = targets_list(session->scope, &session->request,
				    session->plan->cpus.state == VALUE_EXACT, &targets);

	for (size_t i = 0; i < count; i++)
		*ARRAY_PUSH(self->arrivals, self->arrival_count) = (struct arrival){ targets[i] };
	free(targets);
	self->left_out = 0;
	pause_ns = SCAN_DUTY_DIVISOR * (clock_now_ns() - start_ns);
	self->scan_ns = start_ns + (pause_ns > SCAN_PERIOD_NS ? pause_ns : SCAN_PERIOD_NS);
	return count;
}

static size_t descriptor_budget(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur / 2 < MAX_DESCRIPTORS ? limit.rlim_cur / 2 : MAX_DESCRIPTORS;
}

static void choose_following(struct per_thread *self, size_t thread_count)
{
	struct session *session = self->session;
	const struct group_plans *group_plans = &session->group_plans;
	struct group_plan counting = group_plans->items[0];
	size_t budget = descriptor_budget(), members = 0, per_root, per_thread;
	size_t cpus = cpuset_count(&session->present);

	for (size_t i = 0; i < group_plans->count; i++)
		members += group_plans->items[i].member_count;
	per_root = cpus;
	cpuset_for_each(cpu, &session->cpus) {
		const struct group_plan *group_plan = session_group_plan_for(session, cpu);

		per_root += group_plan ? group_plan->member_count : 0;
	}
	per_thread = members + 3;
	/* Room for as many again, where others may join. */
	if (targets_can_join(session->scope, &session->request))
		thread_count = 2 * thread_count + FEW_THREADS;
	counting.sampler = -1;
	for (size_t i = 0; i < counting.member_count; i++)
		counting.members[i].self_sampled = false;
	self->following = FOLLOW_PARENTS;
	self->max_samplers =
		budget / per_thread < MAX_OWN_RINGS ? budget / per_thread : MAX_OWN_RINGS;
	if (self->inherit == SAMPLE_INHERIT_NONE && !session->records.cpus)
		return;
	if (thread_count * per_root <= budget &&
	    trial_opens(&group_plans->items[0], self->inherit) == 0) {
		self->following = FOLLOW_INHERIT;
		self->max_samplers = budget / per_root;
	} else if (thread_count * (cpus + members) <= budget / 2 &&
		   thread_count < self->max_samplers / 2 &&
		   trial_opens(&counting, self->inherit) == 0) {
		self->following = FOLLOW_REPORTS;
		if (!session->records.cpus && !group_plans->partial)
			self->counting_group = counting_group_new(session);
	}
}

int per_thread_open(struct session *session, struct per_thread **out)
{
	struct per_thread *self = *out = xcalloc(1, sizeof(*self));
	bool from_exec = targets_await_exec(session->scope);
	size_t count;

	self->session = session;
	session->records.on_task = on_task;
	session->records.context = self;
	if (targets_are_filtered(session->scope, &session->request))
		session->records.scope = session->scope;
	count = scan(self);
	self->inherit = count ? SAMPLE_INHERIT_NONE : SAMPLE_INHERIT_ALL;
	for (size_t i = 0; i < count; i++)
		if (self->arrivals[i].target.inherit > self->inherit)
			self->inherit = self->arrivals[i].target.inherit;
	choose_following(self, count);
	attach_arrivals(self, count <= FEW_THREADS ? CLOCK_NEVER : clock_now_ns() + ATTACH_SLICE_NS,
			from_exec);
	/* A thread may have been started while its parent was still being attached. */
	self->scan_ns = from_exec ? CLOCK_NEVER : clock_now_ns() + SECOND_SCAN_NS;
	return self->samplers || self->arrival_count ||
			       targets_can_join(session->scope, &session->request)
		       ? 0
		       : self->error;
}

void per_thread_close(struct per_thread *self)
{
	while (self->samplers)
		close_thread_sampler(self, self->samplers);
	free(self->arrivals);
	free(self->exited);
	counting_group_free(self->counting_group);
	free(self);
}

static void recover_from_loss(struct per_thread *self)
{
	for (struct thread_sampler *thread_sampler = self->samplers; thread_sampler;
	     thread_sampler = thread_sampler->hh.next)
		thread_sampler->saw_exit = true;
	self->exits_pending = true;
	if (self->following != FOLLOW_INHERIT)
		self->scan_ns = 0;
}

void per_thread_service(struct per_thread *self, uint64_t deadline_ns)
{
	struct session *session = self->session;
	uint64_t began_ns = clock_now_ns();

	/* The scan comes first, so that every fork behind what it finds has been reported. */
	if (clock_now_ns() >= self->scan_ns && self->arrival_count == 0) {
		scan(self);
		if (!targets_can_join(session->scope, &session->request) && !self->error)
			self->scan_ns = CLOCK_NEVER;
	}
	if (!session_drain(session, deadline_ns))
		return;
	if (session->records.task_losses != self->task_losses) {
		self->task_losses = session->records.task_losses;
		recover_from_loss(self);
	}
	attach_arrivals(self, deadline_ns, false);
	if (self->exits_pending)
		reap(self);
	check_exits(self, began_ns);
}

void per_thread_read(struct per_thread *self, struct snapshot *snapshot)
{
	struct session *session = self->session;
	struct thread_sampler *thread_sampler;

	session_drain(session, CLOCK_NEVER);
	reap(self);
	check_exits(self, 0);
	/* The counting groups first: what runs meanwhile then makes too little look missed, not too
	 * much.
	 */
	for (thread_sampler = self->samplers; thread_sampler;
	     thread_sampler = thread_sampler->hh.next)
		thread_sampler_read_counting_group(thread_sampler, self->counting_group);
	for (thread_sampler = self->samplers; thread_sampler;
	     thread_sampler = thread_sampler->hh.next)
		thread_sampler_read(session, thread_sampler, self->counting_group);
	session_drain(session, CLOCK_NEVER);
	for (thread_sampler = self->samplers; thread_sampler;
	     thread_sampler = thread_sampler->hh.next) {
		/* What a task that inherited it did after its last sample is to be found only in
		 * the total. */
		if (thread_sampler->saw_exit && self->following == FOLLOW_INHERIT)
			flush_unsampled(self, thread_sampler);
		for (size_t i = 0; i < thread_sampler->evlist_count; i++)
			session_flush_unsampled(session, thread_sampler->evlists[i]);
	}
	if (self->counting_group)
		counting_group_charge(self->counting_group, session);
	if (self->dropped[0])
		snapshot_add_note(
			snapshot, PANE_FUNCTION,
			"Samples of %s are missing: the kernel stops them when a set-id or "
			"unreadable program starts, and only root can resume them",
			self->dropped);
	self->dropped[0] = '\0';
	if (self->left_out)
		snapshot_add_note(snapshot, PANE_FUNCTION, "%u of %zu threads are sampled: %s",
				  HASH_COUNT(self->samplers),
				  HASH_COUNT(self->samplers) + self->left_out,
				  session_failure(self->error).reason);
}
