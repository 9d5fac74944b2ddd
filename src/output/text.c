/* Tables for people. Names come last on a line, where their width disturbs nothing. */

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/finding.h"
#include "output/comparison.h"
#include "output/fields.h"
#include "output/format.h"

#define ID_WIDTH 7
#define MAX_REMARKS 256

/* Why some columns are not plainly exact. */
struct remark {
	enum value_state state;
	const char *reason;
	const char **columns;
	size_t column_count;
};

struct remarks {
	struct remark *items;
	size_t count;
};

struct page {
	FILE *file;
	const struct frame *frame;
	const struct output_options *options;
	struct remarks shown, left_out;
	bool marked[VALUE_STATE_COUNT];
};

struct table {
	const struct frame_pane *pane;
	size_t row_count;
	int *widths;			  /* of each column; 0 leaves it out */
	int field_widths[ROW_FIELDS_MAX]; /* 0 for a field that is not aligned, or is blank */
	struct pane_events events;
};

/* The lines on left-out columns that this run has printed; interned. */
struct said {
	const char **lines;
	size_t count;
};

static void put_text(FILE *file, const char *before, const char *text)
{
	char printable[NAME_SIZE];

	fputs(before, file);
	fputs(text_printable(text, printable, sizeof(printable)), file);
}

static int character_count(const char *text)
{
	char printable[NAME_SIZE];
	int count = 0;

	for (text = text_printable(text, printable, sizeof(printable)); *text; text++)
		count += (*text & 0xc0) != 0x80;
	return count;
}

static void put_right(FILE *file, const char *text, int width)
{
	for (int pad = width - character_count(text); pad > 0; pad--)
		putc(' ', file);
	put_text(file, "", text);
}

static void widen(int *width, const char *text)
{
	int count = character_count(text);

	if (count > *width)
		*width = count;
}

static void remark_on(struct remarks *remarks, const char *column, const struct value *value)
{
	struct remark *remark = NULL;

	for (size_t i = 0; i < remarks->count && !remark; i++)
		if (remarks->items[i].reason == value->reason &&
		    remarks->items[i].state == value->state)
			remark = &remarks->items[i];
	if (!remark && remarks->count == MAX_REMARKS)
		return;
	if (!remark) {
		remark = ARRAY_PUSH(remarks->items, remarks->count);
		*remark = (struct remark){ .state = value->state, .reason = value->reason };
	}
	for (size_t i = 0; i < remark->column_count; i++)
		if (text_equal(remark->columns[i], column))
			return;
	*ARRAY_PUSH(remark->columns, remark->column_count) = column;
}

/* Plain counts keep every digit, as scripts and perf's users expect. */
static const char *cell_text(const struct value *value, const char *unit, char out[NUMBER_SIZE])
{
	if (value->absent)
		return "-";
	if (value_has_number(value) && !*unit &&
	    (value->number == floor(value->number) || fabs(value->number) >= 1000))
		return fields_number(round(value->number), out);
	return value_format(value, unit, out);
}

static void note_cell(struct page *page, const char *column, const struct value *value)
{
	page->marked[value->state] = true;
	if (value->reason && !value->absent)
		remark_on(&page->shown, column, value);
}

static const struct frame_row *table_row(const struct table *table, size_t index)
{
	return index < table->row_count ? &table->pane->rows[index] : &table->pane->total;
}

static void measure_column(struct page *page, struct table *table, size_t index)
{
	const struct query_column *column = &table->pane->query->columns[index];
	const char *unit = setup_column_unit(page->frame->setup, column);

	if (frame_column_is_unsupported(table->pane, index)) {
		remark_on(&page->left_out, column->look->name, &table->pane->total.values[index]);
		return;
	}
	table->widths[index] = VALUE_TEXT_WIDTH;
	widen(&table->widths[index], column->label);
	for (size_t i = 0; i <= table->row_count; i++) {
		const struct value *value = &table_row(table, i)->values[index];
		char text[NUMBER_SIZE];

		note_cell(page, column->label, value);
		if (!*unit)
			widen(&table->widths[index], cell_text(value, unit, text));
	}
}

static size_t cells_of(const struct page *page, const struct table *table,
		       const struct frame_row *row, struct key_cell cells[ROW_FIELDS_MAX])
{
	return fields_of_row(table->pane, &row->key, DETAILS_OF_VIEW, page->options, cells);
}

static bool is_name(const struct key_cell *cell)
{
	return cell->field->type == ROW_FIELD_TEXT || cell->field->type == ROW_FIELD_STACK;
}

static const char *id_text(const struct key_cell *cell, char out[NUMBER_SIZE])
{
	struct value seconds = value_exact(cell->value.number);

	if (!cell->value.known)
		return "-";
	return cell->field->type == ROW_FIELD_SECONDS ? value_format(&seconds, "s", out)
						      : fields_cell_text(cell, out);
}

/* A detail that no row has is left out. */
static void measure_fields(const struct page *page, struct table *table)
{
	for (size_t i = 0; i <= table->row_count; i++) {
		struct key_cell cells[ROW_FIELDS_MAX];
		size_t count = cells_of(page, table, table_row(table, i), cells);

		for (size_t f = 0; f < count; f++) {
			const struct row_field *field = cells[f].field;
			int *width = &table->field_widths[f];
			char text[NUMBER_SIZE];

			if (is_name(&cells[f]) || (field->detail && !cells[f].value.known))
				continue;
			if (!field->detail && *width < ID_WIDTH)
				*width = ID_WIDTH;
			widen(width, field->heading);
			widen(width, id_text(&cells[f], text));
		}
	}
}

/* Without a row, the heading. */
static void put_ids(FILE *file, const struct table *table, const struct frame_row *row,
		    const struct key_cell *cells, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		char text[NUMBER_SIZE];

		if (!table->field_widths[i])
			continue;
		put_right(file,
			  !row			       ? cells[i].field->heading
			  : row != &table->pane->total ? id_text(&cells[i], text)
			  : i			       ? ""
						       : "total",
			  table->field_widths[i]);
		putc(' ', file);
	}
}

static void put_name(FILE *file, const struct key_cell *cell, const struct row_key *key)
{
	const struct stack_node **frames;

	if (cell->value.text || !key->stack) {
		put_text(file, "  ", cell->value.text ? cell->value.text : key->symbol ?: "");
		return;
	}
	frames = stack_frames(key->stack);
	for (size_t i = 0; i < key->stack->depth; i++)
		put_text(file, i ? ";" : "  ", frames[i]->symbol);
	free(frames);
}

static void put_names(FILE *file, const struct table *table, const struct frame_row *row,
		      const struct key_cell *cells, size_t count)
{
	if (row == &table->pane->total) {
		if (is_name(&cells[0]))
			fputs("  total", file);
		return;
	}
	for (size_t i = 0; i < count; i++)
		if (is_name(&cells[i]) && row)
			put_name(file, &cells[i], &row->key);
		else if (is_name(&cells[i]))
			put_text(file, "  ", cells[i].field->heading);
	if (!row || !row_kind_is(table->pane->kind, ROW_GROUPS) || table->pane->group_by)
		return;
	if (row->key.includes)
		fprintf(file, " (with its %s)", row_includes_words[row->key.includes]);
	if (row->key.exited)
		fputs(" (exited)", file);
}

static void put_raw(const struct page *page, const struct table *table, const struct frame_row *row)
{
	for (size_t i = 0; i < table->events.count; i++) {
		const struct pane_event *event = &table->events.items[i];
		struct event_detail raw =
			frame_event(page->frame, row, event->column, event->index);

		if (!fields_has_raw(&raw))
			continue;
		put_text(page->file, "          ", event->name);
		fprintf(page->file,
			": count %" PRIu64 ", enabled %" PRIu64 " ns, running %" PRIu64 " ns\n",
			raw.count, raw.enabled_ns, raw.running_ns);
	}
}

static void put_line(const struct page *page, const struct table *table,
		     const struct frame_row *row)
{
	const struct query_pane *query = table->pane->query;
	struct key_cell cells[ROW_FIELDS_MAX];
	size_t count = cells_of(page, table, row ? row : &table->pane->total, cells);

	put_ids(page->file, table, row, cells, count);
	for (size_t i = 0; i < query->column_count; i++) {
		const struct query_column *column = &query->columns[i];
		const char *unit = setup_column_unit(page->frame->setup, column);
		char text[NUMBER_SIZE];

		if (!table->widths[i])
			continue;
		put_right(page->file, row ? cell_text(&row->values[i], unit, text) : column->label,
			  table->widths[i] + 1);
		fputs(row ? value_state_mark(row->values[i].state) : " ", page->file);
	}
	put_names(page->file, table, row, cells, count);
	if (row && row->verdict)
		put_text(page->file, "  <- ", row->verdict->label);
	putc('\n', page->file);
	if (row && page->options->raw)
		put_raw(page, table, row);
}

static void put_table(struct page *page, const struct frame_pane *pane)
{
	struct table table = {
		.pane = pane,
		.row_count = fields_row_count(pane, page->options),
		.widths = xcalloc(pane->query->column_count, sizeof(int)),
		.events = fields_pane_events(page->frame, pane),
	};

	measure_fields(page, &table);
	for (size_t i = 0; i < pane->query->column_count; i++)
		measure_column(page, &table, i);
	putc('\n', page->file);
	put_line(page, &table, NULL);
	for (size_t i = 0; i <= table.row_count; i++)
		put_line(page, &table, table_row(&table, i));
	if (table.row_count < pane->row_count)
		fprintf(page->file, "The total includes %zu more rows.\n",
			pane->row_count - table.row_count);
	free(table.widths);
	free(table.events.items);
}

/* Counts without rows, as perf stat printed them: a line for each column. */
static void put_list(struct page *page, const struct frame_pane *pane)
{
	putc('\n', page->file);
	for (size_t i = 0; i < pane->query->column_count; i++) {
		const struct query_column *column = &pane->query->columns[i];
		const char *unit = setup_column_unit(page->frame->setup, column);
		const struct value *value = &pane->total.values[i];
		char text[NUMBER_SIZE];

		note_cell(page, column->look->name, value);
		put_right(page->file, cell_text(value, unit, text), 18);
		fputs(value_state_mark(value->state), page->file);
		put_text(page->file, " ", column->look->name);
		if (*unit && !text_equal(unit, "s") && !text_equal(unit, "ns"))
			put_text(page->file, ", in ", unit);
		fputs(value->past_threshold ? "  <- past its threshold\n" : "\n", page->file);
	}
}

static void put_samples(struct page *page, const struct frame_pane *pane)
{
	struct pane_events events = fields_pane_events(page->frame, pane);

	for (size_t i = 0; i < pane->row_count; i++) {
		const struct frame_row *row = &pane->rows[i];
		struct key_cell cells[ROW_FIELDS_MAX];
		size_t count = fields_of_row(pane, &row->key, DETAILS_NONE, page->options, cells);
		char time[TIME_SIZE], text[NUMBER_SIZE];

		fprintf(page->file, "%s [%03d] %d/%d 0x%" PRIx64,
			fields_time(row->key.time_ns, true, time), row->key.cpu, row->key.pid,
			row->key.tid, row->key.ip);
		for (size_t e = 0; e < events.count; e++) {
			const struct pane_event *event = &events.items[e];
			struct value value =
				frame_event(page->frame, row, event->column, event->index).value;

			note_cell(page, event->name, &value);
			put_text(page->file, " ", event->name);
			put_text(page->file, "=", cell_text(&value, "", text));
			fputs(value_state_mark(value.state), page->file);
		}
		for (size_t f = 0; f < count; f++)
			if (is_name(&cells[f]) && (cells[f].value.text || row->key.stack))
				put_name(page->file, &cells[f], &row->key);
		putc('\n', page->file);
	}
	free(events.items);
}

/* False when the run has said this before. */
static bool is_news(struct said *said, const char *line)
{
	line = text_intern(line);
	for (size_t i = 0; i < said->count; i++)
		if (said->lines[i] == line)
			return false;
	*ARRAY_PUSH(said->lines, said->count) = line;
	return true;
}

/* Frees the remarks. With `said`, they are about left-out columns. */
static void put_remarks(FILE *file, struct remarks *remarks, struct said *said)
{
	for (size_t i = 0; i < remarks->count; i++) {
		struct remark *remark = &remarks->items[i];
		const char *state = said ? "left out" : value_state_name(remark->state);
		struct arena arena = { 0 };
		const char *line = remark->columns[0];

		for (size_t c = 1; c < remark->column_count; c++)
			line = arena_printf(&arena, "%s, %s", line, remark->columns[c]);
		if (said || remark->state != VALUE_EXACT)
			line = arena_printf(&arena, "%s: %s", line, state);
		if (remark->reason)
			line = arena_printf(&arena, "%s: %s", line, remark->reason);
		if (!said || is_news(said, line)) {
			put_text(file, "", line);
			putc('\n', file);
		}
		arena_free(&arena);
		free(remark->columns);
	}
	free(remarks->items);
}

static void put_findings(FILE *file, const struct frame *frame)
{
	struct findings findings;

	frame_findings(frame, &findings);
	for (size_t i = 0; i < findings.count; i++) {
		put_text(file, "finding: ", findings.items[i].label);
		put_text(file, ": ", findings.items[i].text);
		putc('\n', file);
	}
}

static void put_footer(struct page *page, struct said *said)
{
	const struct frame *frame = page->frame;

	put_findings(page->file, frame);
	if (page->marked[VALUE_SCALED])
		fprintf(page->file, "%s scaled up from the part of the time that it was counted\n",
			value_state_mark(VALUE_SCALED));
	if (page->marked[VALUE_ESTIMATED])
		fprintf(page->file, "%s estimated\n", value_state_mark(VALUE_ESTIMATED));
	put_remarks(page->file, &page->shown, NULL);
	put_remarks(page->file, &page->left_out, said);
	if (frame->lost_samples || frame->throttled_samples)
		fprintf(page->file, "samples: %" PRIu64 " lost, %" PRIu64 " throttled\n",
			frame->lost_samples, frame->throttled_samples);
	for (size_t i = 0; i < frame->note_count; i++) {
		put_text(page->file, "note: ", frame->notes[i].text);
		putc('\n', page->file);
	}
}

static void put_header(FILE *file, const struct frame *frame)
{
	char time[TIME_SIZE];

	fprintf(file, "%s  %s %.3f s", fields_time(frame->time_ns, false, time),
		frame->is_total ? "total" : "interval", frame->interval_s);
	put_text(file, frame->setup->replay ? "  replay of " : "  ", frame->setup->machine->host);
	put_text(file, "  profile ", frame->setup->profile->name);
	put_text(file, "  view ", frame->setup->view->name);
	if (frame->task_source != TASKS_NONE)
		put_text(file, "  tasks from ", task_source_name(frame->task_source));
	putc('\n', file);
}

static void write_frame(struct printer *printer, const struct frame *frame)
{
	struct page page = { .file = printer->file, .frame = frame, .options = &printer->options };

	if (!printer->state)
		printer->state = xcalloc(1, sizeof(struct said));
	if (printer->frame_count)
		putc('\n', page.file);
	put_header(page.file, frame);
	for (const struct frame_pane *pane = frame->panes; pane < frame->panes + frame->pane_count;
	     pane++) {
		if (row_kind_is(pane->kind, ROW_STREAM))
			put_samples(&page, pane);
		else if (!pane->row_count && row_kind_is(pane->kind, ROW_OF_CPUS) &&
			 frame->setup->replay)
			put_list(&page, pane);
		else if (pane->row_count || row_kind_is(pane->kind, ROW_CORE))
			put_table(&page, pane);
	}
	put_footer(&page, printer->state);
}

static void free_said(void *state)
{
	struct said *said = state;

	free(said->lines);
	free(said);
}

const struct format_ops text_format = {
	.name = "text",
	.shows_notes = true,
	.write = write_frame,
	.write_comparison = comparison_write_text,
	.free_state = free_said,
};
