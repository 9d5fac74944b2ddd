#include "model/query.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/builtin.h"
#include "model/expansion.h"

struct builder {
	struct query *query;
	struct expander *expander;
	const struct profile *profile;
	const struct view_pane *pane;
	struct error *err;
};

static const char *either(const char *first, const char *second)
{
	return first ? first : second;
}

static void describe_column(const struct profile *profile, const struct view_column *look,
			    struct query_column *column)
{
	struct profile_metric metric = { .formula = look->text };

	if (look->source == COLUMN_METRIC && profile_find_metric(profile, look->text)) {
		metric = *profile_find_metric(profile, look->text);
	} else if (look->source == COLUMN_EVENT) {
		struct profile_event event = expansion_define_event(profile, look->text);

		metric.formula = event.spec;
		metric.about = either(event.about, builtins[builtin_find(event.spec)].about);
	}
	column->look = look;
	column->label = either(look->label, either(metric.label, look->name));
	column->unit = either(look->unit, either(metric.unit, ""));
	column->about = either(metric.about, "");
	column->text = either(metric.formula, "");
}

/* With `kinds` 0 no event is added, and the column is left without a formula if one is missing. */
static int adopt(struct builder *builder, struct expansion *expansion, unsigned kinds,
		 struct query_column *column)
{
	struct query *query = builder->query;
	size_t *events = arena_alloc(&query->arena, expansion->event_count, sizeof(*events));

	for (size_t i = 0; i < expansion->event_count; i++) {
		events[i] = expansion_find_event(query->events, query->event_count,
						 &expansion->events[i]);
		if (events[i] == query->event_count) {
			if (!kinds)
				return 0;
			if (query->event_count == QUERY_MAX_EVENTS)
				return error_set(builder->err, E2BIG, "more than %d events at once",
						 QUERY_MAX_EVENTS);
			*ARRAY_PUSH(query->events, query->event_count) = expansion->events[i];
		}
		query->events[events[i]].kinds |= kinds;
	}
	column->parts = arena_alloc(&query->arena, expansion->part_count, sizeof(*column->parts));
	for (size_t i = 0; i < expansion->part_count; i++) {
		struct expansion *part = expansion->parts[i];
		struct query_column adopted = { 0 };

		if (!part->number && !adopt(builder, part, 0, &adopted)) {
			*ARRAY_PUSH(query->parts, query->part_count) = adopted;
			part->number = query->part_count;
		}
		column->parts[column->part_count++] = part->number - 1;
	}
	column->events = events;
	column->event_count = expansion->event_count;
	column->of_machine = expansion->of_machine;
	column->formula = formula_copy(&expansion->formula);
	return 0;
}

static int build_column(struct builder *builder, const struct view_column *look, unsigned kinds,
			struct query_column *column)
{
	struct expansion *expansion;
	int result = expansion_of_column(builder->expander, builder->pane, look, &expansion,
					 builder->err);

	describe_column(builder->profile, look, column);
	column->unsupported = result ? NULL : expansion->unsupported;
	if (!result && !column->unsupported)
		result = adopt(builder, expansion, kinds, column);
	if (result)
		error_prefix(builder->err, "column '%s'", look->name);
	return result;
}

static void free_columns(struct query_column *columns, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		formula_free(columns[i].formula);
		free_columns(columns[i].threshold, columns[i].threshold != NULL);
	}
}

static void add_threshold(struct builder *builder, struct query_column *column)
{
	const struct profile_metric *metric =
		column->look->source == COLUMN_METRIC
			? profile_find_metric(builder->profile, column->look->text)
			: NULL;
	struct query_column *threshold;
	struct view_column *look;

	if (!metric || !metric->threshold || !column->formula)
		return;
	look = arena_alloc(&builder->query->arena, 1, sizeof(*look));
	*look = view_column_default(COLUMN_FORMULA, metric->name, metric->threshold);
	threshold = arena_alloc(&builder->query->arena, 1, sizeof(*threshold));
	if (!build_column(builder, look, 0, threshold) && threshold->formula)
		column->threshold = threshold;
}

static void add_verdict(struct builder *builder, struct query_pane *pane,
			const struct profile_verdict *rule)
{
	struct query *query = builder->query;
	struct query_column *operands =
		arena_alloc(&query->arena, rule->condition_count, sizeof(*operands));
	unsigned kinds = 0;
	bool usable = true;

	for (size_t i = 0; i < pane->look->verdict_count; i++)
		if (text_equal(pane->look->verdicts[i], rule->label))
			kinds = 1U << pane->kind;
	for (size_t i = 0; usable && i < rule->condition_count; i++) {
		struct view_column *look = arena_alloc(&query->arena, 1, sizeof(*look));
		const char *metric = rule->conditions[i].metric;

		*look = view_column_default(COLUMN_METRIC, metric, metric);
		usable = !build_column(builder, look, kinds, &operands[i]) && operands[i].formula;
	}
	if (usable)
		pane->verdicts[pane->verdict_count++] = (struct query_verdict){ rule, operands };
	else
		free_columns(operands, rule->condition_count);
}

static int build_pane(struct builder *builder, struct query_pane *pane)
{
	const struct view_pane *look = builder->pane;
	struct query *query = builder->query;
	bool by_id = row_kind_is(look->kind, ROW_OWN_SPAN);
	int result = 0;

	pane->kind = look->kind;
	pane->look = look;
	pane->columns = arena_alloc(&query->arena, look->column_count, sizeof(*pane->columns));
	pane->column_count = look->column_count;
	pane->sort = by_id || !look->column_count ? -1 : 0;
	for (size_t i = 0; !result && i < look->column_count; i++) {
		result = build_column(builder, &look->columns[i], 1U << look->kind,
				      &pane->columns[i]);
		if (text_equal(look->sort, look->columns[i].name))
			pane->sort = (int)i;
	}
	return result;
}

int query_build(const struct profile *profile, const struct view *view,
		const struct formula_names *events, struct query **out, struct error *err)
{
	struct query *query = xcalloc(1, sizeof(*query));
	struct builder builder = { query, expander_new(profile, events), profile, .err = err };
	int result = 0;

	query->panes = arena_alloc(&query->arena, view->pane_count, sizeof(*query->panes));
	query->pane_count = view->pane_count;
	for (size_t i = 0; !result && i < view->pane_count; i++) {
		builder.pane = &view->panes[i];
		result = build_pane(&builder, &query->panes[i]);
	}
	builder.pane = NULL;
	builder.err = NULL;
	for (size_t i = 0; !result && i < query->pane_count; i++) {
		struct query_pane *pane = &query->panes[i];

		pane->verdicts =
			arena_alloc(&query->arena, profile->verdict_count, sizeof(*pane->verdicts));
		for (size_t j = 0; j < profile->verdict_count; j++)
			add_verdict(&builder, pane, &profile->verdicts[j]);
		for (size_t j = 0; j < pane->column_count; j++)
			add_threshold(&builder, &pane->columns[j]);
	}
	expander_free(builder.expander);
	if (result)
		query_free(query);
	else
		*out = query;
	return result;
}

void query_free(struct query *query)
{
	if (!query)
		return;
	for (size_t i = 0; i < query->pane_count; i++) {
		const struct query_pane *pane = &query->panes[i];

		free_columns(pane->columns, pane->column_count);
		for (size_t j = 0; j < pane->verdict_count; j++)
			free_columns(pane->verdicts[j].operands,
				     pane->verdicts[j].rule->condition_count);
	}
	free_columns(query->parts, query->part_count);
	free(query->parts);
	free(query->events);
	arena_free(&query->arena);
	free(query);
}

const struct query_pane *query_find_pane(const struct query *query, enum pane_kind kind)
{
	for (size_t i = 0; i < query->pane_count; i++)
		if (query->panes[i].kind == kind)
			return &query->panes[i];
	return NULL;
}

const struct query_pane *query_sampled_pane(const struct query *query)
{
	for (size_t i = 0; i < query->pane_count; i++)
		if (row_kind_is(query->panes[i].kind, ROW_SAMPLED))
			return &query->panes[i];
	return NULL;
}

bool query_column_is_memory(const struct query *query, const struct query_pane *pane, int column)
{
	for (size_t i = 0; column >= 0 && i < pane->columns[column].event_count; i++) {
		enum builtin_id id =
			builtin_find(query->events[pane->columns[column].events[i]].def.spec);

		if (id == BUILTIN_OS_RSS_BYTES || id == BUILTIN_OS_RSS_MAX_BYTES)
			return row_kind_is(pane->kind, ROW_OF_TASKS);
	}
	return false;
}
