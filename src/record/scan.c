#include "record/scan.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <zlib.h>

/* No deflate stream grows more than this. */
#define MAX_INFLATION 1032
#define PEEK_BYTES 1024

static int view(struct source *source, uint64_t offset, size_t size, struct wire_span *bytes,
		struct error *err)
{
	int result = source_view(source, offset, size, bytes);

	return result ? error_set(err, -result, "%s", strerror(-result)) : 0;
}

static bool may_begin(struct wire_span bytes, const char *text)
{
	size_t length = strlen(text);

	return memcmp(bytes.data, text, bytes.size < length ? bytes.size : length) == 0;
}

/* One stands at the start, and wherever recordings were joined. Returns 1 if it passes one. */
static int pass_preamble(struct source *source, struct scan_cursor *cursor, struct error *err)
{
	struct record_preamble preamble;
	struct wire_span bytes;
	int result = view(source, cursor->offset, sizeof(preamble), &bytes, err);

	if (result)
		return result;
	if (!may_begin(bytes, RECORD_MAGIC))
		return cursor->offset ? 0 : error_set(err, EINVAL, "not a pmtop recording");
	if (bytes.size < sizeof(preamble))
		return 0;
	memcpy(&preamble, bytes.data, sizeof(preamble));
	if (le32toh(preamble.version) != RECORD_VERSION)
		return error_set(err, ENOTSUP,
				 "format version %" PRIu32 ", but this pmtop reads version %d: "
				 "use a newer pmtop",
				 le32toh(preamble.version), RECORD_VERSION);
	cursor->offset += sizeof(preamble);
	return 1;
}

static bool decode_head(const uint8_t *bytes, struct record_head *head)
{
	memcpy(head, bytes, sizeof(*head));
	head->type = le32toh(head->type);
	head->stored_size = le32toh(head->stored_size);
	head->size = le32toh(head->size);
	head->setup_crc = le32toh(head->setup_crc);
	head->stored_crc = le32toh(head->stored_crc);
	head->head_crc = le32toh(head->head_crc);
	return memcmp(head->mark, RECORD_MARK, sizeof(head->mark)) == 0 &&
	       head->head_crc == crc32_z(0, bytes, offsetof(struct record_head, head_crc));
}

/* A file is asked for the record's last byte alone, which keeps a walk cheap. */
static int check_whole(struct source *source, uint64_t offset, const struct record_head *head,
		       struct error *err)
{
	uint32_t limit = record_size_limit(head->type);
	uint32_t length = head->size > head->stored_size ? head->size : head->stored_size;
	size_t size = sizeof(*head) + head->stored_size, skipped = source->seekable ? size - 1 : 0;
	struct wire_span bytes;
	int result;

	if (length > limit)
		return error_set(err, EFBIG,
				 "the record at byte %" PRIu64 " has a length of %" PRIu32
				 ", past the limit of %" PRIu32,
				 offset, length, limit);
	result = view(source, offset + skipped, size - skipped, &bytes, err);
	if (result)
		return result;
	return bytes.size < size - skipped ? SCAN_CUT : SCAN_RECORD;
}

int scan_find(struct source *source, struct scan_cursor *cursor, struct record_head *head,
	      struct error *err)
{
	struct wire_span bytes;
	const uint8_t *mark;
	int result;

	do
		result = pass_preamble(source, cursor, err);
	while (result > 0);
	if (!result)
		result = view(source, cursor->offset, sizeof(*head), &bytes, err);
	if (result)
		return result;
	if (!bytes.size)
		return SCAN_END;
	if (bytes.size >= sizeof(*head) && decode_head(bytes.data, head))
		return check_whole(source, cursor->offset, head, err);
	if (bytes.size < sizeof(*head) &&
	    (may_begin(bytes, RECORD_MARK) || may_begin(bytes, RECORD_MAGIC)))
		return SCAN_CUT;
	mark = memchr(bytes.data + 1, (uint8_t)RECORD_MARK[0], bytes.size - 1);
	cursor->offset += mark ? (size_t)(mark - bytes.data) : bytes.size;
	return SCAN_SKIPPED;
}

void scan_pass(struct scan_cursor *cursor, const struct record_head *head)
{
	if (head->type == RECORD_TYPE_SETUP)
		cursor->setup_offset = cursor->offset;
	cursor->snapshot_count += head->type == RECORD_TYPE_SNAPSHOT;
	cursor->offset += sizeof(*head) + head->stored_size;
}

int64_t scan_peek_time(struct source *source, uint64_t offset, const struct record_head *head)
{
	uint8_t first[16];
	z_stream stream = { .next_out = first, .avail_out = sizeof(first) };
	struct wire_span stored;
	struct wire_item item;

	if (view(source, offset + sizeof(*head),
		 head->stored_size < PEEK_BYTES ? head->stored_size : PEEK_BYTES, &stored, NULL) ||
	    inflateInit(&stream) != Z_OK)
		return 0;
	stream.next_in = (Bytef *)stored.data;
	stream.avail_in = (uInt)stored.size;
	inflate(&stream, Z_SYNC_FLUSH);
	inflateEnd(&stream);
	stored = (struct wire_span){ first, sizeof(first) - stream.avail_out };
	return wire_next(&stored, &item) && item.field == 1 ? (int64_t)wire_to_signed(item.number)
							    : 0;
}

int scan_unpack(struct source *source, uint64_t offset, const struct record_head *head,
		struct wire_buffer *contents, struct error *err)
{
	struct wire_span stored;
	uLongf size = head->size;
	int result = view(source, offset + sizeof(*head), head->stored_size, &stored, err);

	if (result)
		return result;
	if (stored.size < head->stored_size ||
	    crc32_z(0, stored.data, head->stored_size) != head->stored_crc)
		return error_set(err, EBADMSG, "a wrong checksum");
	contents->size = 0;
	if (size / MAX_INFLATION > head->stored_size ||
	    uncompress(wire_reserve(contents, head->size), &size, stored.data, head->stored_size) !=
		    Z_OK ||
	    size != head->size)
		return error_set(err, EBADMSG, "a record that does not inflate");
	contents->size = size;
	return 0;
}
