#include "collect/count/counters.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "collect/count/cgroup_counters.h"
#include "collect/count/cpus.h"
#include "collect/count/proc_counters.h"
#include "collect/count/source_bpf.h"
#include "collect/count/source_command.h"
#include "collect/count/source_fd.h"
#include "collect/count/uncore.h"
#include "collect/task/cgroups.h"
#include "collect/task/table.h"
#include "sys/clock.h"

#define FEW_THREADS 64
#define KIND(kind) (1U << (kind))
#define TASK_KINDS (KIND(PANE_TASK) | KIND(PANE_CGROUP))

struct counters {
	const struct setup *setup;
	const struct scope *scope;
	struct collect_request request; /* its sampling's pointers are not followed */
	struct cpus *cpus;
	/* At most one of the three task sources. */
	struct source_bpf *bpf;
	struct source_command *command;
	struct source_fd *fd;
	struct cgroup_counters *cgroups;
	struct uncore *uncore;
	struct error no_bpf; /* why the whole machine is not traced, or "" */
};

static bool has_many_threads(const struct scope *scope)
{
	struct task_stat stat;
	int count = 0;

	for (size_t i = 0; i < scope->pid_count; i++)
		if (!task_read_stat(scope->pids[i], scope->pids[i], &stat))
			count += stat.thread_count;
	return count > FEW_THREADS;
}

/* The kernel gives the PMU to a CPU's groups first, so a task's sampling would never get a turn. */
static bool shares_pmu_with_sampling(const struct counters *counters)
{
	const struct collect_request *request = &counters->request;

	return plan_counts_on(counters->setup->plan, PMU_CORE) && request->sampling.columns &&
	       !request->sampling.off_cpu && scope_names_tasks(counters->scope) &&
	       !counters->scope->name_count &&
	       !(request->kinds & (KIND(PANE_CPU) | KIND(PANE_CGROUP)));
}

static bool has_probe(const struct plan *plan)
{
	for (size_t i = 0; i < plan->counter_count; i++)
		if (plan->counters[i].encoding.probed)
			return true;
	return false;
}

/*
 * Per-thread events cost other tasks nothing, so a few listed threads get them. But they sum
 * threads and children before those can be scaled or told apart, would compete with a CPU pane for
 * the counters, stop at a set-id exec, know nothing of waits, and cannot hand a probe down.
 */
static bool prefers_bpf(const struct counters *counters)
{
	const struct plan *plan = counters->setup->plan;
	const struct scope *scope = counters->scope;

	if (shares_pmu_with_sampling(counters))
		return false;
	return (scope_can_grow(scope) &&
		!(scope->command &&
		  (counters->request.repeated || counters->request.command_stays_alone))) ||
	       scope->cgroup || scope->by_user || has_probe(plan) ||
	       counters->request.kinds & (KIND(PANE_CPU) | KIND(PANE_CGROUP)) ||
	       proc_counters_needed(plan, true) & FIGURES_BUILT_IN || plan_rotates(plan) ||
	       (scope->pid_count && (counters->request.threads || has_many_threads(scope)));
}

static bool needs_perf(const struct plan *plan)
{
	for (size_t i = 0; i < plan->group_count; i++)
		if (plan->groups[i].class != PMU_BUILTIN && plan->groups[i].class != PMU_DEVICE)
			return true;
	return false;
}

/* One line on how to get more. */
static void advise(const struct counters *counters, struct snapshot *snapshot)
{
	const struct plan *plan = counters->setup->plan;
	bool whole_machine = counters->fd && !scope_names_tasks(counters->scope);

	if (counters->request.kinds & KIND(PANE_CPU) &&
	    (counters->scope->cgroup || counters->scope->by_user ||
	     scope_names_tasks(counters->scope)))
		snapshot_add_note(snapshot, PANE_CPU,
				  "CPU rows count every task, also those not listed");
	if (plan->tasks.state != VALUE_EXACT && (counters->fd || counters->command))
		snapshot_add_note(snapshot, -1, "From /proc only: %s", plan->tasks.reason);
	else if (plan->cpus.state != VALUE_EXACT && whole_machine)
		snapshot_add_note(snapshot, -1, "Counters for your own tasks only: %s",
				  plan->cpus.reason);
	else if (plan->cpus.state != VALUE_EXACT && needs_perf(plan) && counters->cpus)
		snapshot_add_note(snapshot, PANE_CPU, "No CPU counters: %s", plan->cpus.reason);
	else if (counters->no_bpf.text[0] && whole_machine)
		snapshot_add_note(snapshot, PANE_TASK, "Short-lived tasks are missed: %s",
				  counters->no_bpf.text);
	if (counters->request.kinds & KIND(PANE_CGROUP) && !cgroups_mount(CGROUP_V2))
		snapshot_add_note(snapshot, PANE_CGROUP,
				  "There is no v2 cgroup tree: rows follow v1's cpu or memory "
				  "controller, and have no pressure");
}

static void mark_faults_from_proc(const struct counters *counters, struct snapshot *snapshot)
{
	static const char reason[] = "from /proc, which also counts pages that the kernel maps in "
				     "advance, as for MAP_POPULATE";
	const struct snapshot_table *tasks = &snapshot->tables[PANE_TASK];
	bool from_proc = snapshot->task_source == TASKS_PROC ||
			 (counters->fd && source_fd_takes_faults_from_proc(counters->fd));

	for (size_t i = 0; from_proc && i < counters->setup->plan->counter_count; i++) {
		if (!is_named_fault_event(counters->setup, i))
			continue;
		for (size_t row = 0; row < tasks->row_count; row++)
			if (tasks->rows[row].readings[i].count)
				readings_mark_estimated(&tasks->rows[row].readings[i], 1, reason);
	}
}

static bool wants_bpf(const struct counters *counters)
{
	const struct plan *plan = counters->setup->plan;

	if (plan->cpus.state != VALUE_EXACT && needs_perf(plan))
		return false;
	if (counters->request.kinds & TASK_KINDS)
		return prefers_bpf(counters);
	/* Only the tasks' shares can scale a CPU's counts rightly, or sum the waits for it. */
	return counters->request.kinds & KIND(PANE_CPU) &&
	       (plan_rotates(plan) || proc_counters_needed(plan, true) & FIGURES_OF_WAITS);
}

struct counters *counters_open(const struct setup *setup, const struct scope *scope,
			       const struct collect_request *request, struct counters *previous)
{
	struct counters *counters = xcalloc(1, sizeof(*counters));

	*counters = (struct counters){ setup, scope, *request, cpus_new(setup->plan, scope->cpus) };
	if (wants_bpf(counters))
		source_bpf_open(setup, counters->cpus, scope, &counters->request,
				previous ? previous->bpf : NULL, &counters->bpf, &counters->no_bpf);
	if (!counters->bpf && !(request->kinds & KIND(PANE_CPU))) {
		cpus_free(counters->cpus);
		counters->cpus = NULL;
	}
	return counters;
}

void counters_start(struct counters *counters)
{
	const struct plan *plan = counters->setup->plan;
	const struct scope *scope = counters->scope;
	bool tasks = counters->request.kinds & TASK_KINDS;

	task_table_forget_source(scope->tasks);
	if (counters->request.kinds & KIND(PANE_UNCORE))
		counters->uncore = uncore_open(counters->setup);
	/* CPUs come first, as tasks take whatever descriptors are left. */
	if (counters->cpus)
		cpus_follow_hotplug(counters->cpus);
	if (counters->bpf)
		source_bpf_start(counters->bpf);
	else if (tasks && scope->command)
		counters->command = source_command_open(plan, scope, &counters->request);
	else if (tasks)
		counters->fd = source_fd_open(plan, scope, &counters->request);
	if (tasks && plan_has_owner(plan, OWNER_CGROUP))
		counters->cgroups = cgroup_counters_open(plan);
}

void counters_stop(struct counters *counters)
{
	source_command_close(counters->command);
	source_fd_close(counters->fd);
	cgroup_counters_close(counters->cgroups);
	cpus_free(counters->cpus);
	uncore_close(counters->uncore);
	*counters = (struct counters){ .bpf = counters->bpf };
}

void counters_close(struct counters *counters)
{
	if (!counters)
		return;
	counters_stop(counters);
	source_bpf_close(counters->bpf);
	free(counters);
}

bool counters_serve(const struct counters *counters, const struct collect_request *request)
{
	const struct collect_request *own = &counters->request;

	return !((own->kinds ^ request->kinds) &
		 (TASK_KINDS | KIND(PANE_CPU) | KIND(PANE_UNCORE))) &&
	       (own->threads == request->threads || counters->bpf);
}

void counters_set_request(struct counters *counters, const struct collect_request *request)
{
	counters->request = *request;
}

void counters_add_jitter(struct counters *counters, struct mux_jitter *jitter)
{
	jitter->one_at_a_time = !counters->bpf;
	for (size_t i = 0; counters->cpus && i < counters->cpus->count; i++)
		mux_jitter_add(jitter, counters->cpus->items[i].groups,
			       counters->setup->plan->group_count);
	if (counters->command)
		source_command_add_jitter(counters->command, jitter);
	if (counters->fd)
		source_fd_add_jitter(counters->fd, jitter);
}

uint64_t counters_end_interval(struct counters *counters)
{
	return counters->bpf ? source_bpf_end_interval(counters->bpf) : clock_now_ns();
}

void counters_read(struct counters *counters, bool first, struct snapshot *snapshot)
{
	advise(counters, snapshot);
	if (counters->bpf)
		source_bpf_read(counters->bpf, snapshot);
	else if (counters->cpus)
		cpus_read(counters->cpus, snapshot);
	if (counters->uncore)
		uncore_read(counters->uncore, snapshot);
	if (counters->fd)
		source_fd_read(counters->fd, snapshot);
	if (counters->cpus)
		cpus_follow_hotplug(counters->cpus);
	if (counters->bpf)
		source_bpf_follow_hotplug(counters->bpf);
	if (counters->command && !first)
		source_command_read(counters->command, snapshot);
	mark_faults_from_proc(counters, snapshot);
	if (counters->cgroups && !first)
		cgroup_counters_read(counters->cgroups, snapshot);
}
