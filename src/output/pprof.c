/* The run's stacks as `go tool pprof` reads them: a gzipped profile.proto. */

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/wire.h"
#include "output/fields.h"
#include "output/format.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,
	TYPE_NAME = 1,
	TYPE_UNIT = 2,
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3,
	LABEL_KEY = 1,
	LABEL_TEXT = 2,
	LABEL_NUMBER = 3,
	ANY_ID = 1,
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	FUNCTION_NAME = 2,
};

struct pprof {
	/* Samples apart, because the names that they need are added while they are written. */
	struct wire_buffer tables, samples;
	const char **strings;
	size_t string_count;
	struct hash_index string_index, mappings, locations;
};

static uint64_t string_number(struct pprof *pprof, const char *text)
{
	struct hash_probe probe = hash_index_probe(&pprof->string_index, hash_text(0, text));
	char valid[NAME_SIZE];

	while (hash_probe_next(&probe))
		if (strcmp(pprof->strings[probe.item], text) == 0)
			return probe.item;
	hash_probe_insert(&probe, pprof->string_count);
	*ARRAY_PUSH(pprof->strings, pprof->string_count) = text;
	wire_put_text(&pprof->tables, PROFILE_STRING, text_printable(text, valid, sizeof(valid)));
	return pprof->string_count - 1;
}

/* A message of two numbers: its id, or a name, and then one more field. */
static void put_pair(struct wire_buffer *buffer, unsigned field, uint64_t first,
		     unsigned second_field, uint64_t second)
{
	size_t begun = wire_begin(buffer, field);

	wire_put_varint(buffer, ANY_ID, first);
	wire_put_varint(buffer, second_field, second);
	wire_end(buffer, begun);
}

/* Ids need only be distinct, so they are made of the numbers of the names. */
static uint64_t location_id(struct pprof *pprof, const char *symbol, const char *object)
{
	uint64_t name = string_number(pprof, symbol), mapping = string_number(pprof, object) + 1;
	uint64_t id = mapping << 32 | name;
	struct wire_buffer *tables = &pprof->tables;
	size_t begun, line;

	if (hash_index_add(&pprof->mappings, hash_word(1, mapping))) {
		begun = wire_begin(tables, PROFILE_MAPPING);
		wire_put_varint(tables, ANY_ID, mapping);
		wire_put_varint(tables, MAPPING_FILE, mapping - 1);
		wire_put_varint(tables, MAPPING_HAS_FUNCTIONS, true);
		wire_end(tables, begun);
	}
	if (!hash_index_add(&pprof->locations, hash_word(1, id)))
		return id;
	put_pair(tables, PROFILE_FUNCTION, id, FUNCTION_NAME, name);
	begun = wire_begin(tables, PROFILE_LOCATION);
	wire_put_varint(tables, ANY_ID, id);
	wire_put_varint(tables, LOCATION_MAPPING, mapping);
	line = wire_begin(tables, LOCATION_LINE);
	wire_put_varint(tables, LINE_FUNCTION, id);
	wire_end(tables, line);
	wire_end(tables, begun);
	return id;
}

static void add_type(struct pprof *pprof, const char *name, const char *unit)
{
	uint64_t name_number = string_number(pprof, name);

	put_pair(&pprof->tables, PROFILE_SAMPLE_TYPE, name_number, TYPE_UNIT,
		 string_number(pprof, unit));
}

static void add_labels(struct pprof *pprof, const struct frame_pane *pane,
		       const struct row_key *key, const struct output_options *options)
{
	struct key_cell cells[ROW_FIELDS_MAX];
	size_t count = fields_of_row(pane, key, DETAILS_KNOWN, options, cells);

	for (const struct key_cell *cell = cells; cell < cells + count; cell++) {
		const char *text = cell->value.text;

		if (cell->value.known && (text || cell->field->type == ROW_FIELD_ID))
			put_pair(&pprof->samples, SAMPLE_LABEL,
				 string_number(pprof, cell->field->name),
				 text ? LABEL_TEXT : LABEL_NUMBER,
				 text ? string_number(pprof, text) : (uint64_t)cell->value.number);
	}
}

static void add_locations(struct pprof *pprof, const struct row_key *key)
{
	if (!key->stack)
		wire_put_varint(&pprof->samples, SAMPLE_LOCATION,
				location_id(pprof, key->symbol ?: ROW_UNKNOWN, key->object ?: ""));
	for (const struct stack_node *node = key->stack; node; node = node->parent)
		wire_put_varint(&pprof->samples, SAMPLE_LOCATION,
				location_id(pprof, node->symbol, node->object));
}

/* The format has no way to say "not measured", so an event that was not is left out. */
static struct pane_events add_event_types(struct pprof *pprof, const struct frame *frame,
					  const struct frame_pane *pane)
{
	struct pane_events events = fields_pane_events(frame, pane);
	size_t kept = 0;

	for (const struct pane_event *event = events.items; event < events.items + events.count;
	     event++) {
		struct event_detail total =
			frame_event(frame, &pane->total, event->column, event->index);

		if (!value_has_number(&total.value) || builtin_find(event->name))
			continue;
		add_type(pprof, event->name, *total.unit ? total.unit : "count");
		events.items[kept++] = *event;
	}
	events.count = kept;
	return events;
}

static void add_samples(struct pprof *pprof, const struct frame *frame,
			const struct frame_pane *pane, const struct output_options *options)
{
	const char *time = frame_pane_is_off_cpu(pane) ? "wait" : "cpu";
	struct pane_events events;

	add_type(pprof, "samples", "count");
	add_type(pprof, time, "nanoseconds");
	wire_put_varint(&pprof->tables, PROFILE_DEFAULT_TYPE, string_number(pprof, time));
	events = add_event_types(pprof, frame, pane);
	for (const struct frame_row *row = pane->rows; row < pane->rows + pane->row_count; row++) {
		size_t begun = wire_begin(&pprof->samples, PROFILE_SAMPLE);

		add_locations(pprof, &row->key);
		wire_put_varint(&pprof->samples, SAMPLE_VALUE, row->key.samples);
		wire_put_varint(&pprof->samples, SAMPLE_VALUE,
				llround(row->times[FORMULA_COUNTED_SECONDS] * 1e9));
		for (size_t i = 0; i < events.count; i++) {
			struct value value = frame_event(frame, row, events.items[i].column,
							 events.items[i].index)
						     .value;

			wire_put_varint(&pprof->samples, SAMPLE_VALUE,
					value_has_number(&value) ? llround(value.number) : 0);
		}
		add_labels(pprof, pane, &row->key, options);
		wire_end(&pprof->samples, begun);
	}
	free(events.items);
}

static void put_gzipped(FILE *file, const struct wire_buffer *buffer)
{
	z_stream stream = { .next_in = buffer->data, .avail_in = (uInt)buffer->size };
	uint8_t *packed;

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		abort();
	stream.avail_out = (uInt)deflateBound(&stream, buffer->size);
	stream.next_out = packed = xcalloc(stream.avail_out, 1);
	deflate(&stream, Z_FINISH);
	fwrite(packed, 1, stream.total_out, file);
	deflateEnd(&stream);
	free(packed);
}

static void write_total(struct printer *printer, const struct frame *frame)
{
	const struct frame_pane *pane = frame_find_pane(frame, ROW_HAS_STACK);
	int64_t duration_ns = llround(frame->interval_s * 1e9);
	struct pprof pprof = { 0 };

	if (!pane)
		return;
	string_number(&pprof, "");
	wire_put_varint(&pprof.tables, PROFILE_TIME, (uint64_t)frame->time_ns - duration_ns);
	wire_put_varint(&pprof.tables, PROFILE_DURATION, duration_ns);
	for (size_t i = 0; i < frame->note_count; i++)
		wire_put_varint(&pprof.tables, PROFILE_COMMENT,
				string_number(&pprof, frame->notes[i].text));
	add_samples(&pprof, frame, pane, &printer->options);
	if (pprof.samples.size)
		memcpy(wire_reserve(&pprof.tables, pprof.samples.size), pprof.samples.data,
		       pprof.samples.size);
	pprof.tables.size += pprof.samples.size;
	put_gzipped(printer->file, &pprof.tables);
	free(pprof.tables.data);
	free(pprof.samples.data);
	free(pprof.strings);
	hash_index_free(&pprof.string_index);
	hash_index_free(&pprof.mappings);
	hash_index_free(&pprof.locations);
}

const struct format_ops pprof_format = {
	.name = "pprof",
	.whole_run = true,
	.binary = true,
	.write = write_total,
};
