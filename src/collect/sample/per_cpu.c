#include "collect/sample/per_cpu.h"

#include <errno.h>
#include <unistd.h>

#include "base/alloc.h"
#include "collect/count/cpu_times.h"
#include "collect/sample/targets.h"
#include "pmu/pmu.h"
#include "sys/clock.h"

/* /proc/stat moves in ticks, so one interval's excess is taken from the next, up to this. */
#define MAX_CARRY_NS (20 * (int64_t)NS_PER_MS)

struct cpu_events {
	struct sideband sideband; /* on every CPU, since a task may map its code on any */
	struct evlist *evlist;
	int64_t carry_ns;
	bool open;
	int error;
};

struct per_cpu {
	struct session *session;
	struct cpu_events *cpus; /* by CPU id */
	struct cpu_times times;
	int cgroup_fd;
};

static int open_events(struct session *session, struct cpu_events *events, int cpu, int cgroup_fd)
{
	const struct group_plan *group_plan = session_group_plan_for(session, cpu);
	struct event_target target = { .tid = -1, .cpu = cpu };
	/* A brief task's user and cgroup must be read as soon as it has started. */
	bool urgent = session->records.filters_cpus && !session->scope->name_count;
	int result = session_open_sideband(session, target, NULL, urgent, &events->sideband);

	if (result == 0 && group_plan && cpuset_has(&session->cpus, cpu)) {
		target.tid = cgroup_fd < 0 ? -1 : PERF_CGROUP(cgroup_fd);
		result = session_open_evlist(session, group_plan, ROW_PID_UNATTRIBUTED, target,
					     NULL, &events->evlist);
		if (result < 0)
			perf_close(events->sideband.fd);
	}
	events->open = result == 0;
	return result;
}

static void close_events(struct session *session, struct cpu_events *events)
{
	if (events->evlist)
		session_close_evlist(session, events->evlist);
	if (events->open)
		perf_close(events->sideband.fd);
	*events = (struct cpu_events){ 0 };
}

/* Returns 0 if any CPU is being sampled. */
static int open_online(struct per_cpu *per_cpu)
{
	struct session *session = per_cpu->session;
	struct cpuset online = session->present;
	int result = -ENODEV;

	pmu_read_online_cpus(&online);
	cpuset_intersect(&online, &session->present);
	cpuset_for_each(cpu, &online) {
		struct cpu_events *events = &per_cpu->cpus[cpu];

		if (!events->open)
			events->error = open_events(session, events, cpu, per_cpu->cgroup_fd);
		if (events->evlist)
			result = 0;
		else if (result < 0 && events->error < 0)
			result = events->error;
	}
	return result;
}

int per_cpu_open(struct session *session, int cgroup_fd, struct per_cpu **out)
{
	struct per_cpu *per_cpu = *out = xcalloc(1, sizeof(*per_cpu));

	per_cpu->session = session;
	per_cpu->cgroup_fd = cgroup_fd;
	if (cgroup_fd < 0 && targets_are_filtered(session->scope, &session->request)) {
		session->records.scope = session->scope;
		session->records.filters_cpus = true;
	}
	per_cpu->cpus = xcalloc(session->cpu_limit, sizeof(*per_cpu->cpus));
	cpu_times_read(&per_cpu->times);
	return open_online(per_cpu);
}

void per_cpu_close(struct per_cpu *per_cpu)
{
	for (int cpu = 0; cpu < per_cpu->session->cpu_limit; cpu++)
		close_events(per_cpu->session, &per_cpu->cpus[cpu]);
	if (per_cpu->cgroup_fd >= 0)
		close(per_cpu->cgroup_fd);
	cpu_times_free(&per_cpu->times);
	free(per_cpu->cpus);
	free(per_cpu);
}

/* False when the CPU has been offline, which stops its events for good. */
static bool read_events(struct session *session, struct cpu_events *events)
{
	struct counts increase = { 0 };

	if (events->evlist)
		session_read_evlist(session, events->evlist, &increase);
	session->due_ns += increase.enabled_ns;
	return session_read_sideband(&events->sideband) > 0;
}

static uint64_t busy_by_proc(const struct per_cpu *per_cpu, int cpu, uint64_t span_ns)
{
	struct plan_counter counter = { .builtin = BUILTIN_OS_CPU_NS };
	struct plan plan = { .counters = &counter, .counter_count = 1 };
	struct reading reading = { 0 };
	struct snapshot_row row = { .key.cpu = cpu, .span_ns = span_ns, .readings = &reading };

	cpu_times_fill(&per_cpu->times, &plan, &row);
	return reading.count;
}

/* A clock also skips periods when its interrupt is late, so /proc/stat has to bear the idling out.
 */
static void charge_idle_time(struct per_cpu *per_cpu, struct evlist *evlist)
{
	uint64_t idle_ns =
		evlist->charged_ns - busy_by_proc(per_cpu, evlist->cpu, evlist->charged_ns);

	records_charge_skipped(&per_cpu->session->records, evlist,
			       idle_ns ? idle_ns + MAX_CARRY_NS : 0);
}

/* Samples do not say how much of a span with a task switch in it was idle; /proc/stat does. */
static void charge_busy_time(struct per_cpu *per_cpu, struct cpu_events *events)
{
	static const struct counts nothing;
	struct evlist *evlist = events->evlist;
	struct hist_key owner = { evlist->group.group_plan, .pid = evlist->pid, .tid = -1,
				  .cpu = evlist->cpu };
	int64_t owed_ns = events->carry_ns - (int64_t)evlist->busy_ns +
			  (int64_t)busy_by_proc(per_cpu, evlist->cpu, evlist->charged_ns);
	/* A cgroup's events stop while its tasks are off the CPU, so none of their time is idle. */
	int64_t paid_ns = per_cpu->cgroup_fd >= 0 ? (int64_t)(evlist->charged_ns - evlist->busy_ns)
			  : owed_ns < 0		  ? 0
						  : owed_ns;

	if (paid_ns > (int64_t)evlist->mixed_ns)
		paid_ns = evlist->mixed_ns;
	if (paid_ns > 0)
		records_charge_remainder(&per_cpu->session->records, owner, &nothing, paid_ns);
	events->carry_ns = owed_ns > 0 ? 0 : owed_ns < -MAX_CARRY_NS ? -MAX_CARRY_NS : owed_ns;
	evlist->busy_ns = evlist->mixed_ns = evlist->charged_ns = 0;
}

void per_cpu_read(struct per_cpu *per_cpu, struct snapshot *snapshot)
{
	struct session *session = per_cpu->session;
	struct cpuset stopped = { 0 };
	int failed = 0, error = 0;

	cpuset_for_each(cpu, &session->present)
		if (per_cpu->cpus[cpu].open && !read_events(session, &per_cpu->cpus[cpu]))
			cpuset_add(&stopped, cpu);
	cpu_times_read(&per_cpu->times);
	session_drain(session, CLOCK_NEVER);
	cpuset_for_each(cpu, &session->present) {
		struct cpu_events *events = &per_cpu->cpus[cpu];
		struct evlist *evlist = events->evlist;

		if (events->error < 0 && events->error != -ENODEV) {
			failed++;
			error = events->error;
		}
		if (evlist) {
			records_skip_unsampled(evlist);
			session_flush_unsampled(session, evlist);
		}
		if (evlist && !session->records.filters_cpus) {
			charge_idle_time(per_cpu, evlist);
			charge_busy_time(per_cpu, events);
		}
		if (cpuset_has(&stopped, cpu))
			close_events(session, events);
	}
	if (failed)
		snapshot_add_note(snapshot, PANE_FUNCTION, "%d CPUs are not sampled: %s", failed,
				  session_failure(error).reason);
	if (session->records.unseen_execs)
		snapshot_add_note(snapshot, PANE_FUNCTION,
				  "Some programs ended before it could be seen whether they had "
				  "joined the scope, and are left out");
	session->records.unseen_execs = 0;
	open_online(per_cpu);
}
