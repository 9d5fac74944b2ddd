#include "collect/collector.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/cpus.h"
#include "collect/family.h"
#include "collect/gpu.h"
#include "collect/pauses.h"
#include "collect/sampler.h"
#include "collect/scope.h"
#include "collect/task/table.h"
#include "collect/traced.h"
#include "collect/uncore.h"
#include "collect/watcher.h"
#include "sys/clock.h"

#define KIND(kind) (1U << (kind))
#define TASK_KINDS (KIND(PANE_TASK) | KIND(PANE_CGROUP))
#define GPU_KINDS (KIND(PANE_GPU) | KIND(PANE_ENGINE) | KIND(PANE_GPU_TASK))

struct collector {
	const struct scope *given_scope;
	struct scope own_scope, *scope;
	const struct setup *setup;
	struct collect_request wants;
	struct cpuset sampled_cpus; /* what the request points to */
	char *sampled_cgroup;
	uint64_t began_ns, own_cpu_ns;
	struct cpus *cpus;
	/* At most one of the three task sources. */
	struct traced *traced;
	struct family *family;
	struct watcher *watcher;
	struct traced *retired; /* stopped, but it still knows the tasks' identities */
	struct error no_bpf;	/* why the whole machine is not traced, or "" */
	struct pauses pauses;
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
	traced_close(collector->retired);
	pauses_free(&collector->pauses);
	if (collector->scope->tasks)
		task_table_free(collector->scope->tasks);
	free(collector->sampled_cgroup);
	free(collector);
}

/*
 * Descriptors cost other tasks nothing, so listed tasks get them. But they sum threads and children
 * before those can be scaled or told apart, and would compete with a CPU pane for the counters.
 */
static bool prefers_bpf(const struct collector *collector)
{
	const struct plan *plan = collector->setup->plan;
	const struct collect_request *wants = &collector->wants;

	if (!scope_names_tasks(collector->scope) ||
	    wants->kinds & (KIND(PANE_CPU) | KIND(PANE_CGROUP)) || collector->scope->cgroup ||
	    collector->scope->by_user ||
	    (wants->threads && (collector->scope->pid_count || collector->scope->command)))
		return true;
	return plan_rotates(plan);
}

static bool needs_perf(const struct plan *plan)
{
	for (size_t i = 0; i < plan->group_count; i++)
		if (plan->groups[i].class != PMU_BUILTIN && plan->groups[i].class != PMU_DEVICE)
			return true;
	return false;
}

static void open_cpus(struct collector *collector)
{
	if (collector->cpus)
		return;
	collector->cpus = cpus_new(collector->setup->plan, collector->scope->cpus);
	cpus_follow_hotplug(collector->cpus);
}

static bool open_traced(struct collector *collector)
{
	const struct plan *plan = collector->setup->plan;

	if (plan->cpus.state != VALUE_EXACT && needs_perf(plan))
		return false;
	open_cpus(collector);
	if (!traced_open(collector->cpus, collector->scope, &collector->wants, collector->retired,
			 &collector->traced, &collector->no_bpf)) {
		traced_follow_hotplug(collector->traced);
		return true;
	}
	if (!(collector->wants.kinds & KIND(PANE_CPU))) {
		cpus_free(collector->cpus);
		collector->cpus = NULL;
	}
	return false;
}

static void open_tasks(struct collector *collector)
{
	const struct plan *plan = collector->setup->plan;
	const struct scope *scope = collector->scope;

	if (prefers_bpf(collector) && open_traced(collector))
		return;
	if (scope->command)
		collector->family = family_open(plan, scope);
	else
		collector->watcher = watcher_open(plan, scope, &collector->wants);
}

/* One line on how to get more. */
static void advise(const struct collector *collector, struct snapshot *snapshot)
{
	const struct plan *plan = collector->setup->plan;
	bool whole_machine = collector->watcher && !scope_names_tasks(collector->scope);

	if (collector->wants.kinds & KIND(PANE_CPU) &&
	    (collector->scope->cgroup || collector->scope->by_user ||
	     scope_names_tasks(collector->scope)))
		snapshot_add_note(snapshot, PANE_CPU,
				  "CPU rows count every task, also those not listed");
	if (plan->tasks.state != VALUE_EXACT && (collector->watcher || collector->family))
		snapshot_add_note(snapshot, -1, "From /proc only: %s", plan->tasks.reason);
	else if (plan->cpus.state != VALUE_EXACT && whole_machine)
		snapshot_add_note(snapshot, -1, "Counters for your own tasks only: %s",
				  plan->cpus.reason);
	else if (plan->cpus.state != VALUE_EXACT && needs_perf(plan) && collector->cpus)
		snapshot_add_note(snapshot, PANE_CPU, "No CPU counters: %s", plan->cpus.reason);
	else if (collector->no_bpf.text[0] && whole_machine)
		snapshot_add_note(snapshot, PANE_TASK, "Short-lived tasks are missed: %s",
				  collector->no_bpf.text);
}

static void resume_pauses(struct collector *collector)
{
	for (size_t i = 0; collector->cpus && i < collector->cpus->count; i++)
		pauses_add(&collector->pauses, collector->cpus->items[i].groups,
			   collector->setup->plan->group_count);
	if (collector->family)
		family_add_pauses(collector->family, &collector->pauses);
	if (collector->watcher)
		watcher_add_pauses(collector->watcher, &collector->pauses);
}

static struct snapshot *begin_snapshot(struct collector *collector)
{
	struct snapshot *snapshot = snapshot_new(collector->setup->plan->counter_count);
	uint64_t now_ns = clock_now_ns(), own_cpu_ns = clock_own_cpu_ns();

	snapshot->time_ns = clock_unix_ns();
	snapshot->interval_ns = now_ns - collector->began_ns;
	snapshot->own_cpu_ns = own_cpu_ns - collector->own_cpu_ns;
	collector->began_ns = now_ns;
	collector->own_cpu_ns = own_cpu_ns;
	return snapshot;
}

/* Returns true when the BPF table must grow. */
static bool read_counters(struct collector *collector, struct snapshot *snapshot)
{
	bool outgrown = false;

	if (collector->traced)
		outgrown = traced_read(collector->traced, collector->cpus, snapshot);
	else if (collector->cpus)
		cpus_read(collector->cpus, false, snapshot);
	if (collector->uncore)
		uncore_read(collector->uncore, snapshot);
	if (collector->watcher)
		watcher_read(collector->watcher, snapshot);
	if (collector->cpus)
		cpus_follow_hotplug(collector->cpus);
	if (collector->traced)
		traced_follow_hotplug(collector->traced);
	return outgrown;
}

static void start_counters(struct collector *collector)
{
	unsigned kinds = collector->wants.kinds;

	collector->no_bpf.text[0] = '\0';
	/* CPUs come first, as tasks take whatever descriptors are left. */
	if (kinds & KIND(PANE_UNCORE))
		collector->uncore = uncore_open(collector->setup);
	if (kinds & KIND(PANE_CPU))
		open_cpus(collector);
	if (kinds & TASK_KINDS)
		open_tasks(collector);
	else if (kinds & KIND(PANE_CPU) && plan_rotates(collector->setup->plan))
		open_traced(
			collector); /* only the tasks' shares can scale a CPU's counts rightly */
	traced_close(collector->retired);
	collector->retired = NULL;
}

static void stop_counters(struct collector *collector)
{
	pauses_clear(&collector->pauses);
	if (collector->traced)
		collector->retired = collector->traced;
	family_close(collector->family);
	watcher_close(collector->watcher);
	cpus_free(collector->cpus);
	uncore_close(collector->uncore);
	collector->traced = NULL;
	collector->family = NULL;
	collector->watcher = NULL;
	collector->cpus = NULL;
	collector->uncore = NULL;
}

static bool counters_differ(const struct collector *collector, const struct collect_request *next)
{
	const struct collect_request *now = &collector->wants;

	return (now->kinds ^ next->kinds) & (TASK_KINDS | KIND(PANE_CPU) | KIND(PANE_UNCORE)) ||
	       (now->threads != next->threads && !collector->traced);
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
	       (collector->wants.kinds ^ request->kinds) & GPU_KINDS ||
	       sampling_differs(&collector->wants.sampling, &request->sampling);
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
	struct sample_request *own = &collector->wants.sampling;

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
	bool gpus = all || (collector->wants.kinds ^ request->kinds) & GPU_KINDS;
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
	collector->wants.kinds = request->kinds;
	collector->wants.threads = request->threads;
	collector->wants.idle_tasks = request->idle_tasks;
	collector->wants.cmdlines = request->cmdlines;
	if (!restarts)
		return false;
	if (all || sampling_differs(&collector->wants.sampling, &request->sampling))
		open_sampler(collector, &request->sampling);
	if (gpus) {
		close_gpus(collector);
		if (request->kinds & GPU_KINDS)
			collector->gpus = gpus_open(setup->plan, collector->scope, request->kinds);
	}
	if (counters)
		start_counters(collector);
	/* Opening took time; every source begins its interval together, here. */
	pauses_clear(&collector->pauses);
	before = begin_snapshot(collector);
	read_counters(collector, before);
	if (collector->family && !counters)
		family_read(collector->family, before);
	if (collector->gpus && gpus)
		gpus_begin(collector->gpus);
	else if (collector->gpus)
		gpus_read(collector->gpus, before);
	if (collector->sampler)
		sampler_read(collector->sampler, before);
	snapshot_free(before);
	task_table_end_interval(collector->scope->tasks);
	resume_pauses(collector);
	return true;
}

void collector_start(struct collector *collector, const struct setup *setup,
		     const struct collect_request *wants)
{
	collector_apply(collector, setup, wants);
}

void collector_stop(struct collector *collector)
{
	stop_counters(collector);
	close_sampler(collector);
	close_gpus(collector);
	collector->setup = NULL;
}

bool collector_scope_ended(struct collector *collector)
{
	return collector->scope->tasks && task_table_scope_ended(collector->scope->tasks);
}

uint64_t collector_deadline_ns(const struct collector *collector)
{
	return pauses_deadline_ns(&collector->pauses);
}

int collector_fd(const struct collector *collector)
{
	return collector->sampler ? sampler_fd(collector->sampler) : -1;
}

void collector_service(struct collector *collector, bool readable)
{
	pauses_service(&collector->pauses);
	if (readable && collector->sampler)
		sampler_service(collector->sampler);
}

struct snapshot *collector_read(struct collector *collector)
{
	struct snapshot *snapshot;
	bool outgrown;

	pauses_clear(&collector->pauses);
	snapshot = begin_snapshot(collector);
	advise(collector, snapshot);
	outgrown = read_counters(collector, snapshot);
	if (collector->family)
		family_read(collector->family, snapshot);
	if (collector->gpus)
		gpus_read(collector->gpus, snapshot);
	if (collector->sampler)
		sampler_read(collector->sampler, snapshot);
	if (outgrown) {
		struct snapshot *baseline;

		stop_counters(collector);
		start_counters(collector);
		baseline = begin_snapshot(collector);
		read_counters(collector, baseline);
		snapshot_free(baseline);
	}
	task_table_end_interval(collector->scope->tasks);
	resume_pauses(collector);
	return snapshot;
}
