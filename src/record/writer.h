#ifndef PMTOP_RECORD_WRITER_H
#define PMTOP_RECORD_WRITER_H

#include "base/error.h"
#include "model/setup.h"
#include "model/snapshot.h"
#include "record/folder.h"
#include "record/run.h"

struct record_writer;

/* "-" is standard output. Refuses an existing file; a new one is private to its owner. */
int record_writer_open(const char *path, struct record_writer **out, struct error *err);

/* Borrows the path. After a failure to write a snapshot, the next may succeed. */
int record_writer_open_folder(const char *path, const struct record_keep *keep,
			      struct record_writer **out, struct error *err);

/* Borrows the descriptor. */
struct record_writer *record_writer_of_descriptor(int fd);

void record_writer_hide_cmdlines(struct record_writer *writer);

/* Goes into each setup that is written afterwards. */
void record_writer_set_run(struct record_writer *writer, const struct record_run *run);

/* Comes before the first snapshot, and again whenever the setup changes. */
int record_write_setup(struct record_writer *writer, const struct setup *setup, struct error *err);
int record_write_snapshot(struct record_writer *writer, const struct snapshot *snapshot,
			  struct error *err);

/* Frees it in any case. */
int record_writer_close(struct record_writer *writer, struct error *err);

#endif
