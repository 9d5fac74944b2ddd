#ifndef PMTOP_RECORD_MESSAGE_H
#define PMTOP_RECORD_MESSAGE_H

#include "base/arena.h"
#include "base/wire.h"

/* Structs to fields and back, by one table for both directions. A field that is 0 is left out. */

#define MESSAGE_MAX_ITEMS 65536

enum member_type {
	MEMBER_BOOL,
	MEMBER_UNSIGNED, /* of 4 or 8 bytes */
	MEMBER_SIGNED,
	MEMBER_ID, /* of 4 bytes; -1, not 0, when left out */
	MEMBER_DOUBLE,
	MEMBER_TEXT,	 /* may be NULL */
	MEMBER_NAME,	 /* text that is "" when left out */
	MEMBER_INTERNED, /* may be NULL */
	MEMBER_CHARS,	 /* text in an array */
	MEMBER_CPUSET,
	MEMBER_ENUM,
	MEMBER_STRUCT,
};

/* An enum travels as a word, so that its values can change. The first word is left out. */
struct vocabulary {
	const char *const *words;
	size_t count;
	int unknown;   /* stands in for a later version's word */
	size_t stride; /* when the words are members of an array of structs; else 0 */
};

struct member {
	unsigned field; /* for ever; 0 ends a table */
	enum member_type type;
	size_t offset, size; /* the size of an item, in a list */
	const struct member *members;
	const struct vocabulary *vocabulary;
	enum member_list {
		LIST_NONE,
		LIST_ARENA,
		LIST_HEAP, /* by ARRAY_PUSH */
	} list;
	size_t count_offset;
};

#define MEMBER(number, kind, owner, name)                                                          \
	.field = (number), .type = MEMBER_##kind, .offset = offsetof(struct owner, name),          \
	.size = sizeof(((struct owner *)0)->name)

#define MEMBER_LIST(number, kind, owner, name, count, where)                                       \
	.field = (number), .type = MEMBER_##kind, .offset = offsetof(struct owner, name),          \
	.size = sizeof(*((struct owner *)0)->name), .list = (where),                               \
	.count_offset = offsetof(struct owner, count)

void message_put(struct wire_buffer *buffer, const struct member *members, const void *object);
void message_put_nested(struct wire_buffer *buffer, unsigned field, const struct member *members,
			const void *object);

/* Fills a zeroed object and skips unknown fields. After a failure the object can still be freed. */
bool message_get(struct wire_span span, const struct member *members, void *object,
		 struct arena *arena);

#endif
