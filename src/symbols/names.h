#ifndef PMTOP_SYMBOLS_NAMES_H
#define PMTOP_SYMBOLS_NAMES_H

#include "base/arena.h"
#include "base/hash.h"
#include "symbols/symbols.h"

/* What is known of the addresses in one object that samples have hit. Zeroed, it is empty. */
struct address_names {
	struct address_name {
		uint64_t offset;
		const char *symbol; /* NULL until it is first needed */
		struct source_place source;
		enum {
			ASKED_NOTHING,
			ASKED_INLINES,
			ASKED_LINE
		} asked;
	} * items;
	size_t count;
	struct hash_index index;
	struct arena arena;
	uint64_t *stems; /* of C++ names, sorted: a hash in the top half, a symbol in the bottom */
	size_t stem_count;

	struct line_question *unasked;
	size_t unasked_count;
	struct line_job *job; /* belongs to `job_load` while that runs */
	struct load *job_load;
};

struct address_name *address_names_get(struct address_names *names, uint64_t offset);
/* Takes answers, and starts on open questions. Returns whether none is left. */
bool object_answer_questions(struct object *object);
/* Closes the object's debug information if it takes more than `*budget`, else takes it off that. */
void address_names_limit(struct address_names *names, size_t *budget);
void address_names_clear(struct address_names *names);

#endif
