#include "record/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/spool.h"
#include "base/text.h"
#include "record/codec.h"
#include "record/pack.h"

struct record_writer {
	struct file_place place;
	int fd;
	struct spool *spool;
	struct record_folder *folder; /* in place of those three */
	bool own_fd, created, begun, failed;
	bool setup_is_new, hide_cmdlines;
	uint32_t setup_crc;
	struct record_run run;
	struct wire_buffer contents, setup, record;
};

static struct record_writer *new_writer(const char *name)
{
	struct record_writer *writer = xcalloc(1, sizeof(*writer));

	writer->place = (struct file_place){ .path = name, .directory = AT_FDCWD };
	return writer;
}

static int open_file(struct record_writer *writer, const char *path, struct error *err)
{
	struct file_place *place = &writer->place;
	int result = file_place_find(path, place, err);

	if (result)
		return result;
	/* A pipe or a character device holds nothing that could be lost. */
	writer->created = !S_ISFIFO(place->type) && !S_ISCHR(place->type);
	writer->fd = file_place_open(place, writer->created ? O_CREAT | O_EXCL : 0, 0600, err);
	writer->own_fd = writer->fd >= 0;
	if (writer->fd == -EEXIST)
		return error_set(err, EEXIST, "%s exists, and a recording never replaces a file",
				 path);
	return writer->fd < 0 ? writer->fd : 0;
}

int record_writer_open(const char *path, struct record_writer **out, struct error *err)
{
	struct record_writer *writer = new_writer("standard output");
	int result;

	writer->fd = STDOUT_FILENO;
	result = text_equal(path, "-") ? 0 : open_file(writer, path, err);
	if (!result && isatty(writer->fd))
		result = error_set(err, EINVAL, "%s is a terminal: record to a file or a pipe",
				   writer->place.path);
	if (result) {
		record_writer_close(writer, NULL);
		return result;
	}
	/* By this a reader tells a growing recording from a cut one. */
	flock(writer->fd, LOCK_EX | LOCK_NB);
	writer->spool = spool_open(writer->fd);
	*out = writer;
	return 0;
}

struct record_writer *record_writer_of_descriptor(int fd)
{
	struct record_writer *writer = new_writer("memory");

	writer->spool = spool_open(writer->fd = fd);
	return writer;
}

int record_writer_open_folder(const char *path, const struct record_keep *keep,
			      struct record_writer **out, struct error *err)
{
	struct record_folder *folder;
	int result = record_folder_open(path, keep, &folder, err);

	if (result)
		return result;
	*out = new_writer(path);
	(*out)->folder = folder;
	return 0;
}

void record_writer_set_run(struct record_writer *writer, const struct record_run *run)
{
	writer->run = *run;
}

void record_writer_hide_cmdlines(struct record_writer *writer)
{
	writer->hide_cmdlines = true;
}

static int fail(struct record_writer *writer, int code, struct error *err)
{
	writer->failed = true;
	return error_set(err, code, "cannot record to %s: %s", writer->place.path,
			 code == ETIMEDOUT ? "its reader has stalled" : strerror(code));
}

static struct wire_span span_of(const struct wire_buffer *buffer)
{
	return (struct wire_span){ buffer->data, buffer->size };
}

static int pack(struct record_writer *writer, enum record_type type, struct wire_buffer *out,
		struct error *err)
{
	return pack_record(out, type, span_of(&writer->contents), &writer->setup_crc, err);
}

/* In one write, so that a killed run all but never leaves half a record. */
static int write_packed(struct record_writer *writer, const struct wire_buffer *packed,
			struct error *err)
{
	int result = spool_write(writer->spool, packed->data, packed->size);

	return result ? fail(writer, -result, err) : 0;
}

int record_write_setup(struct record_writer *writer, const struct setup *setup, struct error *err)
{
	int result;

	writer->contents.size = writer->setup.size = 0;
	writer->setup_is_new = true;
	if (!writer->begun && !writer->folder)
		pack_preamble(&writer->setup);
	codec_put_setup(&writer->contents, setup, &writer->run);
	result = pack(writer, RECORD_TYPE_SETUP, &writer->setup, err);
	if (result || writer->folder)
		return result;
	result = write_packed(writer, &writer->setup, err);
	writer->begun |= !result;
	return result;
}

int record_write_snapshot(struct record_writer *writer, const struct snapshot *snapshot,
			  struct error *err)
{
	int result;

	writer->contents.size = writer->record.size = 0;
	result = codec_put_snapshot(&writer->contents, snapshot, !writer->hide_cmdlines, err);
	if (result) {
		error_prefix(err, "cannot record to %s", writer->place.path);
		return result;
	}
	result = pack(writer, RECORD_TYPE_SNAPSHOT, &writer->record, err);
	if (result || !writer->folder)
		return result ? result : write_packed(writer, &writer->record, err);
	result = record_folder_append(writer->folder, span_of(&writer->setup), writer->setup_is_new,
				      span_of(&writer->record), err);
	writer->setup_is_new &= result != 0;
	return result;
}

int record_writer_close(struct record_writer *writer, struct error *err)
{
	int result = 0, drained;

	if (!writer)
		return 0;
	writer->contents.size = writer->record.size = 0;
	if (writer->begun && !writer->failed)
		result = pack(writer, RECORD_TYPE_END, &writer->record, err)
				 ?: write_packed(writer, &writer->record, err);
	drained = spool_close(writer->spool);
	if (drained && !writer->failed)
		result = fail(writer, -drained, err);
	/* A reader that took every interval and left has lost nothing. */
	if (result == -EPIPE)
		result = 0;
	if (writer->own_fd && close(writer->fd) < 0 && !result)
		result = fail(writer, errno, err);
	/* A run that never began must not stand in the way of the next try. */
	if (writer->own_fd && writer->created && !writer->begun)
		unlinkat(writer->place.directory, writer->place.name, 0);
	record_folder_close(writer->folder);
	file_place_close(&writer->place);
	free(writer->contents.data);
	free(writer->setup.data);
	free(writer->record.data);
	free(writer);
	return result;
}
