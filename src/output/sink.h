#ifndef PMTOP_OUTPUT_SINK_H
#define PMTOP_OUTPUT_SINK_H

#include <stdbool.h>
#include <stdio.h>

#include "output/output.h"

/* Standard output or a file, behind a stream that survives signals and remembers its failure. */
struct sink;

/* Leaves an existing file as it is. With `replace`, each flush swaps in a whole new file. */
int sink_open(const struct output_options *options, bool replace, struct sink **out,
	      struct error *err);

/* Empties the file, now that the run has begun. */
void sink_begin(struct sink *sink);
FILE *sink_stream(struct sink *sink);
int sink_flush(struct sink *sink, struct error *err);

/* Whether another flush might have to wait for the reader. */
bool sink_is_behind(struct sink *sink);

/* Removes a replaced file, or empties it if it was there before. */
void sink_retract(struct sink *sink);

/* Frees it in any case. */
int sink_close(struct sink *sink, struct error *err);

#endif
