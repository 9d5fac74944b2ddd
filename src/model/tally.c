#include "model/tally.h"

#include <stdlib.h>

#include "base/alloc.h"

struct tally tally_start(enum pane_kind kind, size_t counter_count, struct arena *arena)
{
	return (struct tally){ .kind = kind, .counter_count = counter_count, .arena = arena };
}

struct frame_row tally_blank_row(const struct tally *tally)
{
	return (struct frame_row){
		.key = row_key_blank(),
		.counts = arena_alloc(tally->arena, tally->counter_count, sizeof(struct count)),
	};
}

static size_t *find_slot(const struct tally *tally, const struct row_key *key)
{
	size_t mask = tally->slot_count - 1, at = row_key_hash(tally->kind, key) & mask;

	/* Samples are never merged, even when they are alike. */
	while (tally->slots[at] &&
	       (tally->kind == PANE_SAMPLE ||
		!row_key_same(tally->kind, &tally->rows[tally->slots[at] - 1].key, key)))
		at = (at + 1) & mask;
	return &tally->slots[at];
}

static void grow_index(struct tally *tally)
{
	free(tally->slots);
	tally->slot_count = tally->slot_count ? 4 * tally->slot_count : 64;
	tally->slots = xcalloc(tally->slot_count, sizeof(*tally->slots));
	for (size_t i = 0; i < tally->row_count; i++)
		*find_slot(tally, &tally->rows[i].key) = i + 1;
}

struct frame_row *tally_row(struct tally *tally, const struct row_key *key)
{
	size_t *slot;

	if (2 * tally->row_count >= tally->slot_count)
		grow_index(tally);
	slot = find_slot(tally, key);
	if (!*slot) {
		struct frame_row *row = ARRAY_PUSH(tally->rows, tally->row_count);

		*row = tally_blank_row(tally);
		row->key = *key;
		row->key.samples = 0;
		row_key_keep(&row->key, tally->arena);
		*slot = tally->row_count;
	}
	return &tally->rows[*slot - 1];
}

void tally_merge(const struct tally *tally, struct frame_row *sum, const struct frame_row *part)
{
	sum->key.samples += part->key.samples;
	sum->times[FORMULA_CAPACITY_SECONDS] += part->times[FORMULA_CAPACITY_SECONDS];
	sum->times[FORMULA_COUNTED_SECONDS] += part->times[FORMULA_COUNTED_SECONDS];
	for (size_t i = 0; i < tally->counter_count; i++)
		count_add_filled(&sum->counts[i], &part->counts[i]);
}

void tally_finish(struct tally *tally, struct frame_pane *pane)
{
	pane->rows = tally->rows;
	pane->row_count = tally->row_count;
	free(tally->slots);
	*tally = tally_start(tally->kind, tally->counter_count, tally->arena);
}
