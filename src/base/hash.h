#ifndef PMTOP_BASE_HASH_H
#define PMTOP_BASE_HASH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t size)
{
	const unsigned char *bytes = data;
	uint64_t word = 0;

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = hash_word(hash, word);
	}
	for (word = 1; size--; bytes++)
		word = word << 8 | *bytes;
	return hash_word(hash, word);
}

/* NULL hashes as "" does. */
uint64_t hash_text(uint64_t hash, const char *text);

/*
 * Finds items of the caller's array by hash, at 8 bytes a slot and with no allocation for each
 * item. Nothing can be removed: for that, use uthash. Zeroed, it is empty.
 *
 *	struct hash_probe probe = hash_index_probe(&index, hash);
 *
 *	while (hash_probe_next(&probe))
 *		if (matches(&items[probe.item]))
 *			return &items[probe.item];
 *	hash_probe_insert(&probe, item_count++);
 */
struct hash_index {
	struct hash_slot {
		uint32_t hash;
		uint32_t item; /* plus one; 0 is free */
	} * slots;
	size_t slot_count, used;
};

struct hash_probe {
	struct hash_index *index;
	uint32_t hash;
	size_t slot, item;
};

struct hash_probe hash_index_probe(struct hash_index *index, uint64_t hash);
/* Spares an empty index its growth to this many items. */
void hash_index_reserve(struct hash_index *index, size_t count);
void hash_index_free(struct hash_index *index);

/* Moves to the next item that may match. */
static inline bool hash_probe_next(struct hash_probe *probe)
{
	for (;;) {
		const struct hash_slot *slot = &probe->index->slots[probe->slot];

		if (!slot->item)
			return false;
		probe->slot = (probe->slot + 1) & (probe->index->slot_count - 1);
		probe->item = slot->item - 1;
		if (slot->hash == probe->hash)
			return true;
	}
}

/* Only after hash_probe_next() has returned false. */
void hash_probe_insert(const struct hash_probe *probe, size_t item);

/* An index without an array is a set of 64-bit hashes. Returns whether this one is new. */
bool hash_index_add(struct hash_index *index, uint64_t hash);

#endif
