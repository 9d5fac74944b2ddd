/* The shipped profiles: which one a processor gets, and what their formulas compute. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "config/config.h"
#include "model/query.h"

#define INTEL(model)                                                                               \
	{                                                                                          \
		"x86_64", "GenuineIntel", 6, model                                                 \
	}
#define AMD(family, model)                                                                         \
	{                                                                                          \
		"x86_64", "AuthenticAMD", family, model                                            \
	}
#define POWER(number)                                                                              \
	{                                                                                          \
		"ppc64le", .pvr = (number)                                                         \
	}

static int accept_event(void *context, const char *spec, bool syntax_only, struct error *err)
{
	(void)context, (void)spec, (void)syntax_only, (void)err;
	return 0;
}

static struct profile *load(const struct processor *processor, const char *name, bool pmu, bool smt)
{
	struct config *config =
		config_new(&(struct config_host){ processor, pmu, smt, accept_event, NULL });
	struct profile *profile = NULL;
	struct error err;

	if (config_load_profile(config, name, &profile, &err))
		fail_msg("%s", err.text);
	config_free(config);
	return profile;
}

static struct query *resolve(const struct profile *profile, const char *metric, struct view **view)
{
	struct view_column column = view_column_default(COLUMN_METRIC, metric, metric);
	struct query *query = NULL;
	struct error err;

	*view = view_new();
	view_add_column(*view, view_add_pane(*view, PANE_CPU), &column);
	if (query_build(profile, *view, NULL, &query, &err))
		fail_msg("%s: %s", profile->name, err.text);
	return query;
}

static void each_processor_gets_its_profile(void **state)
{
	static const struct {
		const char *profile;
		struct processor processor;
		bool smt;
	} cases[] = {
		{ "skylake", INTEL(0x55) },
		{ "skylake-smt", INTEL(0x55), true },
		{ "icelake", INTEL(0x6a), true },
		{ "icelake", INTEL(0x6c) },
		{ "sapphirerapids", INTEL(0x8f) },
		{ "alderlake", INTEL(0x97) },
		{ "alderlake", INTEL(0xba) },
		{ "intel", INTEL(0x3f) },
		{ "meteorlake", INTEL(0xaa) },
		{ "skylake-client", INTEL(0x9e), true },
		{ "icelake-client", INTEL(0x8c) },
		{ "alderlake-n", INTEL(0xbe) },
		{ "lunarlake", INTEL(0xbd) },
		{ "lunarlake", INTEL(0xc6) },
		{ "arrowlake-h", INTEL(0xc5) },
		{ "sapphirerapids", INTEL(0xcf) },
		{ "graniterapids", INTEL(0xad) },
		{ "sierraforest", INTEL(0xaf) },
		{ "x86", AMD(0x17, 0x01) },
		{ "zen2", AMD(0x17, 0x31) },
		{ "zen2", AMD(0x17, 0xaf) },
		{ "zen3", AMD(0x19, 0x0f) },
		{ "zen4", AMD(0x19, 0x10) },
		{ "zen3", AMD(0x19, 0x55) },
		{ "zen4", AMD(0x19, 0x61) },
		{ "zen5", AMD(0x1a, 0x44) },
		{ "x86", AMD(0x1a, 0x50) },
		{ "x86", { "x86_64", "HygonGenuine", 0x18, 0 } },
		{ "power9", POWER(0x004e1202) },
		{ "power10", POWER(0x00800200) },
		{ "power10", POWER(0x00820200) },
		{ "neoverse-n1", { "aarch64", .midr = 0x413fd0c1 } },
		{ "neoverse-v1", { "aarch64", .midr = 0x411fd401 } },
		{ "neoverse-v2", { "aarch64", .midr = 0x410fd4f1 } },
		{ "neoverse-n2", { "aarch64", .midr = 0x410fd492 } },
		{ "neoverse-n2-r0p3", { "aarch64", .midr = 0x410fd493 } },
		{ "generic", POWER(0x0f000006) },
		{ "generic", POWER(0x004d0200) },
		{ "arm64", { "aarch64" } },
		{ "generic", { "riscv64" } },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct profile *with = load(&cases[i].processor, NULL, true, cases[i].smt);
		struct profile *without = load(&cases[i].processor, NULL, false, cases[i].smt);

		assert_string_equal(with->name, cases[i].profile);
		assert_string_equal(without->name, "software");
		assert_null(with->foreign);
		for (size_t j = 0; j < with->event_count; j++)
			assert_null(with->events[j].foreign);
		profile_free(with);
		profile_free(without);
	}
}

/* `counts` is "spec=count spec=count"; an event that it leaves out counted nothing. */
static double compute(const char *name, const char *metric, const char *counts, double seconds)
{
	struct profile *profile = load(&(struct processor){ .arch = "" }, name, true, false);
	char *padded = xasprintf(" %s", counts);
	const struct query_column *column;
	struct value operands[32], result;
	struct query *query;
	struct view *view;

	if (isnan(profile_get_constant(profile, "smt_on")))
		profile_set_constant(profile, "smt_on", 0);
	query = resolve(profile, metric, &view);
	column = &query->panes[0].columns[0];

	assert_non_null(column->formula);
	for (size_t i = 0; i < column->event_count; i++) {
		char *key = xasprintf(" %s=", query->events[column->events[i]].def.spec);
		const char *found = strstr(padded, key);

		operands[i] = value_exact(found ? strtod(found + strlen(key), NULL) : 0);
		free(key);
	}
	result = formula_evaluate(column->formula, operands,
				  (double[]){ seconds, seconds, seconds });
	free(padded);
	query_free(query);
	view_free(view);
	profile_free(profile);
	return value_has_number(&result) ? result.number : NAN;
}

static void expect(const char *profile, const char *metric, const char *counts, double seconds,
		   double wanted, double tolerance)
{
	double got = compute(profile, metric, counts, seconds);

	if (!(fabs(got - wanted) <= tolerance))
		fail_msg("%s of %s is %.9g, not %.9g", metric, profile, got, wanted);
}

/* Counts that others published with the figure that perf stat printed, to its last digit. */
static void published_ratios_are_reproduced(void **state)
{
	static const char *const profiles[] = { "generic", "x86", "skylake", "alderlake", "zen5" };
	const char *a = "instructions=313163853778 cycles=229570665834 branch-misses=2078861393 "
			"branches=69704684856";
	const char *b = "instructions=8067576938 cycles=10580290629 branch-misses=239298395 "
			"branches=3005772086";

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(profiles); i++) {
		expect(profiles[i], "ipc", a, 1, 1.36, 0.005);
		expect(profiles[i], "branch_miss_pct", a, 1, 2.98, 0.005);
		expect(profiles[i], "ipc", b, 1, 0.76, 0.005);
		expect(profiles[i], "branch_miss_pct", b, 1, 7.96, 0.005);
	}
	expect("arm64", "avg_mhz", a, 83.723452481, 2742, 0.5);
	expect("power9", "avg_mhz", "r600f4=32427294227", 11.984691958, 2706, 0.5);

	expect("zen4", "retiring_pct", "rc1=214351198437 cycles=44116386583", 1, 81.0, 0.05);
	expect("zen4", "frontend_pct", "r1000001a0=5543991665 cycles=44116420605", 1, 2.1, 0.05);
	expect("zen4", "backend_pct", "r100001ea0=39403115284 cycles=44117209499", 1, 14.9, 0.05);
	expect("zen4", "bad_spec_pct", "r7aa=120682363513 rc1=106269993747 cycles=35017028479", 1,
	       6.9, 0.05);
}

static void expect_shares(const char *profile, const char *counts, const double shares[4],
			  double tolerance)
{
	static const char *const metrics[] = { "retiring_pct", "bad_spec_pct", "frontend_pct",
					       "backend_pct" };

	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
		expect(profile, metrics[i], counts, 1, shares[i], tolerance);
}

static void published_topdown_is_reproduced(void **state)
{
	static const double runs[][9] = {
		{ 14761308, 3288625, 1323323, 5477470, 4679199, 22.3, 9.0, 37.1, 31.7 },
		{ 149655475560, 56421087566, 3521305307, 24663886105, 67491685056, 37.1, 2.3, 16.2,
		  44.4 },
	};
	static const char *const formats[][2] = {
		{ "icelake", "r400=%.0f r8000=%.0f r8100=%.0f r8200=%.0f r8300=%.0f" },
		{ "sapphirerapids", "r400=%.0f r8000=%.0f r8100=%.0f r8200=%.0f r8300=%.0f" },
		{ "alderlake", "cpu_core/config=0x400/=%.0f cpu_core/config=0x8000/=%.0f "
			       "cpu_core/config=0x8100/=%.0f cpu_core/config=0x8200/=%.0f "
			       "cpu_core/config=0x8300/=%.0f" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(formats); j++) {
			const double *run = runs[i];
			char *counts =
				xasprintf(formats[j][1], run[0], run[1], run[2], run[3], run[4]);

			expect_shares(formats[j][0], counts, run + 5, 0.05);
			free(counts);
		}
	}
}

/* Round counts, worked out from each vendor's recipe. */
static void recipes_give_the_worked_results(void **state)
{
	const char *p_core = "r400=1000 r8000=400 r8100=100 r8200=200 r8300=300 r100d=10 r10ad=20 "
			     "r104010d=4";
	const char *stack = "r500fa=100 r600f4=200 r100f2=50 r1e054=80 r1001c=10 r100f8=40";

	(void)state;
	expect_shares("skylake", "cycles=250 r2c2=400 r10e=460 r10d=10 r19c=200",
		      (double[]){ 40, 10, 20, 30 }, 1e-9);
	expect_shares("skylake-smt",
		      "cycles=250 r23c=7 r13c=7 r2c2=400 r10e=460 r20010d=20 r19c=200",
		      (double[]){ 40, 10, 20, 30 }, 1e-9);
	expect("skylake-smt", "retiring_pct", "cycles=250 r13c=7 r2c2=400", 1, 80, 1e-9);
	expect_shares("icelake", p_core, (double[]){ 40, 9, 19, 32 }, 1e-9);
	expect_shares("sapphirerapids", p_core, (double[]){ 40, 12, 18, 30 }, 1e-9);
	expect_shares("alderlake",
		      "cpu_atom/config=0x3c/=200 cpu_atom/config=0xc2/=400 "
		      "cpu_atom/config=0x71/=200 cpu_atom/config=0x74/=300",
		      (double[]){ 40, 10, 20, 30 }, 1e-9);
	expect("skylake", "memory_bound_pct",
	       "cycles=250 r2c2=400 r10e=460 r10d=10 r19c=200 r140014a3=40 r40a6=10 r40004a3=60 "
	       "r2a6=10 r4a6=50",
	       1, 15, 1e-9);
	expect("sapphirerapids", "core_bound_pct", "r400=1000 r8000=700 r8300=300 r8700=100", 1, 20,
	       1e-9);
	expect_shares("neoverse-v2",
		      "cycles=100 stall_slot=400 op_spec=10 op_retired=8 br_mis_pred=1 "
		      "stall_slot_frontend=160 stall_slot_backend=240",
		      (double[]){ 40, 14, 19, 27 }, 1e-9);
	expect_shares("neoverse-n2",
		      "cycles=100 stall_slot=350 op_spec=10 op_retired=8 br_mis_pred=1 "
		      "stall_slot_frontend=200 stall_slot_backend=150",
		      (double[]){ 40, 14, 19, 27 }, 1e-9);
	expect("zen4", "fetch_bandwidth_pct", "cycles=100 r1000001a0=180 r1060001a0=10", 1, 20,
	       1e-9);
	expect("power10", "cpi_completion",
	       "r500fa=100 r600f4=200 r100f8=10 r20004=20 r30008=30 r4c018=40", 1, 1, 1e-9);
	expect("icelake", "flops_per_byte", "r3c7=128 cache-misses=1", 1, 2, 1e-9);
	expect("icelake", "remote_mem_pct", "r1d3=3 r2d3=1", 1, 25, 1e-9);
	expect("zen5", "smt_pct", "cycles=100 r1000060a0=200", 1, 25, 1e-9);
	expect("power9", "cpi_other", stack, 1, 0.2, 1e-9);
	expect("power9", "cpi_stall", stack, 1, 0.8, 1e-9);

	expect("icelake", "flop_rate", "r3c7=1 r4c7=10 r18c7=100 r60c7=1000 r80c7=10000", 2,
	       168421 / 2.0, 0);
	expect("icelake", "vector_pct", "r3c7=4 r18c7=3", 1, 75, 1e-9);
	expect("power9", "flop_rate", "r45050=1 r4d052=10 r45052=100 r4d054=1000", 1, 8421, 0);
	expect("zen4", "mem_rate", "amd_umc/config=0x10a/=3 amd_umc/config=0x20a/=1", 2, 128, 0);
	expect("skylake", "mem_read_rate", "uncore_imc/data_reads/=1", 1, 1 << 20, 0);
}

static void frequencies_follow_turbostat(void **state)
{
	const char *counts = "msr/tsc/=4e9 msr/mperf/=1e9 msr/aperf/=1.5e9";

	(void)state;
	expect("software", "tsc_mhz", counts, 2, 2000, 1e-9);
	expect("software", "avg_mhz", counts, 2, 750, 1e-9);
	expect("software", "busy_pct", counts, 2, 25, 1e-9);
	expect("software", "bzy_mhz", counts, 2, 3000, 1e-9);
	expect("software", "aperf_mperf", counts, 2, 1.5, 1e-9);
}

static bool is_fenced(const struct profile *profile, const char *metric)
{
	struct view *view;
	struct query *query = resolve(profile, metric, &view);
	bool fenced = !query->panes[0].columns[0].formula;

	for (size_t i = 0; i < query->event_count; i++)
		fenced |= query->events[i].def.foreign != NULL;
	query_free(query);
	view_free(view);
	return fenced;
}

/* These are made of the kernel's portable events, which would count here and mean something else.
 */
static void a_foreign_recipe_gives_no_number(void **state)
{
	const struct processor zen4 = AMD(0x19, 0x11);
	static const char *const cases[][2] = {
		{ "intel", "llc_mpki" },    { "skylake", "pipeline_slots" },
		{ "zen5", "retiring_pct" }, { "arm64", "avg_mhz" },
		{ "power9", "ipc" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct profile *profile = load(&zen4, cases[i][0], true, false);

		assert_non_null(profile->foreign);
		assert_true(is_fenced(profile, cases[i][1]));
		assert_false(is_fenced(profile, "fault_rate"));
		profile_free(profile);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_processor_gets_its_profile),
		cmocka_unit_test(published_ratios_are_reproduced),
		cmocka_unit_test(published_topdown_is_reproduced),
		cmocka_unit_test(recipes_give_the_worked_results),
		cmocka_unit_test(frequencies_follow_turbostat),
		cmocka_unit_test(a_foreign_recipe_gives_no_number),
	};

	setenv("XDG_CONFIG_HOME", "/nonexistent", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
