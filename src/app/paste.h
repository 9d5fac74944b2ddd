#ifndef PMTOP_APP_PASTE_H
#define PMTOP_APP_PASTE_H

#include "app/options.h"
#include "record/reader.h"

/* Opens a reader. What perf stat printed is first made a recording, which then replaces `*fd`. */
int paste_open_reader(struct options *options, int *fd, struct record_reader **out,
		      struct error *err);

#endif
