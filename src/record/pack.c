#include "record/pack.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <zlib.h>

void pack_preamble(struct wire_buffer *out)
{
	struct record_preamble preamble = { RECORD_MAGIC, htole32(RECORD_VERSION) };

	wire_append(out, &preamble, sizeof(preamble));
}

int pack_record(struct wire_buffer *out, enum record_type type, struct wire_span contents,
		uint32_t *setup_crc, struct error *err)
{
	struct record_head head = { RECORD_MARK, htole32(type) };
	uLongf stored_size = compressBound(contents.size);
	uint8_t *record;
	uint32_t crc;

	if (stored_size > record_size_limit(type))
		return error_set(err, EFBIG, "cannot record %zu bytes at once: the limit is %u",
				 contents.size, record_size_limit(type));
	record = wire_reserve(out, sizeof(head) + stored_size);
	if (compress2(record + sizeof(head), &stored_size, contents.data, contents.size,
		      Z_DEFAULT_COMPRESSION) != Z_OK)
		return error_set(err, ENOMEM, "cannot record: out of memory");
	crc = (uint32_t)crc32_z(0, record + sizeof(head), stored_size);
	head.stored_size = htole32((uint32_t)stored_size);
	head.size = htole32((uint32_t)contents.size);
	head.setup_crc = htole32(*setup_crc);
	head.stored_crc = htole32(crc);
	head.head_crc = htole32(
		(uint32_t)crc32_z(0, (const Bytef *)&head, offsetof(struct record_head, head_crc)));
	memcpy(record, &head, sizeof(head));
	out->size += sizeof(head) + stored_size;
	if (type == RECORD_TYPE_SETUP)
		*setup_crc = crc;
	return 0;
}
