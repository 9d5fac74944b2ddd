#include "collect/count/group.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "pmu/encoding.h"
#include "sys/perf.h"

/* The kernel refuses a read while a fork is halfway through copying the group. */
#define READ_TRIES 100

int group_open(struct open_group *group, const struct plan_counter *counters, size_t count,
	       struct group_target target)
{
	int result = 0;

	*group = (struct open_group){
		.counters = counters,
		.fds = xcalloc(count, sizeof(*group->fds)),
		.last_counts = xcalloc(count, sizeof(*group->last_counts)),
	};
	for (size_t i = 0; i < count && result >= 0; i++) {
		struct perf_event_attr attr = encoding_to_attr(&counters[i].encoding);

		attr.disabled = i == 0;
		attr.enable_on_exec = i == 0 && target.inherit == INHERIT_FROM_EXEC;
		attr.inherit = target.inherit != INHERIT_NOTHING;
		attr.inherit_thread = target.inherit == INHERIT_THREADS;
		result = encoding_open(&counters[i].encoding, &attr, target.tid, target.cpu,
				       i ? group->fds[0] : -1);
		if (result >= 0)
			group->fds[group->counter_count++] = result;
	}
	if (result >= 0)
		result = target.inherit == INHERIT_FROM_EXEC ? 0 : perf_enable(group->fds[0], true);
	if (result)
		group_close(group);
	return result;
}

void group_close(struct open_group *group)
{
	/* BPF may hold the counters for a while yet, and they must not take up the PMU. */
	if (group->counter_count && group->counters[0].class == PMU_CORE)
		perf_enable(group->fds[0], false);
	while (group->counter_count)
		perf_close(group->fds[--group->counter_count]);
	free(group->fds);
	free(group->last_counts);
	*group = (struct open_group){ 0 };
}

static uint64_t increase(uint64_t now, uint64_t *last)
{
	uint64_t before = *last;

	if (now < before)
		return 0;
	*last = now;
	return now - before;
}

int group_read(struct open_group *group, struct reading *readings)
{
	struct perf_group_values now;
	uint64_t enabled_ns, running_ns;
	int result = -ECHILD;

	for (int tries = 0; result == -ECHILD && tries < READ_TRIES; tries++)
		result = perf_read_group(group->fds[0], &now);
	if (result)
		return result;
	if (now.count != group->counter_count)
		return -ENODEV;
	enabled_ns = increase(now.enabled_ns, &group->last_enabled_ns);
	running_ns = increase(now.running_ns, &group->last_running_ns);
	for (size_t i = 0; i < group->counter_count; i++) {
		const struct plan_counter *counter = &group->counters[i];

		readings[i] =
			reading_exact(counter->kind == COUNTER_INCREASE
					      ? increase(now.values[i], &group->last_counts[i])
					      : now.values[i],
				      enabled_ns);
		readings[i].running_ns = running_ns < enabled_ns ? running_ns : enabled_ns;
		readings[i].reason = counter->reason;
	}
	return 0;
}

bool group_is_frozen(const struct open_group *group)
{
	struct perf_group_values now;

	return !perf_read_group(group->fds[0], &now) && now.enabled_ns == group->last_enabled_ns;
}

void group_pause(struct open_group *group, bool pause, uint64_t now_ns)
{
	if (!group->counter_count || pause == (group->paused_since_ns != 0))
		return;
	perf_enable(group->fds[0], !pause);
	if (!pause)
		group->paused_ns += now_ns - group->paused_since_ns;
	group->paused_since_ns = pause ? now_ns : 0;
}

struct reading group_failure(int error)
{
	switch (-error) {
	case EACCES:
	case EPERM:
		return reading_missing(VALUE_DENIED,
				       "the task is another user's, or not dumpable as it has file "
				       "capabilities or is set-id: counting it needs CAP_PERFMON");
	case EMFILE:
	case ENFILE:
		return reading_missing(VALUE_NOT_COUNTED,
				       "out of file descriptors: raise ulimit -n");
	case ENODEV:
		return reading_missing(VALUE_OFFLINE, "the CPU is offline");
	case ESRCH:
		return reading_missing(VALUE_NOT_COUNTED, "the task was not there to be counted");
	case ENXIO:
		return reading_missing(VALUE_UNSUPPORTED,
				       "the task is outside pmtop's pid namespace");
	case EXDEV:
		return reading_missing(VALUE_UNSUPPORTED,
				       "a probe cannot follow forks; with root, BPF counts it");
	case ENODATA:
		return reading_missing(VALUE_NOT_COUNTED, "the pinned group lost its counter");
	case ECHILD:
		return reading_missing(VALUE_NOT_COUNTED,
				       "the task forked while it was being read");
	default:
		return reading_missing(
			VALUE_UNSUPPORTED,
			text_internf("the kernel refused it here: %s", strerror(-error)));
	}
}

bool group_is_core(const struct plan *plan, const struct plan_group *group)
{
	return plan_group_opens(plan, group) && group->class != PMU_DEVICE;
}

static struct reading blank_builtin(enum builtin_id id, bool for_tasks)
{
	switch (builtins[id].owner) {
	case OWNER_GPU:
	case OWNER_ENGINE:
		return reading_missing(VALUE_UNSUPPORTED, "only GPU panes have it");
	case OWNER_CPU:
		return reading_missing(VALUE_UNSUPPORTED, "only the cpu pane has it");
	case OWNER_SAMPLE:
	case OWNER_PANE:
		return reading_missing(VALUE_UNSUPPORTED, "only panes of samples have it");
	default:
		if (for_tasks)
			return (struct reading){ 0 };
		return reading_missing(VALUE_UNSUPPORTED,
				       id == BUILTIN_OS_RUNQ_NS || id == BUILTIN_OS_RUNQ_MAX_NS
					       ? "for a CPU it needs root, and a kernel with BTF"
					       : "only tasks and cgroups have it");
	}
}

static struct reading blank_reading(const struct plan_counter *counter, bool for_tasks)
{
	if (counter->class == PMU_DEVICE)
		return reading_missing(
			VALUE_UNSUPPORTED,
			text_internf("%s counts for a whole device, not for a %s: see the uncore "
				     "pane, or gpu_task for a GPU's use by process",
				     counter->family, for_tasks ? "task" : "CPU"));
	if (counter->class == PMU_BUILTIN)
		return blank_builtin(counter->builtin, for_tasks);
	if (counter->state != VALUE_EXACT)
		return reading_missing(counter->state, counter->reason);
	return (struct reading){ 0 };
}

struct reading *group_blank_readings(const struct plan *plan, bool for_tasks)
{
	struct reading *readings = xcalloc(plan->counter_count, sizeof(*readings));

	for (size_t i = 0; i < plan->counter_count; i++)
		readings[i] = blank_reading(&plan->counters[i], for_tasks);
	return readings;
}
