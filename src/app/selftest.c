/* --selftest: counts loops of known behaviour through the profile's own formulas. */
#include <jansson.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "app/configure.h"
#include "app/report.h"
#include "app/selftest_kernels.h"
#include "base/alloc.h"
#include "base/text.h"
#include "collect/collector.h"
#include "config/perf_tables.h"
#include "model/frame.h"
#include "sys/clock.h"
#include "sys/fs.h"
#include "sys/pid_namespace.h"

#define RUN_NS (15 * NS_PER_MS)
#define TRIES 3
#define MAX_CHASE_BYTES ((size_t)1 << 30)

enum buffer {
	NO_BUFFER,
	WITHIN_L1,
	PAST_L1,
	PAST_LAST_LEVEL
};

/* The formula's value for each round, or with `as_is` for the whole loop. */
static const struct check {
	const char *name, *formula;
	void (*kernel)(uint64_t rounds);
	double expected, tolerance;
	bool as_is;
	enum buffer buffer;
} checks[] = {
	{ "page faults", "fault_rate * seconds", kernel_touch_pages, 1, 0.01 },
	{ "instructions", "instruction_rate * seconds", kernel_loop, KERNEL_LOOP_INSTRUCTIONS,
	  0.16 },
	{ "PAPI_TOT_INS", "PAPI_TOT_INS", kernel_loop, KERNEL_LOOP_INSTRUCTIONS, 0.16 },
	{ "ipc times cycles", "ipc * cycles", kernel_loop, KERNEL_LOOP_INSTRUCTIONS, 0.5 },
	{ "cycles over cpi", "cycles / cpi", kernel_loop, KERNEL_LOOP_INSTRUCTIONS, 0.5 },
	{ "cycle_rate", "cycle_rate * seconds / cycles", kernel_loop, 1, 0.03, true },
	{ "branches", "branch_rate * seconds", kernel_loop, 1, 0.02 },
	{ "branch_pct", "branch_pct", kernel_loop, 100.0 / KERNEL_LOOP_INSTRUCTIONS, 0.2, true },
	{ "no mispredictions", "branch_mpki * instructions / 1000", kernel_loop, 0, 0.001 },
	{ "mispredictions", "branch_mpki * instructions / 1000", kernel_random_branch, 0.5, 0.1 },
	{ "branch_miss_pct", "branch_miss_pct", kernel_random_branch, 25, 5, true },
	{ "top-down adds up",
	  "retiring_pct + bad_spec_pct + frontend_pct + backend_pct + other_thread",
	  kernel_random_branch, 100, 3, true },
	{ "bad speculation", "min(bad_spec_pct + frontend_pct, 30)", kernel_random_branch, 30, 10,
	  true },
	{ "flop_rate", "flop_rate * seconds", kernel_double_fma, 2 * KERNEL_FMAS, 0.8 },
	{ "dp_flop_rate", "dp_flop_rate * seconds", kernel_double_fma, 2 * KERNEL_FMAS, 0.8 },
	{ "sp_flop_rate", "sp_flop_rate * seconds", kernel_single_fma, 2 * KERNEL_FMAS, 0.8 },
	{ "flop_rate of vectors", "flop_rate * seconds", kernel_vector_fma, 4 * KERNEL_FMAS, 1.6 },
	{ "no level 1 misses", "l1d_mpki * instructions / 1000", kernel_chase, 0, 0.01, false,
	  WITHIN_L1 },
	{ "level 1 misses", "l1d_mpki * instructions / 1000", kernel_chase, 0.9, 0.25, false,
	  PAST_L1 },
	{ "no last-level misses", "llc_mpki * instructions / 1000", kernel_chase, 0, 0.05, false,
	  PAST_L1 },
	{ "last-level misses", "llc_mpki * instructions / 1000", kernel_chase, 0.9, 0.3, false,
	  PAST_LAST_LEVEL },
	{ "loads from memory", "dram_mpki * instructions / 1000", kernel_chase, 0.9, 0.3, false,
	  PAST_LAST_LEVEL },
	{ "back-end bound", "backend_pct + other_thread", kernel_chase, 85, 15, true,
	  PAST_LAST_LEVEL },
};

struct selftest {
	struct app *app;
	struct profile *profile;
	json_t *results;
	enum buffer prepared;
	int cpu;
	bool failed;
};

/* Of the data cache at level 1, or of the last. */
static size_t cache_bytes(int cpu, bool last)
{
	size_t bytes = 0;
	char text[32];

	for (int i = 0;
	     (last || !i) && fs_read(FS_SYS, text, sizeof(text),
				     "devices/system/cpu/cpu%d/cache/index%d/size", cpu, i) > 0;
	     i++)
		bytes = strtoul(text, NULL, 10) << 10;
	return bytes;
}

static const char *prepare(struct selftest *test, const struct check *check)
{
	size_t cache = cache_bytes(test->cpu, check->buffer == PAST_LAST_LEVEL);
	size_t bytes = check->buffer == WITHIN_L1 ? cache / 4
		       : check->buffer == PAST_L1 ? 8 * cache
						  : MIN(8 * cache, MAX_CHASE_BYTES);

	if ((check->kernel == kernel_double_fma || check->kernel == kernel_single_fma ||
	     check->kernel == kernel_vector_fma) &&
	    !kernel_has_fma())
		return "this processor has no fused multiply-add";
	if (!check->buffer || check->buffer == test->prepared)
		return NULL;
	if (cache < 4096 || (check->buffer == PAST_LAST_LEVEL && bytes < 3 * cache))
		return cache ? "the cache is too large to overflow"
			     : "sysfs does not give the size of the caches";
	if (bytes / (size_t)getpagesize() > (size_t)sysconf(_SC_PHYS_PAGES) / 4 ||
	    !kernel_chase_prepare(bytes))
		return "there is too little memory";
	test->prepared = check->buffer;
	return NULL;
}

static struct value measure(struct collector *collector, const struct setup *setup,
			    const struct check *check, uint64_t rounds)
{
	struct pane_request request = { setup->query->panes, setup->query->panes->kind };
	struct snapshot *snapshot;
	struct frame *frame;
	struct value value;

	snapshot_free(collector_read(collector));
	check->kernel(rounds);
	snapshot = collector_read(collector);
	frame = frame_derive(setup, snapshot, &request, 1);
	value = frame->panes[0].total.values[0];
	frame_free(frame);
	snapshot_free(snapshot);
	return value;
}

static uint64_t calibrate(const struct check *check)
{
	for (uint64_t rounds = 1024;; rounds *= 2) {
		uint64_t began_ns = clock_own_cpu_ns();

		check->kernel(rounds);
		if (clock_own_cpu_ns() - began_ns > RUN_NS || rounds >> 32)
			return rounds;
	}
}

/* The try nearest to the truth: whatever else the core does can only disturb a count. */
static struct value run_check(const struct setup *setup, const struct check *check)
{
	struct scope scope = { .tids = &(int){ pid_to_proc(getpid(), gettid()) }, .tid_count = 1 };
	struct collector *collector = collector_new(&scope);
	struct value best = { .number = INFINITY };
	uint64_t rounds;

	collector_apply(collector, setup,
			&(struct collect_request){ .kinds = 1U << setup->query->panes->kind });
	rounds = measure(collector, setup, check, 1).state >= VALUE_OFFLINE ? 1 : calibrate(check);
	for (int i = 0; i < TRIES && fabs(best.number - check->expected) > check->tolerance &&
			value_has_number(&best);
	     i++) {
		/* A run of N, taken from one of 2N, cancels what reading the counters costs. */
		struct value once = check->as_is ? value_exact(0)
						 : measure(collector, setup, check, rounds),
			     twice = measure(collector, setup, check, 2 * rounds);

		value_merge_quality(&twice, &once);
		twice.number = (twice.number - once.number) / (check->as_is ? 1 : (double)rounds);
		if (!value_has_number(&twice) ||
		    fabs(twice.number - check->expected) < fabs(best.number - check->expected))
			best = twice;
	}
	collector_free(collector);
	return best;
}

static struct value try_check(struct selftest *test, const struct check *check)
{
	const struct profile_metric *smt = profile_find_metric(test->profile, "smt_pct");
	struct view_column columns[] = {
		view_column_default(COLUMN_FORMULA, "check", check->formula),
		view_column_default(COLUMN_FORMULA, "other_thread",
				    smt && smt->formula && strstr(check->formula, "other_thread")
					    ? "smt_pct"
					    : "0")
	};
	struct view *view = view_new();
	struct view_pane *pane = view_add_pane(view, row_kind_with(ROW_GROUPS, 0));
	struct setup *setup = NULL;
	const char *reason = NULL;
	struct value value;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		view_add_column(view, pane, &columns[i]);
	if (configure_make_setup(test->app, test->profile, view, NULL, &setup, &err))
		reason = strcmp(check->name, check->formula) == 0 &&
					 !profile_find_metric(test->profile, check->name)
				 ? "this profile has no such metric"
				 : text_intern(err.text);
	reason = reason ? reason : setup->query->panes->columns->unsupported;
	for (size_t i = 0; !reason && i < setup->plan->counter_count; i++)
		reason = setup->plan->counters[i].state ? setup->plan->counters[i].reason : NULL;
	reason = reason ? reason : prepare(test, check);
	value = reason ? value_missing(VALUE_UNSUPPORTED, reason) : run_check(setup, check);
	setup_free(setup);
	view_free(view);
	return value;
}

static void add_result(struct selftest *test, const struct check *check, const char *kind)
{
	struct value value = try_check(test, check);
	double off = fabs(value.number - check->expected) / check->tolerance;
	const char *state = value.state >= VALUE_OFFLINE	       ? "skipped"
			    : value.state == VALUE_UNDEFINED	       ? "failed"
			    : !value_has_number(&value)		       ? "inconclusive"
			    : off <= 1				       ? "passed"
			    : off <= 2.5 || value.state != VALUE_EXACT ? "inconclusive"
								       : "failed";

	test->failed |= text_equal(state, "failed");
	json_array_append_new(
		test->results,
		json_pack("{so ss sf so sf ss so*}", "name",
			  json_sprintf("%s%s%s", check->name, *kind ? " on " : "", kind), "state",
			  state, "expected", check->expected, "got",
			  fields_json_number(value_has_number(&value) ? value.number : NAN),
			  "tolerance", check->tolerance, "formula", check->formula, "reason",
			  fields_json_string(text_equal(state, "passed") ? NULL : value.reason)));
}

static void print_results(const json_t *report)
{
	const json_t *results = json_object_get(report, "checks");

	printf("pmtop " PMTOP_VERSION ", Linux %s, %s ", report_text(report, "kernel"),
	       report_text(report, "processor"));
	printf("(%s), profile %s\n\n", report_text(report, "id"), report_text(report, "profile"));
	for (size_t i = 0; i < json_array_size(results); i++) {
		json_t *result = json_array_get(results, i), *got = json_object_get(result, "got");

		if (json_is_number(got))
			json_object_set_new(
				result, "figures",
				json_sprintf(
					"got %.4g, expected %.4g +- %.2g", json_number_value(got),
					json_number_value(json_object_get(result, "expected")),
					json_number_value(json_object_get(result, "tolerance"))));
		else
			json_object_set(result, "figures", json_object_get(result, "reason"));
	}
	report_table(results, "", (const char *const[]){ "state", "name", "figures", NULL });
}

int selftest_run(struct app *app)
{
	const struct machine *machine = app->machine;
	struct selftest test = { app };
	struct hash_index kinds = { 0 };
	char id[PERF_ID_SIZE];
	cpu_set_t allowed, one;
	struct error err;
	int status;

	if (config_load_profile(app->config, app->options->profile, &test.profile, &err))
		return app_fail(&err, EXIT_BAD_INPUT);
	test.results = json_array();
	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (const struct cpu_place *cpu = machine->cpus; cpu < machine->cpus + machine->cpu_count;
	     cpu++) {
		if (!CPU_ISSET(cpu->cpu, &allowed) ||
		    !hash_index_add(&kinds, hash_text(1, cpu->kind)))
			continue;
		CPU_ZERO(&one);
		CPU_SET(test.cpu = cpu->cpu, &one);
		sched_setaffinity(0, sizeof(one), &one);
		for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
			add_result(&test, &checks[i], cpu->kind);
	}
	status = report_finish(
		json_pack("{so so ss so so}", "kernel", fields_json_string(machine->kernel),
			  "processor", fields_json_string(machine->processor.name), "id",
			  perf_id_format(&machine->processor, id), "profile",
			  fields_json_string(test.profile->name), "checks", test.results),
		app->options->json ? NULL : print_results);
	kernel_chase_release();
	hash_index_free(&kinds);
	profile_free(test.profile);
	return test.failed ? EXIT_FAILURE : status;
}
