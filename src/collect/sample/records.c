#include "collect/sample/records.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/sample/sideband.h"
#include "collect/sample/targets.h"
#include "pmu/encoding.h"
#include "sys/clock.h"
#include "sys/fs.h"

/* The kernel gives its first pid namespace this fixed number. */
#define FIRST_PID_NAMESPACE "pid:[4026531836]"

/* Less than this off the PMU is the kernel rearranging groups, not rotating them. */
#define MIN_GAP_NS 2000
#define SCOPE_CHECK_NS (20 * NS_PER_MS)

/* The samples of one group in one thread, or on one CPU. Its counts only rise. */
struct stream {
	uint64_t id, evlist_id;
	int tid;
	uint64_t time_ns; /* of the latest sample */
	bool throttled;
	struct counts counts;
	UT_hash_handle hh;
};

struct lost_record {
	struct perf_event_header header;
	uint64_t id, count;
};

struct throttle_record {
	struct perf_event_header header;
	uint64_t time_ns, id, stream_id;
};

void records_open(struct records *records, const struct scope *scope,
		  const struct sample_request *request)
{
	char link[32];

	records->symbols = symbols_new(request->stacks || request->lines, request->off_cpu);
	records->tasks = scope->tasks;
	records->request = request;
	records->exact_addresses = request->lines;
	records->hist.keep_samples = request->keep_samples;
	if (request->stacks)
		records->python.probe = python_probe_open();
	records->knows_idle = fs_read_link(FS_PROC, link, sizeof(link), "self/ns/pid") < 0 ||
			      text_equal(link, FIRST_PID_NAMESPACE);
}

static void drop_stream(struct records *records, struct stream *stream)
{
	HASH_DEL(records->streams, stream); /* NOLINT(clang-analyzer-unix.Malloc) */
	free(stream);
}

void records_close(struct records *records)
{
	struct stream *stream, *next;

	HASH_ITER(hh, records->streams, stream, next)
		drop_stream(records, stream);
	hist_clear(&records->hist);
	thread_names_clear(&records->threads);
	python_probe_close(records->python.probe);
	python_stacks_clear(&records->python);
	symbols_free(records->symbols);
}

void records_add_evlist(struct records *records, struct evlist *evlist)
{
	for (size_t i = 0; i < evlist->group.group_plan->member_count; i++) {
		struct sampled_event *event = &evlist->events[i];

		event->evlist = evlist;
		if (event->id)
			HASH_ADD(hh, records->events, id, sizeof(event->id), event);
	}
}

void records_remove_evlist(struct records *records, struct evlist *evlist)
{
	for (size_t i = 0; i < evlist->group.group_plan->member_count; i++)
		if (evlist->events[i].id && records->events)
			HASH_DEL(records->events, &evlist->events[i]);
}

static struct sampled_event *find_event(const struct records *records, uint64_t id)
{
	struct sampled_event *event;

	HASH_FIND(hh, records->events, &id, sizeof(id), event);
	return event;
}

static struct stream *get_stream(struct records *records, uint64_t id, uint64_t evlist_id)
{
	struct stream *stream;

	HASH_FIND(hh, records->streams, &id, sizeof(id), stream);
	if (!stream) {
		stream = xcalloc(1, sizeof(*stream));
		stream->id = id;
		stream->evlist_id = evlist_id;
		HASH_ADD(hh, records->streams, id, sizeof(id), stream);
	}
	return stream;
}

/* Software events are never rotated: for them the same sign is a visit to another CPU. */
static bool spans_rotation(const struct group_plan *group_plan, const struct counts *increase)
{
	return increase->enabled_ns > increase->running_ns + MIN_GAP_NS &&
	       group_plan_has_hardware(group_plan);
}

static bool samples_user_mode_only(const struct group_plan *group_plan)
{
	return group_plan_clock_period_ns(group_plan) &&
	       group_plan->members[group_plan->sampler].encoding.flags & ENCODING_EXCLUDE_KERNEL;
}

bool records_in_scope(struct records *records, int pid, int tid)
{
	const struct scope *scope = records->scope;
	struct thread_name *thread;
	uint64_t now_ns;

	if (!scope || tid <= 0)
		return !records->filters_cpus;
	thread = thread_names_get(&records->threads, tid);
	now_ns = clock_now_ns();
	if (now_ns - thread->scope_checked_ns > SCOPE_CHECK_NS || thread->renamed) {
		bool in_scope = targets_have(scope, records->request, pid, tid,
					     thread_names_get(&records->threads, pid)->comm);
		bool name_decides = scope->name_count && !scope->children && !scope->by_user &&
				    !scope->cgroup && !records->request->focus.cgroup;

		/* One that has gone stays as it was, or as its parent was. */
		if (in_scope || name_decides || fs_exists(FS_PROC, "%d/root/.", tid) ||
		    (!thread->born_ns && !thread->scope_checked_ns))
			thread->out_of_scope = !in_scope;
		else if (thread->renamed && thread->out_of_scope)
			records->unseen_execs++;
		thread->renamed = false;
		thread->scope_checked_ns = now_ns;
	}
	return !thread->out_of_scope;
}

void records_name_owner(struct records *records, struct hist_key *owner)
{
	const char *process;

	if (owner->tid <= 0) {
		if (owner->kind == HIST_IDLE)
			strcpy(owner->comm, ROW_IDLE); /* NOLINT(clang-analyzer-security.*) */
		return;
	}
	strncpy(owner->comm, thread_names_get(&records->threads, owner->tid)->comm,
		THREAD_COMM_SIZE);
	process = thread_names_get(&records->threads, owner->pid)->comm;
	if (strcmp(process, owner->comm) != 0)
		strncpy(owner->process_comm, process, THREAD_COMM_SIZE);
}

struct location records_add_stack(struct records *records, const struct stack_sample *stack,
				  struct hist_key *owner)
{
	struct added_stack added =
		call_tree_add(&records->hist.tree, records->symbols, &records->python, stack);

	owner->stack = added.node;
	owner->unwind = (uint16_t)added.unwind;
	return added.user_leaf;
}

static struct hist_key owner_of(struct records *records, const struct group_plan *group_plan,
				const struct sample_record *sample)
{
	struct hist_key owner = { group_plan, .pid = sample->pid, .tid = sample->tid,
				  .cpu = sample->cpu, .kind = HIST_UNATTRIBUTED };
	int mode = sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct stack_sample stack;

	if (sample->pid == 0 && records->knows_idle)
		owner.kind = HIST_IDLE;
	records_name_owner(records, &owner);
	if (sample->pid == 0 || (mode != PERF_RECORD_MISC_KERNEL && mode != PERF_RECORD_MISC_USER))
		return owner;
	owner.kind = HIST_FUNCTION;
	if (mode == PERF_RECORD_MISC_KERNEL)
		owner.where = symbols_locate_kernel(records->symbols, sample->ip);
	else if (records->exact_addresses)
		symbols_locate_exactly(records->symbols, sample->pid, sample->tid, sample->ip,
				       &owner.where);
	else
		owner.where =
			symbols_locate(records->symbols, sample->pid, sample->tid, sample->ip);
	if (group_plan->stacks && sample_parse_stack(group_plan, sample, &stack, NULL, 0))
		records_add_stack(records, &stack, &owner);
	return owner;
}

/* Moves a time, and with it the members that are clocks, from `rest` to `part`. */
static void move_time(const struct group_plan *group_plan, uint64_t ns, struct counts *rest,
		      struct counts *part)
{
	part->enabled_ns = part->running_ns = MIN(ns, rest->running_ns);
	for (size_t i = 0; i < group_plan->member_count; i++)
		if (encoding_is_clock(&group_plan->members[i].encoding))
			part->values[i] = MIN(ns, rest->values[i]);
	counts_subtract(rest, part, group_plan->member_count);
}

/* What a sample stands for even if its increase spans other work: one period of the leader. */
static void take_period(const struct group_plan *group_plan, bool after_gap, struct counts *rest,
			struct counts *own)
{
	uint64_t period_ns = group_plan_clock_period_ns(group_plan),
		 *leader = &rest->values[group_plan->sampler];

	if (period_ns) {
		move_time(group_plan, period_ns, rest, own);
	} else {
		/* At a frequency the period is the whole increase, unless samples are missing. */
		uint64_t count = group_plan->period ? MIN(group_plan->period, *leader)
				 : after_gap	    ? 0
						    : *leader;

		if (!group_plan_member_is_bursty(&group_plan->members[group_plan->sampler]) &&
		    !group_plan->period)
			move_time(group_plan, NS_PER_S / group_plan->frequency_hz, rest, own);
		own->values[group_plan->sampler] = count;
		*leader -= count;
	}
	/* These are scaled up from the function's other samples, and must not count twice. */
	for (size_t i = 0; own->running_ns && !after_gap && i < group_plan->member_count; i++)
		if (group_plan_member_is_steady(group_plan, i))
			rest->values[i] =
				(uint64_t)((double)rest->values[i] * (double)rest->running_ns /
					   (double)(rest->running_ns + own->running_ns));
}

static bool is_nothing(const struct group_plan *group_plan, const struct counts *counts)
{
	for (size_t i = 0; i < group_plan->member_count; i++)
		if (counts->values[i])
			return false;
	return !counts->running_ns;
}

static void charge_sample(struct records *records, struct evlist *evlist, struct hist_delta charge,
			  bool switched, bool after_gap)
{
	const struct group_plan *group_plan = evlist->group.group_plan;
	static const struct counts nothing;
	struct counts own, rest;
	uint64_t period_ns = group_plan_clock_period_ns(group_plan);
	bool is_busy = charge.owner.pid != 0;
	struct hist_delta other = { { group_plan, .pid = charge.owner.pid, .tid = charge.owner.tid,
				      .cpu = charge.owner.cpu, .kind = HIST_UNATTRIBUTED },
				    &rest,
				    .time_ns = charge.time_ns };

	evlist->charged_ns += charge.increase->running_ns;
	charge.leader_only = after_gap || switched || spans_rotation(group_plan, charge.increase);
	counts_copy(&own, charge.leader_only ? &nothing : charge.increase,
		    group_plan->member_count);
	counts_copy(&rest, charge.leader_only ? charge.increase : &nothing,
		    group_plan->member_count);
	if (charge.leader_only) {
		take_period(group_plan, after_gap, &rest, &own);
	} else if (period_ns && own.running_ns > period_ns + period_ns / 2 &&
		   samples_user_mode_only(group_plan)) {
		/* The clock's other periods ended in the kernel. The members counted user mode. */
		move_time(group_plan, own.running_ns - period_ns, &own, &rest);
		other.owner.kind = HIST_KERNEL;
	}
	charge.increase = &own;
	charge.busy_ns = is_busy ? own.running_ns : 0;
	other.busy_ns = is_busy && !switched ? rest.running_ns : 0;
	/* Across a switch, some of the time may have been idle. */
	evlist->mixed_ns += (switched ? rest.running_ns : 0) +
			    (is_busy || records->knows_idle ? 0 : own.running_ns);
	evlist->busy_ns += charge.busy_ns + other.busy_ns;
	hist_add(&records->hist, &charge);
	if (is_nothing(group_plan, &rest) || (switched && records->filters_cpus))
		return;
	if (switched) {
		other.owner.pid = ROW_PID_UNATTRIBUTED;
		other.owner.tid = -1;
	}
	records_name_owner(records, &other.owner);
	hist_add(&records->hist, &other);
}

/* A member that takes its own samples is charged by those alone. */
static void keep_own_members(const struct group_plan *group_plan, size_t member,
			     struct counts *increase)
{
	bool is_leader = (int)member == group_plan->sampler;

	for (size_t i = 0; i < group_plan->member_count; i++)
		if (is_leader ? group_plan->members[i].self_sampled : i != member)
			increase->values[i] = 0;
	if (!is_leader)
		increase->enabled_ns = increase->running_ns = 0;
}

/* Of an increase that began at `start_ns`. One period is the sample's own, whatever was flushed. */
static void leave_out_flushed(struct evlist *evlist, uint64_t start_ns, struct counts *increase)
{
	const struct group_plan *group_plan = evlist->group.group_plan;
	uint64_t period = group_plan_clock_period_ns(group_plan) ? 0 : group_plan->period;
	uint64_t certain = MIN(period, increase->values[group_plan->sampler]);

	increase->values[group_plan->sampler] -= certain;
	/* Flushing took an unknown part of this increase; the next will take the rest. */
	if (start_ns < evlist->flushed_ns) {
		*increase = (struct counts){ 0 };
	} else if (start_ns < evlist->flushed_early_ns) {
		struct counts whole = *increase;

		counts_subtract(increase, &evlist->flushed_early, group_plan->member_count);
		counts_subtract(&evlist->flushed_early, &whole, group_plan->member_count);
	}
	increase->values[group_plan->sampler] += certain;
}

/* The period of a CPU's clock that gives a sample in all but the idle task, or 0. */
static uint64_t idle_period_ns(const struct evlist *evlist)
{
	const struct group_plan *group_plan = evlist->group.group_plan;

	return evlist->tid == -1 && group_plan_skips_idle(group_plan) &&
			       !(group_plan->members[group_plan->sampler].encoding.flags &
				 (ENCODING_EXCLUDE_USER | ENCODING_EXCLUDE_KERNEL))
		       ? group_plan_clock_period_ns(group_plan)
		       : 0;
}

/* Takes out of `rest` the whole periods that it has beyond `kept_ns`. */
static void skip_periods(struct evlist *evlist, struct counts *rest, uint64_t kept_ns)
{
	const struct group_plan *group_plan = evlist->group.group_plan;
	uint64_t period_ns = idle_period_ns(evlist), count;
	struct counts skipped = { 0 };

	if (!period_ns || rest->running_ns < kept_ns + period_ns)
		return;
	count = (rest->running_ns - kept_ns) / period_ns;
	move_time(group_plan, count * period_ns, rest, &skipped);
	counts_add(&evlist->charged, &skipped, group_plan->member_count);
	evlist->skipped_periods += count;
	evlist->charged_ns += skipped.running_ns;
}

static void take_sample(struct records *records, const struct sample_ring *buffer,
			const struct sample_record *sample)
{
	const struct sampled_event *event = find_event(records, sample->id);
	struct evlist *evlist = event ? event->evlist : NULL;
	struct counts now, increase;
	const struct group_plan *group_plan;
	bool switched, after_gap;
	struct stream *stream;
	struct hist_delta charge;
	uint64_t start_ns;

	if (!evlist && records->on_wait_sample &&
	    (!records->cpus || cpuset_has(records->cpus, sample->cpu)))
		records->on_wait_sample(records->context, sample);
	if (!evlist || !sample_parse(evlist->group.group_plan, sample, &now))
		return;
	group_plan = evlist->group.group_plan;
	stream = get_stream(records, sample->stream_id, event->id);
	start_ns = stream->time_ns;
	if (!start_ns && evlist->inherited)
		start_ns = thread_names_get(&records->threads, sample->tid)->born_ns;
	counts_copy(&increase, &now, group_plan->member_count);
	counts_subtract(&increase, evlist->inherited ? &stream->counts : &evlist->charged,
			group_plan->member_count);
	/* A throttled group may have missed its CPU's switches. */
	switched =
		group_plan->switches >= 0 &&
		(now.values[group_plan->switches] > stream->counts.values[group_plan->switches] ||
		 (stream->throttled && evlist->tid < 0));
	after_gap = stream->throttled || start_ns < buffer->lost_ns;
	keep_own_members(group_plan, (size_t)(event - evlist->events), &increase);
	stream->tid = sample->tid;
	stream->time_ns = buffer->next_ns;
	stream->throttled = false;
	counts_copy(&stream->counts, &now, group_plan->member_count);
	evlist->sampled_ns = buffer->next_ns;
	if (evlist->inherited)
		leave_out_flushed(evlist, start_ns, &increase);
	else if (switched && !after_gap)
		skip_periods(evlist, &increase, group_plan_clock_period_ns(group_plan) / 2);
	counts_add(&evlist->charged, &increase, group_plan->member_count);
	if ((records->cpus && !cpuset_has(records->cpus, sample->cpu)) ||
	    !records_in_scope(records, sample->pid, sample->tid))
		return;
	charge = (struct hist_delta){ owner_of(records, group_plan, sample), &increase,
				      .samples = event - evlist->events == group_plan->sampler,
				      .ip = sample->ip, .time_ns = buffer->next_ns };
	if (charge.samples)
		charge_sample(records, evlist, charge, switched, after_gap);
	else if (after_gap)
		records_charge_remainder(records,
					 (struct hist_key){ group_plan, .pid = evlist->pid,
							    .tid = MAX(evlist->tid, -1),
							    .cpu = sample->cpu },
					 &increase, 0);
	else
		hist_add(&records->hist, &charge);
}

static void take_loss(struct records *records, struct sample_ring *buffer,
		      const struct lost_record *record)
{
	if (buffer->tracking) {
		records->task_losses++;
		symbols_distrust(records->symbols);
	} else {
		buffer->lost_until_next = true;
		records->lost += record->count;
	}
}

void records_take_record(void *context, struct sample_ring *buffer,
			 const struct perf_event_header *record, uint64_t time_ns)
{
	const struct throttle_record *throttle = (const void *)record;
	const struct task_record *task = (const void *)record;
	const struct comm_record *comm = (const void *)record;
	struct records *records = context;

	/* A child that is gone before it can be looked at goes by its parent. */
	if (record->type == PERF_RECORD_FORK && records->filters_cpus)
		records_in_scope(records, task->parent_pid, task->parent_tid);
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		if (buffer->lost_until_next)
			buffer->lost_ns = time_ns;
		buffer->lost_until_next = false;
		take_sample(records, buffer, (const void *)record);
		break;
	case PERF_RECORD_LOST:
		take_loss(records, buffer, (const void *)record);
		break;
	case PERF_RECORD_UNTHROTTLE:
		get_stream(records, throttle->stream_id, throttle->id)->throttled = true;
		break;
	case PERF_RECORD_THROTTLE:
		records->throttled++;
		break;
	default:
		sideband_take_record(records, record, time_ns);
		if (record->type == PERF_RECORD_COMM && records->filters_cpus)
			records_in_scope(records, comm->pid, comm->tid);
		break;
	}
}

void records_charge_remainder(struct records *records, struct hist_key owner,
			      const struct counts *increase, uint64_t busy_ns)
{
	struct hist_delta charge = { owner, increase, busy_ns, .time_ns = clock_now_ns() };
	if (owner.kind != HIST_KERNEL)
		charge.owner.kind = HIST_UNATTRIBUTED;
	records_name_owner(records, &charge.owner);
	hist_add(&records->hist, &charge);
}

void records_skip_unsampled(struct evlist *evlist)
{
	struct counts rest = counts_since(&evlist->total, &evlist->charged,
					  evlist->group.group_plan->member_count);

	skip_periods(evlist, &rest, 0);
}

void records_charge_skipped(struct records *records, struct evlist *evlist, uint64_t idle_ns)
{
	const struct group_plan *group_plan = evlist->group.group_plan;
	uint64_t period_ns = group_plan_clock_period_ns(group_plan);
	struct counts idle = { 0 }, rest = { 0 };
	struct hist_delta charge = { { group_plan, .cpu = evlist->cpu, .kind = HIST_IDLE },
				     &idle,
				     .time_ns = clock_now_ns() };

	if (!evlist->skipped_periods)
		return;
	rest.enabled_ns = rest.running_ns = evlist->skipped_periods * period_ns;
	for (size_t i = 0; i < group_plan->member_count; i++)
		if (encoding_is_clock(&group_plan->members[i].encoding))
			rest.values[i] = rest.running_ns;
	charge.samples = MIN(evlist->skipped_periods, (idle_ns + period_ns - 1) / period_ns);
	move_time(group_plan, charge.samples * period_ns, &rest, &idle);
	records_name_owner(records, &charge.owner);
	if (charge.samples)
		hist_add(&records->hist, &charge);
	if (rest.running_ns)
		records_charge_remainder(records,
					 (struct hist_key){ group_plan, .pid = evlist->pid,
							    .tid = -1, .cpu = evlist->cpu },
					 &rest, 0);
	evlist->mixed_ns += rest.running_ns;
	evlist->skipped_periods = 0;
}

void records_flush_unsampled(struct records *records, struct evlist *evlist, bool after_exit)
{
	const struct group_plan *group_plan = evlist->group.group_plan;
	struct counts rest =
		counts_since(&evlist->total, &evlist->charged, group_plan->member_count);
	struct hist_key owner = { group_plan, .pid = evlist->pid, .tid = MAX(evlist->tid, -1),
				  .cpu = evlist->cpu };

	uint64_t unsampled_ns = (evlist->exits + 1) * group_plan_clock_period_ns(group_plan);
	struct counts kernel = { 0 };

	evlist->exits = 0;
	if (rest.running_ns == 0)
		return;
	counts_add(&evlist->charged, &rest, group_plan->member_count);
	if (after_exit) {
		evlist->flushed_early = (struct counts){ 0 };
		evlist->flushed_ns = evlist->read_ns;
	} else {
		counts_add(&evlist->flushed_early, &rest, group_plan->member_count);
		evlist->flushed_early_ns = evlist->read_ns;
	}
	evlist->charged_ns += rest.running_ns;
	evlist->mixed_ns += rest.running_ns;
	/* Nothing says on which CPUs a thread did the rest. */
	if ((evlist->cpu < 0 && records->cpus) ||
	    !records_in_scope(records, evlist->pid, evlist->tid))
		return;
	/* Each task can have run for one period without a sample; any more was in the kernel. */
	if (evlist->tid > 0 && samples_user_mode_only(group_plan) &&
	    rest.running_ns > 2 * unsampled_ns && !evlist->lost) {
		move_time(group_plan, rest.running_ns - unsampled_ns, &rest, &kernel);
		owner.kind = HIST_KERNEL;
		records_charge_remainder(records, owner, &kernel, kernel.running_ns);
		owner.kind = HIST_UNATTRIBUTED;
	}
	records_charge_remainder(records, owner, &rest, evlist->tid > 0 ? rest.running_ns : 0);
}

void records_age(struct records *records)
{
	struct stream *stream, *next;

	symbols_age(records->symbols);
	thread_names_age(&records->threads, records->task_losses != records->verified_losses);
	records->verified_losses = records->task_losses;
	HASH_ITER(hh, records->streams, stream, next) {
		const struct sampled_event *event = find_event(records, stream->evlist_id);

		if (!event ||
		    (event->evlist->inherited && !thread_names_find(records->threads, stream->tid)))
			drop_stream(records, stream);
	}
}
