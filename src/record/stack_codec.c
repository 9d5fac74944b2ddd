#include "record/stack_codec.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "record/codec.h"
#include "record/words.h"

enum {
	SNAPSHOT_NAME = 16,
	SNAPSHOT_FRAME = 17,
};

struct coded_frame {
	uint32_t parent_distance; /* how many frames back its caller is; 0 at a root */
	uint32_t symbol, object;  /* the numbers of their names, from 0 */
	enum stack_frame_kind kind;
};

static const struct member frame_members[] = {
	{ MEMBER(1, UNSIGNED, coded_frame, parent_distance) },
	{ MEMBER(2, UNSIGNED, coded_frame, symbol) },
	{ MEMBER(3, UNSIGNED, coded_frame, object) },
	{ MEMBER(4, ENUM, coded_frame, kind), .vocabulary = &frame_kind_words },
	{ 0 },
};

struct names {
	const char **items;
	size_t count;
	struct hash_index index;
};

/* A table holds each name once, so its address identifies it. */
static uint32_t put_name(struct wire_buffer *buffer, struct names *names, const char *name)
{
	struct hash_probe probe = hash_index_probe(&names->index, hash_word(1, (uintptr_t)name));

	while (hash_probe_next(&probe))
		if (names->items[probe.item] == name)
			return (uint32_t)probe.item;
	hash_probe_insert(&probe, names->count);
	*ARRAY_PUSH(names->items, names->count) = name;
	wire_put_text(buffer, SNAPSHOT_NAME, name);
	return (uint32_t)names->count - 1;
}

void codec_put_stacks(struct wire_buffer *buffer, const struct stack_table *stacks)
{
	struct names names = { 0 };

	for (size_t i = 0; i < stack_table_count(stacks); i++) {
		const struct stack_node *node = stack_table_at(stacks, i);
		struct coded_frame frame = { node->parent ? node->index - node->parent->index : 0,
					     .kind = node->kind };

		frame.symbol = put_name(buffer, &names, node->symbol);
		frame.object = put_name(buffer, &names, node->object);
		message_put_nested(buffer, SNAPSHOT_FRAME, frame_members, &frame);
	}
	free(names.items);
	hash_index_free(&names.index);
}

static bool get_frame(struct wire_span span, const struct names *names, struct snapshot *snapshot,
		      struct stack_nodes *nodes)
{
	const struct stack_node *parent = NULL;
	struct coded_frame frame = { 0 };

	if (!message_get(span, frame_members, &frame, &snapshot->arena) ||
	    frame.parent_distance > nodes->count || frame.symbol >= names->count ||
	    frame.object >= names->count || nodes->count == CODEC_MAX_FRAMES)
		return false;
	if (frame.parent_distance)
		parent = nodes->items[nodes->count - frame.parent_distance];
	*ARRAY_PUSH(nodes->items, nodes->count) =
		stack_push(snapshot_stacks(snapshot), parent, names->items[frame.symbol],
			   names->items[frame.object], frame.kind);
	return true;
}

bool codec_get_stacks(struct wire_span span, struct snapshot *snapshot, struct stack_nodes *nodes)
{
	struct names names = { 0 };
	struct arena arena = { 0 };
	struct wire_item item;
	bool sound = true;

	while (sound && wire_next(&span, &item)) {
		size_t size = item.bytes.size < CODEC_MAX_NAME ? item.bytes.size : CODEC_MAX_NAME;

		if (item.field == SNAPSHOT_FRAME)
			sound = get_frame(item.bytes, &names, snapshot, nodes);
		else if (item.field == SNAPSHOT_NAME && (sound = item.type == WIRE_BYTES))
			*ARRAY_PUSH(names.items, names.count) =
				memcpy(arena_alloc(&arena, size + 1, 1), item.bytes.data, size);
	}
	free(names.items);
	arena_free(&arena);
	return sound;
}
