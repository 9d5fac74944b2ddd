/* One value a line, under one header, whatever the options. */

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/wire.h"
#include "model/comparison.h"
#include "output/fields.h"
#include "output/format.h"

struct csv {
	FILE *file;
	const char *separator;
	/* The fields that the next lines share, already made safe. */
	char time[TIME_SIZE];
	const char *kind, *pane;
	char id[NAME_SIZE];
	struct wire_buffer line; /* begins with those and the name, in `shared_bytes` */
	size_t shared_bytes;
};

/* An apostrophe keeps a spreadsheet from running what begins like a formula. */
static char *make_inert(const char *text, char *out, size_t size)
{
	char first = text[strspn(text, " ")];
	bool guard = first && strchr("=+-@", first);

	out[0] = '\'';
	text_printable(text, out + guard, size - 1);
	return out;
}

static void add_field(struct csv *csv, const char *text)
{
	const char *separator = csv->separator, *at = text;
	char *out = (char *)wire_reserve(&csv->line, 2 * strlen(text) + 2 + strlen(separator));
	char *start = out;

	/* Fields are too short to repay a call of strpbrk(). */
	while (*at && *at != '"' && *at != ',' && *at != ';' && *at != separator[0] &&
	       !(separator[1] && strchr(separator, *at)))
		*out++ = *at++;
	if (*at) {
		*start = '"';
		for (out = start + 1, at = text; *at; *out++ = *at++)
			if (*at == '"')
				*out++ = '"';
		*out++ = '"';
	}
	while (*separator)
		*out++ = *separator++;
	csv->line.size += (size_t)(out - start);
}

static void add_fields(struct csv *csv, const char *const *fields, size_t count)
{
	for (size_t i = 0; i < count; i++)
		add_field(csv, fields[i]);
}

static void end_line(struct csv *csv)
{
	fwrite(csv->line.data, 1, csv->line.size - strlen(csv->separator), csv->file);
	putc_unlocked('\n', csv->file);
	csv->line.size = csv->shared_bytes;
}

static void add_text(struct csv *csv, const char *text)
{
	char inert[NAME_SIZE];

	add_field(csv, text_to_double(text, &(double){ 0 })
			       ? text
			       : make_inert(text, inert, sizeof(inert)));
}

static void put_line(struct csv *csv, const char *metric, const char *number,
		     const struct value *quality)
{
	char inert[NAME_SIZE], digits[NUMBER_SIZE];
	const char *state = value_state_name(quality->state);
	const char *coverage =
		fields_has_coverage(quality) ? fields_number(quality->coverage, digits) : "";
	const char *fields[] = { make_inert(metric, inert, sizeof(inert)), number, state,
				 coverage };

	add_fields(csv, fields, ARRAY_SIZE(fields));
	end_line(csv);
}

static void put_value(struct csv *csv, const char *metric, const struct value *value)
{
	char digits[NUMBER_SIZE];

	put_line(csv, metric, value_has_number(value) ? fields_number(value->number, digits) : "",
		 value);
}

static void put_count(struct csv *csv, const char *metric, uint64_t count)
{
	const struct value exact = value_exact(0);
	char digits[NUMBER_SIZE];

	put_line(csv, metric, fields_integer(count, digits), &exact);
}

static void put_raw(struct csv *csv, const char *event, const struct event_detail *detail)
{
	const char *const parts[] = { "count", "enabled_ns", "running_ns" };
	const uint64_t counts[] = { detail->count, detail->enabled_ns, detail->running_ns };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		char metric[NAME_SIZE];

		snprintf(metric, sizeof(metric), "raw.%s.%s", event, parts[i]);
		if (fields_has_raw(detail))
			put_count(csv, metric, counts[i]);
		else
			put_value(csv, metric, &detail->value);
	}
}

/* The name is the last of the shared fields. */
static void set_name(struct csv *csv, const char *name, size_t size)
{
	char *inert = make_inert(name, xreallocarray(NULL, size, 1), size);

	csv->line.size = 0;
	add_fields(csv, (const char *[]){ csv->time, csv->kind, csv->pane, csv->id, inert }, 5);
	csv->shared_bytes = csv->line.size;
	free(inert);
}

/* A stack is as long as its frames need. */
static void set_stack_name(struct csv *csv, const char *comm, const struct row_key *key)
{
	char *folded = fields_folded_stack(key);
	char *name = xasprintf("%s%s%s", comm, *comm ? ";" : "", folded);

	set_name(csv, name, strlen(name) + 2);
	free(name);
	free(folded);
}

static void identify_row(struct csv *csv, enum pane_kind kind, const struct row_key *key)
{
	const char *comm = key->comm ? key->comm : "", *name = row_key_name(kind, key);
	char id[NAME_SIZE];

	if (row_kind_is(kind, ROW_STREAM)) {
		snprintf(id, sizeof(id), "%d/%d/%d/%s", key->cpu, key->pid, key->tid, comm);
		text_printable(id, csv->id, NAME_SIZE);
		fields_time(key->time_ns, true, csv->time);
	} else if (row_kind_is(kind, ROW_HAS_LINE)) {
		snprintf(id, sizeof(id), "%s:%d", key->file ? key->file : "", key->line);
		make_inert(id, csv->id, NAME_SIZE);
	} else if (row_kind_is(kind, ROW_SAMPLED) && !row_kind_is(kind, ROW_HAS_PID)) {
		make_inert(key->object ? key->object : "", csv->id, NAME_SIZE);
	} else {
		text_printable(row_key_id(kind, key, id), csv->id, NAME_SIZE);
	}
	if (row_kind_is(kind, ROW_HAS_STACK) || key->stack)
		set_stack_name(csv, row_kind_is(kind, ROW_STREAM) ? "" : comm, key);
	else
		set_name(csv, name, MIN(strlen(name) + 2, NAME_SIZE));
}

static void identify_total(struct csv *csv)
{
	strcpy(csv->id, "total");
	set_name(csv, "", 2);
}

/* The parts of a key that `id` and `name` have no room for. Text is a value only on request. */
static void put_key(struct csv *csv, const struct frame_pane *pane, const struct row_key *key,
		    const struct output_options *options)
{
	bool of_stacks = row_kind_is(pane->kind, ROW_HAS_STACK);
	const struct value exact = value_exact(0);
	struct key_cell cells[ROW_FIELDS_MAX];
	size_t count = fields_of_row(pane, key, of_stacks ? DETAILS_KNOWN : DETAILS_OF_VIEW,
				     options, cells);

	for (const struct key_cell *cell = cells; cell < cells + count; cell++) {
		enum row_field_type type = cell->field->type;
		char number[NUMBER_SIZE], inert[NAME_SIZE];
		bool wanted = cell->field->detail ? options->key_lines || type == ROW_FIELD_TEXT
						  : type == ROW_FIELD_COUNT;

		if (cell->value.known && (wanted || (of_stacks && type == ROW_FIELD_WORD)))
			put_line(csv, cell->field->name,
				 make_inert(fields_cell_text(cell, number), inert, sizeof(inert)),
				 &exact);
	}
}

static void put_row(struct csv *csv, const struct frame *frame, const struct frame_pane *pane,
		    const struct frame_row *row, const struct pane_events *events, bool raw)
{
	bool sample = row_kind_is(pane->kind, ROW_STREAM);

	for (size_t i = 0; !sample && i < pane->query->column_count; i++)
		put_value(csv, pane->query->columns[i].look->name, &row->values[i]);
	for (size_t i = 0; (sample || raw) && i < events->count; i++) {
		const struct pane_event *event = &events->items[i];
		struct event_detail detail = frame_event(frame, row, event->column, event->index);

		if (sample)
			put_value(csv, event->name, &detail.value);
		if (raw)
			put_raw(csv, event->name, &detail);
	}
}

static void put_pane(struct csv *csv, const struct frame *frame, const struct frame_pane *pane,
		     const struct output_options *options)
{
	struct pane_events events = fields_pane_events(frame, pane);
	size_t row_count = fields_row_count(pane, options);

	csv->pane = row_kinds[pane->kind].name;
	for (size_t i = 0; i < row_count; i++) {
		identify_row(csv, pane->kind, &pane->rows[i].key);
		put_key(csv, pane, &pane->rows[i].key, options);
		put_row(csv, frame, pane, &pane->rows[i], &events, options->raw);
	}
	if (!row_kind_is(pane->kind, ROW_STREAM)) {
		identify_total(csv);
		put_row(csv, frame, pane, &pane->total, &events, options->raw);
	}
	free(events.items);
}

static void write_frame(struct printer *printer, const struct frame *frame)
{
	static const char *const header[] = { "time",	"kind",	 "pane",  "id",	     "name",
					      "metric", "value", "state", "coverage" };
	const struct frame_pane *samples = frame_find_pane(frame, ROW_STREAM);
	struct csv csv = { printer->file, printer->options.separator, .kind = "sample" };

	if (!printer->frame_count) {
		add_fields(&csv, header, ARRAY_SIZE(header));
		end_line(&csv);
	}
	if (samples)
		put_pane(&csv, frame, samples, &printer->options);
	csv.kind = frame->is_total ? "total" : "interval";
	fields_time(frame->time_ns, false, csv.time);
	for (size_t i = 0; i < frame->pane_count; i++)
		if (&frame->panes[i] != samples)
			put_pane(&csv, frame, &frame->panes[i], &printer->options);
	csv.pane = row_kinds[row_kind_with(ROW_SAMPLED, 0)].name;
	identify_total(&csv);
	if (frame->lost_samples)
		put_count(&csv, "lost_samples", frame->lost_samples);
	if (frame->throttled_samples)
		put_count(&csv, "throttled_samples", frame->throttled_samples);
	free(csv.line.data);
}

static void put_compared(const struct printer *printer, const char *const texts[4],
			 const double *numbers, size_t count)
{
	struct csv csv = { printer->file, printer->options.separator };

	for (int i = 0; i < 4; i++)
		add_text(&csv, texts[i]);
	for (size_t i = 0; i < count; i++) {
		char text[NUMBER_SIZE];

		add_text(&csv, isfinite(numbers[i]) ? fields_number(numbers[i], text) : "");
	}
	end_line(&csv);
	free(csv.line.data);
}

static void write_comparison(struct printer *printer, const struct comparison *comparison)
{
	static const char *const heads[] = { "side",  "column", "unit",	  "state", "count",
					     "mean",  "stddev", "median", "min",   "max",
					     "ratio", "low",	"high" };

	for (size_t i = 0; i < ARRAY_SIZE(heads); i++)
		fprintf(printer->file, "%s%s", heads[i],
			i + 1 < ARRAY_SIZE(heads) ? printer->options.separator : "\n");
	for (const struct compared_side *side = comparison->sides;
	     side < comparison->sides + comparison->side_count; side++) {
		for (size_t i = 0; i < comparison->column_count; i++) {
			const struct compared_value *value = &side->values[i];
			const struct summary *summary = &value->summary;
			double numbers[] = { (double)side->runs,  summary->mean,
					     summary->stddev,	  summary->median,
					     summary->min,	  summary->max,
					     value->change.ratio, value->change.low,
					     value->change.high };

			for (size_t j = 1;
			     !value_has_number(&value->quality) && j < ARRAY_SIZE(numbers); j++)
				numbers[j] = NAN;
			put_compared(printer,
				     (const char *[]){ side->name, comparison->columns[i].name,
						       comparison->columns[i].unit,
						       value_state_name(value->quality.state) },
				     numbers, ARRAY_SIZE(numbers));
		}
	}
}

const struct format_ops csv_format = { .name = "csv",
				       .write = write_frame,
				       .write_comparison = write_comparison };
