#include "output/fields.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/alloc.h"
#include "base/text.h"

size_t fields_of_row(const struct frame_pane *pane, const struct row_key *key,
		     enum key_details details, const struct output_options *options,
		     struct key_cell cells[ROW_FIELDS_MAX])
{
	const struct row_field *fields[ROW_FIELDS_MAX];
	size_t field_count = frame_pane_fields(pane, fields), count = 0;

	for (size_t i = 0; i < field_count; i++) {
		const struct row_field *field = fields[i];
		bool if_known = field->detail && details == DETAILS_KNOWN;
		bool wanted = !field->detail || if_known;

		if (field->offset == offsetof(struct row_key, cmdline))
			wanted = options->cmdline && (if_known || details == DETAILS_OF_VIEW);
		else if (details == DETAILS_OF_VIEW)
			wanted = wanted || view_find_key(pane->query->look, field->name);
		if (!wanted)
			continue;
		cells[count] = (struct key_cell){ field, row_field_get(field, key) };
		count += !if_known || cells[count].value.known;
	}
	return count;
}

const char *fields_cell_text(const struct key_cell *cell, char out[NUMBER_SIZE])
{
	if (cell->value.text)
		return cell->value.text;
	return cell->value.known ? fields_number(cell->value.number, out) : "";
}

char *fields_folded_stack(const struct row_key *key)
{
	struct stack_node alone = { .symbol = key->symbol ? key->symbol : ROW_UNKNOWN, .depth = 1 };

	return stack_fold(key->stack ? key->stack : &alone);
}

static bool lists_event(const struct pane_events *events, const char *name)
{
	for (size_t i = 0; i < events->count; i++)
		if (text_equal(events->items[i].name, name))
			return true;
	return false;
}

struct pane_events fields_pane_events(const struct frame *frame, const struct frame_pane *pane)
{
	struct pane_events events = { 0 };

	for (size_t c = 0; c < pane->query->column_count; c++) {
		const struct query_column *column = &pane->query->columns[c];

		for (size_t e = 0; e < column->event_count; e++) {
			struct pane_event event = { column->look->name, column, column->events[e] };

			if (column->look->source != COLUMN_EVENT)
				event.name = frame->setup->query->events[event.index].def.name;
			if (!lists_event(&events, event.name))
				*ARRAY_PUSH(events.items, events.count) = event;
		}
	}
	return events;
}

bool fields_has_coverage(const struct value *value)
{
	return value_has_number(value) || value->state == VALUE_NOT_COUNTED;
}

bool fields_has_raw(const struct event_detail *detail)
{
	return fields_has_coverage(&detail->value);
}

size_t fields_row_count(const struct frame_pane *pane, const struct output_options *options)
{
	bool ranked = !row_kind_is(pane->kind, ROW_STREAM) && pane->query->sort >= 0;

	return ranked && options->top && options->top < pane->row_count ? options->top
									: pane->row_count;
}

bool fields_has_summary(const struct frame *frame)
{
	return frame->pane_count != 1 || !frame_find_pane(frame, ROW_STREAM) || frame->note_count ||
	       frame->lost_samples || frame->throttled_samples;
}

/* Most values are counts, and printf would be most of a batch run's time. */
const char *fields_integer(uint64_t number, char out[NUMBER_SIZE])
{
	char *digit = &out[NUMBER_SIZE - 1];

	*digit = '\0';
	do
		*--digit = (char)('0' + number % 10);
	while (number /= 10);
	return digit;
}

const char *fields_number(double number, char out[NUMBER_SIZE])
{
	bool whole = fabs(number) < 0x1p64 && number == floor(number);

	if (whole && number >= 0)
		return fields_integer((uint64_t)number, out);
	snprintf(out, NUMBER_SIZE, whole ? "%.0f" : "%.15g", number);
	return out;
}

json_t *fields_json_string(const char *text)
{
	size_t size = text ? 3 * strlen(text) + 1 : 0;
	char *mended = text ? xcalloc(size, 1) : NULL;
	json_t *string = text ? json_string(text_valid_utf8(text, mended, size)) : NULL;

	free(mended);
	return string;
}

json_t *fields_json_number(double number)
{
	return isfinite(number) ? json_real(number) : json_null();
}

char *fields_time(int64_t time_ns, bool fine, char out[TIME_SIZE])
{
	time_t seconds = time_ns / 1000000000 - (time_ns % 1000000000 < 0);
	int rest_ns = (int)((time_ns % 1000000000 + 1000000000) % 1000000000);
	struct tm parts;
	size_t length = strftime(out, TIME_SIZE, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));

	snprintf(out + length, TIME_SIZE - length, ".%0*dZ", fine ? 9 : 3,
		 fine ? rest_ns : rest_ns / 1000000);
	return out;
}
