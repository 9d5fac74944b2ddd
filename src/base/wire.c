#include "base/wire.h"

#include <endian.h>
#include <string.h>

#include "base/alloc.h"

#define VARINT_MAX_SIZE 10

uint8_t *wire_reserve(struct wire_buffer *buffer, size_t size)
{
	if (!buffer->data || buffer->capacity - buffer->size < size) {
		buffer->capacity = buffer->size + buffer->size / 2 + size;
		buffer->data = xreallocarray(buffer->data, buffer->capacity, 1);
	}
	return buffer->data + buffer->size;
}

static size_t encode_varint(uint8_t *out, uint64_t number)
{
	size_t size = 0;

	for (; number >= 0x80; number >>= 7)
		out[size++] = (uint8_t)(number | 0x80);
	out[size++] = (uint8_t)number;
	return size;
}

static void put_number(struct wire_buffer *buffer, uint64_t number)
{
	uint8_t *out = wire_reserve(buffer, VARINT_MAX_SIZE);

	buffer->size += encode_varint(out, number);
}

static void put_bytes(struct wire_buffer *buffer, const void *data, size_t size)
{
	memcpy(wire_reserve(buffer, size), data, size);
	buffer->size += size;
}

void wire_put_varint(struct wire_buffer *buffer, unsigned field, uint64_t number)
{
	put_number(buffer, field << 3 | WIRE_VARINT);
	put_number(buffer, number);
}

void wire_put_fixed64(struct wire_buffer *buffer, unsigned field, uint64_t number)
{
	uint64_t little = htole64(number);

	put_number(buffer, field << 3 | WIRE_FIXED64);
	put_bytes(buffer, &little, sizeof(little));
}

void wire_put_text(struct wire_buffer *buffer, unsigned field, const char *text)
{
	size_t length = strlen(text);

	put_number(buffer, field << 3 | WIRE_BYTES);
	put_number(buffer, length);
	put_bytes(buffer, text, length);
}

/* Leaves one byte for the length, which is nearly always enough. */
size_t wire_begin(struct wire_buffer *buffer, unsigned field)
{
	put_number(buffer, field << 3 | WIRE_BYTES);
	put_number(buffer, 0);
	return buffer->size;
}

void wire_end(struct wire_buffer *buffer, size_t begun)
{
	uint8_t prefix[VARINT_MAX_SIZE];
	size_t length = buffer->size - begun, extra = encode_varint(prefix, length) - 1;

	if (extra) {
		wire_reserve(buffer, extra);
		memmove(buffer->data + begun + extra, buffer->data + begun, length);
		buffer->size += extra;
	}
	memcpy(buffer->data + begun - 1, prefix, extra + 1);
}

static bool take_bytes(struct wire_span *span, uint64_t size, struct wire_span *taken)
{
	if (size > span->size)
		return false;
	*taken = (struct wire_span){ span->data, size };
	span->data += size;
	span->size -= size;
	return true;
}

static bool take_varint(struct wire_span *span, uint64_t *number)
{
	*number = 0;
	for (unsigned shift = 0; span->size && shift < 64; shift += 7) {
		uint8_t byte = *span->data++;

		span->size--;
		*number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

static bool take_fixed(struct wire_span *span, size_t size, uint64_t *number)
{
	struct wire_span bytes;
	uint64_t little = 0;

	if (!take_bytes(span, size, &bytes))
		return false;
	memcpy(&little, bytes.data, size);
	*number = le64toh(little);
	return true;
}

static bool take_value(struct wire_span *span, struct wire_item *item)
{
	uint64_t size;

	switch (item->type) {
	case WIRE_VARINT:
		return take_varint(span, &item->number);
	case WIRE_FIXED64:
		return take_fixed(span, 8, &item->number);
	case WIRE_FIXED32:
		return take_fixed(span, 4, &item->number);
	case WIRE_BYTES:
		return take_varint(span, &size) && take_bytes(span, size, &item->bytes);
	}
	return false;
}

bool wire_next(struct wire_span *span, struct wire_item *item)
{
	struct wire_span rest = *span;
	uint64_t tag;

	if (!take_varint(&rest, &tag))
		return false;
	*item = (struct wire_item){ .field = tag >> 3, .type = tag & 7, .bytes.data = rest.data };
	if (!take_value(&rest, item))
		return false;
	*span = rest;
	return true;
}

size_t wire_count(struct wire_span span, unsigned field)
{
	struct wire_item item;
	size_t count = 0;

	while (wire_next(&span, &item))
		count += item.field == field;
	return count;
}

void wire_append(struct wire_buffer *buffer, const void *data, size_t size)
{
	if (size)
		memcpy(wire_reserve(buffer, size), data, size);
	buffer->size += size;
}
