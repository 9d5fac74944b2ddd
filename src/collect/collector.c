#include "collect/collector.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/count/cgroup_counters.h"
#include "collect/count/cpus.h"
#include "collect/count/filtered.h"
#include "collect/count/mux_jitter.h"
#include "collect/count/proc_counters.h"
#include "collect/count/source_bpf.h"
#include "collect/count/source_command.h"
#include "collect/count/source_fd.h"
#include "collect/count/uncore.h"
#include "collect/gpu.h"
#include "collect/machine_load.h"
#include "collect/sampler.h"
#include "collect/scope.h"
#include "collect/task/cgroups.h"
#include "collect/task/table.h"
#include "sys/clock.h"

#define FEW_THREADS 64
#define KIND(kind) (1U << (kind))
#define TASK_KINDS (KIND(PANE_TASK) | KIND(PANE_CGROUP))
#define GPU_KINDS (KIND(PANE_GPU) | KIND(PANE_ENGINE) | KIND(PANE_GPU_TASK))

struct collector {
	const struct scope *given_scope;
	struct scope own_scope, *scope;
	const struct setup *setup;
	struct collect_request request;
	struct cpuset sampled_cpus; /* what the request points to */
	char *sampled_cgroup;
	uint64_t began_ns, own_cpu_ns;
	struct cpus *cpus;
	/* At most one of the three task sources. */
	struct source_bpf *bpf;
	struct source_command *command;
	struct source_fd *fd;
	struct cgroup_counters *cgroups;
	struct pressure_totals pressure;
	struct error no_bpf; /* why the whole machine is not traced, or "" */
	struct mux_jitter jitter;
	bool *moved; /* for each counter: it has counted something */
	struct uncore *uncore;
	struct gpus *gpus;
	struct sampler *sampler;
};

struct collector *collector_new(const struct scope *scope)
{
	struct collector *collector = xcalloc(1, sizeof(*collector));

	collector->given_scope = scope;
	collector->scope = &collector->own_scope;
	return collector;
}

void collector_free(struct collector *collector)
{
	if (!collector)
		return;
	collector_stop(collector);
	mux_jitter_free(&collector->jitter);
	if (collector->scope->tasks)
		task_table_free(collector->scope->tasks);
	free(collector->sampled_cgroup);
	free(collector);
}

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
static bool shares_pmu_with_sampling(const struct collector *collector)
{
	const struct collect_request *request = &collector->request;
	const struct plan *plan = collector->setup->plan;
	bool uses_pmu = false;

	for (size_t i = 0; i < plan->counter_count; i++)
		uses_pmu |= plan->counters[i].class == PMU_CORE && !plan->counters[i].state;
	return uses_pmu && request->sampling.columns && !request->sampling.off_cpu &&
	       scope_names_tasks(collector->scope) &&
	       !(request->kinds & (KIND(PANE_CPU) | KIND(PANE_CGROUP)));
}

/*
 * Per-thread events cost other tasks nothing, so a few listed threads get them. But they sum
 * threads and children before those can be scaled or told apart, would compete with a CPU pane for
 * the counters, stop at a set-id exec, and know nothing of waits.
 */
static bool prefers_bpf(const struct collector *collector)
{
	const struct plan *plan = collector->setup->plan;
	const struct scope *scope = collector->scope;

	if (shares_pmu_with_sampling(collector))
		return false;
	return (scope_can_grow(scope) && !(scope->command && collector->request.repeated)) ||
	       scope->cgroup || scope->by_user ||
	       collector->request.kinds & (KIND(PANE_CPU) | KIND(PANE_CGROUP)) ||
	       proc_counters_needed(plan, true) & FIGURES_BUILT_IN || plan_rotates(plan) ||
	       (scope->pid_count && (collector->request.threads || has_many_threads(scope)));
}

static bool needs_perf(const struct plan *plan)
{
	for (size_t i = 0; i < plan->group_count; i++)
		if (plan->groups[i].class != PMU_BUILTIN && plan->groups[i].class != PMU_DEVICE)
			return true;
	return false;
}

static bool open_bpf(struct collector *collector)
{
	const struct plan *plan = collector->setup->plan;

	return (plan->cpus.state == VALUE_EXACT || !needs_perf(plan)) &&
	       !source_bpf_open(collector->setup, collector->cpus, collector->scope,
				&collector->request, &collector->bpf, &collector->no_bpf);
}

/* One line on how to get more. */
static void advise(const struct collector *collector, struct snapshot *snapshot)
{
	const struct plan *plan = collector->setup->plan;
	bool whole_machine = collector->fd && !scope_names_tasks(collector->scope);

	if (collector->request.kinds & KIND(PANE_CPU) &&
	    (collector->scope->cgroup || collector->scope->by_user ||
	     scope_names_tasks(collector->scope)))
		snapshot_add_note(snapshot, PANE_CPU,
				  "CPU rows count every task, also those not listed");
	if (plan->tasks.state != VALUE_EXACT && (collector->fd || collector->command))
		snapshot_add_note(snapshot, -1, "From /proc only: %s", plan->tasks.reason);
	else if (plan->cpus.state != VALUE_EXACT && whole_machine)
		snapshot_add_note(snapshot, -1, "Counters for your own tasks only: %s",
				  plan->cpus.reason);
	else if (plan->cpus.state != VALUE_EXACT && needs_perf(plan) && collector->cpus)
		snapshot_add_note(snapshot, PANE_CPU, "No CPU counters: %s", plan->cpus.reason);
	else if (collector->no_bpf.text[0] && whole_machine)
		snapshot_add_note(snapshot, PANE_TASK, "Short-lived tasks are missed: %s",
				  collector->no_bpf.text);
	if (collector->request.kinds & KIND(PANE_CGROUP) && !cgroups_mount(CGROUP_V2))
		snapshot_add_note(snapshot, PANE_CGROUP,
				  "There is no v2 cgroup tree: rows follow v1's cpu or memory "
				  "controller, and have no pressure");
}

static void resume_jitter(struct collector *collector)
{
	for (size_t i = 0; collector->cpus && i < collector->cpus->count; i++)
		mux_jitter_add(&collector->jitter, collector->cpus->items[i].groups,
			       collector->setup->plan->group_count);
	if (collector->command)
		source_command_add_jitter(collector->command, &collector->jitter);
	if (collector->fd)
		source_fd_add_jitter(collector->fd, &collector->jitter);
}

static struct snapshot *begin_snapshot(struct collector *collector)
{
	struct snapshot *snapshot = snapshot_new(collector->setup->plan->counter_count);
	uint64_t now_ns = clock_now_ns(), own_cpu_ns = clock_own_cpu_ns();

	snapshot->time_ns = clock_unix_ns();
	snapshot->uptime_ns = clock_boot_ns();
	snapshot->interval_ns = now_ns - collector->began_ns;
	snapshot->own_cpu_ns = own_cpu_ns - collector->own_cpu_ns;
	collector->began_ns = now_ns;
	collector->own_cpu_ns = own_cpu_ns;
	return snapshot;
}

static void read_counters(struct collector *collector, struct snapshot *snapshot)
{
	if (collector->bpf)
		source_bpf_read(collector->bpf, snapshot);
	else if (collector->cpus)
		cpus_read(collector->cpus, snapshot);
	if (collector->uncore)
		uncore_read(collector->uncore, snapshot);
	if (collector->fd)
		source_fd_read(collector->fd, snapshot);
	if (collector->cpus)
		cpus_follow_hotplug(collector->cpus);
	if (collector->bpf)
		source_bpf_follow_hotplug(collector->bpf);
}

static void start_counters(struct collector *collector)
{
	const struct plan *plan = collector->setup->plan;
	const struct scope *scope = collector->scope;
	bool cpus = collector->request.kinds & KIND(PANE_CPU);
	bool tasks = collector->request.kinds & TASK_KINDS;

	collector->no_bpf.text[0] = '\0';
	task_table_forget_source(scope->tasks);
	if (collector->request.kinds & KIND(PANE_UNCORE))
		collector->uncore = uncore_open(collector->setup);
	collector->cpus = cpus_new(plan, scope->cpus);
	/* Only the tasks' shares can scale a CPU's counts rightly, or sum the waits for it. */
	collector->jitter.one_at_a_time =
		!((tasks ? prefers_bpf(collector)
			 : cpus && (plan_rotates(plan) ||
				    proc_counters_needed(plan, true) & FIGURES_OF_WAITS)) &&
		  open_bpf(collector));
	if (!collector->bpf && cpus) {
		/* CPUs come first, as tasks take whatever descriptors are left. */
		cpus_follow_hotplug(collector->cpus);
	} else if (!collector->bpf) {
		cpus_free(collector->cpus);
		collector->cpus = NULL;
	}
	if (tasks && !collector->bpf && scope->command)
		collector->command = source_command_open(plan, scope, &collector->request);
	else if (tasks && !collector->bpf)
		collector->fd = source_fd_open(plan, scope, &collector->request);
}

static void stop_counters(struct collector *collector)
{
	mux_jitter_clear(&collector->jitter);
	source_bpf_close(collector->bpf);
	source_command_close(collector->command);
	source_fd_close(collector->fd);
	cgroup_counters_close(collector->cgroups);
	cpus_free(collector->cpus);
	uncore_close(collector->uncore);
	collector->bpf = NULL;
	collector->command = NULL;
	collector->fd = NULL;
	collector->cgroups = NULL;
	collector->cpus = NULL;
	collector->uncore = NULL;
}

static bool counters_differ(const struct collector *collector, const struct collect_request *next)
{
	const struct collect_request *now = &collector->request;

	return (now->kinds ^ next->kinds) & (TASK_KINDS | KIND(PANE_CPU) | KIND(PANE_UNCORE)) ||
	       (now->threads != next->threads && !collector->bpf);
}

static bool sampling_differs(const struct sample_request *a, const struct sample_request *b)
{
	const struct cpuset *cpus = a->focus.cpus, *other_cpus = b->focus.cpus;

	if (!a->columns || !b->columns)
		return a->columns != b->columns;
	return a->columns != b->columns || a->leader != b->leader ||
	       a->frequency_hz != b->frequency_hz || a->period != b->period ||
	       a->keep_samples != b->keep_samples || a->stacks != b->stacks ||
	       a->lines != b->lines || a->off_cpu != b->off_cpu || a->focus.pid != b->focus.pid ||
	       a->focus.tid != b->focus.tid || !text_equal(a->focus.cgroup, b->focus.cgroup) ||
	       (cpus && other_cpus ? memcmp(cpus, other_cpus, sizeof(*cpus)) != 0
				   : cpus != other_cpus);
}

bool collector_would_restart(const struct collector *collector, const struct setup *setup,
			     const struct collect_request *request)
{
	return setup != collector->setup || counters_differ(collector, request) ||
	       (collector->request.kinds ^ request->kinds) & GPU_KINDS ||
	       sampling_differs(&collector->request.sampling, &request->sampling);
}

static void close_sampler(struct collector *collector)
{
	if (collector->sampler)
		sampler_close(collector->sampler);
	collector->sampler = NULL;
}

static void close_gpus(struct collector *collector)
{
	if (collector->gpus)
		gpus_close(collector->gpus);
	collector->gpus = NULL;
}

static void open_sampler(struct collector *collector, const struct sample_request *request)
{
	struct sample_request *own = &collector->request.sampling;

	close_sampler(collector);
	free(collector->sampled_cgroup);
	*own = *request;
	own->focus.cgroup = collector->sampled_cgroup = xstrdup(request->focus.cgroup);
	if (request->focus.cpus) {
		collector->sampled_cpus = *request->focus.cpus;
		own->focus.cpus = &collector->sampled_cpus;
	}
	if (own->columns)
		collector->sampler = sampler_open(collector->setup, collector->scope, own);
}

bool collector_apply(struct collector *collector, const struct setup *setup,
		     const struct collect_request *request)
{
	bool restarts = collector_would_restart(collector, setup, request);
	bool all = setup != collector->setup, counters = all || counters_differ(collector, request);
	bool gpus = all || (collector->request.kinds ^ request->kinds) & GPU_KINDS;
	struct snapshot *before;

	if (all)
		collector_stop(collector);
	if (counters)
		stop_counters(collector);
	if (!collector->scope->tasks) {
		*collector->scope = *collector->given_scope;
		collector->scope->tasks = task_table_new(collector->scope);
	}
	collector->setup = setup;
	collector->request.kinds = request->kinds;
	collector->request.threads = request->threads;
	collector->request.idle_tasks = request->idle_tasks;
	collector->request.cmdlines = request->cmdlines;
	collector->request.repeated = request->repeated;
	collector->request.machine_load = request->machine_load;
	collector->request.sampling.impatient = request->sampling.impatient;
	if (!restarts)
		return false;
	if (all || sampling_differs(&collector->request.sampling, &request->sampling))
		open_sampler(collector, &request->sampling);
	if (gpus) {
		close_gpus(collector);
		if (request->kinds & GPU_KINDS)
			collector->gpus = gpus_open(setup->plan, collector->scope, request->kinds);
	}
	if (counters)
		start_counters(collector);
	cgroup_counters_close(collector->cgroups);
	collector->cgroups =
		request->kinds & TASK_KINDS && plan_has_owner(setup->plan, OWNER_CGROUP)
			? cgroup_counters_open(setup->plan)
			: NULL;
	/* Opening took time; every source begins its interval together, here. */
	mux_jitter_clear(&collector->jitter);
	before = begin_snapshot(collector);
	read_counters(collector, before);
	if (collector->command && !counters)
		source_command_read(collector->command, before);
	if (collector->gpus && gpus)
		gpus_begin(collector->gpus);
	else if (collector->gpus)
		gpus_read(collector->gpus, before);
	if (collector->sampler)
		sampler_read(collector->sampler, NULL, before);
	snapshot_free(before);
	task_table_end_interval(collector->scope->tasks);
	resume_jitter(collector);
	return true;
}

void collector_stop(struct collector *collector)
{
	stop_counters(collector);
	close_sampler(collector);
	close_gpus(collector);
	free(collector->moved);
	collector->moved = NULL;
	collector->setup = NULL;
}

bool collector_scope_ended(struct collector *collector)
{
	return collector->scope->tasks && task_table_scope_ended(collector->scope->tasks);
}

uint64_t collector_deadline_ns(const struct collector *collector)
{
	return mux_jitter_deadline_ns(&collector->jitter);
}

void collector_service(struct collector *collector)
{
	mux_jitter_service(&collector->jitter);
}

struct snapshot *collector_read(struct collector *collector)
{
	struct snapshot *snapshot;
	mux_jitter_clear(&collector->jitter);
	snapshot = begin_snapshot(collector);
	advise(collector, snapshot);
	read_counters(collector, snapshot);
	if (collector->command)
		source_command_read(collector->command, snapshot);
	if (collector->cgroups)
		cgroup_counters_read(collector->cgroups, snapshot);
	if (collector->gpus)
		gpus_read(collector->gpus, snapshot);
	if (collector->sampler)
		sampler_read(collector->sampler, &collector->request, snapshot);
	collector->moved = collector->moved ?: xcalloc(snapshot->counter_count, sizeof(bool));
	filtered_events_mark(collector->setup->plan, collector->setup->machine->processor.in_guest,
			     collector->moved, snapshot);
	if (collector->request.machine_load)
		snapshot->load = machine_load_read(&collector->pressure, snapshot->interval_ns);
	else
		collector->pressure.known = false;
	if (collector_scope_ended(collector))
		snapshot_add_note(snapshot, -1, "The watched tasks have exited");
	task_table_end_interval(collector->scope->tasks);
	resume_jitter(collector);
	return snapshot;
}
