#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "collect/gpu/fdinfo.h"

static struct fdinfo parse(const char *lines)
{
	char *text = xasprintf("pos:\t0\ndrm-driver:\ttest\n%s", lines);
	struct fdinfo info;

	assert_true(fdinfo_parse(text, &info));
	free(text);
	return info;
}

static void only_the_driver_is_mandatory(void **state)
{
	char other[] = "pos:\t0\nflags:\t02\ndrm-client-id:\t4\n";
	struct fdinfo info = parse("");

	(void)state;
	assert_string_equal(info.driver, "test");
	assert_false(info.has_client_id || info.has_memory || info.engine_count);
	assert_false(fdinfo_parse(other, &info));
}

static void any_white_space_will_do(void **state)
{
	struct fdinfo info = parse("drm-pdev:   0000:00:02.0\r\ndrm-client-id:7\n"
				   "drm-engine-video-enhance: \t 18446744073709551615\tns");

	(void)state;
	assert_string_equal(info.pdev, "0000:00:02.0");
	assert_int_equal(info.client_id, 7);
	assert_string_equal(info.engines[0].name, "video-enhance");
	assert_true(info.engines[0].busy_ns == UINT64_MAX);
}

static void longer_prefixes_win(void **state)
{
	struct fdinfo info = parse("drm-engine-capacity-vcs:\t2\ndrm-cycles-vcs:\t5\n"
				   "drm-total-cycles-vcs:\t900\ndrm-maxfreq-vcs:\t800 MHz\n");
	const struct fdinfo_engine *engine = info.engines;

	(void)state;
	assert_int_equal(info.engine_count, 1);
	assert_string_equal(engine->name, "vcs");
	assert_int_equal(engine->capacity, 2);
	assert_int_equal(engine->cycles, 5);
	assert_int_equal(engine->total_cycles, 900);
	assert_int_equal(engine->max_hz, 800000000);
	assert_false(engine->has_busy_ns || info.has_memory);
}

static void each_region_counts_once(void **state)
{
	struct fdinfo info = parse("drm-total-vram:\t9 MiB\ndrm-resident-vram:\t2 MiB\n"
				   "drm-memory-vram:\t2048 KiB\ndrm-shared-vram:\t1 MiB\n"
				   "drm-memory-gtt:\t3 KiB\ndrm-total-gtt:\t8 KiB\n"
				   "drm-total-cpu:\t5\ndrm-active-cpu:\t5\n");

	(void)state;
	assert_true(info.has_memory);
	assert_int_equal(info.memory_bytes, 2 * 1024 * 1024 + 3 * 1024 + 5);
}

static void a_bad_line_costs_only_itself(void **state)
{
	struct fdinfo info = parse("drm-engine-a:\t-5 ns\ndrm-engine-b:\t5 ms\ndrm-engine-:\t5 ns\n"
				   "drm-engine-c:\t18446744073709551616 ns\ndrm-engine-d\n:\n"
				   "drm-resident-x:\t18446744073709551615 MiB\ndrm-client-id:\tx\n"
				   "drm-engine-e:\t6 ns\ndrm-engine-capacity-e:\t0\n");

	(void)state;
	assert_int_equal(info.engine_count, 1);
	assert_int_equal(info.engines[0].busy_ns, 6);
	assert_int_equal(info.engines[0].capacity, 1);
	assert_false(info.has_memory || info.has_client_id);
}

static void engines_past_the_limit_are_ignored(void **state)
{
	char lines[4096];
	int length = 0;

	(void)state;
	for (int i = 0; i < FDINFO_MAX_ENGINES + 5; i++)
		length += sprintf(lines + length, "drm-engine-e%d:\t1 ns\n", i);
	assert_int_equal(parse(lines).engine_count, FDINFO_MAX_ENGINES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_driver_is_mandatory),
		cmocka_unit_test(any_white_space_will_do),
		cmocka_unit_test(longer_prefixes_win),
		cmocka_unit_test(each_region_counts_once),
		cmocka_unit_test(a_bad_line_costs_only_itself),
		cmocka_unit_test(engines_past_the_limit_are_ignored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
