#ifndef PMTOP_RECORD_SCAN_H
#define PMTOP_RECORD_SCAN_H

#include "base/error.h"
#include "record/layout.h"
#include "record/source.h"

/* Walks from record to record without unpacking any. */

struct scan_cursor {
	uint64_t offset;
	uint64_t setup_offset;	 /* of the last setup passed, or 0 */
	uint64_t snapshot_count; /* passed */
};

enum scan_find {
	SCAN_RECORD,  /* a whole one begins at the cursor */
	SCAN_SKIPPED, /* the cursor has moved over bytes that are no record */
	SCAN_CUT,     /* the bytes end within a record */
	SCAN_END,
};

/* Returns an enum scan_find or -errno. The head comes in this machine's byte order. */
int scan_find(struct source *source, struct scan_cursor *cursor, struct record_head *head,
	      struct error *err);
void scan_pass(struct scan_cursor *cursor, const struct record_head *head);

/* When the snapshot that was just found at `offset` ended, from its first bytes alone; or 0. */
int64_t scan_peek_time(struct source *source, uint64_t offset, const struct record_head *head);

/* Checks and inflates the record that was just found at `offset`. -EBADMSG if it is damaged. */
int scan_unpack(struct source *source, uint64_t offset, const struct record_head *head,
		struct wire_buffer *contents, struct error *err);

#endif
