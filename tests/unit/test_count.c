/* Scaling, and the states that sums of readings take. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "model/count.h"

#define assert_near(actual, expected) assert_true(fabs((actual) / (expected)-1) < 1e-9)

static void add(struct count *count, uint64_t raw, uint64_t enabled_ns, uint64_t running_ns,
		bool idle)
{
	struct reading reading = reading_exact(raw, enabled_ns);

	reading.running_ns = running_ns;
	count_add_reading(count, &reading, idle ? PART_IDLE : PART_PLAIN);
}

static struct value value_of(uint64_t raw, uint64_t enabled_ns, uint64_t running_ns)
{
	struct count count = { 0 };

	add(&count, raw, enabled_ns, running_ns, false);
	return count_value(&count);
}

static void each_increase_is_scaled_by_its_own_times(void **state)
{
	struct count count = { 0 };

	(void)state;
	add(&count, 1000, 100, 10, false);
	add(&count, 100, 100, 100, false);
	assert_near(count_value(&count).number, 10100.0);
	assert_near(count_value(&count).coverage, 0.55);
	assert_int_equal(count_value(&count).state, VALUE_SCALED);
	assert_near(value_of(UINT64_C(1) << 50, UINT64_C(1) << 45, UINT64_C(1) << 44).number,
		    0x1p51);
}

static void states_follow_coverage(void **state)
{
	(void)state;
	assert_int_equal(value_of(5, 1000, 1000).state, VALUE_EXACT);
	assert_int_equal(value_of(0, 0, 0).state, VALUE_EXACT);
	assert_int_equal(value_of(5, 1000, 999).state, VALUE_SCALED);
	assert_int_equal(value_of(5, 1000, 20).state, VALUE_SCALED);
	assert_int_equal(value_of(5, 1000, 19).state, VALUE_NOT_COUNTED);
	assert_int_equal(value_of(0, 1000, 0).state, VALUE_NOT_COUNTED);
	assert_non_null(strstr(value_of(0, 1000, 0).reason, "watchdog"));
	assert_true(count_value(&(struct count){ 0 }).absent);
}

static void a_missed_task_is_filled_in_at_the_rate_of_the_busy_ones(void **state)
{
	struct count count = { 0 }, lonely = { 0 };

	(void)state;
	add(&count, 0, 100000, 50000, true);
	add(&count, 1500, 1000, 500, false);
	add(&count, 0, 10, 0, false);
	assert_near(count_value(&count).number, 3030.0);
	assert_int_equal(count_value(&count).state, VALUE_SCALED);
	add(&count, 0, 90, 0, false);
	assert_near(count_value(&count).number, 3300.0);
	assert_int_equal(count_value(&count).state, VALUE_ESTIMATED);

	add(&lonely, 0, 100000, 50000, true);
	add(&lonely, 0, 1000, 0, false);
	assert_int_equal(count_value(&lonely).state, VALUE_NOT_COUNTED);
}

static void a_sum_that_lacks_a_part_is_an_estimate(void **state)
{
	struct reading denied = reading_missing(VALUE_DENIED, "no");
	struct reading offline = reading_missing(VALUE_OFFLINE, "gone");
	struct count count = { 0 }, cpus = { 0 };

	(void)state;
	count_add_reading(&count, &denied, PART_PLAIN);
	assert_int_equal(count_value(&count).state, VALUE_DENIED);
	assert_string_equal(count_value(&count).reason, "no");
	add(&count, 0, 0, 0, false);
	assert_int_equal(count_value(&count).state, VALUE_DENIED);
	add(&count, 7, 10, 10, false);
	assert_int_equal(count_value(&count).state, VALUE_ESTIMATED);

	add(&cpus, 7, 10, 10, false);
	count_add_reading(&cpus, &offline, PART_PLAIN);
	assert_int_equal(count_value(&cpus).state, VALUE_EXACT);
	offline.enabled_ns = 10;
	count_add_reading(&cpus, &offline, PART_PLAIN);
	assert_int_equal(count_value(&cpus).state, VALUE_ESTIMATED);
}

/* However parts at steady rates are multiplexed and grouped, scaling gives back the truth. */
static void steady_rates_come_back_whatever_the_rotation(void **state)
{
	unsigned short seed[3] = { 1, 2, 3 };

	(void)state;
	for (int round = 0; round < 2000; round++) {
		struct count flat = { 0 }, halves[2] = { 0 };
		double truth = 0;

		for (long parts = 1 + nrand48(seed) % 20; parts; parts--) {
			uint64_t enabled_ns = 1000 + (uint64_t)nrand48(seed);
			uint64_t running_ns =
				(uint64_t)((double)enabled_ns * (0.03 + 0.97 * erand48(seed)));
			uint64_t rate = 1 + (uint64_t)nrand48(seed) % 100000;

			add(&flat, rate * running_ns, enabled_ns, running_ns, false);
			add(&halves[parts % 2], rate * running_ns, enabled_ns, running_ns, false);
			truth += (double)(rate * enabled_ns);
		}
		count_add(&halves[0], &halves[1]);
		assert_near(count_value(&flat).number, truth);
		assert_near(count_value(&halves[0]).number, truth);
		assert_int_equal(count_value(&halves[0]).state, VALUE_SCALED);
	}
}

static const char *shown(double number, const char *unit)
{
	static char text[VALUE_TEXT_SIZE];
	struct value value = value_exact(number);

	return value_format(&value, unit, text);
}

static void cells_fit_and_never_round_something_to_nothing(void **state)
{
	static const char *const units[] = { "", "%", "ns", "s", "ratio", "/s" };

	(void)state;
	assert_string_equal(shown(1.424, ""), "1.42");
	assert_string_equal(shown(9999, ""), "9999");
	assert_string_equal(shown(999600, ""), "1.00M");
	assert_string_equal(shown(4.2e6, "ns"), "4.20ms");
	assert_string_equal(shown(999.6e3, "ns"), "1.00ms");
	assert_string_equal(shown(0.9996, "s"), "1.00s");
	assert_string_equal(shown(0.01, "%"), "<0.1");
	assert_string_equal(shown(30, "per cycle"), "30.00");
	assert_string_equal(shown(8.99, "/s"), "9");
	assert_string_equal(shown(1.4, "/s"), "1.40");
	for (size_t unit = 0; unit < 6; unit++) {
		for (int step = -400; step < 1200; step++) {
			const char *text = shown(pow(1.07, step), units[unit]);

			assert_true(text[0] == '<' || strtod(text, NULL) > 0);
			assert_in_range(strlen(text), 1, VALUE_TEXT_WIDTH);
			assert_in_range(strlen(shown(-pow(1.07, step), units[unit])), 1,
					VALUE_TEXT_WIDTH);
		}
	}
}

static void brief_parts_are_scaled_together(void **state)
{
	struct reading whole = reading_exact(1000, 100), start = reading_exact(0, 100);
	struct count count = { 0 };

	(void)state;
	start.running_ns = 25;
	count_add_reading(&count, &whole, PART_BRIEF);
	count_add_reading(&count, &start, PART_BRIEF);
	assert_near(count_value(&count).number, 1600.0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_increase_is_scaled_by_its_own_times),
		cmocka_unit_test(states_follow_coverage),
		cmocka_unit_test(brief_parts_are_scaled_together),
		cmocka_unit_test(a_missed_task_is_filled_in_at_the_rate_of_the_busy_ones),
		cmocka_unit_test(a_sum_that_lacks_a_part_is_an_estimate),
		cmocka_unit_test(steady_rates_come_back_whatever_the_rotation),
		cmocka_unit_test(cells_fit_and_never_round_something_to_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
