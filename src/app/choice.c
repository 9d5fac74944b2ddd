#include "app/choice.h"

#include <errno.h>
#include <stdlib.h>

#include "app/columns.h"
#include "base/alloc.h"
#include "base/nearest.h"
#include "base/text.h"
#include "collect/gpu.h"
#include "model/gather.h"
#include "pmu/planner.h"

#define DEFAULT_VIEW "overview"

static const struct view_pane *find_core_pane(const struct view *view)
{
	static const enum pane_kind best_first[] = { PANE_TASK, PANE_FUNCTION, PANE_CGROUP,
						     PANE_CPU };

	for (size_t i = 0; i < ARRAY_SIZE(best_first); i++)
		if (view_find_pane(view, best_first[i]))
			return view_find_pane(view, best_first[i]);
	return NULL;
}

/* What the whole machine does is beside the point of some tasks, and would take their counters. */
static void narrow_to_tasks(struct view *view)
{
	static const enum pane_kind wide[] = { PANE_CPU, PANE_CGROUP, PANE_UNCORE };
	const struct view_pane *core = find_core_pane(view);

	if (!core)
		return;
	if (core->kind == PANE_CPU || core->kind == PANE_CGROUP)
		view_copy_pane(view, core, PANE_TASK);
	for (size_t i = 0; i < ARRAY_SIZE(wide); i++)
		view_remove_pane(view, wide[i]);
	if (view_find_pane(view, PANE_GPU) && view_find_pane(view, PANE_GPU)->optional)
		view_remove_pane(view, PANE_GPU);
}

int choice_load_view(struct app *app, const char *name, const struct profile *profile,
		     struct view **out, struct error *err)
{
	int result = config_load_view(app->config, name ? name : DEFAULT_VIEW, profile, out, err);

	if (!result && options_name_tasks(app->options) && !app->options->pane_count)
		narrow_to_tasks(*out);
	return result;
}

/* Gives the pane the columns that panes of its kind have in all the other views. */
static void borrow_columns(struct app *app, const struct profile *profile, struct view *view,
			   struct view_pane *pane)
{
	const struct config_entry *entries;
	size_t count = config_list_views(app->config, &entries);

	for (size_t i = 0; i < count; i++) {
		const struct view_pane *model;
		struct view *other;

		if (config_load_view(app->config, entries[i].name, profile, &other, NULL))
			continue;
		model = view_find_pane(other, pane->kind);
		for (size_t j = 0; model && j < model->column_count; j++)
			if (!view_find_column(pane, model->columns[j].name))
				view_add_column(view, pane, &model->columns[j]);
		view_free(other);
	}
}

/* Adds a pane of this kind to `to`, as near as can be to what `from` shows. */
static void take_pane(struct app *app, const struct profile *profile, const struct view *from,
		      enum pane_kind kind, struct view *to)
{
	const struct view_pane *model = view_find_pane(from, kind);
	struct view_pane *pane;

	if (!model && pane_kind_is_core(kind))
		model = find_core_pane(from);
	pane = model ? view_copy_pane(to, model, kind) : view_add_pane(to, kind);
	if (model && model->kind != kind && kind == PANE_CPU)
		pane->sort = NULL;
	if ((!model || (model->optional && !app->options->view)) && !app->options->column_count)
		borrow_columns(app, profile, to, pane);
	pane->optional = false;
}

static void choose_panes(struct app *app, const struct profile *profile, struct view *view)
{
	const struct options *options = app->options;
	bool samples = options->frequency_hz || options->period || options->samples;
	struct view *original = view_copy(view);

	while (options->pane_count && view->pane_count)
		view_remove_pane(view, view->panes[0].kind);
	for (size_t i = 0; i < options->pane_count; i++)
		take_pane(app, profile, original, options->panes[i], view);
	if (samples && !view_find_pane(view, PANE_FUNCTION))
		take_pane(app, profile, original, PANE_FUNCTION, view);
	view_free(original);
}

static size_t add_to_panes(struct view *view, const struct view_column *column, int home)
{
	size_t added = 0;

	for (size_t i = 0; i < view->pane_count; i++) {
		if (home < 0 || (int)columns_home_of(view->panes[i].kind) == home) {
			view_add_column(view, &view->panes[i], column);
			added++;
		}
	}
	return added;
}

/* Returns false for a device's column that only task panes could take; they then say why not. */
static bool place_column(const struct options *options, struct view *view,
			 const struct view_column *column, enum column_home home)
{
	bool for_tasks = options_name_tasks(options);
	enum pane_kind kind = PANE_TASK;

	if (add_to_panes(view, column, (int)home))
		return true;
	if (options->pane_count || (home == HOME_UNCORE && for_tasks)) {
		add_to_panes(view, column, -1);
		return home != HOME_UNCORE;
	}
	if (home == HOME_UNCORE)
		kind = PANE_UNCORE;
	else if (home == HOME_GPU)
		kind = for_tasks				   ? PANE_GPU_TASK
		       : text_starts_with(column->text, "engine_") ? PANE_ENGINE
								   : PANE_GPU;
	view_add_column(view, view_add_pane(view, kind), column);
	return true;
}

static int place_columns(struct app *app, const struct query *query, struct view *view,
			 size_t first, struct error *err)
{
	const struct query_pane *pane = query->panes;
	size_t placed = 0;

	for (size_t i = first; i < pane->column_count; i++)
		placed += place_column(app->options, view, pane->columns[i].look,
				       columns_find_home(app, query, &pane->columns[i]));
	if (placed || first == pane->column_count)
		return 0;
	return error_set(
		err, EINVAL,
		"%s counts for a whole device, not for a task or a CPU: use --pane uncore, or "
		"--pane gpu_task for a GPU's use by process",
		pane->columns[first].look->name);
}

/* The columns are first gathered in a view of their own, where formulas can name each other. */
static int add_columns(struct app *app, const struct profile *profile, struct view *view,
		       const struct column_option *options, size_t count, struct error *err)
{
	const struct view_pane *core = find_core_pane(view);
	struct view *draft = view_new();
	struct view_pane *pane =
		core ? view_copy_pane(draft, core, PANE_TASK) : view_add_pane(draft, PANE_TASK);
	size_t first = pane->column_count;
	struct query *query = NULL;
	int result = 0;

	for (size_t i = 0; !result && i < count; i++)
		result = columns_parse(app, profile, &options[i], draft, pane, err);
	if (!result)
		result = columns_build_query(app, profile, draft, NULL, &query, err);
	if (!result)
		result = place_columns(app, query, view, first, err);
	query_free(query);
	view_free(draft);
	return result;
}

int choice_add_columns(struct app *app, const struct profile *profile, struct view *view,
		       const struct column_option *option, struct error *err)
{
	return add_columns(app, profile, view, option, 1, err);
}

static int replace_columns(struct app *app, const struct profile *profile, struct view *view,
			   struct error *err)
{
	const struct options *options = app->options;
	int result;

	for (size_t i = view->pane_count; i-- > 0;) {
		view->panes[i].column_count = 0;
		view->panes[i].sort = NULL;
		if (view->panes[i].optional)
			view_remove_pane(view, view->panes[i].kind);
	}
	result = add_columns(app, profile, view, options->columns, options->column_count, err);
	for (size_t i = view->pane_count; i-- > 0;) {
		struct view_pane *pane = &view->panes[i];

		if (!pane->column_count && options_name_pane(options, pane->kind))
			borrow_columns(app, profile, view, pane);
		if (!pane->column_count)
			view_remove_pane(view, pane->kind);
	}
	return result;
}

static size_t sort_panes(struct view *view, const char *name, bool own_span,
			 struct nearest *nearest)
{
	size_t sorted = 0;

	for (struct view_pane *pane = view->panes; pane < view->panes + view->pane_count; pane++) {
		const struct view_column *column = view_find_column(pane, name);

		for (size_t i = 0; i < pane->column_count; i++)
			nearest_offer(nearest, pane->columns[i].name);
		if (column && gather_has_own_span(pane->kind) == own_span) {
			pane->sort = column->name;
			sorted++;
		}
	}
	return sorted;
}

int choice_apply_options(struct app *app, const struct profile *profile, struct view *view,
			 struct error *err)
{
	const char *sort = app->options->sort;
	struct nearest nearest = { .typo = sort };
	int result = 0;

	choose_panes(app, profile, view);
	if (app->options->column_count)
		result = replace_columns(app, profile, view, err);
	/* CPUs and devices keep their order unless they are all there is to sort. */
	if (!result && sort && !sort_panes(view, sort, false, &nearest) &&
	    !sort_panes(view, sort, true, &nearest))
		return error_set(err, ENOENT, "--sort: no pane has a column '%s'%s", sort,
				 nearest_hint(&nearest));
	return result;
}

int choice_from_options(struct app *app, struct profile **profile, struct view **view,
			struct error *err)
{
	int result = config_load_profile(app->config, app->options->profile, profile, err);

	if (result)
		return result;
	*view = NULL;
	result = choice_load_view(app, app->options->view, *profile, view, err);
	if (!result)
		result = choice_apply_options(app, *profile, *view, err);
	if (result) {
		view_free(*view);
		profile_free(*profile);
	}
	return result;
}

static bool pane_has_device(const struct setup *setup, const struct query_pane *pane)
{
	for (size_t i = 0; i < setup->query->event_count; i++) {
		const struct plan_event *event = setup_find_event(setup, i);

		if (!event || !(setup->query->events[i].kinds & 1U << pane->kind))
			continue;
		for (size_t j = 0; j < event->counter_count; j++)
			if (setup->plan->counters[event->counters[j]].state != VALUE_UNSUPPORTED)
				return true;
	}
	return false;
}

static int resolve(struct app *app, struct setup *setup, const struct plan *recorded,
		   struct error *err)
{
	struct planner_options options = { .cpus = app->options->scope.cpus };
	int result;

	plan_free(setup->plan);
	query_free(setup->query);
	setup->plan = recorded ? plan_copy(recorded) : NULL;
	setup->query = NULL;
	result =
		columns_build_query(app, setup->profile, setup->view, recorded, &setup->query, err);
	if (!result && !recorded)
		result = planner_plan(app->pmus, setup->query, &options, &setup->plan, err);
	return result;
}

/* Before planning only GPUs can be judged. Returns whether a pane went, leaving the query stale. */
static bool drop_optional_panes(struct setup *setup)
{
	struct view *view = setup->view;
	size_t count = view->pane_count;

	for (size_t i = count; i-- > 0 && view->pane_count > 1;) {
		bool of_gpus = columns_home_of(view->panes[i].kind) == HOME_GPU;

		if (view->panes[i].optional &&
		    (setup->query ? !pane_has_device(setup, &setup->query->panes[i])
				  : of_gpus && !setup->replay && !gpus_present()))
			view_remove_pane(view, view->panes[i].kind);
	}
	return view->pane_count < count;
}

int choice_make_setup(struct app *app, const struct profile *profile, const struct view *view,
		      const struct plan *recorded, struct setup **out, struct error *err)
{
	struct setup *setup = xcalloc(1, sizeof(*setup));
	int result;

	setup->machine = machine_copy(app->machine);
	setup->profile = profile_copy(profile);
	setup->view = view_copy(view);
	setup->replay = recorded != NULL;
	drop_optional_panes(setup);
	result = resolve(app, setup, recorded, err);
	if (!result && drop_optional_panes(setup))
		result = resolve(app, setup, recorded, err);
	if (result)
		setup_free(setup);
	else
		*out = setup;
	return result;
}

static int first_event(const struct query_pane *pane)
{
	for (size_t i = 0; pane && i < pane->column_count; i++)
		if (pane->columns[i].look->source == COLUMN_EVENT)
			return (int)pane->columns[i].events[0];
	return -1;
}

struct wants choice_wants(const struct app *app, const struct setup *setup)
{
	const struct options *options = app->options;
	const struct query_pane *functions = query_find_pane(setup->query, PANE_FUNCTION);
	struct wants wants = {
		.threads = options->threads,
		.sampling = {
			.columns = functions,
			.leader = first_event(functions),
			.frequency_hz = options->frequency_hz,
			.period = options->period,
			.keep_samples = options->samples,
		},
	};

	for (size_t i = 0; i < setup->query->pane_count; i++)
		wants.kinds |= 1U << setup->query->panes[i].kind;
	return wants;
}
