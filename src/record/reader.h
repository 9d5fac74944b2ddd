#ifndef PMTOP_RECORD_READER_H
#define PMTOP_RECORD_READER_H

#include "base/error.h"
#include "model/setup.h"
#include "model/snapshot.h"
#include "record/run.h"

/* Reads a recording from a file or a pipe, in memory that does not grow with its length. */
struct record_reader;

/* Borrows the descriptor. */
struct record_reader *record_reader_new(int fd);
/* For a descriptor from which these first bytes have been read already. */
struct record_reader *record_reader_after(int fd, const void *bytes, size_t size);

/* Reads the folder's files that end in .pmtop as one, in the order of their names. Borrows it. */
int record_reader_of_folder(int directory, struct record_reader **out, struct error *err);

/* Another reader of the same files, from their start. It must be freed first. */
struct record_reader *record_reader_twin(const struct record_reader *reader);

/* Whether it is a file that begins as a recording does. */
bool record_is_recording(const char *path);
void record_reader_free(struct record_reader *reader);

enum record_event {
	RECORD_SETUP,	 /* record_reader_setup() has changed */
	RECORD_SNAPSHOT, /* the caller now owns one, made for that setup */
	RECORD_AGAIN,	 /* call again once the descriptor is readable */
	RECORD_END,
};

/*
 * Returns an enum record_event, or -errno for what cannot be read at all: no recording, a newer
 * version, a length past the limit. It steps over damage after the first setup.
 */
int record_reader_next(struct record_reader *reader, struct snapshot **snapshot, struct error *err);

/* It has no query, and lasts until the next RECORD_SETUP. */
const struct setup *record_reader_setup(const struct record_reader *reader);
const struct record_run *record_reader_run(const struct record_reader *reader);

/* Fails, naming the first, if any damage was met. */
int record_reader_damage(const struct record_reader *reader, struct error *err);

/* The number of the last snapshot given, from 0. */
uint64_t record_reader_index(const struct record_reader *reader);

/* The rest is for files only. */
bool record_reader_can_seek(const struct record_reader *reader);

/* Counts a few more of the snapshots; false once that is done. */
bool record_reader_survey(struct record_reader *reader);

/* 0 until the survey is done. */
uint64_t record_reader_count(const struct record_reader *reader);

/* Makes that snapshot the next, or the last one if there are fewer. */
void record_reader_seek(struct record_reader *reader, uint64_t index);

/* When the first and the last snapshot ended. False if there is none. */
bool record_reader_span(struct record_reader *reader, int64_t *first_ns, int64_t *last_ns);

/* The number of the first snapshot that ended after that time, or of the last. */
uint64_t record_reader_find_time(struct record_reader *reader, int64_t time_ns);

#endif
