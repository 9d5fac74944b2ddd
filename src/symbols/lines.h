#ifndef PMTOP_SYMBOLS_LINES_H
#define PMTOP_SYMBOLS_LINES_H

#include "base/arena.h"
#include "symbols/readers.h"
#include "symbols/symbols.h"

/* Looking up inlined functions and source lines in an object's DWARF, on a background thread. */
struct line_job {
	struct line_question {
		uint64_t offset;
		bool wants_line;
		struct source_place answer;
	} * questions;
	size_t count;
	struct debug_info *info; /* opened by the first run, and kept for the next */
	bool has_none;
	struct arena arena; /* the answers */
};

/* Answers the questions of the source's `job`. */
symbol_reader line_job_run;
/* What the open debug information may take; line_job_close() gives it back. */
size_t line_job_bytes(const struct line_job *job);
void line_job_close(struct line_job *job);
/* Takes a `struct line_job`. */
void line_job_free(void *pointer);

#endif
