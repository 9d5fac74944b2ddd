#include "collect/sampler.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "collect/sampling/on_cpus.h"
#include "collect/sampling/on_tasks.h"
#include "collect/sampling/targets.h"
#include "sys/clock.h"

#define SERVICE_SLICE_NS (10 * NS_PER_MS)
#define SYMBOL_WAIT_MS 10000
#define IMPATIENT_SYMBOL_WAIT_MS 20

/* A note explains an interval with at least this many samples, most of them unattributed. */
#define NOTEWORTHY_SAMPLES 100

struct sampler {
	struct station station;
	/* One of them, or neither when nothing can be sampled. */
	struct on_cpus *on_cpus;
	struct on_tasks *on_tasks;
	uint64_t aged_ns;
	uint64_t lost, throttled; /* as many as snapshots have reported */
};

static void choose_cpus(struct station *station, const struct machine *machine,
			const struct cpuset *drilled)
{
	for (size_t i = 0; i < machine->cpu_count; i++) {
		cpuset_add(&station->present, machine->cpus[i].cpu);
		station->cpu_limit = machine->cpus[i].cpu + 1;
	}
	station->rings = xcalloc(station->cpu_limit, sizeof(*station->rings));
	station->cpus = station->present;
	if (station->scope->cpus)
		cpuset_intersect(&station->cpus, station->scope->cpus);
	if (drilled)
		cpuset_intersect(&station->cpus, drilled);
	if (!cpuset_equal(&station->cpus, &station->present))
		station->ledger.cpus = &station->cpus;
}

static void stop(struct sampler *sampler)
{
	if (sampler->on_cpus)
		on_cpus_close(sampler->on_cpus);
	if (sampler->on_tasks)
		on_tasks_close(sampler->on_tasks);
	sampler->on_cpus = NULL;
	sampler->on_tasks = NULL;
}

struct sampler *sampler_open(const struct setup *setup, const struct scope *scope,
			     const struct sample_request *wants)
{
	struct sampler *sampler = xcalloc(1, sizeof(*sampler));
	struct station *station = &sampler->station;
	bool whole_cpus = !targets_are_few(scope, wants) && setup->plan->cpus.state == VALUE_EXACT;
	int result = inbox_open(&station->inbox);

	station->plan = setup->plan;
	station->scope = scope;
	station->wants = *wants;
	station->wants.focus.cgroup = xstrdup(wants->focus.cgroup);
	station->wants.focus.cpus = NULL;
	choose_cpus(station, setup->machine, wants->focus.cpus);
	ledger_open(&station->ledger);
	station->ledger.charges.keep_samples = wants->keep_samples;
	recipes_make(&station->recipes, setup, wants,
		     whole_cpus ? cpuset_count(&station->cpus) : 0);
	if (station->recipes.count == 0)
		return sampler;
	if (result == 0)
		result = whole_cpus ? on_cpus_open(station, &sampler->on_cpus)
				    : on_tasks_open(station, &sampler->on_tasks);
	if (result < 0) {
		struct reading failure = station_failure(result);

		stop(sampler);
		recipes_refuse(&station->recipes, setup->plan, failure.state, failure.reason);
	}
	return sampler;
}

int sampler_fd(const struct sampler *sampler)
{
	return sampler->on_cpus || sampler->on_tasks ? sampler->station.inbox.fd : -1;
}

void sampler_service(struct sampler *sampler)
{
	uint64_t now_ns = clock_now_ns();

	if (sampler->on_tasks)
		on_tasks_service(sampler->on_tasks, now_ns + SERVICE_SLICE_NS);
	else if (sampler->on_cpus)
		station_drain(&sampler->station, now_ns + SERVICE_SLICE_NS);
	if (now_ns - sampler->aged_ns >= NS_PER_S) {
		ledger_age(&sampler->station.ledger);
		sampler->aged_ns = now_ns;
	}
}

static double take_coverage(struct station *station)
{
	double coverage =
		station->due_ns ? (double)station->running_ns / (double)station->due_ns : 1;
	bool rotates = false;

	for (size_t i = 0; i < station->recipes.count; i++)
		rotates |= recipe_has_hardware(&station->recipes.items[i]);
	station->running_ns = station->due_ns = 0;
	return rotates && !station->recipes.partial && coverage < STATION_FULL_COVERAGE ? coverage
											: 1;
}

static void report_losses(struct sampler *sampler, struct snapshot *snapshot)
{
	const struct ledger *ledger = &sampler->station.ledger;
	/* A ring tells of a loss only with its next record; newer kernels' groups do so at once. */
	uint64_t lost = ledger->lost > sampler->station.lost ? ledger->lost : sampler->station.lost;

	snapshot->lost_samples = lost - sampler->lost + ledger->charges.unlisted_count;
	snapshot->throttled_samples = ledger->throttled - sampler->throttled;
	sampler->lost = lost;
	sampler->throttled = ledger->throttled;
}

static void add_notes(const struct sampler *sampler, struct snapshot *snapshot, double coverage)
{
	const struct station *station = &sampler->station;
	const struct charges *charges = &station->ledger.charges;

	for (size_t i = 0; i < station->recipes.note_count; i++)
		snapshot_add_note(snapshot, PANE_FUNCTION, "%s", station->recipes.notes[i]);
	if (coverage < VALUE_MIN_COVERAGE)
		snapshot_add_note(snapshot, PANE_FUNCTION,
				  "Other counters keep the sampling group off the PMU: "
				  "show the function pane alone");
	if (sampler->on_cpus && !station->ledger.knows_idle)
		snapshot_add_note(snapshot, PANE_FUNCTION,
				  "Tasks outside this pid namespace are unattributed");
	else if (sampler->on_cpus && charges->sample_count >= NOTEWORTHY_SAMPLES &&
		 2 * charges->unattributed_count > charges->sample_count)
		snapshot_add_note(snapshot, PANE_FUNCTION,
				  "Most samples span a task switch: choose a process, or raise -F");
	if (sampler->on_tasks && targets_can_join(station->scope, &station->wants) &&
	    station->plan->cpus.state != VALUE_EXACT)
		snapshot_add_note(snapshot, PANE_FUNCTION, "Functions of your own tasks only");
	if (symbols_kernel_hidden(station->ledger.symbols))
		snapshot_add_note(snapshot, PANE_FUNCTION,
				  "Kernel functions have no names: /proc/kallsyms hides them "
				  "(kernel.kptr_restrict)");
}

/* One row, to carry the reason why there are no others. */
static void charge_nothing(struct station *station)
{
	static const struct counts nothing;
	const struct sample_request *wants = &station->wants;
	struct account account = {
		&station->recipes.blank,
		.pid = wants->focus.pid > 0 ? wants->focus.pid : ROW_PID_UNATTRIBUTED,
		.tid = wants->focus.tid > 0 ? wants->focus.tid : -1,
		.cpu = cpuset_next(&station->cpus, -1),
	};

	station->ledger.charges.keep_samples = false;
	ledger_charge_remainder(&station->ledger, account, &nothing, 0);
}

void sampler_read(struct sampler *sampler, struct snapshot *snapshot)
{
	struct station *station = &sampler->station;
	const struct sample_request *wants = &station->wants;
	double coverage;

	if (sampler->on_cpus)
		on_cpus_read(sampler->on_cpus, snapshot);
	else if (sampler->on_tasks)
		on_tasks_read(sampler->on_tasks, snapshot);
	else
		charge_nothing(station);
	station->began_ns = clock_now_ns();
	coverage = take_coverage(station);
	symbols_wait(station->ledger.symbols,
		     wants->impatient ? IMPATIENT_SYMBOL_WAIT_MS : SYMBOL_WAIT_MS);
	report_losses(sampler, snapshot);
	add_notes(sampler, snapshot, coverage);
	charges_flush(&station->ledger.charges, snapshot, coverage > 0 ? coverage : 1,
		      wants->focus.cgroup ? wants->focus.cgroup : station->scope->cgroup);
	ledger_end_interval(&station->ledger);
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	stop(sampler);
	inbox_close(&sampler->station.inbox);
	ledger_close(&sampler->station.ledger);
	recipes_free(&sampler->station.recipes);
	free(sampler->station.rings);
	free((char *)sampler->station.wants.focus.cgroup);
	free(sampler);
}
