#include "collect/count/thread_counters.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/count/proc_counters.h"
#include "model/count.h"
#include "sys/clock.h"
#include "sys/perf.h"
#include "sys/pid_namespace.h"

/* Descriptors miss a part of each switch and exit, but never this much of a task's time. */
#define DROPPED_RATIO 4

/* Its times are the task's time on a CPU, whatever the plan holds and however groups rotate. */
static const struct plan_counter task_clock = {
	.class = PMU_SOFTWARE,
	.encoding = { .type = PERF_TYPE_SOFTWARE,
		      .flags = ENCODING_EXCLUDE_KERNEL | ENCODING_EXCLUDE_HV,
		      .config = { PERF_COUNT_SW_TASK_CLOCK } },
};

static struct open_group *set_at(const struct thread_counters *counters, size_t set)
{
	return &counters->groups[set * (counters->plan->group_count + 1)];
}

/* A software group of the plan keeps the same times, and saves a descriptor. */
static size_t find_clock(const struct plan *plan, const struct open_group *set)
{
	size_t i = 0;

	while (i < plan->group_count &&
	       !(set[i].counter_count && plan->groups[i].class == PMU_SOFTWARE))
		i++;
	return i;
}

static bool is_about_the_task(int error)
{
	return error == -ESRCH || error == -EACCES || error == -EPERM || error == -EMFILE ||
	       error == -ENFILE;
}

static int open_set(struct thread_counters *counters, struct group_target target)
{
	const struct plan *plan = counters->plan;
	struct open_group *set = set_at(counters, counters->set_count++);

	for (size_t i = 0; i < plan->group_count; i++) {
		const struct plan_group *group = &plan->groups[i];
		int result;

		if (!group_is_core(plan, group) ||
		    (target.cpu >= 0 && !plan_group_covers(group, target.cpu)))
			continue;
		result = group_open(&set[i], &plan->counters[group->first_counter],
				    group->counter_count, target);
		if (is_about_the_task(result))
			return result;
		if (result)
			counters->errors[i] = result;
		set[i].rotating = group->rotates;
	}
	if (find_clock(plan, set) < plan->group_count)
		return 0;
	return group_open(&set[plan->group_count], &task_clock, 1, target);
}

int thread_counters_open(struct thread_counters *counters, const struct plan *plan, pid_t tid,
			 enum group_inherit inherit, const struct cpuset *cpus)
{
	size_t sets = cpus ? (size_t)cpuset_count(cpus) : 1;
	int own_tid = pid_from_proc(tid), result = 0;

	if (own_tid <= 0)
		return -ENXIO;
	tid = own_tid;
	*counters = (struct thread_counters){
		.plan = plan,
		.groups = xcalloc(sets * (plan->group_count + 1), sizeof(struct open_group)),
		.errors = xcalloc(plan->group_count, sizeof(int)),
		.bound = cpus != NULL,
	};
	for (int cpu = -1; !result && counters->set_count < sets;) {
		if (cpus)
			cpu = cpuset_next(cpus, cpu);
		result = open_set(counters, (struct group_target){ tid, cpu, inherit });
	}
	if (!result && inherit != INHERIT_NOTHING && plan_rotates(plan))
		result = group_open(&counters->own_clock, &task_clock, 1,
				    (struct group_target){ tid, -1, INHERIT_NOTHING });
	if (result)
		thread_counters_close(counters);
	return result;
}

void thread_counters_close(struct thread_counters *counters)
{
	for (size_t set = 0; set < counters->set_count; set++)
		for (size_t i = 0; i <= counters->plan->group_count; i++)
			group_close(&set_at(counters, set)[i]);
	group_close(&counters->own_clock);
	free(counters->groups);
	free(counters->errors);
	*counters = (struct thread_counters){ 0 };
}

bool thread_counters_covers(const struct plan *plan, size_t counter)
{
	return plan->counters[counter].builtin == BUILTIN_OS_CPU_NS ||
	       group_is_core(plan, &plan->groups[plan->counters[counter].group]);
}

/* One group's times, over the CPUs that it is bound to. */
struct group_times {
	uint64_t enabled_ns, running_ns;
	bool paused;
	int error;
};

static struct group_times read_sets(struct thread_counters *counters, size_t index,
				    struct reading *sums)
{
	struct group_times times = { 0 };
	struct reading readings[PERF_GROUP_MAX];

	for (size_t set = 0; set < counters->set_count; set++) {
		struct open_group *group = &set_at(counters, set)[index];
		int result;

		if (!group->counter_count)
			continue;
		times.paused |= group->paused_ns != 0;
		group->paused_ns = 0;
		result = group_read(group, readings);
		if (result) {
			times.error = result;
			continue;
		}
		/* Each is enabled whenever the task runs, but runs only on its own CPU. */
		if (readings->enabled_ns > times.enabled_ns)
			times.enabled_ns = readings->enabled_ns;
		times.running_ns += readings->running_ns;
		for (size_t i = 0; sums && i < group->counter_count; i++)
			sums[i].count += readings[i].count;
	}
	return times;
}

/*
 * A hybrid PMU's groups are enabled wherever the task runs, but can run only on their own kind of
 * core. Some group runs whenever the task is there, so their running times tell the kinds' shares.
 */
static uint64_t time_on_kind(const struct plan *plan, const struct group_times *times, size_t index,
			     uint64_t on_cpu_ns)
{
	uint64_t own_ns = 0, all_ns = 0;
	bool shared = false, others = false;

	for (size_t i = 0; i < plan->group_count; i++) {
		bool own = text_equal(plan->groups[i].pmu, plan->groups[index].pmu);

		if (plan->groups[i].class != PMU_CORE || !plan_group_opens(plan, &plan->groups[i]))
			continue;
		all_ns += times[i].running_ns;
		own_ns += own ? times[i].running_ns : 0;
		shared |= own && plan->groups[i].rotates;
		others |= !own;
	}
	if (others && !all_ns)
		return on_cpu_ns;
	if (!shared)
		return times[index].running_ns;
	if (!others)
		return own_ns < on_cpu_ns ? own_ns : on_cpu_ns;
	return (uint64_t)((double)on_cpu_ns * (double)own_ns / (double)all_ns);
}

/* How long a group could have counted; its own enabled time is not always that. */
static uint64_t time_due(const struct thread_counters *counters, const struct group_times *times,
			 size_t index, uint64_t on_cpu_ns)
{
	const struct plan_group *group = &counters->plan->groups[index];
	bool kept_up = (double)times[index].running_ns >= 0.999 * (double)on_cpu_ns;

	if (group->class == PMU_SOFTWARE)
		return times[index].running_ns;
	if (!group->everywhere)
		return time_on_kind(counters->plan, times, index, on_cpu_ns);
	if (counters->bound)
		return kept_up ? times[index].running_ns : on_cpu_ns;
	return times[index].paused ? on_cpu_ns : times[index].enabled_ns;
}

static void finish_group(struct thread_counters *counters, const struct group_times *times,
			 size_t index, uint64_t on_cpu_ns, struct reading *readings)
{
	const struct plan_group *group = &counters->plan->groups[index];
	uint64_t running_ns = times[index].running_ns;
	uint64_t due_ns = time_due(counters, times, index, on_cpu_ns);
	int error = times[index].error ? times[index].error : counters->errors[index];

	for (size_t i = group->first_counter; i < group->first_counter + group->counter_count;
	     i++) {
		readings[i].enabled_ns = due_ns > running_ns ? due_ns : running_ns;
		readings[i].running_ns = running_ns;
		readings[i].reason = counters->plan->counters[i].reason;
		if (error)
			readings[i] = group_failure(error);
	}
	for (size_t set = 0; on_cpu_ns && set < counters->set_count; set++)
		set_at(counters, set)[index].rotating =
			group->everywhere && !counters->bound &&
					!set_at(counters, set)[index].taking_turns
				? running_ns < times[index].enabled_ns
				: group->rotates;
}

/* The kernel sums heirs before they can be scaled, and a group may have seen only some of them. */
static void doubt_mixed_counts(struct thread_counters *counters, uint64_t on_cpu_ns,
			       struct reading *readings)
{
	struct reading own;

	if (!counters->own_clock.counter_count || group_read(&counters->own_clock, &own) ||
	    (double)own.count >= (1 - COUNT_MAX_FILLED_SHARE) * (double)on_cpu_ns)
		return;
	for (size_t i = 0; i < counters->plan->counter_count; i++) {
		if (readings[i].state == VALUE_EXACT &&
		    readings[i].running_ns < readings[i].enabled_ns) {
			readings[i].state = VALUE_ESTIMATED;
			readings[i].reason = "several tasks were scaled as one; with root, BPF "
					     "scales each by itself";
		}
	}
}

bool thread_counters_read(struct thread_counters *counters, struct reading *readings,
			  uint64_t *on_cpu_ns)
{
	const struct plan *plan = counters->plan;
	struct group_times *times = xcalloc(plan->group_count + 1, sizeof(*times));
	struct group_times clock;

	for (size_t i = 0; i < plan->counter_count; i++)
		if (thread_counters_covers(plan, i))
			readings[i] = reading_exact(0, 0);
	for (size_t i = 0; i <= plan->group_count; i++)
		times[i] = read_sets(
			counters, i,
			i < plan->group_count ? &readings[plan->groups[i].first_counter] : NULL);
	clock = times[find_clock(plan, counters->groups)];
	*on_cpu_ns = clock.running_ns;
	for (size_t i = 0; i < plan->group_count; i++)
		if (group_is_core(plan, &plan->groups[i]))
			finish_group(counters, times, i, *on_cpu_ns, readings);
	for (size_t i = 0; i < plan->counter_count; i++) {
		if (plan->counters[i].builtin == BUILTIN_OS_CPU_NS)
			readings[i] = clock.error ? group_failure(clock.error)
						  : reading_exact(*on_cpu_ns, *on_cpu_ns);
		if (thread_counters_covers(plan, i) &&
		    (double)clock.running_ns < VALUE_MIN_COVERAGE * (double)clock.enabled_ns)
			readings[i] = reading_missing(VALUE_NOT_COUNTED,
						      "the task ran on other CPUs than -C names");
	}
	doubt_mixed_counts(counters, *on_cpu_ns, readings);
	counters->read_count++;
	free(times);
	return clock.enabled_ns || clock.error;
}

bool thread_counters_was_dropped(struct thread_counters *counters, uint64_t on_cpu_ns,
				 uint64_t proc_ns, uint64_t slack_ns)
{
	/* The two are not read at once, so a lead of the descriptors is carried over. */
	int64_t lead_ns = counters->unseen_ns < 0 ? counters->unseen_ns : 0;
	bool far_behind = on_cpu_ns < proc_ns / DROPPED_RATIO;

	counters->unseen_ns =
		(far_behind ? counters->unseen_ns : lead_ns) + (int64_t)(proc_ns - on_cpu_ns);
	return !counters->bound && far_behind && counters->unseen_ns > (int64_t)slack_ns;
}

uint64_t thread_counters_missed_ns(int64_t *lead_ns, uint64_t on_cpu_ns, uint64_t proc_ns,
				   uint64_t running)
{
	int64_t ahead_ns = *lead_ns + (int64_t)(on_cpu_ns - proc_ns);
	int64_t most_ns = running ? (int64_t)(2 * running * clock_tick_ns()) : 0;

	*lead_ns = ahead_ns < 0 ? 0 : MIN(ahead_ns, most_ns);
	return ahead_ns < 0 ? (uint64_t)-ahead_ns : 0;
}

void thread_counters_add_time(const struct plan *plan, uint64_t ns, struct reading *readings)
{
	for (size_t i = 0; ns && i < plan->counter_count; i++)
		if (figure_of_counter(&plan->counters[i]) == TASK_CPU_NS && readings[i].present &&
		    readings[i].state <= VALUE_ESTIMATED)
			readings[i].count += ns;
}

struct reading thread_counters_dropped_reading(void)
{
	return reading_missing(VALUE_DENIED,
			       "the kernel stops counting a task that runs a set-id or unreadable "
			       "program; with root, BPF counts it");
}

void thread_counters_add_jitter(struct thread_counters *counters, struct mux_jitter *jitter)
{
	for (size_t set = 0; set < counters->set_count; set++)
		mux_jitter_add(jitter, set_at(counters, set), counters->plan->group_count);
}
