#ifndef PMTOP_RECORD_LAYOUT_H
#define PMTOP_RECORD_LAYOUT_H

#include <stddef.h>
#include <stdint.h>

/* A recording's outer bytes, as doc/recording.md describes them. Numbers are little-endian. */

#define RECORD_VERSION 1
#define RECORD_MAGIC "\x89PMTOP\r\n"
#define RECORD_SUFFIX ".pmtop"
#define RECORD_MARK "\x89REC"

#define RECORD_MAX_SIZE ((uint32_t)256 << 20)
#define RECORD_MAX_SETUP_SIZE ((uint32_t)8 << 20)

struct record_preamble {
	char magic[8];
	uint32_t version;
};

enum record_type {
	RECORD_TYPE_SETUP = 1,
	RECORD_TYPE_SNAPSHOT = 2,
	RECORD_TYPE_END = 3,
	RECORD_TYPE_PART =
		4, /* first in a flight recorder's file: the name that it gave that file */
};

/* It has a checksum of its own, so that a length is trusted before the contents are read. */
struct record_head {
	char mark[4];
	uint32_t type;
	uint32_t stored_size, size;
	uint32_t setup_crc; /* the stored_crc of the last setup before it */
	uint32_t stored_crc;
	uint32_t head_crc;
};

_Static_assert(sizeof(struct record_preamble) == 12 && sizeof(struct record_head) == 28, "padding");

static inline uint32_t record_size_limit(uint32_t type)
{
	return type == RECORD_TYPE_SETUP ? RECORD_MAX_SETUP_SIZE : RECORD_MAX_SIZE;
}

#endif
