#include "record/message.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/cpuset.h"
#include "base/text.h"

/* The bits of a number, with the sign extended. */
static uint64_t load_bits(const struct member *member, const void *place)
{
	uint64_t bits;

	if (member->type == MEMBER_BOOL)
		return *(const bool *)place;
	if (member->size == sizeof(bits)) {
		memcpy(&bits, place, sizeof(bits));
		return bits;
	}
	if (member->type == MEMBER_UNSIGNED)
		return *(const uint32_t *)place;
	return (uint64_t)(int64_t)(*(const int32_t *)place);
}

static void store_bits(const struct member *member, void *place, uint64_t bits)
{
	if (member->type == MEMBER_BOOL)
		*(bool *)place = bits;
	else if (member->size == sizeof(bits))
		memcpy(place, &bits, sizeof(bits));
	else
		*(uint32_t *)place = (uint32_t)bits;
}

static const char *word_at(const struct vocabulary *vocabulary, size_t index)
{
	size_t stride = vocabulary->stride ? vocabulary->stride : sizeof(*vocabulary->words);

	return *(const char *const *)((const char *)vocabulary->words + index * stride);
}

static void put_number(struct wire_buffer *buffer, const struct member *member, uint64_t bits)
{
	if (!member->list && bits == (member->type == MEMBER_ID ? UINT64_MAX : 0))
		return;
	if (member->type == MEMBER_ENUM)
		wire_put_text(buffer, member->field,
			      bits < member->vocabulary->count ? word_at(member->vocabulary, bits)
							       : "");
	else if (member->type == MEMBER_DOUBLE)
		wire_put_fixed64(buffer, member->field, bits);
	else if (member->type == MEMBER_SIGNED || member->type == MEMBER_ID)
		wire_put_varint(buffer, member->field, wire_from_signed(bits));
	else
		wire_put_varint(buffer, member->field, bits);
}

static void put_item(struct wire_buffer *buffer, const struct member *member, const void *place)
{
	char *list;

	switch (member->type) {
	case MEMBER_TEXT:
	case MEMBER_NAME:
	case MEMBER_INTERNED:
		if (*(const char *const *)place)
			wire_put_text(buffer, member->field, *(const char *const *)place);
		break;
	case MEMBER_CHARS:
		if (*(const char *)place)
			wire_put_text(buffer, member->field, place);
		break;
	case MEMBER_CPUSET:
		list = cpuset_format(place);
		wire_put_text(buffer, member->field, list);
		free(list);
		break;
	case MEMBER_STRUCT:
		message_put_nested(buffer, member->field, member->members, place);
		break;
	default:
		put_number(buffer, member, load_bits(member, place));
	}
}

void message_put(struct wire_buffer *buffer, const struct member *members, const void *object)
{
	for (const struct member *member = members; member->field; member++) {
		const char *items = (const char *)object + member->offset;
		size_t count = 1;

		if (member->list) {
			memcpy(&count, (const char *)object + member->count_offset, sizeof(count));
			/* cppcheck-suppress pointerSize */
			memcpy(&items, items, sizeof(const char *));
		}
		for (size_t i = 0; i < count; i++)
			put_item(buffer, member, items + i * member->size);
	}
}

void message_put_nested(struct wire_buffer *buffer, unsigned field, const struct member *members,
			const void *object)
{
	size_t begun = wire_begin(buffer, field);

	message_put(buffer, members, object);
	wire_end(buffer, begun);
}

static int find_word(const struct vocabulary *vocabulary, struct wire_span word)
{
	for (size_t i = 0; i < vocabulary->count; i++)
		if (strlen(word_at(vocabulary, i)) == word.size &&
		    memcmp(word_at(vocabulary, i), word.data, word.size) == 0)
			return (int)i;
	return vocabulary->unknown;
}

static bool get_text(const struct member *member, struct wire_span bytes, void *place,
		     struct arena *arena)
{
	char *text = memcpy(arena_alloc(arena, bytes.size + 1, 1), bytes.data, bytes.size);

	if (member->type == MEMBER_CPUSET)
		return cpuset_parse(text, place, NULL) == 0;
	if (member->type == MEMBER_CHARS)
		strncpy(place, text, member->size - 1);
	else
		*(const char **)place = member->type == MEMBER_INTERNED ? text_intern(text) : text;
	return true;
}

static bool get_item(const struct member *member, const struct wire_item *item, void *place,
		     struct arena *arena)
{
	switch (member->type) {
	case MEMBER_BOOL:
	case MEMBER_UNSIGNED:
		store_bits(member, place, item->number);
		return item->type == WIRE_VARINT;
	case MEMBER_SIGNED:
	case MEMBER_ID:
		store_bits(member, place, wire_to_signed(item->number));
		return item->type == WIRE_VARINT;
	case MEMBER_DOUBLE:
		store_bits(member, place, item->number);
		return item->type == WIRE_FIXED64;
	case MEMBER_ENUM:
		store_bits(member, place, (uint64_t)find_word(member->vocabulary, item->bytes));
		return item->type == WIRE_BYTES;
	case MEMBER_STRUCT:
		return item->type == WIRE_BYTES &&
		       message_get(item->bytes, member->members, place, arena);
	default:
		return item->type == WIRE_BYTES && get_text(member, item->bytes, place, arena);
	}
}

static bool get_list(struct wire_span span, const struct member *member, char *object,
		     struct arena *arena)
{
	size_t *count = (size_t *)(object + member->count_offset);
	size_t total = wire_count(span, member->field);
	struct wire_item item;
	char *items = NULL;

	if (total > MESSAGE_MAX_ITEMS || *count)
		return false;
	while (*count < total && wire_next(&span, &item)) {
		if (item.field != member->field)
			continue;
		if (member->list == LIST_HEAP)
			items = array_grow(items, *count, member->size);
		else if (!items)
			items = arena_alloc(arena, total, member->size);
		memcpy(object + member->offset, &items, sizeof(items));
		if (!get_item(member, &item, items + (*count)++ * member->size, arena))
			return false;
	}
	return true;
}

bool message_get(struct wire_span span, const struct member *members, void *object,
		 struct arena *arena)
{
	const struct member *member;
	struct wire_item item;

	for (member = members; member->field; member++) {
		void *place = (char *)object + member->offset;

		if (member->list) {
			if (!get_list(span, member, object, arena))
				return false;
		} else if (member->type == MEMBER_ID) {
			*(int *)place = -1;
		} else if (member->type == MEMBER_NAME) {
			*(const char **)place = "";
		}
	}
	while (wire_next(&span, &item)) {
		for (member = members; member->field && member->field != item.field;)
			member++;
		if (member->field && !member->list &&
		    !get_item(member, &item, (char *)object + member->offset, arena))
			return false;
	}
	return span.size == 0;
}
