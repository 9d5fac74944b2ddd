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
	/* Replaced by choose() and wait(). The one before it lasts until the next replacement. */
	struct setup *setup;
	unsigned setup_serial;	/* rises each time */
	int exit_status;	/* a launched command's, once it has ended */
	bool last;		/* no snapshot follows the one just given */
	bool target_exited;	/* the run ended because every task of -p and -t has */
	const char *incomplete; /* why the snapshots lack a part of the run, or NULL */
	struct error warning;	/* for the front end to show at once, and then to empty */
};

#define FEED_NOW UINT64_MAX

struct feed_position {
	uint64_t index; /* of the last snapshot given, from 0 */
	uint64_t first; /* the oldest that a seek can reach */
	uint64_t count; /* one more than the newest; 0 while unknown, as in a pipe */
	bool can_seek;
	bool past; /* a live feed is giving kept snapshots, while counting goes on */
};

/* A stretch of a recording, told by its busiest interval. */
struct feed_point {
	uint64_t index;
	int64_t time_ns;
	float cpu_pct;	     /* of the CPU pane's total, else of the first pane's */
	const char *verdict; /* the top finding of an interval in the stretch; interned, or NULL */
	uint64_t verdict_index; /* that interval */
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
	/* wait() then gives that snapshot at once. Live, FEED_NOW returns to the present. */
	void (*seek)(struct feed *feed, uint64_t index);
	/* Takes a time as --from does. */
	int (*seek_time)(struct feed *feed, const char *text, struct error *err);
	struct feed_position (*position)(const struct feed *feed);
	/*
	 * The whole recording, or the past of a live feed, in order. After the first call wait()
	 * works on it, and returns FEED_WOKEN as it grows. The points last until then.
	 */
	size_t (*overview)(struct feed *feed, const struct feed_point **points);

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

/* The two front ends. They run until the feed, -n, a signal or the user ends them. */
int batch_run(struct app *app, struct feed *feed, struct error *err);
int screen_run(struct app *app, struct feed *feed, struct error *err);

#endif
