#ifndef PMTOP_RECORD_CODEC_H
#define PMTOP_RECORD_CODEC_H

#include "base/error.h"
#include "base/wire.h"
#include "model/setup.h"
#include "model/snapshot.h"
#include "record/run.h"

/* The contents of records, before compression. Decoding checks all that the model relies on. */

#define CODEC_MAX_COLUMNS 4096
#define CODEC_MAX_ROWS ((size_t)2 << 20)
#define CODEC_MAX_FRAMES ((size_t)8 << 20)
#define CODEC_MAX_NAME 8192		      /* of a frame; the rest is cut */
#define CODEC_MAX_READINGS ((size_t)32 << 20) /* rows times counters */

void codec_put_setup(struct wire_buffer *buffer, const struct setup *setup,
		     const struct record_run *run);

/* The setup has no query. */
int codec_get_setup(struct wire_span span, struct setup **out, struct record_run *run,
		    struct error *err);

/* Fails for a snapshot that no reader would accept. */
int codec_put_snapshot(struct wire_buffer *buffer, const struct snapshot *snapshot, bool cmdlines,
		       struct error *err);
int codec_get_snapshot(struct wire_span span, size_t counter_count, struct snapshot **out,
		       struct error *err);

#endif
