#ifndef PMTOP_APP_RECORDER_H
#define PMTOP_APP_RECORDER_H

#include <stdbool.h>

#include "app/feed.h"
#include "record/writer.h"

/* --record for the live feed: a failure ends the recording, or in a folder one interval of it. */
struct recorder {
	struct record_writer *writer;
	const struct setup *setup; /* the one that was written last */
	bool to_folder, skipping, failed;
};

int recorder_open(struct recorder *recorder, const struct options *options, struct error *err);

/* Keeps the feed's `recording` and `warning` up to date. */
void recorder_add(struct recorder *recorder, struct feed *feed, const struct setup *setup,
		  const struct record_run *run, const struct snapshot *snapshot);

/* -ECANCELED stands for a failure that has been reported already. */
int recorder_close(struct recorder *recorder, struct error *err);

#endif
