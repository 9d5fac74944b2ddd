/* A recording as a feed: flat out in batch, at the recorded pace on a screen. */

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/configure.h"
#include "app/feed.h"
#include "app/signals.h"
#include "base/alloc.h"
#include "base/text.h"
#include "record/reader.h"
#include "sys/clock.h"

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
		if (!options->pane_count && !view_find_pane(recorded->view, PANE_CPU) &&
		    view_find_pane(view, PANE_TASK))
			view_remove_pane(view, PANE_CPU);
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
	return FEED_SNAPSHOT;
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

			if (on_screen && !replay->at_once && woken(fd, -1, surveying ? 0 : due))
				return FEED_WOKEN;
			if (clock_now_ns() >= due)
				return give(replay, snapshot, err);
			continue;
		}
		event = record_reader_next(replay->reader, &replay->next, err);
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

static void drop_next(struct replay *replay)
{
	if (replay->next)
		snapshot_free(replay->next);
	replay->next = NULL;
}

static int replay_close(struct feed *feed, struct error *err)
{
	struct replay *replay = (struct replay *)feed;
	int result = record_reader_damage(replay->reader, err);

	if (result)
		error_prefix(err, "%s", replay->name);
	drop_next(replay);
	if (feed->setup)
		setup_free(feed->setup);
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
	}
	replay->at_once = !replay->ended && (!replay->next || index > replay->index);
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
	.position = replay_position,
};

static int read_first_setup(struct replay *replay, struct error *err)
{
	int event;

	if (isatty(replay->fd))
		return error_set(err, EINVAL, "a terminal, not a pmtop recording");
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
		.reader = record_reader_new(fd),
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
		result = follow_recording(replay, err);
	}
	if (result)
		replay_close(&replay->feed, NULL);
	else
		*out = &replay->feed;
	return result;
}
