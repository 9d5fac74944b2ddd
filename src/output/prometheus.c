/*
 * The text exposition format. Events and metrics are labels and not parts of names, so that
 * whatever a user calls them, the names keep to Prometheus's conventions.
 */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "output/fields.h"
#include "output/format.h"
#include "output/series.h"

/* A task's last counts outlast any usual scrape interval. */
#define TASK_KEPT_S 300
#define CGROUP_KEPT_S 3600
#define LABEL_SIZE 1024

struct base_unit {
	const char *unit;
	const char *suffix;
	double factor;
};

static const struct base_unit base_units[] = {
	{ "", "", 1 },
	{ "s", "_seconds", 1 },
	{ "ms", "_seconds", 1e-3 },
	{ "us", "_seconds", 1e-6 },
	{ "ns", "_seconds", 1e-9 },
	{ "B", "_bytes", 1 },
	{ "Bytes", "_bytes", 1 },
	{ "KiB", "_bytes", 0x1p10 },
	{ "MiB", "_bytes", 0x1p20 },
	{ "MB", "_bytes", 1e6 },
	{ "J", "_joules", 1 },
	{ "Joules", "_joules", 1 },
	{ "W", "_watts", 1 },
	{ "Hz", "_hertz", 1 },
	{ "MHz", "_hertz", 1e6 },
	{ "GHz", "_hertz", 1e9 },
	{ "C", "_celsius", 1 },
	{ "°C", "_celsius", 1 },
	{ "%", "_ratio", 0.01 },
	{ "/s", "_per_second", 1 },
	{ "B/s", "_bytes_per_second", 1 },
};

enum role {
	ROLE_INCREASE,
	ROLE_LEVEL,
	ROLE_METRIC,
};

/* One event or column of one pane, and the series that it feeds. */
struct measure {
	struct series_family *values, *coverage, *caveats;
	const char *name_label; /* event="cycles" */
	const char *labels;	/* that, and the unit if it is no base unit */
	double factor;
	bool counts;
};

struct exposition {
	struct series_set *set;
	const struct frame *frame;
	struct arena arena;
};

static char *label(struct arena *arena, const char *before, const char *key, const char *text)
{
	char printable[LABEL_SIZE], escaped[2 * LABEL_SIZE], *end = escaped;

	text_printable(text ? text : "", printable, sizeof(printable));
	for (const char *letter = printable; *letter; letter++) {
		if (*letter == '"' || *letter == '\\')
			*end++ = '\\';
		*end++ = *letter;
	}
	*end = '\0';
	return arena_printf(arena, "%s%s%s=\"%s\"", before, *before ? "," : "", key, escaped);
}

/* What changes while a row stays the same would start a new series each time. */
static bool names_series(const struct frame_pane *pane, const struct row_field *field)
{
	if (field->detail)
		return pane->group_by || field->offset == offsetof(struct row_key, wait);
	return field->type != ROW_FIELD_COUNT;
}

static const char *row_labels(struct arena *arena, const struct frame_pane *pane,
			      const struct row_key *key)
{
	struct key_cell cells[ROW_FIELDS_MAX];
	size_t count =
		fields_of_row(pane, key, DETAILS_KNOWN, &(struct output_options){ 0 }, cells);
	const char *labels = "";

	for (const struct key_cell *cell = cells; cell < cells + count; cell++) {
		char number[NUMBER_SIZE], *folded;

		if (!names_series(pane, cell->field))
			continue;
		folded = cell->field->type == ROW_FIELD_STACK ? fields_folded_stack(key) : NULL;
		labels = label(arena, labels, cell->field->name,
			       folded		  ? folded
			       : cell->value.text ? cell->value.text
						  : fields_number(cell->value.number, number));
		free(folded);
	}
	return labels;
}

static const struct base_unit *find_base_unit(const char *unit)
{
	for (size_t i = 0; i < ARRAY_SIZE(base_units); i++)
		if (text_equal(base_units[i].unit, unit ? unit : ""))
			return &base_units[i];
	return NULL;
}

static struct series_family *family(struct exposition *exposition, const char *subject,
				    const char *ending, const char *help)
{
	return series_family(exposition->set,
			     arena_printf(&exposition->arena, "pmtop_%s_%s", subject, ending),
			     help);
}

static struct measure make_measure(struct exposition *exposition, const char *subject,
				   enum role role, const char *name, const char *unit)
{
	static const struct {
		const char *pattern, *help;
	} roles[] = {
		[ROLE_INCREASE] = { "event%s_total",
				    "An event's sum since pmtop started, scaled if multiplexed." },
		[ROLE_LEVEL] = { "level%s", "A level that is read and not counted." },
		[ROLE_METRIC] = { "metric%s", "A formula's value over the last interval." },
	};
	const struct base_unit *base = find_base_unit(unit);
	struct arena *arena = &exposition->arena;
	const char *suffix = base && *base->suffix   ? base->suffix
			     : role == ROLE_INCREASE ? "s"
						     : "";
	struct measure measure = {
		.name_label = label(arena, "", role == ROLE_METRIC ? "metric" : "event", name),
		.factor = base ? base->factor : 1,
		.counts = role == ROLE_INCREASE,
	};

	measure.labels = base ? measure.name_label : label(arena, measure.name_label, "unit", unit);
	measure.values = family(exposition, subject,
				arena_printf(arena, roles[role].pattern, suffix), roles[role].help);
	if (role != ROLE_METRIC)
		measure.coverage =
			family(exposition, subject, "coverage_ratio",
			       "The share of the last interval that an event was counted.");
	measure.caveats = family(exposition, subject, "caveat_info",
				 "Values of the last interval that are estimated or limited.");
	return measure;
}

static const char *join(struct arena *arena, const char *row, const char *rest)
{
	return *row ? arena_printf(arena, "%s,%s", row, rest) : rest;
}

/* `row` has the row's labels and how long it is kept. */
static void add_value(const struct measure *measure, struct series_update row,
		      const struct value *value, struct arena *arena)
{
	struct series_update update = row;
	bool known = value_has_number(value);

	if (value->absent || (!known && !measure->counts))
		return;
	update.labels = join(arena, row.labels, measure->labels);
	update.number = known ? value->number * measure->factor : 0;
	update.hidden |= !known;
	series_update(measure->values, &update);
	if (update.hidden)
		return;
	if (measure->coverage) {
		update.labels = join(arena, row.labels, measure->name_label);
		update.number = value->coverage;
		series_update(measure->coverage, &update);
	}
	if (value->state == VALUE_ESTIMATED || value->reason) {
		update.labels =
			label(arena, measure->name_label, "state", value_state_name(value->state));
		update.labels = label(arena, update.labels, "reason", value->reason);
		update.number = 1;
		series_update(measure->caveats, &update);
	}
}

/* A pane's events, and then its columns. An event's own column has no measure. */
static struct measure *make_measures(struct exposition *exposition, const char *subject,
				     const struct frame_pane *pane,
				     const struct pane_events *events)
{
	const struct frame *frame = exposition->frame;
	struct measure *measures = arena_alloc(
		&exposition->arena, events->count + pane->query->column_count, sizeof(*measures));

	for (size_t i = 0; i < events->count; i++) {
		const struct pane_event *event = &events->items[i];
		struct event_detail detail =
			frame_event(frame, &pane->total, event->column, event->index);
		enum role role = detail.kind == COUNTER_INCREASE ? ROLE_INCREASE : ROLE_LEVEL;

		measures[i] = make_measure(exposition, subject, role, event->name, detail.unit);
	}
	for (size_t i = 0; i < pane->query->column_count; i++) {
		const struct query_column *column = &pane->query->columns[i];

		if (column->look->source != COLUMN_EVENT)
			measures[events->count + i] =
				make_measure(exposition, subject, ROLE_METRIC, column->look->name,
					     setup_column_unit(frame->setup, column));
	}
	return measures;
}

static bool names_tasks(enum pane_kind kind)
{
	return row_kinds[kind].traits & (ROW_HAS_PID | ROW_SAMPLED);
}

/* An idle task or cgroup has no row, yet its counters stand. A missing device's do not. */
static struct series_update lifetime_of(enum pane_kind kind)
{
	double kept_s = names_tasks(kind) ? TASK_KEPT_S : CGROUP_KEPT_S;

	if (!row_kind_is(kind, ROW_OWN_SPAN))
		return (struct series_update){ .shown_s = kept_s, .kept_s = kept_s };
	return (struct series_update){ .kept_s = INFINITY };
}

/* With `summed`, only the pane's total, as pmtop_scope_. */
static void add_pane(struct exposition *exposition, const struct frame_pane *pane,
		     const struct output_options *options, bool summed)
{
	struct pane_events events = fields_pane_events(exposition->frame, pane);
	struct measure *measures = make_measures(
		exposition, summed ? "scope" : row_kinds[pane->kind].name, pane, &events);
	const struct series_update for_ever = { .kept_s = INFINITY };
	size_t shown_count = summed ? 1 : fields_row_count(pane, options);

	for (size_t i = 0; i < (summed ? 1 : pane->row_count); i++) {
		const struct frame_row *row = summed ? &pane->total : &pane->rows[i];
		struct series_update update = summed ? for_ever : lifetime_of(pane->kind);
		struct arena arena = { 0 };

		update.labels = summed ? "" : row_labels(&arena, pane, &row->key);
		update.hidden = i >= shown_count;
		if (options->top)
			update.shown_s = 0;
		for (size_t e = 0; e < events.count; e++) {
			struct event_detail detail =
				frame_event(exposition->frame, row, events.items[e].column,
					    events.items[e].index);

			add_value(&measures[e], update, &detail.value, &arena);
		}
		for (size_t c = 0; c < pane->query->column_count; c++)
			if (measures[events.count + c].values)
				add_value(&measures[events.count + c], update, &row->values[c],
					  &arena);
		arena_free(&arena);
	}
	free(events.items);
}

static void add_single(struct exposition *exposition, const char *name, const char *help,
		       const char *labels, double number)
{
	series_update(series_family(exposition->set, name, help),
		      &(struct series_update){ labels, number, .kept_s = INFINITY });
}

static void add_run(struct exposition *exposition)
{
	const struct frame *frame = exposition->frame;
	struct arena *arena = &exposition->arena;
	const char *labels = label(arena, "", "profile", frame->setup->profile->name);

	labels = label(arena, labels, "view", frame->setup->view->name);
	labels = label(arena, labels, "source", frame->setup->replay ? "replay" : "live");
	labels = label(arena, labels, "task_source", task_source_name(frame->task_source));
	add_single(exposition, "pmtop_info", "How these series were measured.", labels, 1);
	add_single(exposition, "pmtop_last_interval_timestamp_seconds",
		   "When the last interval ended, since the Unix epoch.", "",
		   (double)frame->time_ns / 1e9);
	add_single(exposition, "pmtop_measured_seconds_total", "The time that the counters cover.",
		   "", frame->interval_s);
	if (!frame_find_pane(frame, ROW_SAMPLED))
		return;
	add_single(exposition, "pmtop_lost_samples_total", "Samples that the kernel dropped.", "",
		   (double)frame->lost_samples);
	add_single(exposition, "pmtop_throttled_samples_total",
		   "Times that the kernel throttled sampling.", "",
		   (double)frame->throttled_samples);
}

static void write_frame(struct printer *printer, const struct frame *frame)
{
	struct exposition exposition = { .frame = frame };

	if (!printer->state)
		printer->state = series_new();
	exposition.set = printer->state;
	add_run(&exposition);
	for (size_t i = 0; i < frame->pane_count; i++) {
		const struct frame_pane *pane = &frame->panes[i];

		if (row_kind_is(pane->kind, ROW_GROUPS))
			add_pane(&exposition, pane, &printer->options, true);
		if (!row_kind_is(pane->kind, ROW_STREAM) &&
		    (printer->options.task_series || pane->group_by || !names_tasks(pane->kind)))
			add_pane(&exposition, pane, &printer->options, false);
	}
	series_write(exposition.set, printer->file, frame->interval_s);
	arena_free(&exposition.arena);
}

static void free_state(void *state)
{
	series_free(state);
}

const struct format_ops prometheus_format = {
	.name = "prometheus",
	.cumulative = true,
	.write = write_frame,
	.free_state = free_state,
};
