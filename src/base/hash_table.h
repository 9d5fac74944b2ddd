#ifndef PMTOP_BASE_HASH_TABLE_H
#define PMTOP_BASE_HASH_TABLE_H

/* uthash, with a hash that takes a word at a time; its own takes a byte. */

#include "base/hash.h"

#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)hash_bytes(0, key, size))

#include <uthash.h>

#endif
