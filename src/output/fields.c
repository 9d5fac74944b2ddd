#include "output/fields.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#include "base/alloc.h"
#include "base/text.h"

static struct field number_field(const char *key, int number)
{
	return (struct field){ .key = key, .type = FIELD_NUMBER, .number = number };
}

static struct field text_field(const char *key, enum field_type type, const char *text)
{
	return (struct field){ .key = key, .type = type, .text = text ? text : "" };
}

size_t fields_of_row(const struct frame_pane *pane, const struct row_key *key,
		     struct field fields[FIELDS_MAX])
{
	enum pane_kind kind = pane->kind;
	bool sample = kind == PANE_SAMPLE;
	size_t count = 0;

	if (kind == PANE_CPU || sample)
		fields[count++] = number_field("cpu", key->cpu);
	if (kind == PANE_GPU || kind == PANE_ENGINE || kind == PANE_GPU_TASK)
		fields[count++] = number_field("gpu", key->gpu);
	if (kind == PANE_TASK || kind == PANE_GPU_TASK || sample) {
		fields[count++] = number_field("pid", key->pid);
		if (sample || (kind == PANE_TASK && pane->threads))
			fields[count++] = number_field("tid", key->tid);
		fields[count++] = text_field("comm", FIELD_TEXT, key->comm);
	}
	if (kind == PANE_FUNCTION || sample) {
		fields[count++] = text_field("symbol", FIELD_TEXT, key->symbol);
		fields[count++] = text_field("object", FIELD_TEXT, key->object);
	}
	if (kind == PANE_CGROUP)
		fields[count++] = text_field("cgroup", FIELD_TEXT, key->cgroup);
	if (kind == PANE_UNCORE) {
		fields[count++] = text_field("pmu", FIELD_WORD, key->pmu);
		fields[count++] = number_field("package", key->package);
	}
	if (kind == PANE_GPU) {
		fields[count++] = text_field("driver", FIELD_WORD, key->driver);
		fields[count++] = text_field("device", FIELD_TEXT, key->device);
	}
	if (kind == PANE_ENGINE)
		fields[count++] = text_field("engine", FIELD_WORD, key->engine);
	return count;
}

const char *fields_includes(const struct row_key *key)
{
	if (key->includes == INCLUDES_NOTHING)
		return NULL;
	return key->includes == INCLUDES_THREADS ? "threads" : "children";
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
	bool ranked = pane->kind != PANE_SAMPLE && pane->query->sort >= 0;

	return ranked && options->top && options->top < pane->row_count ? options->top
									: pane->row_count;
}

const struct frame_pane *fields_find_pane(const struct frame *frame, enum pane_kind kind)
{
	for (size_t i = 0; i < frame->pane_count; i++)
		if (frame->panes[i].kind == kind)
			return &frame->panes[i];
	return NULL;
}

bool fields_has_summary(const struct frame *frame)
{
	return frame->pane_count != 1 || frame->panes[0].kind != PANE_SAMPLE || frame->note_count ||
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
