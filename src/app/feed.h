#ifndef PMTOP_APP_FEED_H
#define PMTOP_APP_FEED_H

#include <stdbool.h>
#include <stdint.h>

#include "app/app.h"
#include "collect/request.h"
#include "model/comparison.h"
#include "model/snapshot.h"
#include "model/timeline.h"

enum feed_event {
	FEED_SNAPSHOT, /* the caller now owns one, made for feed->setup */
	FEED_WOKEN,    /* the caller's descriptor is ready or hung up, or a signal came */
	FEED_END,      /* no more will come, unless a replay seeks back */
};

/* Where snapshots come from: this machine or a recording. */
struct feed {
	const struct feed_ops *ops;
	/* Replaced by choose() and wait(). The one before it lasts until the next replacement. */
	struct setup *setup;
	unsigned setup_serial;	/* rises each time */
	int exit_status;	/* a launched command's, once it has ended */
	int exit_signal;	/* that ended it, or 0 */
	bool of_command;	/* the run is, or was, that of a launched command */
	bool recording;		/* its snapshots are going to --record */
	bool last;		/* no snapshot follows the one just given */
	bool target_exited;	/* every task of -p and -t has */
	const char *incomplete; /* why the snapshots lack a part of the run, or NULL */
	struct error warning;	/* for the front end to show at once, and then to empty */
};

struct feed_position {
	uint64_t index; /* of the last snapshot given, from 0 */
	uint64_t first; /* the oldest that a seek can reach */
	uint64_t count; /* one more than the newest; 0 while unknown, as in a pipe */
	bool can_seek;
	bool past; /* a live feed is giving kept snapshots, while counting goes on */
};

struct feed_ops {
	/* Returns an enum feed_event or -errno. `fd` may be -1. */
	int (*wait)(struct feed *feed, int fd, struct snapshot **snapshot, struct error *err);

	/* Copies both. On failure the old setup stays. Live, it asks for request_of_setup(). */
	int (*choose)(struct feed *feed, const struct profile *profile, const struct view *view,
		      struct error *err);

	/* Frees the feed. A failure here, such as a damaged recording, is the run's result. */
	int (*close)(struct feed *feed, struct error *err);

	/* Speed 0 pauses a replay, or the past of a live feed. */
	void (*set_speed)(struct feed *feed, double speed);
	/* wait() then gives that snapshot at once. Live, one past the end returns to the present.
	 */
	void (*seek)(struct feed *feed, uint64_t index);
	/* Takes a time as --from does. */
	int (*seek_time)(struct feed *feed, const char *text, struct error *err);
	struct feed_position (*position)(const struct feed *feed);
	/*
	 * The whole recording, or the past of a live feed, in order. After the first call wait()
	 * works on it, and returns FEED_WOKEN as it grows. */
	const struct timeline *(*overview)(struct feed *feed);

	/* The rest is live only, else NULL. wait() starts the run if start() has not. */
	int (*start)(struct feed *feed, struct error *err);
	/* For a screen: the first interval after a change is short, and the past is kept. */
	void (*want)(struct feed *feed, const struct collect_request *wants);
	void (*set_interval)(struct feed *feed, uint64_t interval_ns);
	/* Writes the kept past as a new recording. */
	int (*save)(struct feed *feed, const char *path, struct error *err);
};

/*
 * Each opens `app` for its machine. On failure `*status` is the exit status, and app_close()
 * is still due.
 */
int live_open(struct app *app, const struct options *options, struct feed **out, int *status,
	      struct error *err);
int replay_open(struct app *app, const struct options *options, struct feed **out, int *status,
		struct error *err);

/* Ends a live feed's run, and makes the next one that of this command. */
int live_launch(struct feed *feed, char **words, bool is_rerun, struct error *err);

/* The front ends that compare. Each returns the exit status. */
int repeat_run(const struct options *options);
int diff_run(const struct options *options);

/* Does nothing if the terminal cannot show it. */
void diff_screen_run(const struct comparison *comparison);

/* The two front ends of one feed. They run until the feed, -n, a signal or the user ends them. */
int batch_run(struct app *app, struct feed *feed, struct error *err);
int screen_run(struct app *app, struct feed *feed, struct error *err);

#endif
