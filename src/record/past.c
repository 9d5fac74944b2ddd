#include "record/past.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "record/codec.h"

/* About what a setup takes, so that changing the view often cannot pass the bound. */
#define SETUP_BYTES ((size_t)256 << 10)

#define FASTEST_LEVEL 1
/* With cold caches, compressing one interval takes as long as several, so these many wait. */
#define MOST_PLAIN_COUNT 8
#define MOST_PLAIN_BYTES ((size_t)128 << 10)

struct kept {
	struct setup *setup;
	uint8_t *data;
	size_t stored_size, size; /* the latter once inflated; 0 if it is stored as it is */
	int64_t time_ns;
	uint64_t interval_ns;
};

struct past {
	struct kept *kept;
	size_t count, bytes;
	uint64_t first, span_ns;
	struct setup **setups; /* the oldest first */
	size_t setup_count;
	struct libdeflate_compressor *compressor; /* NULL until it is needed */
};

struct past *past_new(void)
{
	return xcalloc(1, sizeof(struct past));
}

void past_free(struct past *past)
{
	for (size_t i = 0; i < past->count; i++)
		free(past->kept[i].data);
	for (size_t i = 0; i < past->setup_count; i++)
		setup_free(past->setups[i]);
	libdeflate_free_compressor(past->compressor);
	free(past->kept);
	free(past->setups);
	free(past);
}

void past_use(struct past *past, struct setup *setup)
{
	*ARRAY_PUSH(past->setups, past->setup_count) = setup;
}

static void free_unused_setups(struct past *past, const struct setup *shown)
{
	size_t left = 0;

	for (size_t i = 0; i < past->setup_count; i++) {
		bool used = past->setups[i] == shown || i + 1 == past->setup_count;

		for (size_t j = 0; !used && j < past->count; j++)
			used = past->kept[j].setup == past->setups[i];
		if (used)
			past->setups[left++] = past->setups[i];
		else
			setup_free(past->setups[i]);
	}
	past->setup_count = left;
}

static void forget_oldest(struct past *past, const struct setup *shown)
{
	size_t bytes = past->setup_count * SETUP_BYTES, gone = 0;

	for (; gone + 1 < past->count &&
	       (past->bytes + bytes > PAST_MAX_BYTES ||
		past->span_ns - past->kept[gone].interval_ns >= PAST_MAX_NS);
	     gone++) {
		past->bytes -= past->kept[gone].stored_size + sizeof(struct kept);
		past->span_ns -= past->kept[gone].interval_ns;
		free(past->kept[gone].data);
		bytes -= past->kept[gone].setup != past->kept[gone + 1].setup ? SETUP_BYTES : 0;
	}
	past->count -= gone;
	past->first += gone;
	memmove(past->kept, past->kept + gone, past->count * sizeof(*past->kept));
	free_unused_setups(past, shown);
}

static void deflate_one(struct past *past, struct kept *kept)
{
	size_t room = libdeflate_deflate_compress_bound(past->compressor, kept->stored_size);
	uint8_t *data = xreallocarray(NULL, room, 1);

	kept->size = kept->stored_size;
	kept->stored_size =
		libdeflate_deflate_compress(past->compressor, kept->data, kept->size, data, room);
	past->bytes = past->bytes - kept->size + kept->stored_size;
	free(kept->data);
	kept->data = xreallocarray(data, kept->stored_size, 1);
}

static void compress_newest(struct past *past)
{
	size_t first = past->count, bytes = 0;

	while (first && !past->kept[first - 1].size)
		bytes += past->kept[--first].stored_size;
	if (past->count - first < MOST_PLAIN_COUNT && bytes < MOST_PLAIN_BYTES)
		return;
	if (!past->compressor)
		past->compressor = libdeflate_alloc_compressor(FASTEST_LEVEL);
	for (; past->compressor && first < past->count; first++)
		deflate_one(past, &past->kept[first]);
}

void past_add(struct past *past, const struct snapshot *snapshot, struct setup *setup,
	      const struct setup *shown)
{
	struct wire_buffer contents = { 0 };

	if (codec_put_snapshot(&contents, snapshot, true, NULL)) {
		free(contents.data);
		return;
	}
	*ARRAY_PUSH(past->kept, past->count) =
		(struct kept){ setup, contents.data, contents.size, .time_ns = snapshot->time_ns,
			       .interval_ns = snapshot->interval_ns };
	past->bytes += contents.size + sizeof(struct kept);
	past->span_ns += snapshot->interval_ns;
	compress_newest(past);
	forget_oldest(past, shown);
}

uint64_t past_first(const struct past *past)
{
	return past->first;
}

uint64_t past_end(const struct past *past)
{
	return past->first + past->count;
}

int64_t past_time_ns(const struct past *past, uint64_t number)
{
	return past->kept[number - past->first].time_ns;
}

struct snapshot *past_get(const struct past *past, uint64_t number, struct setup **setup)
{
	const struct kept *kept = &past->kept[number - past->first];
	uint8_t *contents = kept->size ? xreallocarray(NULL, kept->size, 1) : NULL;
	struct wire_span span = { contents ? contents : kept->data,
				  contents ? kept->size : kept->stored_size };
	struct snapshot *snapshot = NULL;
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();

	if (!contents ||
	    (decompressor &&
	     libdeflate_deflate_decompress(decompressor, kept->data, kept->stored_size, contents,
					   kept->size, NULL) == LIBDEFLATE_SUCCESS))
		codec_get_snapshot(span, kept->setup->plan->counter_count, &snapshot, NULL);
	libdeflate_free_decompressor(decompressor);
	free(contents);
	*setup = kept->setup;
	return snapshot ? snapshot : snapshot_new(kept->setup->plan->counter_count);
}

int past_write(const struct past *past, struct record_writer *writer, struct error *err)
{
	struct setup *written = NULL, *setup;
	int result = 0;

	for (uint64_t number = past->first; !result && number < past_end(past); number++) {
		struct snapshot *snapshot = past_get(past, number, &setup);

		if (setup != written)
			result = record_write_setup(writer, written = setup, err);
		result = result ? result : record_write_snapshot(writer, snapshot, err);
		snapshot_free(snapshot);
	}
	return result;
}
