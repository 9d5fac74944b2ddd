#ifndef PMTOP_COLLECT_SAMPLING_WATCH_H
#define PMTOP_COLLECT_SAMPLING_WATCH_H

#include "collect/sampling/shadow.h"
#include "collect/sampling/targets.h"

/*
 * How new threads and children come to be sampled. An inherited event has to be opened on each CPU,
 * so the better ways cost more descriptors.
 */
enum following {
	FOLLOW_INHERIT, /* the kernel copies the groups: Linux 6.12 and later */
	FOLLOW_REPORTS, /* it copies only a tracker, and pmtop attaches to each task reported */
	FOLLOW_PARENTS, /* nothing is copied: each thread reports the tasks that it starts */
};

/* How one thread is to be watched. */
struct watch_terms {
	enum following following;
	bool reported; /* a tracker that it has inherited covers it */
	bool from_exec;
	size_t ring_bytes;
	const struct shadow *shadow; /* opened beside the inherited tracker; may be NULL */
};

/* The events that are open on one thread. */
struct watch {
	struct target target;
	struct tap **taps;
	size_t tap_count;
	struct tracker *trackers;
	size_t tracker_count;
	struct mailbox *samples, *tasks; /* its own rings, unless it uses the CPUs' */
	struct sample_group shadow;	 /* open if it has a recipe */
	struct counts shadow_total;
	uint64_t opened_ns;
	bool saw_exit; /* of its thread or an heir, since it was last settled */
	bool ended;    /* nothing is left that it could count */
	UT_hash_handle hh;
};

int watch_open(struct station *station, const struct target *target,
	       const struct watch_terms *terms, struct watch **out);
void watch_close(struct station *station, struct watch *watch);

bool watch_has_ended(const struct watch *watch);

/* `shadow` is that of its terms. */
void watch_read_shadow(struct watch *watch, struct shadow *shadow);
void watch_read(struct station *station, struct watch *watch, struct shadow *shadow);

/* When it was last sampled, or else opened. */
uint64_t watch_active_ns(const struct watch *watch);

#endif
