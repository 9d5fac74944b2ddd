#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define FIRST_SLOTS 64

uint64_t hash_text(uint64_t hash, const char *text)
{
	return hash_bytes(hash, text, text ? strlen(text) : 0);
}

static void grow(struct hash_index *index)
{
	struct hash_index old = *index;

	index->slot_count = old.slot_count ? 2 * old.slot_count : FIRST_SLOTS;
	index->slots = xcalloc(index->slot_count, sizeof(*index->slots));
	for (size_t i = 0; i < old.slot_count; i++) {
		size_t at = old.slots[i].hash & (index->slot_count - 1);

		while (old.slots[i].item && index->slots[at].item)
			at = (at + 1) & (index->slot_count - 1);
		if (old.slots[i].item)
			index->slots[at] = old.slots[i];
	}
	free(old.slots);
}

void hash_index_reserve(struct hash_index *index, size_t count)
{
	for (index->slot_count = FIRST_SLOTS; index->slot_count <= 2 * count;)
		index->slot_count *= 2;
	index->slots = xcalloc(index->slot_count, sizeof(*index->slots));
}

struct hash_probe hash_index_probe(struct hash_index *index, uint64_t hash)
{
	if (2 * index->used >= index->slot_count)
		grow(index);
	return (struct hash_probe){ index, (uint32_t)hash,
				    (uint32_t)hash & (index->slot_count - 1) };
}

void hash_probe_insert(const struct hash_probe *probe, size_t item)
{
	probe->index->slots[probe->slot] = (struct hash_slot){ probe->hash, (uint32_t)item + 1 };
	probe->index->used++;
}

bool hash_index_add(struct hash_index *index, uint64_t hash)
{
	struct hash_probe probe = hash_index_probe(index, hash);
	size_t upper_bits = hash >> 33;

	while (hash_probe_next(&probe))
		if (probe.item == upper_bits)
			return false;
	hash_probe_insert(&probe, upper_bits);
	return true;
}

void hash_index_free(struct hash_index *index)
{
	free(index->slots);
	*index = (struct hash_index){ 0 };
}
