#include "collect/sample/thread_sampler.h"

#include "base/alloc.h"
#include "sys/clock.h"

#define THREAD_TASK_RING_BYTES ((size_t)8 * 1024)

static int add_sideband(struct session *session, struct thread_sampler *thread_sampler,
			struct event_target target, bool urgent)
{
	struct sideband sideband;
	int result =
		session_open_sideband(session, target, thread_sampler->tasks, urgent, &sideband);

	if (result == 0)
		*ARRAY_PUSH(thread_sampler->sidebands, thread_sampler->sideband_count) = sideband;
	return result;
}

static int add_evlist(struct session *session, struct thread_sampler *thread_sampler,
		      const struct group_plan *group_plan, struct event_target target)
{
	struct evlist *evlist;
	int result = session_open_evlist(session, group_plan, thread_sampler->target.pid, target,
					 thread_sampler->samples, &evlist);

	if (result == 0)
		*ARRAY_PUSH(thread_sampler->evlists, thread_sampler->evlist_count) = evlist;
	return result;
}

static int open_on_each_cpu(struct session *session, struct thread_sampler *thread_sampler,
			    struct event_target target, bool with_evlists)
{
	cpuset_for_each(cpu, &session->present) {
		const struct group_plan *group_plan = session_group_plan_for(session, cpu);
		int result;

		target.cpu = cpu;
		result = add_sideband(session, thread_sampler, target, !with_evlists);
		if (result == 0 && with_evlists && group_plan && cpuset_has(&session->cpus, cpu))
			result = add_evlist(session, thread_sampler, group_plan, target);
		if (result < 0)
			return result;
	}
	return 0;
}

static int open_counting_group(struct thread_sampler *thread_sampler,
			       const struct group_plan *group_plan, struct event_target target)
{
	int result = sample_group_open(&thread_sampler->counting_group, group_plan, target);

	if (result < 0)
		thread_sampler->counting_group.group_plan = NULL;
	return result < 0 || target.from_exec
		       ? result
		       : perf_enable(thread_sampler->counting_group.fds[0], true);
}

static int open_on_any_cpu(struct session *session, struct thread_sampler *thread_sampler,
			   struct event_target target, size_t ring_bytes)
{
	const struct group_plans *group_plans = &session->group_plans;
	int result = ring_set_add(&session->ring_set, target.tid, -1, ring_bytes, false,
				  &thread_sampler->samples);

	/* Only its hardware keeps a group to its own kind of core. */
	for (size_t i = 0; i < group_plans->count && result == 0; i++)
		if (group_plans->count == 1 || group_plan_has_hardware(&group_plans->items[i]))
			result =
				add_evlist(session, thread_sampler, &group_plans->items[i], target);
	return result;
}

static int open_events(struct session *session, struct thread_sampler *thread_sampler,
		       const struct thread_sampler_terms *terms)
{
	struct event_target alone = { thread_sampler->target.tid, -1, SAMPLE_INHERIT_NONE,
				      terms->from_exec };
	struct event_target with_inherit = { alone.tid, -1, thread_sampler->target.inherit,
					     terms->from_exec };
	int result = 0;

	if (terms->following == FOLLOW_INHERIT)
		return open_on_each_cpu(session, thread_sampler, with_inherit, true);
	if (terms->following == FOLLOW_PARENTS) {
		result = ring_set_add(&session->ring_set, alone.tid, -1, THREAD_TASK_RING_BYTES,
				      true, &thread_sampler->tasks);
		if (result == 0)
			result = add_sideband(session, thread_sampler, alone, true);
	} else if (!terms->reported) {
		result = open_on_each_cpu(session, thread_sampler, with_inherit, false);
		if (result == 0 && terms->counting_group)
			result = open_counting_group(
				thread_sampler, &terms->counting_group->group_plan, with_inherit);
	}
	return result < 0 ? result
			  : open_on_any_cpu(session, thread_sampler, alone, terms->ring_bytes);
}

int thread_sampler_open(struct session *session, const struct target *target,
			const struct thread_sampler_terms *terms, struct thread_sampler **out)
{
	struct thread_sampler *thread_sampler = xcalloc(1, sizeof(*thread_sampler));
	int result;

	thread_sampler->target = *target;
	thread_sampler->opened_ns = clock_now_ns();
	result = open_events(session, thread_sampler, terms);
	if (result < 0)
		thread_sampler_close(session, thread_sampler);
	else
		*out = thread_sampler;
	return result;
}

void thread_sampler_close(struct session *session, struct thread_sampler *thread_sampler)
{
	for (size_t i = 0; i < thread_sampler->evlist_count; i++)
		session_close_evlist(session, thread_sampler->evlists[i]);
	for (size_t i = 0; i < thread_sampler->sideband_count; i++)
		perf_close(thread_sampler->sidebands[i].fd);
	if (thread_sampler->counting_group.group_plan)
		sample_group_close(&thread_sampler->counting_group);
	ring_set_remove(&session->ring_set, thread_sampler->samples);
	ring_set_remove(&session->ring_set, thread_sampler->tasks);
	free(thread_sampler->evlists);
	free(thread_sampler->sidebands);
	free(thread_sampler);
}

bool thread_sampler_has_ended(const struct thread_sampler *thread_sampler)
{
	return perf_event_ended(thread_sampler->sideband_count ? thread_sampler->sidebands[0].fd
							       : thread_sampler->samples->fd);
}

void thread_sampler_read_counting_group(struct thread_sampler *thread_sampler,
					struct counting_group *counting_group)
{
	struct counts now, increase;
	uint64_t lost;

	if (!thread_sampler->counting_group.group_plan ||
	    sample_group_read(&thread_sampler->counting_group, &now, &lost) < 0)
		return;
	increase = counts_since(&now, &thread_sampler->counting_group_total,
				thread_sampler->counting_group.group_plan->member_count);
	thread_sampler->counting_group_total = now;
	counts_add(&counting_group->counted, &increase,
		   thread_sampler->counting_group.group_plan->member_count);
}

void thread_sampler_read(struct session *session, struct thread_sampler *thread_sampler,
			 struct counting_group *counting_group)
{
	bool any_cpu = thread_sampler->samples;

	for (size_t i = 0; i < thread_sampler->evlist_count; i++) {
		struct counts increase;

		if (session_read_evlist(session, thread_sampler->evlists[i], &increase) < 0)
			continue;
		if (counting_group)
			counting_group_add_sampled(counting_group, session,
						   thread_sampler->evlists[i]->group.group_plan,
						   &increase, i == 0);
		if (any_cpu && i == 0)
			session->due_ns += increase.enabled_ns;
	}
	/* A group bound to a CPU is enabled wherever its task runs; the sideband event knows
	 * better. */
	for (size_t i = 0; i < thread_sampler->sideband_count && !any_cpu; i++) {
		int cpu = thread_sampler->sidebands[i].cpu;
		const struct group_plan *group_plan = session_group_plan_for(session, cpu);

		if (group_plan && cpuset_has(&session->cpus, cpu))
			session->due_ns += session_read_sideband(&thread_sampler->sidebands[i]);
	}
}

uint64_t thread_sampler_active_ns(const struct thread_sampler *thread_sampler)
{
	uint64_t latest_ns = thread_sampler->opened_ns;

	for (size_t i = 0; i < thread_sampler->evlist_count; i++)
		if (thread_sampler->evlists[i]->sampled_ns > latest_ns)
			latest_ns = thread_sampler->evlists[i]->sampled_ns;
	return latest_ns;
}
