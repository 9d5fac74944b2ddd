#ifndef PMTOP_APP_FEED_H
#define PMTOP_APP_FEED_H

#include <stdbool.h>
#include <stdint.h>

#include "app/app.h"
#include "collect/request.h"
#include "model/snapshot.h"

enum feed_event {
	FEED_SNAPSHOT, /* the caller now owns one, made for feed->setup */
	FEED_WOKEN,    /* the caller's descriptor is ready or hung up, or a signal came */
	FEED_END,      /* no more will come, unless a replay seeks back */
};

/* Where snapshots come from: this machine or a recording. */
struct feed {
	const struct feed_ops *ops;
	/* Replaced, and the old one freed, by choose() and by a recording that changes its view. */
	struct setup *setup;
	unsigned setup_serial; /* rises each time */
	int exit_status;       /* a launched command's, once it has ended */
};

struct feed_position {
	uint64_t index; /* of the last snapshot given, from 0 */
	uint64_t count; /* 0 while unknown, as in a pipe */
	bool can_seek;
};

struct feed_ops {
	/* Returns an enum feed_event or -errno. `fd` may be -1. */
	int (*wait)(struct feed *feed, int fd, struct snapshot **snapshot, struct error *err);

	/* Copies both. On failure the old setup stays. Live, wants go back to request_of_setup().
	 */
	int (*choose)(struct feed *feed, const struct profile *profile, const struct view *view,
		      struct error *err);

	/* Frees the feed. A failure here, such as a damaged recording, is the run's result. */
	int (*close)(struct feed *feed, struct error *err);

	/* Live only, else NULL. On a screen, the first interval after any change is a short one. */
	void (*want)(struct feed *feed, const struct collect_request *wants);
	void (*set_interval)(struct feed *feed, uint64_t interval_ns);

	/* Replay only, else NULL. Speed 0 pauses. After a seek, wait() gives that snapshot at once.
	 */
	void (*set_speed)(struct feed *feed, double speed);
	void (*seek)(struct feed *feed, uint64_t index);
	struct feed_position (*position)(const struct feed *feed);
};

/*
 * Each opens `app` for its machine. On failure `*status` is the exit status, and app_close()
 * is still due.
 */
int live_open(struct app *app, const struct options *options, struct feed **out, int *status,
	      struct error *err);
int replay_open(struct app *app, const struct options *options, struct feed **out, int *status,
		struct error *err);

/* The two front ends. They run until the feed, -n, a signal or the user ends them. */
int batch_run(struct app *app, struct feed *feed, struct error *err);
int screen_run(struct app *app, struct feed *feed, struct error *err);

#endif
