#include "app/columns.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/nearest.h"
#include "base/text.h"
#include "collect/gpu.h"
#include "model/expansion.h"
#include "pmu/event_list.h"
#include "pmu/spec.h"
#include "pmu/tracefs.h"

#define IMPORT_HINT                                                                                \
	" If perf knows it, add its names with: perf list -j | pmtop --import-perf - -o "          \
	"~/.config/pmtop/profiles/perf.yaml"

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

struct event_adder {
	struct view *view;
	struct view_pane *pane;
	const char *pattern, *modifiers; /* the second with its colon, or "" */
	const char *filter;
	int group;
	size_t added;
};

static void add_event(struct event_adder *adder, const char *name, const char *spec)
{
	struct view_column column = view_column_default(COLUMN_EVENT, name, spec);

	column.group = adder->group;
	if (adder->pane->column_count <= QUERY_MAX_EVENTS)
		view_add_column(adder->view, adder->pane, &column);
	adder->added++;
}

/* `name` may be NULL. */
static void add_tracepoint(struct event_adder *adder, const char *name, const char *tracepoint)
{
	char *plain = xasprintf("%s%s", tracepoint, adder->modifiers);
	char *filtered = adder->filter ? xasprintf("%s/filter='%s'/%s", tracepoint, adder->filter,
						   adder->modifiers)
				       : NULL;

	add_event(adder, name ? name : plain, filtered ? filtered : plain);
	free(filtered);
	free(plain);
}

static void add_if_matching(void *context, const char *spec, const char *pmu, const char *about)
{
	struct event_adder *adder = context;

	(void)pmu;
	(void)about;
	if (!fnmatch(adder->pattern, spec, 0))
		add_tracepoint(adder, NULL, spec);
}

/* Returns 1 for a plain tracepoint or a wildcard, else 0 or -errno. */
static int add_item(struct event_adder *adder, const struct event_list_item *item,
		    struct error *err)
{
	struct spec spec;

	spec_parse(item->spec, &spec, NULL);
	if (strchr(item->spec, '/') || spec_is_trap(item->spec) ||
	    !(strpbrk(spec.name, "*?[") || tracefs_is_name(spec.name))) {
		add_event(adder, item->name, item->spec);
		return 0;
	}
	adder->pattern = spec.name;
	adder->modifiers = spec.has_modifiers ? strrchr(item->spec, ':') : "";
	if (!strpbrk(spec.name, "*?["))
		add_tracepoint(adder, item->name, spec.name);
	else if (tracefs_list(add_if_matching, adder), !adder->added)
		return error_set(err, ENOENT, "the wildcard '%s' matches no tracepoint%s%s",
				 spec.name, tracefs_access().state ? ": " : "",
				 tracefs_access().reason ?: "");
	return 1;
}

/* As in perf, a filter is for every tracepoint of its -e. */
static int parse_events(const struct column_option *option, struct view *view,
			struct view_pane *pane, struct error *err)
{
	struct event_list list = { 0 };
	int groups = highest_group(view), result = event_list_parse(&list, option->text, err);
	char *filter = xstrdup(option->filter);
	bool filtered = false;

	/* The kernel takes either kind of quote, and single ones enclose the filter here. */
	if (!result && filter && strchr(filter, '\'') && strchr(filter, '"'))
		result = error_set(err, EINVAL, "--filter takes one kind of quotes");
	for (char *c = filter; c && *c; c++)
		if (*c == '\'')
			*c = '"';
	for (size_t i = 0; result >= 0 && i < list.count; i++) {
		const struct event_list_item *item = &list.items[i];
		struct event_adder adder = { view, pane, .filter = filter,
					     .group = item->group ? groups + item->group : 0 };

		result = add_item(&adder, item, err);
		filtered |= result > 0;
		if (pane->column_count > QUERY_MAX_EVENTS)
			result = error_set(err, E2BIG, "more than %d events at once",
					   QUERY_MAX_EVENTS);
	}
	if (result >= 0 && filter && !filtered)
		result = error_set(err, EINVAL, "--filter goes after a plain tracepoint");
	event_list_free(&list);
	free(filter);
	return result < 0 ? result : 0;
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

static bool looks_like_perfs(const char *name)
{
	return strpbrk(name, "_.") && !strpbrk(name, "/") && !text_ends_with(name, "_pct") &&
	       !text_ends_with(name, "_rate");
}

static int parse_metric(struct app *app, const struct profile *profile, char *text,
			struct view_column *column, struct error *err)
{
	char *formula = strchr(text, '=');

	if (!*text)
		return error_set(err, EINVAL, "-M: a metric's name is missing");
	if (!formula) {
		*column = view_column_default(COLUMN_METRIC, text, text);
		for (size_t i = 0;
		     !profile_find_metric(profile, column->text) && i < profile->metric_count; i++)
			if (strcasecmp(profile->metrics[i].name, text) == 0)
				column->text = profile->metrics[i].name;
		if (!config_check_metric(app->config, profile, column->text, err))
			return 0;
		return error_set(err, ENOENT, "%s%s", err->text,
				 !looks_like_perfs(text)	  ? ""
				 : text_ends_with(err->text, "?") ? IMPORT_HINT
								  : "." IMPORT_HINT);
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
		return parse_events(option, view, pane, err);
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
	if (pmus_check_event(app->pmus, name, false, NULL, err) == EVENT_MISSPELT)
		return error_set(err, ENOENT, "%s%s", err->text,
				 looks_like_perfs(name) && strchr(name, '.') ? IMPORT_HINT : "");
	for (size_t i = 0; i < profile->event_count; i++)
		nearest_offer(&nearest, profile->events[i].name);
	for (size_t i = 0; i < profile->metric_count; i++)
		nearest_offer(&nearest, profile->metrics[i].name);
	return error_set(err, ENOENT, "%s%s%s", err->text,
			 strchr(name, '/') ? "" : nearest_hint(&nearest),
			 !looks_like_perfs(name) || strchr(name, ':') ? ""
			 : nearest.count			      ? IMPORT_HINT
								      : "." IMPORT_HINT);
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
	for (size_t i = 0; !result && (recorded || !app->options->replay) &&
			   !app->options->pasted && i < query->pane_count;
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
	for (size_t i = 0; i < column->event_count && !app->options->pasted; i++) {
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

const char *columns_why_not(struct app *app, const struct profile *profile, const char *metric)
{
	struct formula_names names = { knows_event, &(struct known_events){ app->pmus } };
	struct view_column column = view_column_default(COLUMN_METRIC, metric, metric);
	struct expander *expander = expander_new(profile, &names);
	struct expansion *expansion;
	struct error err;
	bool failed = expansion_of_column(expander, NULL, &column, &expansion, &err);
	const char *reason = failed ? text_intern(err.text) : expansion->unsupported;

	for (size_t i = 0; !reason && i < expansion->event_count; i++) {
		const struct profile_event *event = &expansion->events[i].def;

		if (builtins[builtin_find(event->spec)].owner >= OWNER_GPU)
			reason = gpus_present() ? NULL : "no GPU found";
		else
			reason = pmus_why_not(app->pmus, event);
	}
	expander_free(expander);
	return reason;
}

char *columns_describe_reach(struct app *app, const struct profile *profile, const char *name)
{
	const char *reason = NULL;
	size_t works = 0, lacks = 0;
	struct view *view;

	if (config_load_view(app->config, name, profile, &view, NULL))
		return xstrdup("");
	for (const struct view_pane *pane = view->panes; pane < view->panes + view->pane_count;
	     pane++) {
		for (const struct view_column *column = pane->columns;
		     !pane->optional && column < pane->columns + pane->column_count; column++) {
			const char *why;

			/* Every view has the CPU time, and some metrics are other processors'. */
			if (column->source != COLUMN_METRIC ||
			    text_equal(column->text, "cpu_pct") ||
			    !profile_find_metric(profile, column->text))
				continue;
			why = columns_why_not(app, profile, column->text);
			reason = reason ? reason : why;
			*(why ? &lacks : &works) += 1;
		}
	}
	view_free(view);
	return works || !lacks ? xstrdup(lacks > works ? "(in part) " : "")
			       : xasprintf("(not here: %.*s) ", (int)strcspn(reason, ":;"), reason);
}

static bool descends_from(const struct profile *profile, const char *name, const char *ancestor)
{
	const struct profile_metric *metric = profile_find_metric(profile, name);

	for (int depth = 0; metric && metric->parent && depth < FORMULA_MAX_DEPTH; depth++) {
		if (text_equal(metric->parent, ancestor))
			return true;
		metric = profile_find_metric(profile, metric->parent);
	}
	return false;
}

void columns_set_node(const struct profile *profile, struct view *view, struct view_pane *pane,
		      const char *name, bool open)
{
	size_t kept = 0;

	for (size_t i = 0; i < pane->column_count; i++)
		if (pane->columns[i].source != COLUMN_METRIC ||
		    !descends_from(profile, pane->columns[i].text, name))
			pane->columns[kept++] = pane->columns[i];
	pane->column_count = kept;
	if (pane->sort && !view_find_column(pane, pane->sort))
		pane->sort = NULL;
	for (const struct profile_metric *metric = profile->metrics;
	     open && metric < profile->metrics + profile->metric_count; metric++) {
		struct view_column column =
			view_column_default(COLUMN_METRIC, metric->name, metric->name);

		if (metric->formula && text_equal(metric->parent, name))
			view_add_column(view, pane, &column);
	}
}
