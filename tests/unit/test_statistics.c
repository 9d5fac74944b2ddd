/* The intervals of a comparison, on seeded noise. */

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "model/statistics.h"

#define TRIALS 4000
#define RUNS 12

static double normal(void)
{
	return sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
}

/* Run times: a floor and a long tail. */
static double skewed(void)
{
	return exp(0.8 * normal()) / 2;
}

static double share_called_different(double (*noise)(void), double change, size_t runs, bool paired)
{
	int different = 0;

	srand48(1);
	for (int trial = 0; trial < TRIALS; trial++) {
		double before[RUNS], after[RUNS];
		struct summary first, second;

		for (size_t i = 0; i < runs; i++) {
			before[i] = 100 + 5 * noise();
			after[i] = (100 + 5 * noise()) * change;
		}
		first = statistics_summarize(before, runs);
		second = statistics_summarize(after, runs);
		different += (paired ? statistics_paired_change(before, after, runs)
				     : statistics_change(&first, &second))
				     .significant;
	}
	return (double)different / TRIALS;
}

static void equal_commands_differ_in_one_comparison_of_twenty(void **state)
{
	(void)state;
	for (size_t runs = 3; runs <= RUNS; runs += 3) {
		for (int paired = 0; paired < 2; paired++) {
			/* With 4,000 trials, a share of 5% has a standard error of 0.35 points. */
			assert_in_range(1000 * share_called_different(normal, 1, runs, paired), 15,
					60);
			assert_in_range(1000 * share_called_different(skewed, 1, runs, paired), 10,
					60);
		}
	}
}

static void a_change_of_15_percent_is_found_in_12_runs(void **state)
{
	(void)state;
	assert_true(share_called_different(normal, 1.15, RUNS, true) > 0.99);
	assert_true(share_called_different(skewed, 1.15, RUNS, true) > 0.95);
}

static void a_summary_of_known_numbers(void **state)
{
	const double numbers[] = { 4, 2, 4, 5, 4, 5, 7, 9 },
		     spiked[] = { 10, 11, 10, 9, 10, 11, 9, 50 };
	struct summary summary = statistics_summarize(numbers, 8);

	(void)state;
	assert_true(summary.mean == 5 && summary.median == 4.5 && summary.min == 2 &&
		    summary.max == 9);
	assert_true(fabs(summary.stddev - sqrt(32.0 / 7)) < 1e-12);
	assert_int_equal(statistics_summarize(spiked, 8).outliers, 1);
	assert_true(isnan(statistics_summarize(numbers, 1).stddev));
}

static void one_run_has_no_interval(void **state)
{
	struct change change = statistics_paired_change((double[]){ 1 }, (double[]){ 2 }, 1);

	(void)state;
	assert_true(change.ratio == 2 && isnan(change.low) && !change.significant);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_commands_differ_in_one_comparison_of_twenty),
		cmocka_unit_test(a_change_of_15_percent_is_found_in_12_runs),
		cmocka_unit_test(a_summary_of_known_numbers),
		cmocka_unit_test(one_run_has_no_interval),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
