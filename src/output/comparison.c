#include "output/comparison.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "output/fields.h"

#define TEXT_TOP 15
#define PERCENT_SIZE 24

static size_t shown_rows(const struct compared_table *table, size_t top)
{
	return top ? MIN(top, table->row_count) : table->row_count;
}

static json_t *value_to_json(const struct compared_value *value)
{
	const struct summary *summary = &value->summary;
	json_t *object;

	if (!value_has_number(&value->quality))
		return json_null();
	object = json_pack(
		"{so so so so so}", "mean", fields_json_number(summary->mean), "stddev",
		fields_json_number(summary->stddev), "median", fields_json_number(summary->median),
		"min", fields_json_number(summary->min), "max", fields_json_number(summary->max));
	if (summary->outliers)
		json_object_set_new(object, "outliers",
				    json_integer((json_int_t)summary->outliers));
	return object;
}

static json_t *side_to_json(const struct comparison *comparison, const struct compared_side *side)
{
	json_t *values = json_object(), *quality = json_object(), *changes = json_object();
	bool of_recordings = comparison->of_recordings;
	json_t *object =
		json_pack("{so sI so so}", of_recordings ? "recording" : "command",
			  fields_json_string(side->name), of_recordings ? "intervals" : "runs",
			  (json_int_t)side->runs, "values", values, "quality", quality);

	for (size_t i = 0; i < comparison->column_count; i++) {
		const struct compared_value *value = &side->values[i];
		const struct change *change = &value->change;
		char name[NAME_SIZE];

		text_valid_utf8(comparison->columns[i].name, name, sizeof(name));
		json_object_set_new(values, name, value_to_json(value));
		if (value->quality.state != VALUE_EXACT || value->quality.reason)
			json_object_set_new(quality, name,
					    json_pack("{ss so*}", "state",
						      value_state_name(value->quality.state),
						      "reason",
						      fields_json_string(value->quality.reason)));
		json_object_set_new(changes, name,
				    isnan(change->ratio)
					    ? json_null()
					    : json_pack("{so so so sb}", "ratio",
							fields_json_number(change->ratio), "low",
							fields_json_number(change->low), "high",
							fields_json_number(change->high),
							"significant", change->significant));
	}
	if (of_recordings)
		json_object_set_new(object, "seconds", fields_json_number(side->seconds));
	if (side != comparison->sides)
		json_object_set(object, "change", changes);
	json_decref(changes);
	return object;
}

json_t *comparison_to_json(const struct comparison *comparison, size_t top)
{
	json_t *sides = json_array(), *units = json_object(), *notes;
	bool of_recordings = comparison->of_recordings;
	json_t *record =
		json_pack("{si ss so so}", "schema", JSON_SCHEMA, "kind",
			  of_recordings ? "diff" : "comparison",
			  of_recordings ? "recordings" : "commands", sides, "units", units);
	char name[NAME_SIZE];

	for (size_t i = 0; i < comparison->side_count; i++)
		json_array_append_new(sides, side_to_json(comparison, &comparison->sides[i]));
	for (size_t i = 0; i < comparison->column_count; i++)
		json_object_set_new(
			units, text_valid_utf8(comparison->columns[i].name, name, sizeof(name)),
			fields_json_string(comparison->columns[i].unit));
	if (!of_recordings)
		return record;
	json_object_set_new(record, "measure",
			    json_pack("{so so sb}", "name", fields_json_string(comparison->measure),
				      "unit", fields_json_string(comparison->measure_unit),
				      "per_second", comparison->per_second));
	for (const struct compared_table *table = comparison->tables;
	     table < comparison->tables + COMPARED_TABLE_COUNT; table++) {
		json_t *rows = json_array();

		for (const struct compared_row *row = table->rows;
		     row < table->rows + shown_rows(table, top); row++)
			json_array_append_new(
				rows,
				json_pack("{so so so so}", "name", fields_json_string(row->name),
					  "before", fields_json_number(row->amounts[0]), "after",
					  fields_json_number(row->amounts[1]), "change",
					  fields_json_number(row->amounts[1] - row->amounts[0])));
		json_object_set_new(record, table->name, rows);
	}
	json_object_set_new(record, "notes", notes = json_array());
	for (size_t i = 0; i < comparison->note_count; i++)
		json_array_append_new(
			notes, json_pack("{so}", "text", fields_json_string(comparison->notes[i])));
	return record;
}

void comparison_write_json(struct printer *printer, const struct comparison *comparison)
{
	json_t *record = comparison_to_json(comparison, printer->options.top);

	json_dumpf(record, printer->file,
		   JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
	putc('\n', printer->file);
	json_decref(record);
}

static const char *amount_text(double number, const char *unit, char out[VALUE_TEXT_SIZE])
{
	struct value value = value_exact(number);

	return isnan(number) ? "-" : value_format(&value, unit, out);
}

static const char *percent_text(double ratio, char out[PERCENT_SIZE])
{
	snprintf(out, PERCENT_SIZE, "%+.1f%%", fmin(100 * (ratio - 1), 1e12));
	return isfinite(ratio) ? out : "from 0";
}

static void put_change(FILE *file, const struct change *change)
{
	char texts[2][PERCENT_SIZE];

	if (isnan(change->ratio))
		return;
	fprintf(file, " %9s", percent_text(change->ratio, texts[0]));
	if (isfinite(change->low))
		fprintf(file, "  [%s, %s]", percent_text(change->low, texts[0]),
			percent_text(change->high, texts[1]));
	if (!isnan(change->low))
		fputs(change->significant ? "  changed" : "  within the noise", file);
}

static void put_value(FILE *file, const struct compared_column *column,
		      const struct compared_value *value, int width)
{
	const struct summary *summary = &value->summary;
	char name[NAME_SIZE], texts[4][VALUE_TEXT_SIZE];

	fprintf(file, "  %-*s", width, text_printable(column->name, name, sizeof(name)));
	if (value_has_number(&value->quality)) {
		fprintf(file, " %8s%s %8s %8s %8s",
			amount_text(summary->mean, column->unit, texts[0]),
			value_state_mark(value->quality.state),
			amount_text(summary->stddev, column->unit, texts[1]),
			amount_text(summary->min, column->unit, texts[2]),
			amount_text(summary->max, column->unit, texts[3]));
		put_change(file, &value->change);
	} else {
		fprintf(file, " %s", value_state_name(value->quality.state));
	}
	if (summary->outliers)
		fprintf(file, "  (%zu outlier%s)", summary->outliers,
			summary->outliers > 1 ? "s" : "");
	if (value->quality.reason)
		fprintf(file, "  (%s)", text_printable(value->quality.reason, name, sizeof(name)));
	putc('\n', file);
}

static bool is_unsupported(const struct comparison *comparison, size_t column)
{
	for (size_t i = 0; i < comparison->side_count; i++)
		if (comparison->sides[i].values[column].quality.state != VALUE_UNSUPPORTED)
			return false;
	return true;
}

static void put_table(FILE *file, const struct comparison *comparison,
		      const struct compared_table *table, size_t top)
{
	const char *unit = comparison->measure_unit;
	char name[NAME_SIZE], texts[3][VALUE_TEXT_SIZE];

	fprintf(file, "\n%9s %9s %9s  %s, by %s%s\n", "CHANGE", "BEFORE", "AFTER", table->name,
		text_printable(comparison->measure, name, sizeof(name)),
		comparison->per_second ? " in each second" : "");
	for (const struct compared_row *row = table->rows;
	     row < table->rows + shown_rows(table, top); row++) {
		double change = row->amounts[1] - row->amounts[0];
		char change_text[VALUE_TEXT_SIZE + 1];

		snprintf(change_text, sizeof(change_text), "%c%s", change < 0 ? '-' : '+',
			 amount_text(fabs(change), unit, texts[0]));
		fprintf(file, "%9s %9s %9s  %s\n", change_text,
			amount_text(row->amounts[0], unit, texts[1]),
			amount_text(row->amounts[1], unit, texts[2]),
			text_printable(row->name, name, sizeof(name)));
	}
}

void comparison_write_text(struct printer *printer, const struct comparison *comparison)
{
	FILE *file = printer->file;
	char name[NAME_SIZE];
	int width = 0;

	for (size_t i = 0; i < comparison->column_count; i++)
		width = MAX(width, (int)strlen(comparison->columns[i].name));
	for (const struct compared_side *side = comparison->sides;
	     side < comparison->sides + comparison->side_count; side++) {
		bool first = side == comparison->sides;

		fprintf(file, "%s%s: %zu %s%s, %.3f s\n", first ? "" : "\n",
			text_printable(side->name, name, sizeof(name)), side->runs,
			comparison->of_recordings ? "interval" : "run", side->runs == 1 ? "" : "s",
			side->seconds);
		fprintf(file, "  %*s %8s  %8s %8s %8s%s\n", width, "", "MEAN", "STDDEV", "MIN",
			"MAX", first ? "" : "    CHANGE  95% INTERVAL");
		for (size_t i = 0; i < comparison->column_count; i++)
			if (first || !is_unsupported(comparison, i))
				put_value(file, &comparison->columns[i], &side->values[i], width);
	}
	for (int i = 0; i < COMPARED_TABLE_COUNT; i++)
		if (comparison->tables[i].row_count)
			put_table(file, comparison, &comparison->tables[i],
				  printer->options.top ? printer->options.top : TEXT_TOP);
	for (size_t i = 0; i < comparison->note_count; i++)
		fprintf(file, "note: %s\n",
			text_printable(comparison->notes[i], name, sizeof(name)));
}

/* Two counts on a line, which flamegraph.pl draws as a differential graph. */
void comparison_write_folded(struct printer *printer, const struct comparison *comparison)
{
	const struct compared_table *table = &comparison->tables[COMPARED_STACKS];
	double factor = text_equal(comparison->measure_unit, "s") ? 1e6 : 1;

	for (const struct compared_row *row = table->rows; row < table->rows + table->row_count;
	     row++) {
		size_t size = strlen(row->name) + 1;
		char *name = xcalloc(size, 1);

		fprintf(printer->file, "%s %.0f %.0f\n", text_printable(row->name, name, size),
			row->amounts[0] * factor, row->amounts[1] * factor);
		free(name);
	}
}
