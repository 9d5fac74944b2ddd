#include "collect/sample/group_trial.h"

#include <sched.h>
#include <unistd.h>

#include "sys/clock.h"
#include "sys/ring.h"

/* Longer than the kernel takes to rotate a few groups. */
#define RUN_WAIT_NS (20 * NS_PER_MS)
#define OVERFLOW_WAIT_NS (4 * NS_PER_MS)
#define OVERFLOW_PERIOD 100000
#define SPIN_TURNS 20000

int trial_opens(const struct group_plan *group_plan, enum sample_inherit inherit)
{
	struct sample_group group;
	int result = sample_group_open(&group, group_plan,
				       (struct event_target){ .cpu = -1, .inherit = inherit });

	if (result == 0)
		sample_group_close(&group);
	return result;
}

static bool has_run(const struct sample_group *group, struct ring *ring)
{
	struct counts counts;
	uint64_t lost;

	if (!ring)
		return sample_group_read(group, &counts, &lost) == 0 && counts.running_ns > 0;
	ring_refresh(ring);
	return ring_peek(ring);
}

/* Spins in user mode, which is all that the group may be allowed to count. */
static bool spin_until_run(const struct sample_group *group, struct ring *ring, uint64_t wait_ns)
{
	uint64_t end_ns = clock_own_cpu_ns() + wait_ns;
	struct counts counts;
	uint64_t lost;

	perf_enable(group->fds[0], true);
	for (int round = 0; round < 1000 && clock_own_cpu_ns() < end_ns; round++) {
		for (volatile int turn = 0; turn < SPIN_TURNS; turn++)
			;
		if (has_run(group, ring))
			return true;
		if (sample_group_read(group, &counts, &lost) < 0)
			break;
	}
	return false;
}

static bool try_here(const struct group_plan *group_plan, bool overflow)
{
	struct sample_group group;
	struct ring ring;
	bool worked = true;

	if (sample_group_open(&group, group_plan, (struct event_target){ .cpu = -1 }) < 0)
		return false;
	if (!overflow) {
		worked = spin_until_run(&group, NULL, RUN_WAIT_NS);
	} else if (ring_map(&ring, group.fds[group_plan->sampler], getpagesize()) == 0) {
		worked = spin_until_run(&group, &ring, OVERFLOW_WAIT_NS);
		ring_unmap(&ring);
	}
	sample_group_close(&group);
	return worked;
}

/* Where pmtop may not move to the group plan's kind of core, it is believed. */
static bool try_on_its_cores(const struct group_plan *group_plan, bool overflow)
{
	struct cpuset before;
	bool worked;

	if (!group_plan->pmu[0])
		return try_here(group_plan, overflow);
	if (sched_getaffinity(0, sizeof(before), (cpu_set_t *)&before) < 0 ||
	    sched_setaffinity(0, sizeof(group_plan->cpus), (const cpu_set_t *)&group_plan->cpus) <
		    0)
		return true;
	worked = try_here(group_plan, overflow);
	sched_setaffinity(0, sizeof(before), (cpu_set_t *)&before);
	return worked;
}

bool trial_runs(const struct group_plan *group_plan, bool pinned)
{
	struct group_plan trial = *group_plan;

	trial.pinned = pinned;
	return try_on_its_cores(&trial, false);
}

bool trial_overflows(const struct group_plan *group_plan)
{
	struct group_plan trial = *group_plan;

	trial.pinned = true;
	trial.period = OVERFLOW_PERIOD;
	trial.stacks = false;
	return try_on_its_cores(&trial, true);
}
