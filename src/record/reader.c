#include "record/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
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
	bool closed; /* the last record was an end */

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
	return reader;
}

void record_reader_free(struct record_reader *reader)
{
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
	if (result == SCAN_CUT)
		result = note_damage(reader, cursor->offset, "cut short within a record", err);
	else if (!reader->closed || !reader->setup || cursor->offset != start)
		result = note_damage(reader, cursor->offset,
				     "cut short, or still being written: it has no end mark", err);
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

void record_reader_seek(struct record_reader *reader, uint64_t index)
{
	struct survey *survey = &reader->survey;
	struct scan_cursor *cursor = &reader->cursor;

	while (survey->cursor.snapshot_count <= index && record_reader_survey(reader))
		continue;
	if (!survey->cursor.snapshot_count)
		return;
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
	reader->setup_due = true;
	reader->damage.unshown = false;
}
