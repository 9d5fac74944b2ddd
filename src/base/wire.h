#ifndef PMTOP_BASE_WIRE_H
#define PMTOP_BASE_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Numbered fields in the encoding of Protocol Buffers, which lets a reader skip unknown ones. */

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

/* Zeroed, it is empty. The owner frees `data`. */
struct wire_buffer {
	uint8_t *data;
	size_t size, capacity;
};

/* Makes room for `size` more bytes, and returns where they go. */
uint8_t *wire_reserve(struct wire_buffer *buffer, size_t size);

void wire_append(struct wire_buffer *buffer, const void *data, size_t size);

void wire_put_varint(struct wire_buffer *buffer, unsigned field, uint64_t number);
void wire_put_fixed64(struct wire_buffer *buffer, unsigned field, uint64_t number);
void wire_put_text(struct wire_buffer *buffer, unsigned field, const char *text);

/* What is put between the two calls becomes one nested field. */
size_t wire_begin(struct wire_buffer *buffer, unsigned field);
void wire_end(struct wire_buffer *buffer, size_t begun);

struct wire_span {
	const uint8_t *data;
	size_t size;
};

struct wire_item {
	uint64_t field;
	enum wire_type type;
	uint64_t number;	/* 0 for WIRE_BYTES */
	struct wire_span bytes; /* empty for the others */
};

/* Takes the next field off the span. False at the end, or at a fault, which leaves bytes over. */
bool wire_next(struct wire_span *span, struct wire_item *item);
size_t wire_count(struct wire_span span, unsigned field);

/* Zigzag: small numbers of either sign stay short. */
static inline uint64_t wire_from_signed(uint64_t bits)
{
	return bits << 1 ^ (0 - (bits >> 63));
}

static inline uint64_t wire_to_signed(uint64_t number)
{
	return number >> 1 ^ (0 - (number & 1));
}

#endif
