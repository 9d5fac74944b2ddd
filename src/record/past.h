#ifndef PMTOP_RECORD_PAST_H
#define PMTOP_RECORD_PAST_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "model/setup.h"
#include "model/snapshot.h"
#include "record/writer.h"

/* The last snapshots of a live screen, compressed in memory. They are numbered from 0 on. */
struct past;

#define PAST_MAX_BYTES ((size_t)8 << 20)
#define PAST_MAX_NS (UINT64_C(600) * 1000000000)

struct past *past_new(void);
void past_free(struct past *past);

/* Takes over a setup. Unless it is the newest, it is freed with the last of its snapshots. */
void past_use(struct past *past, struct setup *setup);

/* Forgets the oldest to keep to the bounds, but never the setup `shown`. */
void past_add(struct past *past, const struct snapshot *snapshot, struct setup *setup,
	      const struct setup *shown);

uint64_t past_first(const struct past *past);
uint64_t past_end(const struct past *past);

/* For a number from the first to before the end. */
int64_t past_time_ns(const struct past *past, uint64_t number);
struct snapshot *past_get(const struct past *past, uint64_t number, struct setup **setup);

int past_write(const struct past *past, struct record_writer *writer, struct error *err);

#endif
