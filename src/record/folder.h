#ifndef PMTOP_RECORD_FOLDER_H
#define PMTOP_RECORD_FOLDER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/wire.h"

/* A flight recorder's folder: numbered recordings, of which the oldest are deleted. */
struct record_folder;

/* Zeroed, everything is kept. */
struct record_keep {
	uint64_t bytes, age_ns;
};

/* "500M" or "7d". */
int record_keep_parse(const char *text, struct record_keep *keep, struct error *err);

/* Makes the folder if need be, and locks it against other recorders. Borrows the path. */
int record_folder_open(const char *path, const struct record_keep *keep, struct record_folder **out,
		       struct error *err);

/*
 * Appends a packed snapshot. The packed setup goes before it if that is new, or the file is. After
 * a failure the files are whole, and a later call may succeed.
 */
int record_folder_append(struct record_folder *folder, struct wire_span setup, bool setup_is_new,
			 struct wire_span snapshot, struct error *err);
void record_folder_close(struct record_folder *folder);

#endif
