/* A recording as a feed: flat out in batch, at the recorded pace on a screen. */

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/command.h"
#include "app/configure.h"
#include "app/feed.h"
#include "app/moment.h"
#include "app/paste.h"
#include "app/signals.h"
#include "base/alloc.h"
#include "base/text.h"
#include "record/reader.h"
#include "sys/clock.h"

#define CHART_SLICE_NS (50 * NS_PER_MS)

struct replay {
	struct feed feed;
	struct app *app;
	const struct options *given;
	struct options options; /* those, with what the recording implies */
	const char *name;
	int fd;
	struct record_reader *reader;

	struct snapshot *next; /* read, but not yet due */
	bool setup_changed;    /* for that one */
	bool chosen;	       /* on the screen: the profile and view outlast such changes */
	bool paced;	       /* a screen has set the speed */
	bool at_once, ended;
	double speed;
	uint64_t given_at_ns, index;
	int64_t from_ns, to_ns;

	/* A second pass, for the screen's chart of the whole recording. */
	struct timeline *timeline;
	struct record_reader *chart_reader; /* NULL once it is done */
	struct setup *chart_setup;
};

static void install(struct replay *replay, struct setup *setup, const struct machine *machine)
{
	machine_free(setup->machine);
	setup->machine = machine_copy(machine);
	if (replay->feed.setup)
		setup_free(replay->feed.setup);
	replay->feed.setup = setup;
	replay->feed.setup_serial++;
}

static int use(struct replay *replay, const struct profile *profile, const struct view *view,
	       const struct setup *recorded, struct error *err)
{
	struct setup *setup;
	int result = configure_make_setup(replay->app, profile, view, recorded->plan, &setup, err);

	if (!result)
		install(replay, setup, recorded->machine);
	return result;
}

/* The recorded profile and view, but for what the command line or the screen has replaced. */
static int follow_recording(struct replay *replay, struct error *err)
{
	const struct setup *recorded = record_reader_setup(replay->reader);
	const struct options *options = &replay->options;
	struct profile *profile = NULL;
	struct view *view = NULL;
	int result = 0;

	replay->setup_changed = false;
	if (replay->chosen)
		return use(replay, replay->feed.setup->profile, replay->feed.setup->view, recorded,
			   err);
	if (options->profile)
		result = config_load_profile(replay->app->config, options->profile, &profile, err);
	else
		profile = profile_copy(recorded->profile);
	if (result)
		return result;
	if (options->view)
		result = configure_load_view(replay->app, options->view, profile, &view, err);
	else
		view = view_copy(recorded->view);
	if (!result) {
		/* As a live run of a few tasks would. */
		enum pane_kind cpus = row_kind_with(ROW_OF_CPUS, 0);

		if (!options->pane_count && !view_find_pane(recorded->view, cpus) &&
		    view_find_pane(view, row_kind_with(ROW_GROUPS, 0)))
			view_remove_pane(view, cpus);
		result = configure_apply_options(replay->app, profile, view, err);
		if (!result)
			result = use(replay, profile, view, recorded, err);
		view_free(view);
	}
	profile_free(profile);
	return result;
}

/* True when the caller's descriptor or a signal ends the wait. `data_fd` may be -1. */
static bool woken(int fd, int data_fd, uint64_t deadline_ns)
{
	struct pollfd fds[] = { { fd, POLLIN }, { signals_fd(), POLLIN }, { data_fd, POLLIN } };
	int ready = clock_wait(fds, ARRAY_SIZE(fds), deadline_ns);

	if (ready > 0 && fds[1].revents)
		signals_drain();
	return ready < 0 || fds[0].revents || fds[1].revents;
}

static uint64_t due_ns(const struct replay *replay)
{
	if (replay->at_once || !replay->paced)
		return 0;
	if (replay->speed <= 0)
		return CLOCK_NEVER;
	if (!record_reader_can_seek(replay->reader))
		return 0;
	return replay->given_at_ns +
	       (uint64_t)fmin((double)replay->next->interval_ns / replay->speed, 0x1p62);
}

static int give(struct replay *replay, struct snapshot **snapshot, struct error *err)
{
	int result = replay->setup_changed ? follow_recording(replay, err) : 0;

	if (result)
		return result;
	*snapshot = replay->next;
	replay->next = NULL;
	replay->at_once = false;
	replay->given_at_ns = clock_now_ns();
	replay->index = record_reader_index(replay->reader);
	if (!replay->index)
		record_reader_survey(replay->reader);
	replay->feed.last = replay->index + 1 == record_reader_count(replay->reader);
	return FEED_SNAPSHOT;
}

static void drop_next(struct replay *replay)
{
	snapshot_free(replay->next);
	replay->next = NULL;
}

static void chart_some(struct replay *replay)
{
	uint64_t until_ns = clock_now_ns() + CHART_SLICE_NS;

	while (replay->chart_reader && clock_now_ns() < until_ns) {
		struct snapshot *snapshot = NULL;
		struct error err;
		int event = record_reader_next(replay->chart_reader, &snapshot, &err);
		const struct setup *recorded = record_reader_setup(replay->chart_reader);

		if (event == RECORD_SETUP) {
			setup_free(replay->chart_setup);
			replay->chart_setup = NULL;
			event = configure_make_setup(replay->app, recorded->profile, recorded->view,
						     recorded->plan, &replay->chart_setup, &err);
		}
		if (snapshot)
			timeline_add(replay->timeline, record_reader_index(replay->chart_reader),
				     replay->chart_setup, snapshot);
		snapshot_free(snapshot);
		if (event < 0 || event == RECORD_END) {
			record_reader_free(replay->chart_reader);
			replay->chart_reader = NULL;
		}
	}
}

static const struct timeline *replay_overview(struct feed *feed)
{
	struct replay *replay = (struct replay *)feed;

	if (!replay->timeline && record_reader_can_seek(replay->reader)) {
		replay->timeline = xcalloc(1, sizeof(*replay->timeline));
		replay->chart_reader = record_reader_twin(replay->reader);
	}
	return replay->timeline;
}

/* Reads on within --from and --to. A screen can leave them by seeking. */
static int read_next(struct replay *replay, struct error *err)
{
	int event = record_reader_next(replay->reader, &replay->next, err);
	const struct snapshot *next = replay->next;

	if (event == RECORD_SNAPSHOT && replay->to_ns &&
	    next->time_ns - (int64_t)next->interval_ns >= replay->to_ns)
		event = RECORD_END;
	if (next && (event == RECORD_END || (replay->from_ns && next->time_ns <= replay->from_ns)))
		drop_next(replay);
	if (event == RECORD_END && record_reader_damage(replay->reader, NULL))
		replay->feed.incomplete = "a part of the recording is missing";
	return event;
}

static int replay_wait(struct feed *feed, int fd, struct snapshot **snapshot, struct error *err)
{
	struct replay *replay = (struct replay *)feed;
	bool on_screen = replay->paced;

	for (;;) {
		bool surveying = on_screen && record_reader_survey(replay->reader);
		int event;

		if (replay->next || (replay->ended && on_screen)) {
			uint64_t due = replay->next ? due_ns(replay) : CLOCK_NEVER;

			if (on_screen && !replay->at_once &&
			    woken(fd, -1, surveying || replay->chart_reader ? 0 : due))
				return FEED_WOKEN;
			if (clock_now_ns() >= due)
				return give(replay, snapshot, err);
			if (!replay->chart_reader)
				continue;
			chart_some(replay);
			return FEED_WOKEN;
		}
		event = read_next(replay, err);
		if (event < 0) {
			error_prefix(err, "%s", replay->name);
			return event;
		}
		if (event == RECORD_END) {
			replay->ended = true;
			replay->at_once = false;
			return FEED_END;
		}
		replay->setup_changed |= event == RECORD_SETUP;
		if (event == RECORD_AGAIN && woken(fd, replay->fd, CLOCK_NEVER))
			return FEED_WOKEN;
	}
}

static int replay_choose(struct feed *feed, const struct profile *profile, const struct view *view,
			 struct error *err)
{
	struct replay *replay = (struct replay *)feed;
	int result = use(replay, profile, view, feed->setup, err);

	replay->chosen |= !result;
	return result;
}

static int replay_close(struct feed *feed, struct error *err)
{
	struct replay *replay = (struct replay *)feed;
	int result = replay->reader ? record_reader_damage(replay->reader, err) : 0;

	if (result)
		error_prefix(err, "%s", replay->name);
	drop_next(replay);
	if (feed->setup)
		setup_free(feed->setup);
	setup_free(replay->chart_setup);
	free(replay->timeline);
	record_reader_free(replay->chart_reader);
	record_reader_free(replay->reader);
	if (replay->fd != STDIN_FILENO)
		close(replay->fd);
	replay->app->options = replay->given;
	free(replay);
	return result;
}

static void replay_set_speed(struct feed *feed, double speed)
{
	struct replay *replay = (struct replay *)feed;

	if (replay->speed <= 0)
		replay->given_at_ns = clock_now_ns();
	replay->speed = speed;
	replay->paced = true;
}

/* A pipe can still step forward. */
static void replay_seek(struct feed *feed, uint64_t index)
{
	struct replay *replay = (struct replay *)feed;

	if (record_reader_can_seek(replay->reader)) {
		drop_next(replay);
		record_reader_seek(replay->reader, index);
		replay->ended = false;
		replay->from_ns = 0;
		replay->to_ns = replay->paced ? 0 : replay->to_ns;
	}
	replay->at_once = !replay->ended && (!replay->next || index > replay->index);
}

/* The span's start is a guess from its first interval's end, and errs on the early side. */
static int parse_time(struct replay *replay, const char *text, int64_t *time_ns, int64_t span_ns[2],
		      struct error *err)
{
	span_ns[0] = replay->next ? replay->next->time_ns : 0;
	span_ns[1] = 0;
	if (record_reader_can_seek(replay->reader))
		record_reader_span(replay->reader, &span_ns[0], &span_ns[1]);
	span_ns[0] -= replay->next ? (int64_t)replay->next->interval_ns : 0;
	return moment_parse(text, span_ns[0], span_ns[1], time_ns, err);
}

static int replay_seek_time(struct feed *feed, const char *text, struct error *err)
{
	struct replay *replay = (struct replay *)feed;
	int64_t time_ns, span_ns[2];
	int result = parse_time(replay, text, &time_ns, span_ns, err);

	if (!result && *text != '-' && *text != '+')
		result =
			moment_check(time_ns, span_ns[0] - 60 * (int64_t)NS_PER_S, span_ns[1], err);
	if (!result)
		replay_seek(feed, record_reader_find_time(replay->reader, time_ns));
	return result;
}

static int choose_part(struct replay *replay, struct error *err)
{
	const struct options *options = &replay->options;
	int64_t from_ns = 0, to_ns = 0, span_ns[2] = { 0 };
	int result = 0, event = RECORD_AGAIN;

	while (!replay->next && event >= 0 && event != RECORD_END && !signals_ending()) {
		event = record_reader_next(replay->reader, &replay->next, err);
		if (event == RECORD_AGAIN)
			woken(-1, replay->fd, CLOCK_NEVER);
	}
	if (event < 0 || !replay->next)
		return MIN(event, 0);
	if (options->from)
		result = parse_time(replay, options->from, &from_ns, span_ns, err);
	if (!result && options->to)
		result = parse_time(replay, options->to, &to_ns, span_ns, err);
	/* A time of day that is past the end was taken for yesterday's. */
	if (!result && options->to && strchr(options->to, ':') && !strchr(options->to, '-') &&
	    to_ns <= MAX(from_ns, span_ns[0]))
		result =
			moment_parse(options->to, MAX(from_ns, span_ns[0]) + 60 * (int64_t)NS_PER_S,
				     0, &to_ns, err);
	if (!result && options->from && !options->to && strchr(options->from, ':') &&
	    !strchr(options->from, '-') && from_ns < span_ns[0] - 43200 * (int64_t)NS_PER_S)
		result = moment_check(from_ns, span_ns[0], span_ns[1], err);
	if (!result && to_ns && to_ns <= from_ns)
		result = error_set(err, EINVAL, "--to is not after --from");
	if (!result && ((span_ns[1] && from_ns > span_ns[1]) || (to_ns && to_ns < span_ns[0])))
		result = moment_check(from_ns > span_ns[1] ? from_ns : to_ns, span_ns[0],
				      span_ns[1], err);
	if (!result && from_ns && span_ns[1])
		replay_seek(&replay->feed, record_reader_find_time(replay->reader, from_ns));
	else if (replay->next->time_ns <= from_ns)
		drop_next(replay);
	replay->from_ns = from_ns;
	replay->to_ns = to_ns;
	return result;
}

static struct feed_position replay_position(const struct feed *feed)
{
	const struct replay *replay = (const struct replay *)feed;

	return (struct feed_position){
		.index = replay->index,
		.count = record_reader_count(replay->reader),
		.can_seek = record_reader_can_seek(replay->reader),
	};
}

static const struct feed_ops replay_ops = {
	.wait = replay_wait,
	.choose = replay_choose,
	.close = replay_close,
	.set_speed = replay_set_speed,
	.seek = replay_seek,
	.seek_time = replay_seek_time,
	.position = replay_position,
	.overview = replay_overview,
};

static int read_first_setup(struct replay *replay, struct error *err)
{
	struct stat status;
	int event;

	if (isatty(replay->fd))
		return error_set(err, EINVAL, "a terminal, not a pmtop recording");
	command_raise_own_file_limit();
	if (!fstat(replay->fd, &status) && S_ISDIR(status.st_mode))
		event = record_reader_of_folder(replay->fd, &replay->reader, err);
	else
		event = paste_open_reader(&replay->options, &replay->fd, &replay->reader, err);
	if (event)
		return event;
	while ((event = record_reader_next(replay->reader, &replay->next, err)) == RECORD_AGAIN)
		if (woken(-1, replay->fd, CLOCK_NEVER) && signals_ending())
			return error_set(err, EINTR, "interrupted before the recording began");
	return event < 0 ? event : 0;
}

static void adopt_run(struct options *options, const struct record_run *run)
{
	bool reshaped = options->view || options->pane_count;

	options->threads |= run->threads;
	options->samples |= run->samples && !reshaped;
	options->output.private |= options->samples;
	options->total |= run->command;
}

int replay_open(struct app *app, const struct options *options, struct feed **out, int *status,
		struct error *err)
{
	bool standard = text_equal(options->replay, "-");
	int fd = standard ? STDIN_FILENO : open(options->replay, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct replay *replay;
	int result;

	*status = EXIT_BAD_INPUT;
	*app = (struct app){ .options = options };
	if (fd < 0)
		return error_from_errno(err, "%s", options->replay);
	replay = xcalloc(1, sizeof(*replay));
	*replay = (struct replay){
		.feed.ops = &replay_ops,
		.app = app,
		.given = options,
		.options = *options,
		.name = standard ? "standard input" : options->replay,
		.fd = fd,
		.at_once = true,
	};
	result = read_first_setup(replay, err);
	if (!result && options->samples && !record_reader_run(replay->reader)->samples)
		result = error_set(err, EINVAL, "it was recorded without --samples");
	if (result) {
		error_prefix(err, "%s", replay->name);
	} else {
		adopt_run(&replay->options, record_reader_run(replay->reader));
		app_open(app, &replay->options, record_reader_setup(replay->reader)->machine);
		replay->feed.of_command = record_reader_run(replay->reader)->command;
		result = options->from || options->to ? choose_part(replay, err) : 0;
		result = result ? result : follow_recording(replay, err);
	}
	if (result)
		replay_close(&replay->feed, NULL);
	else
		*out = &replay->feed;
	return result;
}
