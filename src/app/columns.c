#include "app/columns.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/nearest.h"
#include "base/text.h"
#include "pmu/event_list.h"

enum column_home columns_home_of(enum pane_kind kind)
{
	return row_kind_is(kind, ROW_CORE)	? HOME_CORE
	       : row_kind_is(kind, ROW_OF_GPUS) ? HOME_GPU
						: HOME_UNCORE;
}

static int highest_group(const struct view *view)
{
	int highest = 0;

	for (size_t i = 0; i < view->pane_count; i++)
		for (size_t j = 0; j < view->panes[i].column_count; j++)
			if (view->panes[i].columns[j].group > highest)
				highest = view->panes[i].columns[j].group;
	return highest;
}

static int parse_events(const char *text, struct view *view, struct view_pane *pane,
			struct error *err)
{
	struct event_list list = { 0 };
	int groups = highest_group(view), result = event_list_parse(&list, text, err);

	if (!result && pane->column_count + list.count > QUERY_MAX_EVENTS)
		result = error_set(err, E2BIG, "more than %d events at once", QUERY_MAX_EVENTS);
	for (size_t i = 0; !result && i < list.count; i++) {
		const struct event_list_item *item = &list.items[i];
		struct view_column column =
			view_column_default(COLUMN_EVENT, item->name, item->spec);

		column.group = item->group ? groups + item->group : 0;
		view_add_column(view, pane, &column);
	}
	event_list_free(&list);
	return result;
}

/* Cuts at the next comma that is outside parentheses and backquotes. */
static char *next_metric(char **rest)
{
	char *start = *rest, *end = start;
	bool quoted = false;

	for (int depth = 0; *end && (*end != ',' || depth > 0 || quoted); end++) {
		quoted ^= *end == '`';
		depth += quoted ? 0 : (*end == '(') - (*end == ')');
	}
	*rest = *end ? end + 1 : NULL;
	*end = '\0';
	return text_trim(start);
}

static int parse_metric(struct app *app, const struct profile *profile, char *text,
			struct view_column *column, struct error *err)
{
	char *formula = strchr(text, '=');

	if (!*text)
		return error_set(err, EINVAL, "-M: a metric's name is missing");
	if (!formula) {
		*column = view_column_default(COLUMN_METRIC, text, text);
		return config_check_metric(app->config, profile, text, err);
	}
	*formula++ = '\0';
	*column = view_column_default(COLUMN_FORMULA, text_trim(text), text_trim(formula));
	if (!*column->name || formula_reserves(column->name) || strpbrk(column->name, "`/(){}"))
		return error_set(err, EINVAL, "-M: '%s' cannot name a formula; write NAME=FORMULA",
				 column->name);
	return 0;
}

int columns_parse(struct app *app, const struct profile *profile,
		  const struct column_option *option, struct view *view, struct view_pane *pane,
		  struct error *err)
{
	char *copy, *rest;
	int result = 0;

	if (!option->is_metric)
		return parse_events(option->text, view, pane, err);
	rest = copy = xstrdup(option->text);
	while (rest && !result) {
		char *text = next_metric(&rest);
		struct view_column column;

		if (row_kind_find_detail(pane->kind, text) && !profile_find_metric(profile, text)) {
			column = view_column_default(COLUMN_METRIC, text, text);
			view_add_key(view, pane, &column);
			continue;
		}
		result = parse_metric(app, profile, text, &column, err);
		if (!result && pane->column_count == QUERY_MAX_EVENTS)
			result = error_set(err, E2BIG, "more than %d columns", QUERY_MAX_EVENTS);
		if (!result)
			view_add_column(view, pane, &column);
	}
	free(copy);
	return result;
}

struct known_events {
	struct pmus *pmus;
	const struct plan *recorded;
};

static bool knows_event(void *context, const char *name)
{
	const struct known_events *known = context;

	for (size_t i = 0; known->recorded && i < known->recorded->event_count; i++)
		if (text_equal(known->recorded->events[i].name, name) ||
		    text_equal(known->recorded->events[i].spec, name))
			return true;
	return builtin_find(name) || !pmus_check_event(known->pmus, name, false, NULL, NULL);
}

static int refuse_name(struct app *app, const struct profile *profile, const char *name,
		       struct error *err)
{
	struct nearest nearest = { .typo = name };

	if (profile_find_metric(profile, name))
		return error_set(err, ENOENT, "'%s' is a metric, not an event: use -M %s", name,
				 name);
	pmus_check_event(app->pmus, name, false, NULL, err);
	if (strstr(err->text, "did you mean"))
		return -ENOENT;
	for (size_t i = 0; i < profile->event_count; i++)
		nearest_offer(&nearest, profile->events[i].name);
	for (size_t i = 0; i < profile->metric_count; i++)
		nearest_offer(&nearest, profile->metrics[i].name);
	return error_set(err, ENOENT, "%s%s", err->text, nearest_hint(&nearest));
}

static bool profile_has_spec(const struct profile *profile, const char *spec)
{
	for (size_t i = 0; i < profile->event_count; i++)
		if (strcmp(profile->events[i].spec, spec) == 0)
			return true;
	return false;
}

/* A profile's own events were checked when it was loaded, and may be another machine's. */
static int check_column(struct app *app, const struct profile *profile, const struct query *query,
			const struct query_column *column, struct known_events *known,
			struct error *err)
{
	for (size_t i = 0; column->look->source != COLUMN_METRIC && i < column->event_count; i++) {
		const char *spec = query->events[column->events[i]].def.spec;
		int result;

		if (!strstr(column->look->text, spec) || profile_has_spec(profile, spec) ||
		    knows_event(known, spec))
			continue;
		result = refuse_name(app, profile, spec, err);
		if (column->look->source == COLUMN_FORMULA)
			error_prefix(err, "column '%s'", column->look->name);
		return result;
	}
	return 0;
}

int columns_build_query(struct app *app, const struct profile *profile, const struct view *view,
			const struct plan *recorded, struct query **out, struct error *err)
{
	struct known_events known = { app->pmus, recorded };
	struct formula_names names = { knows_event, &known };
	struct query *query = NULL;
	int result = query_build(profile, view, &names, &query, err);

	/* What a recording holds is known only once its plan is given. */
	for (size_t i = 0; !result && (recorded || !app->options->replay) && i < query->pane_count;
	     i++)
		for (size_t j = 0; !result && j < query->panes[i].column_count; j++)
			result = check_column(app, profile, query, &query->panes[i].columns[j],
					      &known, err);
	if (result)
		query_free(query);
	else
		*out = query;
	return result;
}

enum column_home columns_find_home(struct app *app, const struct query *query,
				   const struct query_column *column)
{
	for (size_t i = 0; i < column->event_count; i++) {
		const char *spec = query->events[column->events[i]].def.spec;
		enum pmu_class class = PMU_SOFTWARE;

		if (builtin_find(spec) && text_starts_with(spec, "gpu."))
			return HOME_GPU;
		if (!builtin_find(spec) &&
		    !pmus_check_event(app->pmus, spec, false, &class, NULL) && class == PMU_DEVICE)
			return HOME_UNCORE;
	}
	return HOME_CORE;
}
