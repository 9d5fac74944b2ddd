/* This machine as a feed: keeps time, runs the command, and records. */

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "app/command.h"
#include "app/configure.h"
#include "app/feed.h"
#include "app/request.h"
#include "app/signals.h"
#include "base/alloc.h"
#include "base/text.h"
#include "collect/collector.h"
#include "collect/scope.h"
#include "collect/task/cgroups.h"
#include "record/writer.h"
#include "sys/clock.h"

/* A screen shows its first numbers after this long, whatever the interval. */
#define FIRST_LOOK_NS (200 * NS_PER_MS)

struct live {
	struct feed feed;
	struct app *app;
	struct scope scope;
	char *cgroup; /* what the scope points to */
	struct command command;
	struct collector *collector;
	struct record_writer *writer;
	unsigned recorded_serial;

	struct collect_request wants;
	struct cpuset sampled_cpus; /* what the wants point to */
	char *sampled_cgroup;

	bool on_screen, started, ended;
	uint64_t interval_ns, due_ns;
};

static int start(struct live *live, struct error *err)
{
	struct collect_request wants = live->wants;
	bool hurry = live->on_screen && live->interval_ns > FIRST_LOOK_NS;

	/* A replay may want them, and under BPF they cost next to nothing. */
	if (live->writer && wants.kinds & 1U << PANE_TASK && !scope_names_tasks(&live->scope))
		wants.kinds |= 1U << PANE_CGROUP;
	collector_apply(live->collector, live->feed.setup, &wants);
	live->started = true;
	live->due_ns = clock_now_ns() + (hurry ? FIRST_LOOK_NS : live->interval_ns);
	if (live->command.pid && !live->command.released)
		return command_release(&live->command, &live->feed.exit_status, err);
	return 0;
}

static int record(struct live *live, const struct snapshot *snapshot, struct error *err)
{
	int result = 0;

	if (live->recorded_serial != live->feed.setup_serial) {
		const struct options *options = live->app->options;
		struct record_run run = { live->wants.threads, options->samples,
					  options->command != NULL };

		record_writer_set_run(live->writer, &run);
		result = record_write_setup(live->writer, live->feed.setup, err);
		live->recorded_serial = live->feed.setup_serial;
	}
	return result ? result : record_write_snapshot(live->writer, snapshot, err);
}

static int take(struct live *live, struct snapshot **snapshot, struct error *err)
{
	uint64_t now_ns = clock_now_ns();
	int result;

	/* Deadlines keep to one grid, unless a stall would leave only a sliver before the next. */
	live->due_ns += live->interval_ns;
	if (live->due_ns < now_ns + live->interval_ns / 2)
		live->due_ns = now_ns + live->interval_ns;
	live->ended |=
		!live->command.pid && !live->on_screen && collector_scope_ended(live->collector);
	*snapshot = collector_read(live->collector);
	result = live->writer ? record(live, *snapshot, err) : 0;
	if (!result)
		return FEED_SNAPSHOT;
	snapshot_free(*snapshot);
	*snapshot = NULL;
	return result;
}

static int finish(struct live *live)
{
	if (live->command.released)
		live->feed.exit_status = command_finish(&live->command);
	return FEED_END;
}

static int live_wait(struct feed *feed, int fd, struct snapshot **snapshot, struct error *err)
{
	struct live *live = (struct live *)feed;
	int result;

	/* Only a total needs the part of an interval before a signal. */
	if (live->ended || (signals_ending() && !(live->started && live->app->options->total)))
		return finish(live);
	result = live->started ? 0 : start(live, err);
	while (!result) {
		struct pollfd fds[] = { { fd, POLLIN }, { signals_fd(), POLLIN } };
		uint64_t service_ns = collector_deadline_ns(live->collector);
		int ready = clock_wait(fds, ARRAY_SIZE(fds),
				       service_ns < live->due_ns ? service_ns : live->due_ns);

		if (fds[1].revents) {
			signals_drain();
			if (signals_ending() && !live->app->options->total)
				return finish(live);
			live->ended = signals_ending() || command_has_ended(&live->command);
		}
		if (live->ended || clock_now_ns() >= live->due_ns)
			return take(live, snapshot, err);
		collector_service(live->collector);
		if (ready < 0 || fds[0].revents || fds[1].revents)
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

	collector_stop(live->collector);
	live->started = false;
	result = configure_make_setup(live->app, profile, view, NULL, &setup, err);
	if (result)
		return result;
	setup_free(feed->setup);
	feed->setup = setup;
	feed->setup_serial++;
	live->wants = request_of_setup(live->app, setup);
	return 0;
}

static void live_want(struct feed *feed, const struct collect_request *wants)
{
	struct live *live = (struct live *)feed;

	collector_stop(live->collector);
	live->started = false;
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
	live->due_ns = clock_now_ns() + (interval_ns < FIRST_LOOK_NS ? interval_ns : FIRST_LOOK_NS);
}

static int live_close(struct feed *feed, struct error *err)
{
	struct live *live = (struct live *)feed;
	int result = 0;

	collector_free(live->collector);
	if (live->writer)
		result = record_writer_close(live->writer, err);
	command_finish(&live->command);
	setup_free(feed->setup);
	free(live->sampled_cgroup);
	free(live->cgroup);
	free(live);
	return result;
}

static const struct feed_ops live_ops = {
	.wait = live_wait,
	.choose = live_choose,
	.close = live_close,
	.want = live_want,
	.set_interval = live_set_interval,
};

static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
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
	if (!result)
		result = configure_from_options(live->app, &profile, &view, err);
	if (result)
		return result;
	result = live_choose(&live->feed, profile, view, err);
	view_free(view);
	profile_free(profile);
	if (!result && options->record)
		result = record_writer_open(options->record, &live->writer, err);
	return result;
}

int live_open(struct app *app, const struct options *options, struct feed **out, int *status,
	      struct error *err)
{
	struct live *live = xcalloc(1, sizeof(*live));
	int result = 0;

	live->feed.ops = &live_ops;
	live->app = app;
	live->scope = options->scope;
	live->interval_ns = options->interval_ns;
	live->collector = collector_new(&live->scope);
	*status = EXIT_FAILURE;
	/* First, so that the command gets the caller's limits and none of pmtop's descriptors. */
	if (options->command)
		result = command_hold(&live->command, options->command,
				      text_equal(options->record, "-"), err);
	/* Beside -p or -t, a command only sets how long the run lasts. */
	if (!options->whole_machine && !scope_names_tasks(&live->scope))
		live->scope.command = live->command.pid;
	if (!result) {
		raise_descriptor_limit();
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
