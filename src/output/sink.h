#ifndef PMTOP_OUTPUT_SINK_H
#define PMTOP_OUTPUT_SINK_H

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

/* Standard output or a file, behind a stream that survives signals and remembers its failure. */
struct sink;

/* NULL and "-" are standard output. With `replace`, each flush swaps in a whole new file. */
int sink_open(const char *path, bool replace, struct sink **out, struct error *err);
FILE *sink_stream(struct sink *sink);
int sink_flush(struct sink *sink, struct error *err);

/* Frees it in any case. */
int sink_close(struct sink *sink, struct error *err);

#endif
