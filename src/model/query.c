#include "model/query.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/builtin.h"

/* One column being written out over events. They join the query only if it is supported. */
struct expansion {
	const struct profile *profile;
	const struct view_pane *pane;
	const struct formula_names *known_events;
	struct formula *formula;
	struct query_event *events; /* one for each operand of `formula` */
	size_t event_count;
	const char *unsupported;
	const struct view_column
		*column; /* whose formula is being read, or NULL in the profile's */
	int depth;
	struct error *err;
};

static int expand_column(struct expansion *expansion, const struct view_column *column);
static int expand_metric(struct expansion *expansion, const char *name);

/* A view's formula can name the other columns of its pane; a profile's cannot. */
static const struct view_column *find_neighbour(const struct expansion *expansion, const char *name)
{
	const struct view_column *column =
		expansion->column ? view_find_column(expansion->pane, name) : NULL;

	return column == expansion->column ? NULL : column;
}

static bool knows_name(void *context, const char *name)
{
	const struct expansion *expansion = context;
	const struct formula_names *events = expansion->known_events;

	return find_neighbour(expansion, name) || profile_find_metric(expansion->profile, name) ||
	       profile_find_event(expansion->profile, name) || builtin_find(name) ||
	       (events && events->knows(events->context, name));
}

/* The number in r26080:u or cpu/event=0x26080/, or 0. */
static uint64_t spelled_code(const char *text)
{
	const char *value = strchr(text, '=');

	if (text_starts_with(text, "cpu/"))
		text += strlen("cpu/");
	if (text_starts_with(text, "event=") || text_starts_with(text, "config="))
		return strtoull(value + 1, NULL, 0);
	return *text == 'r' ? strtoull(text + 1, NULL, 16) : 0;
}

/* A loose likeness will do, since the planner asks the kernel whether a companion helps. */
static bool resembles(const struct profile_event *event, const char *text)
{
	size_t length = strlen(event->name);
	uint64_t code = spelled_code(text);

	if (text_starts_with(text, "cpu/"))
		text += strlen("cpu/");
	return (code && code == spelled_code(event->spec)) ||
	       (strncasecmp(text, event->name, length) == 0 && strchr(":/", text[length]));
}

static struct profile_event define_event(const struct profile *profile, const char *text)
{
	const struct profile_event *named = profile_find_event(profile, text);
	struct profile_event typed = { .name = text, .spec = text };

	if (named)
		return *named;
	for (size_t i = 0; i < profile->event_count; i++) {
		const struct profile_event *event = &profile->events[i];

		if (!event->foreign && strcasecmp(event->spec, text) == 0) {
			typed.alternatives = event->alternatives;
			typed.alternative_count = event->alternative_count;
			typed.companion = event->companion;
			typed.about = event->about;
			break;
		}
		if (!event->foreign && event->companion && resembles(event, text))
			typed.companion = event->companion;
	}
	return typed;
}

static size_t find_event(const struct query_event *events, size_t count,
			 const struct query_event *wanted)
{
	size_t i = 0;

	while (i < count && !(events[i].group == wanted->group &&
			      text_equal(events[i].def.name, wanted->def.name) &&
			      text_equal(events[i].def.spec, wanted->def.spec)))
		i++;
	return i;
}

static int emit(struct expansion *expansion, struct formula_step step)
{
	struct formula *formula = expansion->formula;

	if (formula->step_count == FORMULA_MAX_STEPS)
		return error_set(expansion->err, E2BIG,
				 "more than %d terms, with the metrics that it uses",
				 FORMULA_MAX_STEPS);
	*ARRAY_PUSH(formula->steps, formula->step_count) = step;
	return 0;
}

static int expand_event(struct expansion *expansion, const char *name, const char *text, int group)
{
	struct query_event event = { define_event(expansion->profile, text), group, 0 };
	struct formula *formula = expansion->formula;
	size_t index;

	/* The texts may be a parsed formula's, which is about to be freed. */
	event.def.name = text_intern(name);
	event.def.spec = text_intern(event.def.spec);
	index = find_event(expansion->events, expansion->event_count, &event);
	if (index == expansion->event_count) {
		*ARRAY_PUSH(expansion->events, expansion->event_count) = event;
		ARRAY_PUSH(formula->operands, formula->operand_count)->name = xstrdup(name);
	}
	return emit(expansion, (struct formula_step){ .op = FORMULA_OPERAND, .index = index });
}

static int expand_name(struct expansion *expansion, const char *name)
{
	const struct view_column *neighbour = find_neighbour(expansion, name);

	if (neighbour)
		return expand_column(expansion, neighbour);
	if (profile_find_metric(expansion->profile, name))
		return expand_metric(expansion, name);
	return expand_event(expansion, name, name, 0);
}

static int expand_formula(struct expansion *expansion, const char *text,
			  const struct view_column *column)
{
	const struct view_column *outer = expansion->column;
	struct formula_names names = { knows_name, expansion };
	struct formula *parsed = NULL;
	int result;

	if (expansion->depth == FORMULA_MAX_DEPTH)
		return error_set(expansion->err, ELOOP,
				 "its formula refers to itself, through '%s'", text);
	expansion->depth++;
	expansion->column = column;
	result = formula_parse(text, &names, &parsed, NULL, expansion->err);
	for (size_t i = 0; !result && i < parsed->step_count; i++) {
		const struct formula_step *step = &parsed->steps[i];

		result = step->op == FORMULA_OPERAND
				 ? expand_name(expansion, parsed->operands[step->index].name)
				 : emit(expansion, *step);
	}
	formula_free(parsed);
	expansion->column = outer;
	expansion->depth--;
	return result;
}

static int expand_metric(struct expansion *expansion, const char *name)
{
	const struct profile_metric *metric = profile_find_metric(expansion->profile, name);

	if (metric && metric->formula)
		return expand_formula(expansion, metric->formula, NULL);
	if (!expansion->unsupported)
		expansion->unsupported = metric && metric->unsupported
						 ? text_intern(metric->unsupported)
						 : text_internf("profile %s does not define it",
								expansion->profile->name);
	return emit(expansion, (struct formula_step){ .op = FORMULA_NUMBER });
}

static int expand_column(struct expansion *expansion, const struct view_column *column)
{
	if (column->source == COLUMN_METRIC)
		return expand_metric(expansion, column->text);
	if (column->source == COLUMN_EVENT)
		return expand_event(expansion, column->name, column->text, column->group);
	return expand_formula(expansion, column->text, column);
}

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
		struct profile_event event = define_event(profile, look->text);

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
static int adopt_events(struct query *query, struct expansion *expansion, unsigned kinds,
			struct query_column *column)
{
	size_t *events = arena_alloc(&query->arena, expansion->event_count, sizeof(*events));

	for (size_t i = 0; i < expansion->event_count; i++) {
		events[i] = find_event(query->events, query->event_count, &expansion->events[i]);
		if (events[i] == query->event_count) {
			if (!kinds)
				return 0;
			if (query->event_count == QUERY_MAX_EVENTS)
				return error_set(expansion->err, E2BIG,
						 "more than %d events at once", QUERY_MAX_EVENTS);
			*ARRAY_PUSH(query->events, query->event_count) = expansion->events[i];
		}
		query->events[events[i]].kinds |= kinds;
	}
	column->events = events;
	column->event_count = expansion->event_count;
	column->formula = expansion->formula;
	expansion->formula = NULL;
	return 0;
}

static int build_column(struct query *query, struct expansion expansion,
			const struct view_column *look, unsigned kinds, struct query_column *column)
{
	int result;

	expansion.formula = xcalloc(1, sizeof(*expansion.formula));
	describe_column(expansion.profile, look, column);
	result = expand_column(&expansion, look);
	column->unsupported = expansion.unsupported;
	if (!result && !expansion.unsupported)
		result = adopt_events(query, &expansion, kinds, column);
	if (result)
		error_prefix(expansion.err, "column '%s'", look->name);
	formula_free(expansion.formula);
	free(expansion.events);
	return result;
}

static void free_columns(struct query_column *columns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		formula_free(columns[i].formula);
}

static void add_verdict(struct query *query, struct query_pane *pane, struct expansion expansion,
			const struct profile_verdict *rule)
{
	struct query_column *operands =
		arena_alloc(&query->arena, rule->condition_count, sizeof(*operands));
	unsigned kinds = 0;
	bool usable = true;

	for (size_t i = 0; i < pane->look->verdict_count; i++)
		if (text_equal(pane->look->verdicts[i], rule->label))
			kinds = 1U << pane->kind;
	expansion.err = NULL;
	for (size_t i = 0; usable && i < rule->condition_count; i++) {
		struct view_column *look = arena_alloc(&query->arena, 1, sizeof(*look));
		const char *metric = rule->conditions[i].metric;

		*look = view_column_default(COLUMN_METRIC, metric, metric);
		usable = !build_column(query, expansion, look, kinds, &operands[i]) &&
			 operands[i].formula;
	}
	if (usable)
		pane->verdicts[pane->verdict_count++] = (struct query_verdict){ rule, operands };
	else
		free_columns(operands, rule->condition_count);
}

static int build_pane(struct query *query, struct expansion expansion, struct query_pane *pane)
{
	const struct view_pane *look = expansion.pane;
	bool by_id = row_kind_is(look->kind, ROW_OWN_SPAN);
	int result = 0;

	pane->kind = look->kind;
	pane->look = look;
	pane->columns = arena_alloc(&query->arena, look->column_count, sizeof(*pane->columns));
	pane->column_count = look->column_count;
	pane->sort = by_id || !look->column_count ? -1 : 0;
	for (size_t i = 0; !result && i < look->column_count; i++) {
		result = build_column(query, expansion, &look->columns[i], 1U << look->kind,
				      &pane->columns[i]);
		if (text_equal(look->sort, look->columns[i].name))
			pane->sort = (int)i;
	}
	return result;
}

int query_build(const struct profile *profile, const struct view *view,
		const struct formula_names *events, struct query **out, struct error *err)
{
	struct expansion expansion = { .profile = profile, .known_events = events, .err = err };
	struct query *query = xcalloc(1, sizeof(*query));

	query->panes = arena_alloc(&query->arena, view->pane_count, sizeof(*query->panes));
	query->pane_count = view->pane_count;
	for (size_t i = 0; i < view->pane_count; i++) {
		int result;

		expansion.pane = &view->panes[i];
		result = build_pane(query, expansion, &query->panes[i]);
		if (result) {
			query_free(query);
			return result;
		}
	}
	for (size_t i = 0; i < query->pane_count; i++) {
		struct query_pane *pane = &query->panes[i];

		pane->verdicts =
			arena_alloc(&query->arena, profile->verdict_count, sizeof(*pane->verdicts));
		for (size_t j = 0; j < profile->verdict_count; j++)
			add_verdict(query, pane, expansion, &profile->verdicts[j]);
	}
	*out = query;
	return 0;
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
