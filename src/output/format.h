#ifndef PMTOP_OUTPUT_FORMAT_H
#define PMTOP_OUTPUT_FORMAT_H

#include <stdio.h>

#include "output/output.h"

/* One format writing to one stream. */
struct printer {
	FILE *file;
	struct output_options options;
	uint64_t frame_count; /* written so far */
	void *state;	      /* the format's own; starts as NULL */
};

struct format_ops {
	const char *name;
	/* Each frame is the whole state: it replaces a file, and a run's total adds nothing. */
	bool cumulative;
	bool whole_run; /* it shows only the run's total */
	bool binary;
	bool shows_notes;
	void (*write)(struct printer *printer, const struct frame *frame);
	void (*write_comparison)(struct printer *printer, const struct comparison *comparison);
	void (*finish)(struct printer *printer); /* optional; after the last frame */
	void (*free_state)(void *state);	 /* optional */
};

extern const struct format_ops text_format, csv_format, json_format, prometheus_format,
	folded_format, pprof_format, html_format;

#endif
