#include "collect/collector.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/count/counters.h"
#include "collect/count/filtered.h"
#include "collect/gpu.h"
#include "collect/machine_load.h"
#include "collect/sampler.h"
#include "collect/scope.h"
#include "collect/task/table.h"
#include "sys/clock.h"

struct collector {
	const struct scope *given_scope;
	struct scope scope;	   /* with the task table */
	const struct setup *setup; /* NULL at first */
	struct collect_request request;
	struct cpuset sampled_cpus; /* what the request points to */
	char *sampled_cgroup;
	uint64_t began_ns, own_cpu_ns;
	struct counters *counters;
	struct gpus *gpus;
	struct sampler *sampler;
	struct mux_jitter jitter;
	struct pressure_totals pressure;
	bool *moved; /* for each counter: it has counted something */
};

struct collector *collector_new(const struct scope *scope)
{
	struct collector *collector = xcalloc(1, sizeof(*collector));

	collector->given_scope = scope;
	return collector;
}

void collector_free(struct collector *collector)
{
	if (!collector)
		return;
	mux_jitter_clear(&collector->jitter);
	sampler_close(collector->sampler);
	gpus_close(collector->gpus);
	counters_close(collector->counters);
	mux_jitter_free(&collector->jitter);
	if (collector->scope.tasks)
		task_table_free(collector->scope.tasks);
	free(collector->sampled_cgroup);
	free(collector->moved);
	free(collector);
}

bool collector_pins_pmu(const struct collector *collector)
{
	return collector->jitter.pinned_count ||
	       (collector->sampler && sampler_pins_pmu(collector->sampler));
}

void collector_unpin_pmu(struct collector *collector)
{
	sampler_close(collector->sampler);
	collector->sampler = NULL;
	collector->request.sampling.columns = NULL;
	mux_jitter_pause_pinned(&collector->jitter, true);
}

/* Dates the snapshot as if the interval had ended then. */
static struct snapshot *stamp(const struct collector *collector, struct snapshot *snapshot,
			      uint64_t ended_ns)
{
	uint64_t now_ns = clock_now_ns(), late_ns = now_ns - MIN(now_ns, ended_ns);

	snapshot->time_ns = clock_unix_ns() - late_ns;
	snapshot->uptime_ns = clock_boot_ns() - late_ns;
	snapshot->interval_ns = ended_ns - collector->began_ns;
	snapshot->own_cpu_ns = clock_own_cpu_ns() - collector->own_cpu_ns;
	return snapshot;
}

static struct snapshot *new_snapshot(const struct collector *collector)
{
	return snapshot_new(collector->setup->plan->counter_count);
}

static void begin_next_interval(struct collector *collector, struct snapshot *ending)
{
	mux_jitter_clear(&collector->jitter);
	stamp(collector, ending, counters_end_interval(collector->counters));
	collector->began_ns += ending->interval_ns;
	collector->own_cpu_ns += ending->own_cpu_ns;
}

static void end_interval(struct collector *collector, struct snapshot *snapshot)
{
	begin_next_interval(collector, snapshot);
	counters_read(collector->counters, false, snapshot);
	if (collector->gpus)
		gpus_read(collector->gpus, snapshot);
	if (collector->sampler)
		sampler_read(collector->sampler, &collector->request, snapshot);
	filtered_events_mark(collector->setup->plan, collector->setup->machine->processor.in_guest,
			     collector->moved, snapshot);
	if (collector->request.machine_load)
		snapshot->load = machine_load_read(&collector->pressure, snapshot->interval_ns);
	else
		collector->pressure.known = false;
	if (collector_scope_ended(collector))
		snapshot_add_note(snapshot, -1, "The watched tasks have exited");
	task_table_end_interval(collector->scope.tasks);
}

struct snapshot *collector_read(struct collector *collector)
{
	struct snapshot *snapshot = new_snapshot(collector);

	end_interval(collector, snapshot);
	counters_add_jitter(collector->counters, &collector->jitter);
	return snapshot;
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

/* Two samplers would need twice the locked memory, so the old one ends before the new opens. */
static struct sampler *replace_sampler(struct collector *collector, const struct setup *setup,
				       const struct sample_request *request,
				       struct snapshot *ending)
{
	if (collector->sampler) {
		sampler_read(collector->sampler, &collector->request,
			     stamp(collector, ending, clock_now_ns()));
		snapshot_mark_estimated(ending, PANE_FUNCTION,
					"sampling stopped before the interval's end");
	}
	sampler_close(collector->sampler);
	collector->sampler = NULL;
	return request->columns ? sampler_open(setup, &collector->scope, request) : NULL;
}

static void keep_request(struct collector *collector, const struct collect_request *request)
{
	struct sample_request *sampling = &collector->request.sampling;

	collector->request = *request;
	free(collector->sampled_cgroup);
	sampling->focus.cgroup = collector->sampled_cgroup =
		xstrdup(request->sampling.focus.cgroup);
	if (sampling->focus.cpus) {
		collector->sampled_cpus = *sampling->focus.cpus;
		sampling->focus.cpus = &collector->sampled_cpus;
	}
}

/* The sources that a request changes, opened but not yet read. */
struct change {
	bool of_counters, of_gpus, of_sampler;
	struct counters *counters;
	struct gpus *gpus;
	struct sampler *sampler;
};

/* The new sources begin their interval together. What they leave behind is closed afterwards. */
static void take_over(struct collector *collector, const struct change *change)
{
	struct counters *old_counters = change->of_counters ? collector->counters : NULL;
	struct gpus *old_gpus = change->of_gpus ? collector->gpus : NULL;
	struct snapshot *before = new_snapshot(collector);

	if (old_counters)
		counters_stop(old_counters);
	if (change->of_counters) {
		counters_start(collector->counters = change->counters);
		begin_next_interval(collector, before);
		/* It only takes first readings, so no wait lasts through it. */
		before->interval_ns = 0;
		counters_read(collector->counters, true, before);
	}
	if (change->of_gpus && (collector->gpus = change->gpus))
		gpus_begin(collector->gpus);
	if (change->of_sampler && (collector->sampler = change->sampler))
		sampler_read(collector->sampler, NULL, before);
	snapshot_free(before);
	if (change->of_counters)
		task_table_end_interval(collector->scope.tasks);
	counters_close(old_counters);
	gpus_close(old_gpus);
}

struct snapshot *collector_apply(struct collector *collector, const struct setup *setup,
				 const struct collect_request *request)
{
	unsigned gpu_kinds = row_kind_mask(ROW_OF_GPUS);
	bool all = !collector->setup || setup != collector->setup;
	struct change change = {
		all || !counters_serve(collector->counters, request),
		all || (collector->request.kinds ^ request->kinds) & gpu_kinds,
		all || sampling_differs(&collector->request.sampling, &request->sampling),
	};
	bool any = change.of_counters || change.of_gpus || change.of_sampler;
	struct snapshot *ending = any && collector->setup ? new_snapshot(collector) : NULL;

	if (!collector->scope.tasks) {
		collector->scope = *collector->given_scope;
		collector->scope.tasks = task_table_new(&collector->scope);
	}
	if (!change.of_counters)
		mux_jitter_pause_pinned(&collector->jitter, false);
	/* Opening can be slow, so the interval under way goes on until that is done. */
	if (change.of_counters)
		change.counters =
			counters_open(setup, &collector->scope, request, collector->counters);
	if (change.of_gpus && request->kinds & gpu_kinds)
		change.gpus = gpus_open(setup->plan, &collector->scope, request->kinds);
	if (change.of_sampler)
		change.sampler = replace_sampler(collector, setup, &request->sampling, ending);
	if (ending)
		end_interval(collector, ending);
	if (all) {
		free(collector->moved);
		collector->moved = xcalloc(setup->plan->counter_count, sizeof(*collector->moved));
	}
	collector->setup = setup;
	keep_request(collector, request);
	if (any) {
		take_over(collector, &change);
		counters_add_jitter(collector->counters, &collector->jitter);
	}
	counters_set_request(collector->counters, request);
	return ending;
}

bool collector_scope_ended(struct collector *collector)
{
	return collector->scope.tasks && task_table_scope_ended(collector->scope.tasks);
}

uint64_t collector_deadline_ns(const struct collector *collector)
{
	return mux_jitter_deadline_ns(&collector->jitter);
}

void collector_service(struct collector *collector)
{
	mux_jitter_service(&collector->jitter);
}
