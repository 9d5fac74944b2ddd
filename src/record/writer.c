#include "record/writer.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "record/codec.h"
#include "record/layout.h"

struct record_writer {
	struct file_place place;
	int fd;
	bool created, begun, failed;
	uint32_t setup_crc;
	struct record_run run;
	struct wire_buffer contents, record;
};

static int open_file(struct record_writer *writer, const char *path, struct error *err)
{
	struct file_place *place = &writer->place;
	int result = file_place_find(path, place, err);

	if (result)
		return result;
	/* A pipe or a character device holds nothing that could be lost. */
	writer->created = !S_ISFIFO(place->type) && !S_ISCHR(place->type);
	writer->fd = file_place_open(place, writer->created ? O_CREAT | O_EXCL : 0, 0600, err);
	if (writer->fd == -EEXIST)
		return error_set(err, EEXIST, "%s exists, and a recording never replaces a file",
				 path);
	return writer->fd < 0 ? writer->fd : 0;
}

int record_writer_open(const char *path, struct record_writer **out, struct error *err)
{
	struct record_writer *writer = xcalloc(1, sizeof(*writer));
	bool standard = text_equal(path, "-");
	int result;

	writer->place = (struct file_place){ .path = "standard output", .directory = AT_FDCWD };
	writer->fd = standard ? STDOUT_FILENO : -1;
	result = standard ? 0 : open_file(writer, path, err);
	if (!result && isatty(writer->fd))
		result = error_set(err, EINVAL, "%s is a terminal: record to a file or a pipe",
				   writer->place.path);
	if (result)
		record_writer_close(writer, NULL);
	else
		*out = writer;
	return result;
}

void record_writer_set_run(struct record_writer *writer, const struct record_run *run)
{
	writer->run = *run;
}

static int fail(struct record_writer *writer, int code, struct error *err)
{
	writer->failed = true;
	return error_set(err, code, "cannot record to %s: %s", writer->place.path, strerror(code));
}

/* In one write, so that a killed run all but never leaves half a record. */
static int write_record(struct record_writer *writer, enum record_type type, struct error *err)
{
	struct record_head head = { RECORD_MARK, htole32(type) };
	uLongf stored_size = compressBound(writer->contents.size);
	uint8_t *record = wire_reserve(&writer->record, sizeof(head) + stored_size);
	uint32_t crc;
	int result;

	if (stored_size > record_size_limit(type))
		return error_set(err, EFBIG, "cannot record %zu bytes at once: the limit is %u",
				 writer->contents.size, record_size_limit(type));
	if (compress2(record + sizeof(head), &stored_size, writer->contents.data,
		      writer->contents.size, Z_BEST_SPEED) != Z_OK)
		return fail(writer, ENOMEM, err);
	crc = (uint32_t)crc32_z(0, record + sizeof(head), stored_size);
	head.stored_size = htole32((uint32_t)stored_size);
	head.size = htole32((uint32_t)writer->contents.size);
	head.setup_crc = htole32(writer->setup_crc);
	head.stored_crc = htole32(crc);
	head.head_crc = htole32(
		(uint32_t)crc32_z(0, (const Bytef *)&head, offsetof(struct record_head, head_crc)));
	memcpy(record, &head, sizeof(head));
	if (type == RECORD_TYPE_SETUP)
		writer->setup_crc = crc;
	result = file_write_all(writer->fd, record, sizeof(head) + stored_size);
	return result ? fail(writer, -result, err) : 0;
}

int record_write_setup(struct record_writer *writer, const struct setup *setup, struct error *err)
{
	if (!writer->begun) {
		struct record_preamble preamble = { RECORD_MAGIC, htole32(RECORD_VERSION) };
		int result = file_write_all(writer->fd, &preamble, sizeof(preamble));

		if (result)
			return fail(writer, -result, err);
		writer->begun = true;
	}
	writer->contents.size = 0;
	codec_put_setup(&writer->contents, setup, &writer->run);
	return write_record(writer, RECORD_TYPE_SETUP, err);
}

int record_write_snapshot(struct record_writer *writer, const struct snapshot *snapshot,
			  struct error *err)
{
	int result;

	writer->contents.size = 0;
	result = codec_put_snapshot(&writer->contents, snapshot, err);
	if (!result)
		return write_record(writer, RECORD_TYPE_SNAPSHOT, err);
	error_prefix(err, "cannot record to %s", writer->place.path);
	return result;
}

int record_writer_close(struct record_writer *writer, struct error *err)
{
	int result = 0;

	if (!writer)
		return 0;
	writer->contents.size = 0;
	if (writer->begun && !writer->failed)
		result = write_record(writer, RECORD_TYPE_END, err);
	/* A reader that took every interval and left has lost nothing. */
	if (result == -EPIPE)
		result = 0;
	if (writer->fd >= 0 && writer->fd != STDOUT_FILENO && close(writer->fd) < 0 && !result)
		result = fail(writer, errno, err);
	/* A run that never began must not stand in the way of the next try. */
	if (writer->fd >= 0 && writer->created && !writer->begun)
		unlinkat(writer->place.directory, writer->place.name, 0);
	file_place_close(&writer->place);
	free(writer->contents.data);
	free(writer->record.data);
	free(writer);
	return result;
}
