#include <errno.h>
#include <ftw.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "base/text.h"
#include "config/config.h"

#define NOBODY 65534

struct desk {
	char folder[32];
	struct config *config;
	struct profile *profile;
	struct view *overview;
};

static int accept_event(void *context, const char *spec, bool syntax_only, struct error *err)
{
	(void)context, (void)spec, (void)syntax_only, (void)err;
	return 0;
}

static int set_up(void **state)
{
	static const struct processor processor = { .arch = "x86_64" };
	struct desk *desk = *state = xcalloc(1, sizeof(*desk));

	snprintf(desk->folder, sizeof(desk->folder), "/tmp/pmtop-views-XXXXXX");
	if (!mkdtemp(desk->folder) || chdir(desk->folder) || setenv("XDG_CONFIG_HOME", "a/b", 1))
		return -1;
	desk->config = config_new(&(struct config_host){ &processor, .check_event = accept_event });
	return config_load_profile(desk->config, NULL, &desk->profile, NULL) ||
	       config_load_view(desk->config, "overview", desk->profile, &desk->overview, NULL);
}

static int remove_entry(const char *path, const struct stat *file, int type, struct FTW *place)
{
	(void)file, (void)type, (void)place;
	return remove(path);
}

static int tear_down(void **state)
{
	struct desk *desk = *state;
	int status = chdir("/") || nftw(desk->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);

	view_free(desk->overview);
	profile_free(desk->profile);
	config_free(desk->config);
	free(desk);
	return status;
}

static int save(struct desk *desk, const struct view *view, const char *name)
{
	char *path = NULL;
	int status = config_save_view(desk->config, view, name, &path, NULL);

	assert_true(status ? !path : access(path, R_OK) == 0);
	free(path);
	return status;
}

static bool same_number(double a, double b)
{
	return a == b || (isnan(a) && isnan(b));
}

static void assert_same_pane(const struct view_pane *a, const struct view_pane *b)
{
	assert_int_equal(a->kind, b->kind);
	assert_int_equal(a->optional, b->optional);
	assert_true(text_equal(a->sort, b->sort));
	assert_int_equal(a->column_count, b->column_count);
	for (size_t i = 0; i < a->column_count; i++) {
		const struct view_column *x = &a->columns[i], *y = &b->columns[i];

		assert_string_equal(x->name, y->name);
		assert_string_equal(x->text, y->text);
		assert_true(text_equal(x->label, y->label) && text_equal(x->unit, y->unit));
		assert_true(x->source == y->source && x->group == y->group &&
			    x->style == y->style && x->priority == y->priority);
		assert_true(same_number(x->warn, y->warn) && same_number(x->crit, y->crit) &&
			    same_number(x->max, y->max));
	}
}

static void assert_round_trip(struct desk *desk, const struct view *view, const char *name)
{
	struct view *back;
	struct error err;

	assert_int_equal(save(desk, view, name), 0);
	if (config_load_view(desk->config, name, desk->profile, &back, &err))
		fail_msg("%s", err.text);
	assert_string_equal(back->name, name);
	assert_string_equal(back->about, view->about);
	assert_int_equal(back->pane_count, view->pane_count);
	for (size_t i = 0; i < view->pane_count; i++)
		assert_same_pane(&view->panes[i], &back->panes[i]);
	view_free(back);
}

static void every_shipped_view_comes_back_the_same(void **state)
{
	struct desk *desk = *state;
	const struct config_entry *entries, *after;
	size_t count = config_list_views(desk->config, &entries);

	for (size_t i = 0; i < count; i++) {
		char *name = xasprintf("my %s", entries[i].name);
		struct view *view;

		assert_int_equal(
			config_load_view(desk->config, entries[i].name, desk->profile, &view, NULL),
			0);
		assert_round_trip(desk, view, name);
		view_free(view);
		free(name);
	}
	assert_int_equal(config_list_views(desk->config, &after), 2 * count);
	assert_string_equal(after[0].name, "overview");
}

static void awkward_columns_come_back_the_same(void **state)
{
	static const struct view_column columns[] = {
		{ "cycles:u", COLUMN_EVENT, "cycles:u", "null", NULL, 2, STYLE_BAR, 0.1, -1e-300,
		  1.0 / 3, -4 },
		{ "x", COLUMN_EVENT, "cpu/event=0x3c,name=x/u", "{a: b}, #c", "~", 2, STYLE_STACK,
		  NAN, 0, NAN, 0 },
		{ "größe", COLUMN_FORMULA, "`msr/tsc/` * max(1, x)", "", "%", 0, STYLE_SPARK, NAN,
		  NAN, NAN, 7 },
		{ "ipc", COLUMN_METRIC, "ipc", "'\"", NULL, 0, STYLE_NUMBER, 2, 1, NAN, 0 },
	};
	struct desk *desk = *state;
	struct view_pane *pane = view_find_pane(desk->overview, PANE_TASK);

	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		view_add_column(desk->overview, pane, &columns[i]);
	pane->sort = "ipc#2";
	assert_round_trip(desk, desk->overview, "überblick");
}

static void nothing_is_overwritten(void **state)
{
	static const char *const bad_names[] = { "", "../x", ".hidden", "a\nb" };
	struct desk *desk = *state;

	assert_int_equal(save(desk, desk->overview, "mine"), 0);
	assert_int_equal(save(desk, desk->overview, "mine"), -EEXIST);
	assert_int_equal(rename("a/b/pmtop/views/mine.yaml", "a/b/pmtop/views/mine.yml"), 0);
	assert_int_equal(save(desk, desk->overview, "mine"), -EEXIST);
	for (size_t i = 0; i < ARRAY_SIZE(bad_names); i++)
		assert_int_equal(save(desk, desk->overview, bad_names[i]), -EINVAL);
}

static void only_ones_own_links_are_followed(void **state)
{
	struct desk *desk = *state;

	assert_int_equal(mkdir("real", 0700) || symlink("real", "a"), 0);
	assert_int_equal(save(desk, desk->overview, "first"), 0);
	if (geteuid() != 0 || lchown("a", NOBODY, NOBODY) != 0)
		skip();
	assert_int_equal(save(desk, desk->overview, "second"), -EACCES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(every_shipped_view_comes_back_the_same, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(awkward_columns_come_back_the_same, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(nothing_is_overwritten, set_up, tear_down),
		cmocka_unit_test_setup_teardown(only_ones_own_links_are_followed, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
