#include "record/reader.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "record/codec.h"
#include "record/scan.h"

#define LANDMARKS 1024
#define SURVEY_STEPS 2000
#define KEEP_READING (RECORD_END + 1)

/* Where every `stride`th snapshot begins. The stride doubles whenever the places run out. */
struct survey {
	struct scan_cursor cursor;
	struct scan_cursor landmarks[LANDMARKS];
	uint64_t stride;
	bool done;
};

struct damage {
	struct error first;
	uint64_t count;
	uint64_t end; /* what lies before was counted, in case a seek brings it round again */
	bool unshown; /* the next snapshot must say that something is missing before it */
};

struct record_reader {
	struct source source;
	struct wire_buffer contents;
	struct scan_cursor cursor;
	uint64_t index;
	struct source_part *parts; /* of a folder */
	bool may_be_open; /* a missing end is no damage: it is a recorder's, or still being written
			   */
	bool closed;	  /* the last record was an end */

	struct setup *setup;
	struct record_run run;
	uint32_t setup_crc;
	bool setup_due; /* after a seek */

	struct survey survey;
	struct damage damage;
};

struct record_reader *record_reader_new(int fd)
{
	struct record_reader *reader = xcalloc(1, sizeof(*reader));

	source_init(&reader->source, fd);
	reader->survey.stride = 1;
	reader->survey.done = !reader->source.seekable;
	if (reader->source.seekable && flock(fd, LOCK_SH | LOCK_NB))
		reader->may_be_open = errno == EWOULDBLOCK;
	else if (reader->source.seekable)
		flock(fd, LOCK_UN);
	return reader;
}

struct record_reader *record_reader_after(int fd, const void *bytes, size_t size)
{
	struct record_reader *reader = record_reader_new(fd);

	if (reader->source.seekable)
		reader->source.origin -= size;
	else
		wire_append(&reader->source.window, bytes, size);
	return reader;
}

static bool begins_as_recording(int fd, uint64_t *size)
{
	char magic[sizeof(RECORD_MAGIC) - 1];
	struct stat status;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return false;
	*size = (uint64_t)status.st_size;
	return pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
	       memcmp(magic, RECORD_MAGIC, sizeof(magic)) == 0;
}

bool record_is_recording(const char *path)
{
	struct stat status;
	int fd = stat(path, &status) || !S_ISREG(status.st_mode)
			 ? -1
			 : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	bool begins = fd >= 0 && begins_as_recording(fd, &(uint64_t){ 0 });

	if (fd >= 0)
		close(fd);
	return begins;
}

/* All are opened now, so that a recorder may delete them meanwhile. */
int record_reader_of_folder(int directory, struct record_reader **out, struct error *err)
{
	struct dirent **entries = NULL;
	int entry_count = scandirat(directory, ".", &entries, NULL, versionsort), result = 0;
	struct source_part *parts = NULL;
	uint64_t offset = 0, size = 0;
	size_t count = 0;

	for (int i = 0; i < entry_count; i++) {
		const char *name = entries[i]->d_name;
		bool wanted = !result && text_ends_with(name, RECORD_SUFFIX);
		int fd = wanted ? openat(directory, name,
					 O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
				: -1;

		if (wanted && fd < 0 && errno != ENOENT)
			result = error_from_errno(err, "%s", name);
		if (fd >= 0 && begins_as_recording(fd, &size)) {
			*ARRAY_PUSH(parts, count) = (struct source_part){ fd, offset };
			offset += size;
		} else if (fd >= 0) {
			close(fd);
		}
		free(entries[i]);
	}
	free(entries);
	if (!count)
		return result ? result
			      : error_set(
					err, ENOENT,
					"the folder has no recording that ends in " RECORD_SUFFIX);
	*out = record_reader_new(parts->fd);
	(*out)->source.parts = (*out)->parts = parts;
	(*out)->source.part_count = count;
	(*out)->may_be_open = true;
	return result;
}

struct record_reader *record_reader_twin(const struct record_reader *reader)
{
	struct record_reader *twin = record_reader_new(reader->source.fd);

	twin->source.origin = reader->source.origin;
	twin->source.parts = reader->source.parts;
	twin->source.part_count = reader->source.part_count;
	return twin;
}

void record_reader_free(struct record_reader *reader)
{
	if (!reader)
		return;
	for (size_t i = 0; reader->parts && i < reader->source.part_count; i++)
		close(reader->parts[i].fd);
	free(reader->parts);
	if (reader->setup)
		setup_free(reader->setup);
	source_free(&reader->source);
	free(reader->contents.data);
	free(reader);
}

/* Without a setup nothing can be shown, so damage there is the end. */
static int note_damage(struct record_reader *reader, uint64_t offset, const char *what,
		       struct error *err)
{
	struct damage *damage = &reader->damage;
	uint64_t count = reader->cursor.snapshot_count;

	if (!reader->setup)
		return error_set(err, EBADMSG, "damaged before its first interval: %s", what);
	if (!damage->count)
		error_format(&damage->first,
			     "damaged at byte %" PRIu64 ", after %" PRIu64 " interval%s: %s",
			     offset, count, count == 1 ? "" : "s", what);
	if (offset >= damage->end) {
		damage->count += !damage->unshown || !damage->count;
		damage->end = offset + 1;
	}
	damage->unshown = true;
	return KEEP_READING;
}

static int take_setup(struct record_reader *reader, const struct record_head *head,
		      struct error *err)
{
	struct wire_span span = { reader->contents.data, reader->contents.size };
	struct record_run run;
	struct setup *setup;
	int result;

	if (reader->setup && head->stored_crc == reader->setup_crc)
		return KEEP_READING;
	result = codec_get_setup(span, &setup, &run, err);
	if (result)
		return result;
	if (reader->setup)
		setup_free(reader->setup);
	reader->setup = setup;
	reader->run = run;
	reader->setup_crc = head->stored_crc;
	return RECORD_SETUP;
}

static int take_snapshot(struct record_reader *reader, const struct record_head *head,
			 struct snapshot **snapshot, struct error *err)
{
	struct wire_span span = { reader->contents.data, reader->contents.size };
	int result;

	if (!reader->setup || head->setup_crc != reader->setup_crc)
		return error_set(err, EBADMSG, "an interval whose list of events is lost");
	result = codec_get_snapshot(span, reader->setup->plan->counter_count, snapshot, err);
	if (result)
		return result;
	if (reader->damage.unshown)
		snapshot_add_note(*snapshot, -1, "the recording is damaged before this interval");
	reader->damage.unshown = false;
	reader->index = reader->cursor.snapshot_count;
	return RECORD_SNAPSHOT;
}

static int take_record(struct record_reader *reader, uint64_t offset,
		       const struct record_head *head, struct snapshot **snapshot,
		       struct error *err)
{
	struct error why;
	int result = scan_unpack(&reader->source, offset, head, &reader->contents, &why);

	if (!result && head->type == RECORD_TYPE_SETUP)
		result = take_setup(reader, head, &why);
	else if (!result && head->type == RECORD_TYPE_SNAPSHOT)
		result = take_snapshot(reader, head, snapshot, &why);
	else if (!result)
		return KEEP_READING;
	if (result == -EBADMSG)
		return note_damage(reader, offset, why.text, err);
	return result < 0 ? error_set(err, -result, "%s", why.text) : result;
}

static int reload_setup(struct record_reader *reader, struct error *err)
{
	struct scan_cursor cursor = { .offset = reader->cursor.setup_offset };
	struct record_head head;

	reader->setup_due = false;
	if (scan_find(&reader->source, &cursor, &head, err) != SCAN_RECORD ||
	    head.type != RECORD_TYPE_SETUP)
		return KEEP_READING;
	return take_record(reader, cursor.offset, &head, NULL, err);
}

static int step(struct record_reader *reader, struct snapshot **snapshot, struct error *err)
{
	struct scan_cursor *cursor = &reader->cursor;
	uint64_t start = cursor->offset;
	struct record_head head;
	int result = scan_find(&reader->source, cursor, &head, err);

	if (result < 0)
		return result == -EAGAIN ? RECORD_AGAIN : result;
	if (result == SCAN_RECORD) {
		result = take_record(reader, cursor->offset, &head, snapshot, err);
		reader->closed = head.type == RECORD_TYPE_END;
		scan_pass(cursor, &head);
		return result;
	}
	if (result == SCAN_SKIPPED)
		return note_damage(reader, start, "a record's head or length is corrupt", err);
	if (result == SCAN_END && !cursor->offset)
		return error_set(err, EINVAL, "empty, not a pmtop recording");
	if (reader->may_be_open && reader->setup)
		return RECORD_END;
	if (result == SCAN_CUT)
		result = note_damage(reader, cursor->offset, "cut short within a record", err);
	else if (!reader->closed || !reader->setup || cursor->offset != start)
		result = note_damage(reader, cursor->offset, "cut short: it has no end mark", err);
	return result < 0 ? result : RECORD_END;
}

int record_reader_next(struct record_reader *reader, struct snapshot **snapshot, struct error *err)
{
	int result = reader->setup_due ? reload_setup(reader, err) : KEEP_READING;

	/* Garbage without end must not lock out keys and signals. */
	for (int i = 0; result == KEEP_READING && i < SURVEY_STEPS; i++)
		result = step(reader, snapshot, err);
	return result == KEEP_READING ? RECORD_AGAIN : result;
}

const struct setup *record_reader_setup(const struct record_reader *reader)
{
	return reader->setup;
}

const struct record_run *record_reader_run(const struct record_reader *reader)
{
	return &reader->run;
}

int record_reader_damage(const struct record_reader *reader, struct error *err)
{
	const struct damage *damage = &reader->damage;

	if (damage->count > 1)
		return error_set(err, EBADMSG, "%s (damaged in %" PRIu64 " places)",
				 damage->first.text, damage->count);
	return damage->count ? error_set(err, EBADMSG, "%s", damage->first.text) : 0;
}

uint64_t record_reader_index(const struct record_reader *reader)
{
	return reader->index;
}

bool record_reader_can_seek(const struct record_reader *reader)
{
	return reader->source.seekable;
}

static void add_landmark(struct survey *survey)
{
	uint64_t index = survey->cursor.snapshot_count;

	if (index == LANDMARKS * survey->stride) {
		for (size_t i = 0; i < LANDMARKS / 2; i++)
			survey->landmarks[i] = survey->landmarks[2 * i];
		survey->stride *= 2;
	}
	if (index % survey->stride == 0)
		survey->landmarks[index / survey->stride] = survey->cursor;
}

bool record_reader_survey(struct record_reader *reader)
{
	struct survey *survey = &reader->survey;

	/* The file may have grown since. */
	if (reader->source.seekable &&
	    reader->cursor.snapshot_count > survey->cursor.snapshot_count)
		survey->done = false;
	for (int i = 0; !survey->done && i < SURVEY_STEPS; i++) {
		struct record_head head;
		int found = scan_find(&reader->source, &survey->cursor, &head, NULL);

		survey->done = found != SCAN_RECORD && found != SCAN_SKIPPED;
		if (found != SCAN_RECORD)
			continue;
		if (head.type == RECORD_TYPE_SNAPSHOT)
			add_landmark(survey);
		scan_pass(&survey->cursor, &head);
	}
	return !survey->done;
}

uint64_t record_reader_count(const struct record_reader *reader)
{
	return reader->survey.done ? reader->survey.cursor.snapshot_count : 0;
}

/* Leaves the cursor at that snapshot, or at the last. False if there is none. */
static bool locate(struct record_reader *reader, uint64_t index, struct scan_cursor *cursor)
{
	struct survey *survey = &reader->survey;

	while (survey->cursor.snapshot_count <= index && record_reader_survey(reader))
		continue;
	if (!survey->cursor.snapshot_count)
		return false;
	if (index >= survey->cursor.snapshot_count)
		index = survey->cursor.snapshot_count - 1;
	*cursor = survey->landmarks[index / survey->stride];
	while (cursor->snapshot_count < index) {
		struct record_head head;
		int found = scan_find(&reader->source, cursor, &head, NULL);

		if (found == SCAN_RECORD)
			scan_pass(cursor, &head);
		else if (found != SCAN_SKIPPED)
			break;
	}
	return true;
}

/* Passes the next snapshot, and returns when it ended; INT64_MAX if there is none. */
static int64_t pass_snapshot(struct record_reader *reader, struct scan_cursor *cursor)
{
	struct record_head head;
	int found;

	while ((found = scan_find(&reader->source, cursor, &head, NULL)) == SCAN_RECORD ||
	       found == SCAN_SKIPPED) {
		uint64_t offset = cursor->offset;

		if (found == SCAN_SKIPPED)
			continue;
		scan_pass(cursor, &head);
		if (head.type == RECORD_TYPE_SNAPSHOT)
			return scan_peek_time(&reader->source, offset, &head);
	}
	return INT64_MAX;
}

bool record_reader_span(struct record_reader *reader, int64_t *first_ns, int64_t *last_ns)
{
	struct scan_cursor first, last;

	if (!locate(reader, 0, &first) || !locate(reader, UINT64_MAX, &last))
		return false;
	*first_ns = pass_snapshot(reader, &first);
	*last_ns = pass_snapshot(reader, &last);
	return true;
}

/* No bisection, as the clock may have been set back: the landmarks are tried in order. */
uint64_t record_reader_find_time(struct record_reader *reader, int64_t time_ns)
{
	const struct survey *survey = &reader->survey;
	struct scan_cursor cursor;
	uint64_t landmark = 0;

	if (!locate(reader, UINT64_MAX, &cursor))
		return 0;
	for (; (landmark + 1) * survey->stride < survey->cursor.snapshot_count; landmark++) {
		cursor = survey->landmarks[landmark + 1];
		if (pass_snapshot(reader, &cursor) > time_ns)
			break;
	}
	for (cursor = survey->landmarks[landmark]; pass_snapshot(reader, &cursor) <= time_ns;)
		continue;
	return cursor.snapshot_count - 1;
}

void record_reader_seek(struct record_reader *reader, uint64_t index)
{
	if (!locate(reader, index, &reader->cursor))
		return;
	reader->setup_due = true;
	reader->damage.unshown = false;
}
