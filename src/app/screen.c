#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "app/columns.h"
#include "app/configure.h"
#include "app/feed.h"
#include "app/request.h"
#include "app/signals.h"
#include "app/source_text.h"
#include "base/alloc.h"
#include "base/text.h"
#include "sys/clock.h"
#include "sys/task.h"
#include "tui/history.h"
#include "tui/terminal.h"
#include "tui/tui.h"

/* A replay at high speed is painted no more often than this. */
#define REPAINT_MIN_NS (30 * NS_PER_MS)

/* After a jump, the intervals before it are read for about this long, for the charts. */
#define REFILL_NS (150 * NS_PER_MS)
#define KEPT_HEAP_BYTES (1 << 20)

struct screen {
	struct app *app;
	struct feed *feed;
	struct tui *tui;
	struct tui_source source;
	unsigned setup_serial;
	uint64_t shown_count, painted_ns;
	bool quit, told_of_exit, sought;

	/* What the feed was last told, with copies of what that points to. */
	struct tui_needs told;
	bool told_anything;
	struct cpuset told_cpus;
	char *told_cgroup;
};

static void follow_setup(struct screen *screen)
{
	if (screen->setup_serial == screen->feed->setup_serial)
		return;
	screen->setup_serial = screen->feed->setup_serial;
	screen->told_anything = false;
	tui_use(screen->tui, screen->feed->setup);
}

static void follow_position(struct screen *screen)
{
	struct feed_position position;

	if (!screen->feed->ops->position)
		return;
	position = screen->feed->ops->position(screen->feed);
	screen->source.index = position.index;
	screen->source.count = position.count;
	screen->source.can_seek = position.can_seek;
	screen->source.first = position.first;
	screen->told_anything &= screen->source.past == position.past;
	screen->source.past = position.past;
	screen->source.timeline = screen->feed->setup->replay || position.past
					  ? screen->feed->ops->overview(screen->feed)
					  : NULL;
}

static bool same_wants(const struct tui_needs *a, const struct tui_needs *b)
{
	return a->kinds == b->kinds && a->threads == b->threads &&
	       a->few_threads == b->few_threads && a->idle_tasks == b->idle_tasks &&
	       a->cmdlines == b->cmdlines && a->off_cpu == b->off_cpu && a->sampled == b->sampled &&
	       a->leader == b->leader && a->pid == b->pid && a->tid == b->tid &&
	       text_equal(a->cgroup, b->cgroup) &&
	       (a->cpus && b->cpus ? cpuset_equal(a->cpus, b->cpus) : a->cpus == b->cpus);
}

static void want(struct screen *screen, const struct tui_needs *needs)
{
	struct collect_request wants = request_of_setup(screen->app, screen->feed->setup);

	wants.kinds = needs->kinds;
	wants.threads = needs->threads;
	wants.few_threads = needs->few_threads;
	wants.idle_tasks = needs->idle_tasks;
	wants.cmdlines = needs->cmdlines;
	if (needs->leader >= 0 || needs->sampled != wants.sampling.columns)
		wants.sampling.leader = needs->leader;
	wants.sampling.columns = needs->sampled;
	wants.machine_load = true;
	wants.sampling.stacks = needs->kinds & row_kind_mask(ROW_HAS_STACK);
	wants.sampling.lines = needs->kinds & row_kind_mask(ROW_HAS_LINE);
	wants.sampling.off_cpu = needs->off_cpu;
	wants.sampling.impatient = true;
	wants.sampling.focus.pid = needs->pid;
	wants.sampling.focus.tid = needs->tid;
	wants.sampling.focus.cpus = needs->cpus;
	wants.sampling.focus.cgroup = needs->cgroup;
	screen->feed->ops->want(screen->feed, &wants);
	/* Symbol tables are many times the size of the rest, and free() alone keeps their pages. */
	malloc_trim(0);
}

/* Telling a live feed anything cuts its interval short, so only changes are passed on. */
static void tell_needs(struct screen *screen)
{
	const struct feed_ops *ops = screen->feed->ops;
	struct tui_needs needs = tui_needs(screen->tui, REQUEST_FEW_THREADS);

	if (ops->set_speed && (!screen->told_anything || needs.speed != screen->told.speed))
		ops->set_speed(screen->feed, needs.speed);
	if (ops->want && (!screen->told_anything || !same_wants(&needs, &screen->told)))
		want(screen, &needs);
	screen->told_anything = true;
	screen->told = needs;
	free(screen->told_cgroup);
	screen->told.cgroup = screen->told_cgroup = xstrdup(needs.cgroup);
	if (needs.cpus) {
		screen->told_cpus = *needs.cpus;
		screen->told.cpus = &screen->told_cpus;
	}
}

static void seek(struct screen *screen, uint64_t index)
{
	screen->sought = screen->source.can_seek;
	screen->feed->ops->seek(screen->feed, index);
	screen->source.ended &= !screen->source.can_seek;
}

static int choose(struct screen *screen, const struct profile *profile, const struct view *view,
		  struct error *err)
{
	int result = screen->feed->ops->choose(screen->feed, profile, view, err);

	follow_setup(screen);
	follow_position(screen);
	if (!result && screen->feed->setup->replay && screen->source.can_seek)
		seek(screen, screen->source.index);
	return result;
}

static int choose_view(struct screen *screen, const char *name, struct error *err)
{
	const struct profile *profile = screen->feed->setup->profile;
	struct view *view;
	int result = configure_load_view(screen->app, name, profile, &view, err);

	if (result)
		return result;
	result = choose(screen, profile, view, err);
	view_free(view);
	return result;
}

static int choose_view_number(struct screen *screen, uint64_t number, struct error *err)
{
	const struct config_entry *views;
	size_t count = config_list_views(screen->app->config, &views);

	if (number >= count)
		return error_set(err, ENOENT, "there are only %zu views", count);
	return choose_view(screen, views[number].name, err);
}

static int choose_profile(struct screen *screen, const char *name, struct error *err)
{
	struct profile *profile;
	int result = config_load_profile(screen->app->config, name, &profile, err);

	if (result)
		return result;
	result = choose(screen, profile, screen->feed->setup->view, err);
	profile_free(profile);
	return result;
}

static int add_column(struct screen *screen, const struct tui_request *request, struct error *err)
{
	const struct setup *setup = screen->feed->setup;
	struct column_option option = { request->action == TUI_ADD_METRIC, request->text };
	struct view *view = view_copy(setup->view);
	int result = configure_add_columns(screen->app, setup->profile, view, &option, err);

	if (!result)
		result = choose(screen, setup->profile, view, err);
	if (!result)
		tui_say(screen->tui, "Added %s. W saves this view.", request->text);
	view_free(view);
	return result;
}

/* Only the children of open nodes are columns, and so only they are counted. */
static int change_tree(struct screen *screen, const char *name, bool open, struct error *err)
{
	const struct setup *setup = screen->feed->setup;
	struct view *view = view_copy(setup->view);
	int result;

	for (struct view_pane *pane = view->panes; pane < view->panes + view->pane_count; pane++)
		if (view_find_column(pane, name))
			columns_set_node(setup->profile, view, pane, name, open);
	result = choose(screen, setup->profile, view, err);
	view_free(view);
	return result;
}

static int send_signal(struct screen *screen, const struct tui_request *request, struct error *err)
{
	int result = task_signal(request->pid, request->born, (int)request->number);

	if (result)
		return error_set(err, -result, "no signal was sent to %s: %s", request->text,
				 result == -ESRCH ? "it has exited" : strerror(-result));
	tui_say(screen->tui, "Sent SIG%s to %s.", sigabbrev_np((int)request->number),
		request->text);
	return 0;
}

static int save_past(struct screen *screen, const char *path, struct error *err)
{
	int result = screen->feed->ops->save(screen->feed, path, err);

	if (!result)
		tui_say(screen->tui, "Saved: pmtop --replay %s", path);
	return result;
}

static int save_view(struct screen *screen, const char *name, struct error *err)
{
	struct view *view = view_copy(screen->feed->setup->view);
	char *path;
	int result;

	for (size_t i = 0; i < view->pane_count; i++)
		view->panes[i].sort = tui_sort_name(screen->tui, view->panes[i].kind);
	result = config_save_view(screen->app->config, view, name, &path, err);
	view_free(view);
	if (result)
		return result;
	tui_say(screen->tui, "Saved as %s", path);
	free(path);
	return 0;
}

static int set_interval(struct screen *screen, const char *text, struct error *err)
{
	uint64_t interval_ns;
	int result = options_parse_seconds(text, &interval_ns, err);

	if (result)
		return result;
	screen->source.interval_ns = interval_ns;
	screen->feed->ops->set_interval(screen->feed, interval_ns);
	return 0;
}

static void offer_views(struct screen *screen)
{
	const struct config_entry *views;
	size_t count = config_list_views(screen->app->config, &views);

	for (size_t i = 0; i < count; i++) {
		char key[] = { i < 9 ? (char)('1' + i) : '\0', '\0' };

		char *reach =
			screen->feed->setup->replay
				? xstrdup("")
				: columns_describe_reach(screen->app, screen->feed->setup->profile,
							 views[i].name);
		char *about = xasprintf("%s%s", reach, views[i].about ? views[i].about : "");

		tui_offer(screen->tui, TUI_VIEW, views[i].name, key, about);
		free(about);
		free(reach);
	}
}

static void offer_profiles(struct screen *screen)
{
	const struct config_entry *profiles;
	size_t count = config_list_profiles(screen->app->config, &profiles);

	for (size_t i = 0; i < count; i++)
		tui_offer(screen->tui, TUI_PROFILE, profiles[i].name,
			  profiles[i].fits ? "fits" : "", profiles[i].about);
}

static void offer_event(void *tui, const char *spec, const char *pmu, const char *about)
{
	tui_offer(tui, TUI_ADD_EVENT, spec, pmu, about);
}

static void offer_columns(struct screen *screen)
{
	const struct setup *setup = screen->feed->setup;
	const struct profile *profile = setup->profile;

	for (size_t i = 0; i < profile->metric_count; i++)
		if (profile->metrics[i].formula)
			tui_offer(screen->tui, TUI_ADD_METRIC, profile->metrics[i].name, "metric",
				  profile->metrics[i].about);
	/* A recording has only the events that it holds. */
	if (setup->replay) {
		for (size_t i = 0; i < setup->plan->event_count; i++)
			offer_event(screen->tui, setup->plan->events[i].name, "recorded", NULL);
		return;
	}
	for (size_t i = 0; i < profile->event_count; i++)
		offer_event(screen->tui, profile->events[i].name, "event",
			    profile->events[i].about);
	for (size_t i = BUILTIN_NONE + 1; i < BUILTIN_COUNT; i++)
		offer_event(screen->tui, builtins[i].name, "pmtop", builtins[i].about);
	pmus_list_events(screen->app->pmus, offer_event, screen->tui);
}

static int serve(struct screen *screen, const struct tui_request *request, struct error *err)
{
	switch (request->action) {
	case TUI_NOTHING:
	case TUI_USER:
	case TUI_SORT:
		break;
	case TUI_QUIT:
		screen->quit = true;
		break;
	case TUI_LIST_VIEWS:
		offer_views(screen);
		break;
	case TUI_LIST_PROFILES:
		offer_profiles(screen);
		break;
	case TUI_LIST_COLUMNS:
		offer_columns(screen);
		break;
	case TUI_VIEW:
		return choose_view(screen, request->text, err);
	case TUI_VIEW_NUMBER:
		return choose_view_number(screen, request->number, err);
	case TUI_PROFILE:
		return choose_profile(screen, request->text, err);
	case TUI_ADD_METRIC:
	case TUI_ADD_EVENT:
		return add_column(screen, request, err);
	case TUI_SAVE_VIEW:
		return save_view(screen, request->text, err);
	case TUI_INTERVAL:
		return set_interval(screen, request->text, err);
	case TUI_OPEN_NODE:
	case TUI_CLOSE_NODE:
		return change_tree(screen, request->text, request->action == TUI_OPEN_NODE, err);
	case TUI_SIGNAL:
		return send_signal(screen, request, err);
	case TUI_SAVE_PAST:
		return save_past(screen, request->text, err);
	case TUI_SEEK_TIME:
		screen->sought = !screen->feed->ops->seek_time(screen->feed, request->text, err);
		screen->source.ended &= !screen->sought;
		return screen->sought ? 0 : -EINVAL;
	case TUI_SEEK:
		seek(screen, request->number);
		break;
	}
	return 0;
}

static void paint(struct screen *screen)
{
	tui_set_source(screen->tui, &screen->source);
	tui_paint(screen->tui, terminal_canvas());
	terminal_show();
	screen->painted_ns = clock_now_ns();
}

/* Takes one event from the feed. Returns whether it brought a snapshot, or -errno. */
static int receive(struct screen *screen, int fd, struct error *err)
{
	struct snapshot *snapshot = NULL;
	int event = screen->feed->ops->wait(screen->feed, fd, &snapshot, err);

	if (event < 0)
		return event;
	follow_setup(screen);
	follow_position(screen);
	if (screen->feed->warning.text[0])
		tui_complain(screen->tui, screen->feed->warning.text);
	screen->feed->warning.text[0] = '\0';
	if (screen->feed->target_exited && !screen->told_of_exit)
		tui_say(screen->tui,
			"The target has exited. The comma key winds back to when it ran.");
	screen->told_of_exit = screen->feed->target_exited;
	/* At its end a recording stays on the screen, to be explored or wound back. */
	if (event == FEED_END) {
		screen->source.ended = true;
		screen->quit |= !screen->feed->setup->replay || screen->app->options->count;
	}
	if (event != FEED_SNAPSHOT)
		return false;
	tui_show(screen->tui, snapshot, &screen->source);
	screen->quit |= !screen->source.passing && !screen->source.past &&
			++screen->shown_count == screen->app->options->count;
	return true;
}

/* Takes the interval that was sought, and after a jump those before it, for the charts. */
static int arrive(struct screen *screen, bool stepped, struct error *err)
{
	uint64_t began_ns = clock_now_ns(), target, count;
	int result = receive(screen, -1, err);

	target = screen->source.index;
	count = stepped ? 0
			: MIN(MIN(REFILL_NS / (clock_now_ns() - began_ns + 1), HISTORY_LENGTH),
			      target - screen->source.first);
	for (uint64_t index = target - count, shown = screen->shown_count;
	     count && result > 0 && index <= target; index++) {
		bool present = !screen->feed->setup->replay && !screen->source.past &&
			       index == target - count;

		if (present)
			break;
		screen->source.passing = true;
		seek(screen, index);
		result = receive(screen, -1, err);
		screen->shown_count = shown;
	}
	screen->source.passing = screen->sought = false;
	return MIN(result, 0);
}

static int read_keys(struct screen *screen, struct error *err)
{
	struct input input;
	int result = 0;

	while (!screen->quit && (result = terminal_read(&input)) > 0) {
		struct tui_request request = tui_press(screen->tui, input);
		bool stepped =
			request.action == TUI_SEEK && request.number == screen->source.index + 1;

		if (serve(screen, &request, err))
			tui_complain(screen->tui, err->text);
		/* The next key, even if it is waiting already, applies to the interval sought. */
		if (screen->sought && (result = arrive(screen, stepped, err)) < 0)
			return result;
		tui_set_source(screen->tui, &screen->source);
	}
	screen->quit |= result < 0;
	return 0;
}

static bool is_racing(const struct screen *screen)
{
	const struct tui_source *source = &screen->source;

	return screen->told.speed > 1 && source->index + 1 < source->count &&
	       clock_now_ns() - screen->painted_ns < REPAINT_MIN_NS;
}

static int run(struct screen *screen, struct error *err)
{
	tell_needs(screen);
	paint(screen);
	while (!screen->quit && !signals_ending()) {
		int received = receive(screen, terminal_fd(), err), result;

		if (received < 0)
			return received;
		if (received && !screen->quit && is_racing(screen))
			continue;
		result = read_keys(screen, err);
		if (result)
			return result;
		tell_needs(screen);
		paint(screen);
	}
	return 0;
}

int screen_run(struct app *app, struct feed *feed, struct error *err)
{
	struct screen screen = {
		.app = app,
		.feed = feed,
		.source.interval_ns = app->options->interval_ns,
		.setup_serial = feed->setup_serial,
	};
	int result = terminal_open(err);

	if (result == -ENOTTY) {
		error_format(err, "%s; printing text instead", err->text);
		app_warn(err->text);
		return batch_run(app, feed, err);
	}
	if (result)
		return result;
	/* Or what the threads that load symbols have freed would be beyond malloc_trim(). */
	mallopt(M_ARENA_MAX, 1);
	alloc_keep_freed(KEPT_HEAP_BYTES);
	screen.tui = tui_new(&(struct tui_options){
		app->options->threads, app->options->output.cmdline, app->options->off_cpu,
		app->options->group_by, feed->setup->replay ? NULL : source_text_line });
	tui_use(screen.tui, feed->setup);
	tui_say(screen.tui, "%s", err->text);
	follow_position(&screen);
	result = run(&screen, err);
	terminal_close();
	tui_free(screen.tui);
	source_text_forget();
	free(screen.told_cgroup);
	return result;
}
