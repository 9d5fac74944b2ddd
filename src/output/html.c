/* One page for a whole run. Its data go in as JSON; the script in report.html draws them. */
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/embedded.h"
#include "base/text.h"
#include "model/finding.h"
#include "output/comparison.h"
#include "output/fields.h"

#define TEMPLATE "src/output/report.html"
#define DATA_MARK "@DATA@"

/* These keep the page of any run under 5 MB. */
#define MAX_POINTS 720
#define MAX_CHARTS 24
#define MAX_ROWS 300
#define MAX_FINDINGS 64
#define MAX_FLAME_NODES 12000
#define MAX_NAME_BYTES 200

struct chart {
	const char *title, *unit; /* interned */
	struct chart_point {
		double sum, peak;
		size_t count;
	} points[MAX_POINTS];
};

/* A verdict, as it was first seen. */
struct episode {
	const char *label; /* interned */
	char text[FINDING_TEXT_SIZE];
	int64_t first_ns, last_ns;
	size_t intervals;
};

struct page {
	struct chart *charts;
	size_t chart_count;
	int64_t times_ns[MAX_POINTS];
	uint64_t intervals;
	unsigned halvings; /* a point stands for 1 << halvings intervals */
	struct episode *episodes;
	size_t episode_count;
	bool checked;
};

static json_t *short_string(const char *text)
{
	char cut[MAX_NAME_BYTES];

	return json_string(text_valid_utf8(text, cut, sizeof(cut)));
}

static void halve(struct page *page)
{
	for (size_t i = 0; i < MAX_POINTS; i++) {
		page->times_ns[i] = 2 * i < MAX_POINTS ? page->times_ns[2 * i + 1] : 0;
		for (struct chart *chart = page->charts; chart < page->charts + page->chart_count;
		     chart++) {
			const struct chart_point *a = &chart->points[2 * i % MAX_POINTS],
						 *b = a + 1;

			chart->points[i] = 2 * i < MAX_POINTS
						   ? (struct chart_point){ a->sum + b->sum,
									   fmax(a->peak, b->peak),
									   a->count + b->count }
						   : (struct chart_point){ 0 };
		}
	}
	page->halvings++;
}

static void add_point(struct page *page, const char *title, const char *unit, double number)
{
	struct chart *chart = page->charts;
	struct chart_point *point;

	while (chart < page->charts + page->chart_count && chart->title != title)
		chart++;
	if (chart == page->charts + page->chart_count) {
		if (page->chart_count == MAX_CHARTS)
			return;
		chart = ARRAY_PUSH(page->charts, page->chart_count);
		chart->title = title;
		chart->unit = text_intern(unit);
	}
	point = &chart->points[page->intervals >> page->halvings];
	point->sum += number;
	point->peak = point->count++ ? fmax(point->peak, number) : number;
}

static void add_episodes(struct page *page, const struct frame *frame)
{
	struct findings findings;

	frame_findings(frame, &findings);
	page->checked |= findings.checked;
	for (const struct finding *finding = findings.items;
	     finding < findings.items + findings.count; finding++) {
		const char *label = text_intern(finding->label);
		struct episode *episode = NULL;

		/* One that was absent for a minute starts a new episode, while there is room. */
		for (size_t i = 0; i < page->episode_count; i++)
			if (page->episodes[i].label == label &&
			    (page->episode_count == MAX_FINDINGS ||
			     frame->time_ns - page->episodes[i].last_ns <
				     (60 + frame->interval_s) * 1e9))
				episode = &page->episodes[i];
		if (!episode && page->episode_count == MAX_FINDINGS)
			continue;
		if (!episode) {
			episode = ARRAY_PUSH(page->episodes, page->episode_count);
			*episode = (struct episode){ label, .first_ns = frame->time_ns };
			memcpy(episode->text, finding->text, sizeof(episode->text));
		}
		episode->last_ns = frame->time_ns;
		episode->intervals++;
	}
}

static void add_interval(struct page *page, const struct frame *frame)
{
	if (page->intervals >> page->halvings == MAX_POINTS)
		halve(page);
	page->times_ns[page->intervals >> page->halvings] = frame->time_ns;
	for (const struct frame_pane *pane = frame->panes; pane < frame->panes + frame->pane_count;
	     pane++) {
		for (size_t i = 0; i < pane->query->column_count; i++) {
			const struct query_column *column = &pane->query->columns[i];
			const struct value *value = &pane->total.values[i];

			if (value_has_number(value) &&
			    frame_find_total(frame, column->look->name) == value &&
			    !text_equal(column->look->name, "samples_pct"))
				add_point(page,
					  text_internf("%s, all %s", column->look->name,
						       row_kinds[pane->kind].title),
					  setup_column_unit(frame->setup, column), value->number);
		}
	}
	add_episodes(page, frame);
	page->intervals++;
}

static json_t *charts_to_json(const struct page *page)
{
	size_t count = page->intervals ? ((page->intervals - 1) >> page->halvings) + 1 : 0;
	json_t *times = json_array(), *series = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(times, json_integer(page->times_ns[i] / 1000000));
	for (const struct chart *chart = page->charts; chart < page->charts + page->chart_count;
	     chart++) {
		json_t *means = json_array(), *peaks = json_array();

		for (const struct chart_point *point = chart->points; point < chart->points + count;
		     point++) {
			json_array_append_new(
				means,
				fields_json_number(point->count ? point->sum / (double)point->count
								: NAN));
			json_array_append_new(peaks,
					      fields_json_number(point->count ? point->peak : NAN));
		}
		json_array_append_new(series, json_pack("{so so so so}", "title",
							short_string(chart->title), "unit",
							short_string(chart->unit), "means", means,
							"peaks", peaks));
	}
	return json_pack("{so so}", "times", times, "series", series);
}

/* A cell is [what it shows, what it sorts by, why it is not plainly exact]. */
static json_t *row_to_json(const struct printer *printer, const struct frame *frame,
			   const struct frame_pane *pane, const struct frame_row *row,
			   json_t *heads)
{
	struct key_cell keys[ROW_FIELDS_MAX];
	size_t count = fields_of_row(pane, &row->key, DETAILS_OF_VIEW, &printer->options, keys);
	json_t *cells = json_array();

	for (const struct key_cell *key = keys; key < keys + count; key++) {
		char number[NUMBER_SIZE];
		const char *text = row == &pane->total ? (key == keys ? "total" : "")
						       : fields_cell_text(key, number);

		json_array_append_new(
			cells, json_pack("[oo]", short_string(text),
					 key->value.text ? json_null()
							 : fields_json_number(key->value.number)));
		json_array_append_new(heads, json_string(key->field->heading));
	}
	for (size_t i = 0; i < pane->query->column_count; i++) {
		const struct query_column *column = &pane->query->columns[i];
		const struct value *value = &row->values[i];
		char text[VALUE_TEXT_SIZE];

		if (frame_column_is_unsupported(pane, i))
			continue;
		value_format(value, setup_column_unit(frame->setup, column), text);
		json_array_append_new(
			cells,
			json_pack("[s+oo*]", value->absent ? "" : text,
				  value->state && value_has_number(value)
					  ? value_state_mark(value->state)
					  : "",
				  fields_json_number(value_has_number(value) ? value->number : NAN),
				  value->reason && !value->absent ? short_string(value->reason)
								  : NULL));
		json_array_append_new(heads, short_string(column->label));
	}
	json_array_append_new(
		cells, json_pack("[on]", short_string(row->verdict ? row->verdict->label : "")));
	json_array_append_new(heads, json_string("VERDICT"));
	return cells;
}

static json_t *table_to_json(const struct printer *printer, const struct frame *frame,
			     const struct frame_pane *pane)
{
	size_t count = MIN(fields_row_count(pane, &printer->options), MAX_ROWS);
	json_t *heads = json_array(), *rows = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(rows,
				      row_to_json(printer, frame, pane, &pane->rows[i], NULL));
	return json_pack("{ss so so so sI}", "title", row_kinds[pane->kind].title, "total",
			 row_to_json(printer, frame, pane, &pane->total, heads), "heads", heads,
			 "rows", rows, "more", (json_int_t)(pane->row_count - count));
}

/* Nodes as [depth, name, kind, total, baseline], parents first. The narrowest are left out. */
static json_t *flame_to_json(struct flame *flame, const char *unit, bool differential)
{
	const struct flame_node *root = flame_finish(flame);
	double least = fmax(root->total, root->baseline) / 20000;
	json_t *nodes = json_array();

	for (size_t count = MAX_FLAME_NODES + 1; count > MAX_FLAME_NODES;) {
		least *= 2;
		count = 0;
		for (const struct flame_node *node = root; node; node = flame_next(node))
			count += fmax(node->total, node->baseline) > least;
	}
	for (const struct flame_node *node = root; node; node = flame_next(node))
		if (fmax(node->total, node->baseline) > least)
			json_array_append_new(nodes,
					      json_pack("[Ioioo]", (json_int_t)node->depth,
							short_string(node->symbol), (int)node->kind,
							fields_json_number(node->total),
							fields_json_number(node->baseline)));
	return json_pack("{so sb so}", "unit", short_string(unit), "differential", differential,
			 "nodes", nodes);
}

/* With these as escapes, no name can end the script element or start markup. */
static int put_escaped(const char *bytes, size_t size, void *file)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] == '<' || bytes[i] == '>' || bytes[i] == '&')
			fprintf(file, "\\u%04x", (unsigned)bytes[i]);
		else
			putc(bytes[i], file);
	return 0;
}

static void put_page(FILE *file, json_t *data)
{
	const char *template = embedded_find(TEMPLATE)->data, *mark = strstr(template, DATA_MARK);

	fwrite(template, 1, (size_t)(mark - template), file);
	json_dump_callback(data, put_escaped, file, JSON_COMPACT | JSON_REAL_PRECISION(6));
	fputs(mark + strlen(DATA_MARK), file);
	json_decref(data);
}

static void write_total(const struct printer *printer, const struct page *page,
			const struct frame *frame)
{
	json_t *findings = json_array(), *tables = json_array(), *notes = json_array();
	const struct setup *setup = frame->setup;
	json_t *data = json_pack(
		"{so so so so so sI sf sb so so so so}", "host", short_string(setup->machine->host),
		"processor", short_string(setup->machine->processor.name), "kernel",
		short_string(setup->machine->kernel), "profile", short_string(setup->profile->name),
		"view", short_string(setup->view->name), "end",
		(json_int_t)(frame->time_ns / 1000000), "seconds", frame->interval_s, "checked",
		page->checked, "findings", findings, "charts", charts_to_json(page), "tables",
		tables, "notes", notes);

	for (const struct episode *episode = page->episodes;
	     episode < page->episodes + page->episode_count; episode++)
		json_array_append_new(findings,
				      json_pack("{so so sI sI sI}", "label",
						short_string(episode->label), "text",
						fields_json_string(episode->text), "first",
						(json_int_t)(episode->first_ns / 1000000), "last",
						(json_int_t)(episode->last_ns / 1000000),
						"intervals", (json_int_t)episode->intervals));
	for (const struct frame_pane *pane = frame->panes; pane < frame->panes + frame->pane_count;
	     pane++) {
		bool waits = frame_pane_is_off_cpu(pane);
		struct flame *flame;

		if (!row_kind_is(pane->kind, ROW_HAS_STACK)) {
			json_array_append_new(tables, table_to_json(printer, frame, pane));
			continue;
		}
		flame_add(flame = flame_new(), pane,
			  &(struct flame_options){ .weight = waits ? FLAME_BY_SECONDS
								   : FLAME_BY_SAMPLES });
		json_object_set_new(data, "flame",
				    flame_to_json(flame, waits ? "s" : " samples", false));
		flame_free(flame);
	}
	for (size_t i = 0; i < frame->note_count; i++)
		json_array_append_new(notes, fields_json_string(frame->notes[i].text));
	if (frame->lost_samples)
		json_array_append_new(
			notes, json_sprintf("%" PRIu64 " samples were lost", frame->lost_samples));
	put_page(printer->file, data);
}

static void write_frame(struct printer *printer, const struct frame *frame)
{
	if (!printer->state)
		printer->state = xcalloc(1, sizeof(struct page));
	if (frame->is_total)
		write_total(printer, printer->state, frame);
	else
		add_interval(printer->state, frame);
}

static void write_comparison(struct printer *printer, const struct comparison *comparison)
{
	json_t *data = json_pack("{so}", "comparison", comparison_to_json(comparison, MAX_ROWS));

	if (comparison->flame)
		json_object_set_new(
			data, "flame",
			flame_to_json(comparison->flame, comparison->measure_unit, true));
	put_page(printer->file, data);
}

static void free_page(void *state)
{
	struct page *page = state;

	free(page->charts);
	free(page->episodes);
	free(page);
}

const struct format_ops html_format = { .name = "html",
					.shows_notes = true,
					.write = write_frame,
					.write_comparison = write_comparison,
					.free_state = free_page };
