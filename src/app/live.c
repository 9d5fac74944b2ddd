/* This machine as a feed: keeps time, runs the command, records, and keeps a screen's past. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "app/command.h"
#include "app/configure.h"
#include "app/control.h"
#include "app/feed.h"
#include "app/moment.h"
#include "app/recorder.h"
#include "app/request.h"
#include "app/signals.h"
#include "base/alloc.h"
#include "base/text.h"
#include "collect/collector.h"
#include "collect/scope.h"
#include "collect/task/cgroups.h"
#include "record/past.h"
#include "sys/clock.h"
#include "sys/descriptors.h"

/* A screen shows its first numbers after this long, whatever the interval. */
#define FIRST_LOOK_NS (150 * NS_PER_MS)

struct live {
	struct feed feed;
	struct app *app;
	struct scope scope;
	char *cgroup; /* what the scope points to */
	struct command command;
	struct collector *collector;
	struct setup *setup;   /* the last that was chosen; the feed's may be of the past */
	struct setup *counted; /* the last that was applied */
	struct recorder recorder;
	struct collect_request wants;
	struct cpuset sampled_cpus; /* what the wants point to */
	char *sampled_cgroup;
	bool on_screen, started, applied, ended;
	uint64_t interval_ns, due_ns;

	/* Outside a region the counters run on, and their intervals are dropped. */
	struct control control;
	bool enabled, ever_enabled;
	uint64_t enable_ns;

	struct past *past; /* owns the setups */
	struct timeline *timeline;
	bool in_past;
	uint64_t shown, next, next_ns; /* numbers in the past, and when the next is due */
	double speed;
};

/* Records a snapshot, and gives it back. Frees one from outside the region, and returns NULL. */
static struct snapshot *keep(struct live *live, struct snapshot *snapshot)
{
	const struct options *options = live->app->options;

	if (!snapshot || !live->enabled) {
		snapshot_free(snapshot);
		return NULL;
	}
	live->ever_enabled = true;
	recorder_add(&live->recorder, &live->feed, live->counted,
		     &(struct record_run){ live->wants.threads, options->samples,
					   options->command != NULL },
		     snapshot);
	if (live->on_screen)
		past_add(live->past, snapshot, live->counted, live->feed.setup);
	return snapshot;
}

static struct snapshot *take(struct live *live)
{
	return keep(live, collector_read(live->collector));
}

static void apply(struct live *live)
{
	struct collect_request wants = live->wants;
	uint64_t first_ns =
		live->on_screen ? MIN(live->interval_ns, FIRST_LOOK_NS) : live->interval_ns;

	/* A recording keeps its view's panes while the screen shows others. */
	if (live->recorder.writer) {
		struct collect_request of_view = request_of_setup(live->app, live->setup);

		wants.kinds |= of_view.kinds;
		wants.cmdlines |= of_view.cmdlines;
		wants.few_threads = false;
		wants.machine_load = true;
		wants.sampling = wants.sampling.columns ? wants.sampling : of_view.sampling;
		wants.sampling.impatient = false;
		/* A replay may want them, and under BPF they cost next to nothing. */
		if (wants.kinds & row_kind_mask(ROW_GROUPS) && !scope_names_tasks(&live->scope))
			wants.kinds |= row_kind_mask(ROW_OF_TASKS);
	}
	snapshot_free(keep(live, collector_apply(live->collector, live->setup, &wants)));
	/* A later setup can have the address of one that is gone. */
	if (live->counted != live->setup)
		live->recorder.setup = NULL;
	live->counted = live->setup;
	live->due_ns = clock_now_ns() + first_ns;
	live->started = live->applied = true;
}

/* So that the other end of a pipe learns at once when the command closes its own. */
static void close_unused_streams(const struct options *options)
{
	const char *path = options->output.path;
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null < 0)
		return;
	dup2(null, STDIN_FILENO);
	if (!text_equal(options->record, "-") &&
	    (options->output.to_stderr || (path && !text_equal(path, "-"))))
		dup2(null, STDOUT_FILENO);
	close(null);
}

static int live_start(struct feed *feed, struct error *err)
{
	struct live *live = (struct live *)feed;
	int64_t delay_ms = live->app->options->delay_ms;

	if (!live->applied)
		apply(live);
	if (!live->enable_ns) {
		live->enabled = !delay_ms;
		live->enable_ns = delay_ms > 0 ? clock_now_ns() + (uint64_t)delay_ms * NS_PER_MS
					       : CLOCK_NEVER;
	}
	if (!live->command.pid || live->command.released)
		return 0;
	if (live->app->options->action == ACTION_MONITOR)
		close_unused_streams(live->app->options);
	return command_release(&live->command, &feed->exit_status, err);
}

/* Returns the interval that the end of a region cuts off. */
static struct snapshot *set_enabled(struct live *live, bool enabled)
{
	struct snapshot *snapshot = NULL;

	if (live->enabled != enabled) {
		snapshot = take(live);
		live->due_ns = clock_now_ns() + live->interval_ns;
	}
	live->enabled = enabled;
	live->enable_ns = CLOCK_NEVER;
	return snapshot;
}

static struct snapshot *follow_region(struct live *live)
{
	struct snapshot *snapshot =
		clock_now_ns() >= live->enable_ns ? set_enabled(live, true) : NULL;
	enum control_command command;

	while (!snapshot && (command = control_next(&live->control))) {
		if (command != CONTROL_OTHER)
			snapshot = set_enabled(live, command == CONTROL_ENABLE);
		live->ended |= command == CONTROL_STOP && !live->command.pid;
		control_acknowledge(&live->control);
	}
	return snapshot;
}

static struct snapshot *take_due(struct live *live)
{
	uint64_t now_ns = clock_now_ns();

	/* Deadlines keep to one grid, unless a stall would leave only a sliver before the next. */
	live->due_ns += live->interval_ns;
	if (live->due_ns < now_ns + live->interval_ns / 2)
		live->due_ns = now_ns + live->interval_ns;
	live->feed.target_exited = !live->command.pid && collector_scope_ended(live->collector);
	live->ended |= live->feed.target_exited && !live->on_screen;
	live->feed.last = live->ended;
	return take(live);
}

static int finish(struct live *live)
{
	if (live->command.released)
		live->feed.exit_status = command_finish(&live->command, &live->feed.exit_signal);
	if (live->started && !live->ever_enabled && live->app->options->delay_ms)
		error_format(&live->feed.warning, "nothing was counted: the run ended before %s",
			     live->app->options->delay_ms > 0 ? "the delay of -D"
							      : "--control enabled it");
	return FEED_END;
}

static void show_setup(struct live *live, struct setup *setup)
{
	live->feed.setup_serial += live->feed.setup != setup;
	live->feed.setup = setup;
}

static struct snapshot *give_past(struct live *live)
{
	struct snapshot *snapshot;
	struct setup *setup;

	live->shown = MAX(MIN(live->next, past_end(live->past) - 1), past_first(live->past));
	live->in_past &= live->next < past_end(live->past);
	snapshot = past_get(live->past, live->shown, &setup);
	live->next = live->shown + 1;
	live->next_ns =
		live->in_past && live->speed > 0
			? clock_now_ns() + (uint64_t)((double)snapshot->interval_ns / live->speed)
			: CLOCK_NEVER;
	show_setup(live, live->in_past ? setup : live->setup);
	if (setup == live->feed.setup)
		return snapshot;
	snapshot_free(snapshot);
	return NULL;
}

static int live_wait(struct feed *feed, int fd, struct snapshot **snapshot, struct error *err)
{
	struct live *live = (struct live *)feed;
	bool wants_rest = live->app->options->total || live->recorder.writer;
	int result;

	/* Only a total and a recording need the part of an interval before a signal. */
	if (live->ended || (signals_ending() && !(live->started && wants_rest)))
		return finish(live);
	result = live_start(feed, err);
	while (!result) {
		struct pollfd fds[] = { { fd, POLLIN },
					{ signals_fd(), POLLIN },
					{ live->control.fd, POLLIN } };
		uint64_t deadline_ns =
			MIN(MIN(collector_deadline_ns(live->collector), live->due_ns),
			    MIN(live->enable_ns, live->next_ns));
		int ready =
			clock_wait(fds, ARRAY_SIZE(fds), live->control.length ? 0 : deadline_ns);

		if (fds[1].revents)
			signals_drain();
		if (signals_ending() && !live->app->options->total) {
			snapshot_free(wants_rest ? take(live) : NULL);
			return finish(live);
		}
		*snapshot = follow_region(live);
		if (!*snapshot && (signals_ending() || command_has_ended(&live->command)))
			live->ended = true;
		if (!*snapshot && (live->ended || clock_now_ns() >= live->due_ns))
			*snapshot = take_due(live);
		if (*snapshot && live->in_past) {
			snapshot_free(*snapshot);
			*snapshot = NULL;
			ready = -EINTR;
		}
		if (!*snapshot && clock_now_ns() >= live->next_ns && !(*snapshot = give_past(live)))
			ready = -EINTR;
		if (*snapshot)
			return FEED_SNAPSHOT;
		collector_service(live->collector);
		if (ready < 0 || fds[0].revents || fds[1].revents || live->ended)
			return FEED_WOKEN;
	}
	return result;
}

static int live_choose(struct feed *feed, const struct profile *profile, const struct view *view,
		       struct error *err)
{
	struct live *live = (struct live *)feed;
	struct setup *setup;
	int result;

	if (collector_pins_pmu(live->collector)) {
		snapshot_free(take(live));
		collector_unpin_pmu(live->collector);
	}
	live->applied = false;
	result = configure_make_setup(live->app, profile, view, NULL, &setup, err);
	if (result)
		return result;
	past_use(live->past, live->setup = setup);
	show_setup(live, setup);
	live->in_past = false;
	live->next_ns = CLOCK_NEVER;
	live->wants = request_of_setup(live->app, setup);
	return 0;
}

static void live_want(struct feed *feed, const struct collect_request *wants)
{
	struct live *live = (struct live *)feed;

	/* What the screen does in the past changes nothing of what is counted now. */
	if (live->in_past)
		return;
	live->applied = false;
	live->on_screen = true;
	live->wants = *wants;
	free(live->sampled_cgroup);
	live->wants.sampling.focus.cgroup = live->sampled_cgroup =
		xstrdup(wants->sampling.focus.cgroup);
	if (wants->sampling.focus.cpus) {
		live->sampled_cpus = *wants->sampling.focus.cpus;
		live->wants.sampling.focus.cpus = &live->sampled_cpus;
	}
}

static void live_set_interval(struct feed *feed, uint64_t interval_ns)
{
	struct live *live = (struct live *)feed;

	live->interval_ns = interval_ns;
	live->due_ns = clock_now_ns() + MIN(interval_ns, FIRST_LOOK_NS);
}

static void live_set_speed(struct feed *feed, double speed)
{
	struct live *live = (struct live *)feed;

	if (live->in_past && live->next_ns)
		live->next_ns =
			speed > 0 ? clock_now_ns() + (uint64_t)((double)live->interval_ns / speed)
				  : CLOCK_NEVER;
	live->speed = speed;
}

static void live_seek(struct feed *feed, uint64_t index)
{
	struct live *live = (struct live *)feed;

	if (!past_end(live->past))
		return;
	live->in_past = true;
	live->next = index;
	live->next_ns = 0;
}

static int live_seek_time(struct feed *feed, const char *text, struct error *err)
{
	const struct past *past = ((struct live *)feed)->past;
	uint64_t index = past_first(past), end = past_end(past);
	int64_t time_ns;
	int result = end ? moment_parse(text, past_time_ns(past, index),
					past_time_ns(past, end - 1), &time_ns, err)
			 : error_set(err, ENOENT, "nothing has been counted yet");

	while (!result && index + 1 < end && past_time_ns(past, index) < time_ns)
		index++;
	if (!result)
		live_seek(feed, index);
	return result;
}

static struct feed_position live_position(const struct feed *feed)
{
	const struct live *live = (const struct live *)feed;
	uint64_t end = past_end(live->past);

	return (struct feed_position){ live->in_past || !end ? live->shown : end - 1,
				       past_first(live->past), end, end != 0, live->in_past };
}

static const struct timeline *live_overview(struct feed *feed)
{
	struct live *live = (struct live *)feed;
	struct timeline *timeline =
		live->timeline ? live->timeline : (live->timeline = xcalloc(1, sizeof(*timeline)));
	uint64_t first = past_first(live->past);

	/* It is made anew once a tenth of it has been forgotten. */
	if (timeline->count &&
	    timeline->points[0].index + (1U << timeline->halvings) + timeline->added / 10 < first)
		memset(timeline, 0, sizeof(*timeline));
	for (uint64_t index = MAX(first, timeline->next_index); index < past_end(live->past);
	     index++) {
		struct setup *setup;
		struct snapshot *snapshot = past_get(live->past, index, &setup);

		timeline_add(timeline, index, setup, snapshot);
		snapshot_free(snapshot);
	}
	return timeline;
}

static int live_save(struct feed *feed, const char *path, struct error *err)
{
	struct live *live = (struct live *)feed;
	struct record_writer *writer;
	int result = text_equal(path, "-") ? error_set(err, EINVAL, "name a file")
					   : record_writer_open(path, &writer, err);

	if (result)
		return result;
	if (!live->app->options->output.cmdline)
		record_writer_hide_cmdlines(writer);
	record_writer_set_run(writer, &(struct record_run){ live->wants.threads });
	result = past_write(live->past, writer, err);
	return record_writer_close(writer, result ? NULL : err) ?: result;
}

static int live_close(struct feed *feed, struct error *err)
{
	struct live *live = (struct live *)feed;
	int result;

	collector_free(live->collector);
	result = recorder_close(&live->recorder, err);
	command_finish(&live->command, &(int){ 0 });
	signals_end_witness();
	control_close(&live->control);
	past_free(live->past);
	free(live->timeline);
	free(live->sampled_cgroup);
	free(live->cgroup);
	free(live);
	return result;
}

static const struct feed_ops live_ops = {
	.wait = live_wait,
	.choose = live_choose,
	.close = live_close,
	.set_speed = live_set_speed,
	.seek = live_seek,
	.seek_time = live_seek_time,
	.position = live_position,
	.overview = live_overview,
	.start = live_start,
	.want = live_want,
	.set_interval = live_set_interval,
	.save = live_save,
};

int live_launch(struct feed *feed, char **words, bool is_rerun, struct error *err)
{
	struct live *live = (struct live *)feed;
	const struct options *options = live->app->options;
	int result;

	collector_free(live->collector);
	live->collector = collector_new(&live->scope);
	live->started = live->applied = live->ended = live->ever_enabled = false;
	live->enable_ns = 0;
	live->scope.command_is_rerun = is_rerun;
	result = command_hold(&live->command, words, text_equal(options->record, "-"), err);
	live->scope.witness = signals_start_witness();
	/* Beside -p or -t, a command only sets how long the run lasts. */
	if (!options->whole_machine && !scope_names_tasks(&options->scope))
		live->scope.command = live->command.pid;
	return result;
}

static int prepare(struct live *live, const struct options *options, struct error *err)
{
	struct profile *profile;
	struct view *view;
	int result = scope_check(&live->scope, err);

	if (!result && live->scope.cgroup) {
		result = cgroups_resolve(live->scope.cgroup, &live->cgroup, err);
		live->scope.cgroup = live->cgroup;
	}
	result = result ? result : control_open(&live->control, options->control, err);
	result = result ? result : configure_from_options(live->app, &profile, &view, err);
	if (result)
		return result;
	result = live_choose(&live->feed, profile, view, err);
	view_free(view);
	profile_free(profile);
	if (!result && options->record)
		result = recorder_open(&live->recorder, options, err);
	live->feed.recording = live->recorder.writer != NULL;
	return result;
}

int live_open(struct app *app, const struct options *options, struct feed **out, int *status,
	      struct error *err)
{
	struct live *live = xcalloc(1, sizeof(*live));
	int result = 0;

	live->feed = (struct feed){ .ops = &live_ops, .of_command = options->command != NULL };
	live->app = app;
	live->scope = options->scope;
	live->interval_ns = options->interval_ns;
	live->collector = collector_new(&live->scope);
	live->past = past_new();
	*status = EXIT_FAILURE;
	/* First, while there is little to copy. */
	if (options->command && options->action == ACTION_MONITOR)
		result = live_launch(&live->feed, options->command, false, err);
	if (!result) {
		command_raise_own_file_limit();
		if (!descriptors_are_free(DESCRIPTORS_RESERVED))
			result =
				error_set(err, EMFILE, "too few file descriptors: raise ulimit -n");
	}
	if (!result) {
		app_open(app, options, NULL);
		*status = EXIT_BAD_INPUT;
		result = prepare(live, options, err);
	}
	if (result)
		live_close(&live->feed, NULL);
	else
		*out = &live->feed;
	return result;
}
