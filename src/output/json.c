/* One object a line. It is streamed, since a tree of 100,000 rows would dwarf the frame. */

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "output/comparison.h"
#include "output/fields.h"
#include "output/format.h"

struct json {
	FILE *file;
	bool needs_comma;
};

/* DEL is the one control character that jansson leaves as it is. */
static int put_dumped(const char *bytes, size_t size, void *file)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] == 0x7f)
			fputs("\\u007f", file);
		else
			putc(bytes[i], file);
	return 0;
}

static void put_string(FILE *file, const char *text)
{
	const char *end = text;
	char valid[NAME_SIZE];
	json_t *string;

	/* Keys and reasons repeat in every row, and hardly ever need an escape. */
	while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
		end++;
	if (!*end && end - text < NAME_SIZE) {
		putc('"', file);
		fwrite(text, 1, (size_t)(end - text), file);
		putc('"', file);
		return;
	}
	string = json_string(text_valid_utf8(text, valid, sizeof(valid)));
	json_dump_callback(string, put_dumped, file, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
	json_decref(string);
}

/* `key` is NULL in an array. */
static void begin_member(struct json *json, const char *key)
{
	if (json->needs_comma)
		putc(',', json->file);
	json->needs_comma = true;
	if (key) {
		put_string(json->file, key);
		putc(':', json->file);
	}
}

static void open_with(struct json *json, const char *key, char bracket)
{
	begin_member(json, key);
	putc(bracket, json->file);
	json->needs_comma = false;
}

static void close_with(struct json *json, char bracket)
{
	putc(bracket, json->file);
	json->needs_comma = true;
}

static void add_literal(struct json *json, const char *key, const char *literal)
{
	begin_member(json, key);
	fputs(literal, json->file);
}

static void add_number(struct json *json, const char *key, double number)
{
	char text[NUMBER_SIZE];

	add_literal(json, key, fields_number(number, text));
}

static void add_count(struct json *json, const char *key, uint64_t count, bool known)
{
	char text[NUMBER_SIZE];

	add_literal(json, key, known ? fields_integer(count, text) : "null");
}

/* Adds nothing for NULL. */
static void add_string(struct json *json, const char *key, const char *text)
{
	if (!text)
		return;
	begin_member(json, key);
	put_string(json->file, text);
}

static void add_quality(struct json *json, const char *name, const struct value *value)
{
	if (value->state == VALUE_EXACT && !value->reason)
		return;
	open_with(json, name, '{');
	add_string(json, "state", value_state_name(value->state));
	if (value->state != VALUE_EXACT && fields_has_coverage(value))
		add_number(json, "coverage", value->coverage);
	add_string(json, "reason", value->reason);
	close_with(json, '}');
}

static void add_values(struct json *json, const char *const *names, const struct value *values,
		       size_t count)
{
	open_with(json, "values", '{');
	for (size_t i = 0; i < count; i++)
		if (value_has_number(&values[i]))
			add_number(json, names[i], values[i].number);
		else
			add_literal(json, names[i], "null");
	close_with(json, '}');
	open_with(json, "quality", '{');
	for (size_t i = 0; i < count; i++)
		add_quality(json, names[i], &values[i]);
	close_with(json, '}');
}

static void add_past_threshold(struct json *json, const char *const *names,
			       const struct value *values, size_t count)
{
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		if (values[i].past_threshold && !any)
			open_with(json, "past_threshold", '[');
		add_string(json, NULL, values[i].past_threshold ? names[i] : NULL);
		any |= values[i].past_threshold;
	}
	if (any)
		close_with(json, ']');
}

static void add_raw(struct json *json, const struct frame *frame, const struct frame_row *row,
		    const struct pane_events *events)
{
	open_with(json, "raw", '{');
	for (size_t i = 0; i < events->count; i++) {
		const struct pane_event *event = &events->items[i];
		struct event_detail detail = frame_event(frame, row, event->column, event->index);
		bool known = fields_has_raw(&detail);

		open_with(json, event->name, '{');
		add_count(json, "count", detail.count, known);
		add_count(json, "enabled_ns", detail.enabled_ns, known);
		add_count(json, "running_ns", detail.running_ns, known);
		close_with(json, '}');
	}
	close_with(json, '}');
}

static void add_stack(struct json *json, const struct row_key *key)
{
	const struct stack_node **frames = stack_frames(key->stack);

	open_with(json, "stack", '[');
	for (size_t i = 0; key->stack && i < key->stack->depth; i++)
		add_string(json, NULL, frames[i]->symbol);
	if (!key->stack)
		add_string(json, NULL, key->symbol);
	close_with(json, ']');
	free(frames);
}

static void add_identity(struct json *json, const struct frame_pane *pane,
			 const struct row_key *key, const struct output_options *options)
{
	struct key_cell cells[ROW_FIELDS_MAX];
	size_t count = fields_of_row(pane, key, DETAILS_KNOWN, options, cells);

	for (const struct key_cell *cell = cells; cell < cells + count; cell++) {
		if (cell->field->type == ROW_FIELD_FLAG)
			add_literal(json, cell->field->name, cell->value.number ? "true" : "false");
		else if (cell->value.text)
			add_string(json, cell->field->name, cell->value.text);
		else if (cell->field->type != ROW_FIELD_STACK)
			add_number(json, cell->field->name, cell->value.number);
		else if (key->stack || !row_kind_is(pane->kind, ROW_STREAM))
			add_stack(json, key);
	}
}

static void add_pane(struct json *json, const struct frame *frame, const struct frame_pane *pane,
		     const struct output_options *options)
{
	size_t row_count = fields_row_count(pane, options), width = pane->query->column_count;
	struct pane_events events = fields_pane_events(frame, pane);
	const char **names = xcalloc(width, sizeof(*names));

	for (size_t i = 0; i < width; i++)
		names[i] = pane->query->columns[i].look->name;
	open_with(json, row_kinds[pane->kind].name, '{');
	open_with(json, "rows", '[');
	for (size_t i = 0; i <= row_count; i++) {
		const struct frame_row *row = i < row_count ? &pane->rows[i] : &pane->total;

		if (i < row_count) {
			open_with(json, NULL, '{');
			add_identity(json, pane, &row->key, options);
		} else {
			close_with(json, ']');
			open_with(json, "total", '{');
		}
		add_string(json, "verdict", row->verdict ? row->verdict->label : NULL);
		add_values(json, names, row->values, width);
		add_past_threshold(json, names, row->values, width);
		if (options->raw)
			add_raw(json, frame, row, &events);
		close_with(json, '}');
	}
	close_with(json, '}');
	free(events.items);
	free(names);
}

static struct json begin_record(FILE *file, const char *kind, const char *time)
{
	struct json json = { .file = file };

	open_with(&json, NULL, '{');
	add_number(&json, "schema", JSON_SCHEMA);
	add_string(&json, "kind", kind);
	add_string(&json, "time", time);
	return json;
}

static const char *source_name(const struct frame *frame)
{
	return frame->setup->replay ? "replay" : "live";
}

static void write_samples(const struct printer *printer, const struct frame *frame,
			  const struct frame_pane *pane)
{
	struct pane_events events = fields_pane_events(frame, pane);
	const char **names = xcalloc(events.count, sizeof(*names));
	struct value *values = xcalloc(events.count, sizeof(*values));

	for (size_t i = 0; i < pane->row_count; i++) {
		const struct frame_row *row = &pane->rows[i];
		char time[TIME_SIZE], ip[NUMBER_SIZE];
		struct json json = begin_record(printer->file, "sample",
						fields_time(row->key.time_ns, true, time));

		add_string(&json, "source", source_name(frame));
		add_identity(&json, pane, &row->key, &printer->options);
		snprintf(ip, sizeof(ip), "0x%" PRIx64, row->key.ip);
		add_string(&json, "ip", ip);
		for (size_t e = 0; e < events.count; e++) {
			const struct pane_event *event = &events.items[e];

			names[e] = event->name;
			values[e] = frame_event(frame, row, event->column, event->index).value;
		}
		add_values(&json, names, values, events.count);
		if (printer->options.raw)
			add_raw(&json, frame, row, &events);
		fputs("}\n", printer->file);
	}
	free(events.items);
	free(names);
	free(values);
}

static void add_notes(struct json *json, const struct frame *frame)
{
	if (!frame->note_count)
		return;
	open_with(json, "notes", '[');
	for (size_t i = 0; i < frame->note_count; i++) {
		const struct snapshot_note *note = &frame->notes[i];

		open_with(json, NULL, '{');
		add_string(json, "pane", note->kind >= 0 ? row_kinds[note->kind].name : NULL);
		add_string(json, "text", note->text);
		close_with(json, '}');
	}
	close_with(json, ']');
}

static void write_frame(struct printer *printer, const struct frame *frame)
{
	const struct frame_pane *samples = frame_find_pane(frame, ROW_STREAM);
	char time[TIME_SIZE];
	struct json json;

	if (samples)
		write_samples(printer, frame, samples);
	if (!fields_has_summary(frame))
		return;
	json = begin_record(printer->file, frame->is_total ? "total" : "interval",
			    fields_time(frame->time_ns, false, time));
	add_number(&json, "interval_s", frame->interval_s);
	add_string(&json, "source", source_name(frame));
	add_string(&json, "host", frame->setup->machine->host);
	add_string(&json, "profile", frame->setup->profile->name);
	add_string(&json, "view", frame->setup->view->name);
	add_string(&json, "task_source", task_source_name(frame->task_source));
	if (frame_find_pane(frame, ROW_SAMPLED)) {
		add_count(&json, "lost_samples", frame->lost_samples, true);
		add_count(&json, "throttled_samples", frame->throttled_samples, true);
	}
	add_notes(&json, frame);
	open_with(&json, "panes", '{');
	for (size_t i = 0; i < frame->pane_count; i++)
		if (&frame->panes[i] != samples)
			add_pane(&json, frame, &frame->panes[i], &printer->options);
	fputs("}}\n", printer->file);
}

const struct format_ops json_format = { .name = "json",
					.shows_notes = true,
					.write = write_frame,
					.write_comparison = comparison_write_json };
