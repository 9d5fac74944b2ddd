/*
 * Asks the kernel. Trial groups are pinned: such a group is put on the PMU at once, ahead of any
 * that take turns, or fails at once, so no answer waits for a rotation.
 */
#include "pmu/probe.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "pmu/encoding.h"

struct open_group {
	int fds[PERF_GROUP_MAX];
	size_t count;
};

int probe_pick_cpu(const struct cpuset *cpus, const struct cpuset *wanted)
{
	struct cpuset choice = *cpus;
	int own = sched_getcpu();

	if (wanted)
		cpuset_intersect(&choice, wanted);
	if (!cpuset_count(&choice))
		choice = *cpus;
	/* Any other CPU has to be woken for each call. */
	return own >= 0 && cpuset_has(&choice, own) ? own : cpuset_next(&choice, -1);
}

static int open_member(const struct encoding *encoding, int cpu, int leader_fd)
{
	struct perf_event_attr attr = encoding_to_attr(encoding);
	bool leads = leader_fd < 0;

	/* Drivers leave disabled events out of their checks; Arm's spares one enabled on exec. */
	attr.disabled = attr.enable_on_exec = attr.pinned = leads;
	attr.exclusive = false;
	return encoding_open(encoding, &attr, cpu == PROBE_OWN_TASK ? 0 : -1, cpu, leader_fd);
}

int probe_open(const struct encoding *encoding, int cpu)
{
	return open_member(encoding, cpu, -1);
}

static void close_group(struct open_group *open)
{
	while (open->count)
		perf_close(open->fds[--open->count]);
}

static int start_group(const struct probe_group *group, int cpu, struct open_group *open)
{
	for (open->count = 0; open->count < group->count; open->count++) {
		int fd = open_member(&group->members[open->count], cpu,
				     open->count ? open->fds[0] : -1);

		if (fd < 0)
			return fd;
		open->fds[open->count] = fd;
	}
	if (open->count)
		perf_enable(open->fds[0], true);
	return 0;
}

/* A task's group also stands still while the task is on another kind of core. */
static bool is_shut_out(const struct open_group *open, bool standing_still_counts)
{
	struct perf_group_values values;
	int rc = open->count ? perf_read_group(open->fds[0], &values) : -EBADF;

	return rc == -ENODATA ||
	       (!rc && standing_still_counts && values.enabled_ns && !values.running_ns);
}

int probe_try(const struct probe_group *group, int cpu, size_t *refused)
{
	struct open_group open;
	int rc = start_group(group, cpu, &open);

	*refused = rc ? open.count : group->count;
	/* POWER9's driver can move a member to a counter from which the group never runs again. */
	if (!rc && open.count > 1) {
		perf_enable(open.fds[0], false);
		perf_enable(open.fds[0], true);
	}
	if (!rc && is_shut_out(&open, cpu != PROBE_OWN_TASK))
		rc = PROBE_NEVER_RUNS;
	close_group(&open);
	return rc;
}

bool probe_together(const struct probe_group *groups, size_t count, int cpu)
{
	struct open_group *open = xcalloc(count, sizeof(*open));
	bool together = true;

	for (size_t i = 0; together && i < count; i++)
		together = !start_group(&groups[i], cpu, &open[i]) && !is_shut_out(&open[i], true);
	for (size_t i = 0; i < count; i++)
		close_group(&open[i]);
	free(open);
	return together;
}
