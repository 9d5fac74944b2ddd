#include <locale.h>
#include <malloc.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "tui/history.h"
#include "tui/tui.h"
#include "unit/scene.h"

struct bench {
	struct scene scene;
	struct setup *setup;
	struct tui *tui;
	struct canvas canvas;
	int interval;
};

static void show_next(struct bench *bench)
{
	struct tui_source source = { 1000000000, bench->interval, SCENE_INTERVALS, true };

	tui_show(bench->tui, scene_snapshot(&bench->scene, bench->setup, bench->interval), &source);
	bench->interval = (bench->interval + 1) % SCENE_INTERVALS;
}

/* As a feed does, it frees the old setup before the screen hears of the new one. */
static void use_panes(struct bench *bench, const char *kinds, bool replay)
{
	setup_free(bench->setup);
	bench->setup = scene_setup(&bench->scene, kinds);
	bench->setup->replay = replay;
	tui_use(bench->tui, bench->setup);
}

static struct bench start(struct scene scene, const char *kinds)
{
	struct bench bench = { scene, .tui = tui_new(&(struct tui_options){ 0 }),
			       .canvas.unicode = true };

	use_panes(&bench, kinds, false);
	show_next(&bench);
	return bench;
}

static void finish(struct bench *bench)
{
	tui_free(bench->tui);
	setup_free(bench->setup);
	canvas_release(&bench->canvas);
}

static void paint(struct bench *bench, int width, int height)
{
	canvas_reset(&bench->canvas, width, height);
	tui_paint(bench->tui, &bench->canvas);
}

static void press(struct bench *bench, const wchar_t *keys)
{
	for (; *keys; keys++)
		tui_press(bench->tui, (struct input){ *keys == '\n' ? INPUT_ENTER : (int)*keys });
}

static bool shows(const struct bench *bench, const wchar_t *text)
{
	size_t count = (size_t)bench->canvas.width * bench->canvas.height, length = wcslen(text);

	for (size_t i = 0, matched; i + length <= count; i++) {
		for (matched = 0; matched < length; matched++)
			if (bench->canvas.cells[i + matched].code != (uint32_t)text[matched])
				break;
		if (matched == length)
			return true;
	}
	return false;
}

/* No control character, and no half of a wide one. */
static void assert_sound(const struct canvas *canvas)
{
	for (int i = 0; i < canvas->width * canvas->height; i++) {
		uint32_t code = canvas->cells[i].code;

		if (code >= ' ' && code < 0x7f)
			continue;
		assert_true(canvas->unicode);
		assert_in_range(wcwidth((wchar_t)code), 1, 2);
		if (wcwidth((wchar_t)code) == 2) {
			assert_int_not_equal(++i % canvas->width, 0);
			assert_int_equal(canvas->cells[i].code, 0);
		}
	}
}

static void the_sorted_column_shows_at_every_size(void **state)
{
	struct bench bench = start((struct scene){ 256, 8, 30 }, "cpu,gpu,task");

	(void)state;
	press(&bench, L">>");
	for (int width = 1; width <= 300; width += width < 50 ? 1 : 25) {
		for (int height = 1; height <= 100; height += height < 16 ? 1 : 12) {
			paint(&bench, width, height);
			assert_sound(&bench.canvas);
			if (width >= 8 && !shows(&bench, L"30.00~"))
				fail_msg("no value at %dx%d", width, height);
			if (width >= 10 && height >= 3 && !shows(&bench, L"LL_MPKI▼"))
				fail_msg("no heading at %dx%d", width, height);
		}
	}
	finish(&bench);
}

static struct input random_input(const struct canvas *canvas)
{
	static const char letters[] = "\t<>sR/xLfHicZbrmn?vPeWd,.[]{}g+-apgz1 ";
	struct input input = { INPUT_UP + random() % (INPUT_WHEEL_DOWN - INPUT_UP + 1),
			       random() % canvas->width, random() % canvas->height };

	if (random() % 5 < 2)
		input.key = random() % 20 ? letters[random() % (sizeof(letters) - 1)] : L'数';
	return input;
}

static void any_keys_leave_a_sound_screen(void **state)
{
	static const char *const views[] = {
		"cpu,task", "cpu", "cgroup,task", "cpu,function", "cpu,gpu,engine,gpu_task,task",
		"uncore",   "gpu",
	};
	struct bench bench = start((struct scene){ 40, 2, 20 }, views[0]);

	(void)state;
	srandom(1);
	paint(&bench, 80, 24);
	for (int step = 0; step < 20000; step++) {
		struct canvas *canvas = &bench.canvas;

		if (tui_press(bench.tui, random_input(canvas)).action == TUI_LIST_COLUMNS)
			for (int i = 0; i < 30; i++)
				tui_offer(bench.tui, TUI_ADD_EVENT, "数据 page", "a\033", "b\n c");
		tui_needs(bench.tui, 100);
		if (random() % 6 == 0)
			show_next(&bench);
		if (random() % 150 == 0)
			use_panes(&bench, views[random() % ARRAY_SIZE(views)], random() % 2);
		if (random() % 30 == 0) {
			canvas->unicode = random() % 4;
			paint(&bench, 1 + random() % 130, 1 + random() % 45);
		} else if (random() % 3) {
			paint(&bench, canvas->width, canvas->height);
		}
		assert_sound(canvas);
	}
	finish(&bench);
}

static void sampling_is_needed_only_while_functions_show(void **state)
{
	struct bench bench = start((struct scene){ 4 }, "cpu,task");

	(void)state;
	press(&bench, L"\n");
	assert_null(tui_needs(bench.tui, 100).sampled);
	assert_true(tui_needs(bench.tui, 100).threads);

	press(&bench, L"\n");
	assert_ptr_equal(tui_needs(bench.tui, 100).sampled, &bench.setup->query->panes[1]);
	assert_int_equal(tui_needs(bench.tui, 100).pid, 100);
	assert_int_equal(tui_needs(bench.tui, 100).tid, 101);
	assert_int_equal(tui_needs(bench.tui, 100).leader, -1);

	press(&bench, L">>L");
	assert_string_equal(bench.setup->query->events[tui_needs(bench.tui, 100).leader].def.name,
			    "misses");

	press(&bench, (wchar_t[]){ INPUT_ESCAPE, INPUT_ESCAPE, 0 });
	assert_null(tui_needs(bench.tui, 100).sampled);
	assert_false(tui_needs(bench.tui, 100).threads);

	press(&bench, L"f");
	assert_non_null(tui_needs(bench.tui, 100).sampled);
	assert_int_equal(tui_needs(bench.tui, 100).leader, -1);
	finish(&bench);
}

static void show_exits(struct bench *bench, int intervals)
{
	static int pid = 10000;

	while (intervals--) {
		struct snapshot *snapshot = scene_snapshot(&bench->scene, bench->setup, 0);
		struct snapshot_table *tasks = &snapshot->tables[PANE_TASK];

		for (size_t i = 0; i < tasks->row_count; i++) {
			tasks->rows[i].key.pid = tasks->rows[i].key.tid = pid++;
			tasks->rows[i].key.process_exited = true;
		}
		tui_show(bench->tui, snapshot, &(struct tui_source){ 0 });
		paint(bench, 80, 24);
		if (intervals % 100 == 50)
			use_panes(bench, intervals % 200 == 50 ? "task" : "cpu,task", false);
	}
}

static size_t heap_bytes(void)
{
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

static void memory_stays_flat_through_100000_exits(void **state)
{
	struct bench bench = start((struct scene){ 4, 0, 92 }, "cpu,task");
	size_t before;

	(void)state;
	show_exits(&bench, 200);
	before = heap_bytes();
	show_exits(&bench, 1000);
	assert_true(shows(&bench, L"(exited)"));
	assert_in_range(heap_bytes(), 0, before + 32768);
	finish(&bench);
}

static void history_has_gaps_where_nothing_was_measured(void **state)
{
	static struct history history;
	float numbers[4];

	(void)state;
	for (int i = 0; i < HISTORY_LENGTH + 3; i++) {
		struct value value = value_exact(i);

		history_advance(&history);
		if (i != HISTORY_LENGTH && i != HISTORY_LENGTH + 2)
			history_record(&history, 7, &value, 1);
	}
	history_read(&history, 7, 0, numbers, 4);
	assert_true(numbers[0] == HISTORY_LENGTH - 1 && numbers[2] == HISTORY_LENGTH + 1);
	assert_true(isnan(numbers[1]) && isnan(numbers[3]));
	history_clear(&history);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_sorted_column_shows_at_every_size),
		cmocka_unit_test(any_keys_leave_a_sound_screen),
		cmocka_unit_test(sampling_is_needed_only_while_functions_show),
		cmocka_unit_test(memory_stays_flat_through_100000_exits),
		cmocka_unit_test(history_has_gaps_where_nothing_was_measured),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
