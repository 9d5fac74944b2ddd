#include "app/configure.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "app/columns.h"
#include "app/gate.h"
#include "base/alloc.h"
#include "base/nearest.h"
#include "base/text.h"
#include "collect/gpu.h"
#include "pmu/encoding.h"
#include "pmu/generic.h"
#include "pmu/planner.h"

#define DEFAULT_VIEW "overview"

/* The pane whose columns suit a task best: of tasks, else of samples, cgroups or CPUs. */
static const struct view_pane *find_core_pane(const struct view *view)
{
	static const unsigned best_first[] = { ROW_GROUPS, ROW_SAMPLED, ROW_OF_TASKS, ROW_CORE };

	for (size_t i = 0; i < ARRAY_SIZE(best_first); i++)
		for (size_t j = 0; j < view->pane_count; j++)
			if (row_kind_is(view->panes[j].kind, best_first[i]))
				return &view->panes[j];
	return NULL;
}

/* What the whole machine does is beside the point of some tasks, and would take their counters. */
static void narrow_to_tasks(struct view *view)
{
	const struct view_pane *core = find_core_pane(view);

	if (!core)
		return;
	if (row_kind_is(core->kind, ROW_MACHINE_WIDE))
		view_copy_pane(view, core, row_kind_with(ROW_GROUPS, 0));
	for (size_t i = view->pane_count; i-- > 0;) {
		enum pane_kind kind = view->panes[i].kind;

		if (row_kind_is(kind, ROW_MACHINE_WIDE) ||
		    (view->panes[i].optional && row_kind_is(kind, ROW_OF_GPUS | ROW_OWN_SPAN)))
			view_remove_pane(view, kind);
	}
}

int configure_load_view(struct app *app, const char *name, const struct profile *profile,
			struct view **out, struct error *err)
{
	int result = config_load_view(app->config, name ? name : DEFAULT_VIEW, profile, out, err);

	if (!result && options_name_tasks(app->options) && !app->options->pane_count)
		narrow_to_tasks(*out);
	return result;
}

/* Gives the pane the columns that panes of a kind have in all the other views. */
static void borrow_columns(struct app *app, const struct profile *profile, struct view *view,
			   struct view_pane *pane, enum pane_kind kind)
{
	const struct config_entry *entries;
	size_t count = config_list_views(app->config, &entries);

	for (size_t i = 0; i < count; i++) {
		const struct view_pane *model;
		struct view *other;

		if (config_load_view(app->config, entries[i].name, profile, &other, NULL))
			continue;
		model = view_find_pane(other, kind);
		for (size_t j = 0; model && j < model->column_count; j++)
			if (!view_find_column(pane, model->columns[j].name))
				view_add_column(view, pane, &model->columns[j]);
		view_free(other);
	}
}

static bool can_be_sampled(const struct query *query, const struct query_column *column)
{
	for (size_t i = 0; i < column->event_count; i++) {
		enum builtin_id id = builtin_find(query->events[column->events[i]].def.spec);

		if (id && id != BUILTIN_OS_CPU_NS && builtins[id].owner != OWNER_SAMPLE &&
		    builtins[id].owner != OWNER_PANE)
			return false;
	}
	return true;
}

/* A task's waits and memory mean nothing for a function. */
static void keep_sampled_columns(const struct profile *profile, const struct view *view,
				 struct view_pane *pane)
{
	const struct query_pane *resolved;
	struct query *query;
	size_t kept = 0;

	pane->verdict_count = 0;
	if (query_build(profile, view, NULL, &query, NULL))
		return;
	resolved = query_find_pane(query, pane->kind);
	for (size_t i = 0; i < pane->column_count; i++)
		if (can_be_sampled(query, &resolved->columns[i]))
			pane->columns[kept++] = pane->columns[i];
	pane->column_count = kept;
	if (pane->sort && !view_find_column(pane, pane->sort))
		pane->sort = NULL;
	query_free(query);
}

/* Adds a pane of this kind to `to`, as near as can be to what `from` shows. */
static void take_pane(struct app *app, const struct profile *profile, const struct view *from,
		      enum pane_kind kind, struct view *to)
{
	const struct view_pane *model = view_find_pane(from, kind);
	struct view_pane *pane;

	/* Stacks and lines are dear, so they take another pane's columns only when told to. */
	if (!model && row_kind_is(kind, ROW_CORE) &&
	    (app->options->view || !(row_kinds[kind].traits & (ROW_HAS_STACK | ROW_HAS_LINE))))
		model = find_core_pane(from);
	pane = model ? view_copy_pane(to, model, kind) : view_add_pane(to, kind);
	if (model && model->kind != kind && row_kind_is(kind, ROW_OWN_SPAN))
		pane->sort = NULL;
	if (model && model->kind != kind && row_kind_is(kind, ROW_SAMPLED))
		keep_sampled_columns(profile, to, pane);
	if (!model && row_kind_is(kind, ROW_HAS_LINE) && !app->options->column_count)
		borrow_columns(app, profile, to, pane, row_kind_with(ROW_HAS_STACK, 0));
	if ((!model || !pane->column_count || (model->optional && !app->options->view)) &&
	    !app->options->column_count)
		borrow_columns(app, profile, to, pane, kind);
	pane->optional = false;
}

static bool has_pane(const struct view *view, unsigned traits)
{
	for (size_t i = 0; i < view->pane_count; i++)
		if (row_kind_is(view->panes[i].kind, traits))
			return true;
	return false;
}

/* Off the CPU nothing is counted but the wait. */
static void show_waits(const struct options *options, struct view *view)
{
	static const char *const keys[] = { "wait", "waker" };
	struct view_column wait = view_column_default(COLUMN_METRIC, "wait_ns", "wait_ns");

	for (struct view_pane *pane = view->panes; pane < view->panes + view->pane_count; pane++) {
		if (!row_kind_is(pane->kind, ROW_SAMPLED))
			continue;
		if (!options->column_count)
			pane->column_count = 0;
		if (!view_find_column(pane, wait.name))
			view_add_column(view, pane, &wait);
		pane->sort = wait.name;
		for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
			struct view_column key =
				view_column_default(COLUMN_METRIC, keys[i], keys[i]);

			view_add_key(view, pane, &key);
		}
	}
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
	if (options->stacks && !has_pane(view, ROW_HAS_STACK))
		take_pane(app, profile, original, row_kind_with(ROW_HAS_STACK, 0), view);
	if (samples && !has_pane(view, ROW_SAMPLED))
		take_pane(app, profile, original, row_kind_with(ROW_SAMPLED, 0), view);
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

/* A GPU and its engines share counters, so a column belongs with the engines by its metrics. */
static bool is_of_engines(const struct query *query, const struct query_column *column)
{
	for (size_t i = 0; i < column->event_count; i++)
		if (builtins[builtin_find(query->events[column->events[i]].def.spec)].owner ==
		    OWNER_ENGINE)
			return true;
	return strstr(column->look->text, "engine_");
}

/* Returns false for a device's column that only task panes could take; they then say why not. */
static bool place_column(const struct options *options, struct view *view,
			 const struct view_column *column, enum column_home home, bool of_engines)
{
	bool for_tasks = options_name_tasks(options);
	enum pane_kind kind = row_kind_with(ROW_GROUPS, 0);

	if (add_to_panes(view, column, (int)home))
		return true;
	if (options->pane_count || (home == HOME_UNCORE && for_tasks)) {
		add_to_panes(view, column, -1);
		return home != HOME_UNCORE;
	}
	if (home == HOME_UNCORE)
		kind = PANE_UNCORE;
	else if (home == HOME_GPU)
		kind = for_tasks ? PANE_GPU_TASK : of_engines ? PANE_ENGINE : PANE_GPU;
	view_add_column(view, view_add_pane(view, kind), column);
	return true;
}

static void place_keys(struct view *view, const struct view_pane *draft, size_t first)
{
	for (size_t i = first; i < draft->key_count; i++)
		for (size_t j = 0; j < view->pane_count; j++) {
			struct view_pane *pane = &view->panes[j];

			if (!row_kind_find_detail(pane->kind, draft->keys[i].text))
				continue;
			view_add_key(view, pane, &draft->keys[i]);
			if (!pane->column_count)
				view_add_default_column(view, pane);
		}
}

static int place_columns(struct app *app, const struct query *query, struct view *view,
			 size_t first, struct error *err)
{
	const struct query_pane *pane = query->panes;
	size_t placed = 0;

	for (size_t i = first; i < pane->column_count; i++)
		placed += place_column(app->options, view, pane->columns[i].look,
				       columns_find_home(app, query, &pane->columns[i]),
				       is_of_engines(query, &pane->columns[i]));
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
	enum pane_kind kind = row_kind_with(ROW_GROUPS, 0);
	struct view_pane *pane =
		core ? view_copy_pane(draft, core, kind) : view_add_pane(draft, kind);
	size_t first = pane->column_count, first_key = pane->key_count;
	struct query *query = NULL;
	int result = 0;

	for (size_t i = 0; !result && i < count; i++)
		result = columns_parse(app, profile, &options[i], draft, pane, err);
	if (!result)
		result = columns_build_query(app, profile, draft, NULL, &query, err);
	if (!result)
		result = place_columns(app, query, view, first, err);
	if (!result)
		place_keys(view, pane, first_key);
	query_free(query);
	view_free(draft);
	return result;
}

int configure_add_columns(struct app *app, const struct profile *profile, struct view *view,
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
		view->panes[i].column_count = view->panes[i].key_count = 0;
		view->panes[i].verdict_count = 0;
		view->panes[i].sort = NULL;
		if (view->panes[i].optional)
			view_remove_pane(view, view->panes[i].kind);
	}
	result = add_columns(app, profile, view, options->columns, options->column_count, err);
	for (size_t i = view->pane_count; i-- > 0;) {
		struct view_pane *pane = &view->panes[i];

		if (!pane->column_count && options_name_pane(options, pane->kind))
			borrow_columns(app, profile, view, pane, pane->kind);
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
		if (column && row_kind_is(pane->kind, ROW_OWN_SPAN) == own_span) {
			pane->sort = column->name;
			sorted++;
		}
	}
	return sorted;
}

static bool has_column(const struct view *view, const char *name)
{
	for (size_t i = 0; i < view->pane_count; i++)
		if (view_find_column(&view->panes[i], name))
			return true;
	return false;
}

/* What the run is for must be among its columns: a command's seconds, and what a gate tests. */
static int add_implied_columns(struct app *app, const struct profile *profile, struct view *view,
			       struct error *err)
{
	const struct options *options = app->options;
	struct view_pane *tasks = view_find_pane(view, row_kind_with(ROW_GROUPS, 0));
	struct view_column seconds = view_column_default(COLUMN_METRIC, "cpu_s", "cpu_s");
	struct gate gate;
	int result = 0;

	if (tasks && options->total && (options->command || options->group_by) && !options->view &&
	    !options->column_count && !has_column(view, seconds.name) &&
	    profile_find_metric(profile, seconds.name))
		view_add_column(view, tasks, &seconds);
	for (size_t i = 0; !result && i < options->gates.count &&
			   !gate_parse(options->gates.items[i], &gate, NULL);
	     i++) {
		struct column_option option = {
			!config_check_metric(app->config, profile, gate.column, NULL), gate.column
		};

		if (!has_column(view, gate.column) &&
		    (result = configure_add_columns(app, profile, view, &option, err)))
			error_prefix(err, "--fail-if");
	}
	return result;
}

int configure_apply_options(struct app *app, const struct profile *profile, struct view *view,
			    struct error *err)
{
	const char *sort = app->options->sort;
	struct nearest nearest = { .typo = sort };
	int result = 0;

	choose_panes(app, profile, view);
	if (app->options->column_count)
		result = replace_columns(app, profile, view, err);
	if (app->options->off_cpu)
		show_waits(app->options, view);
	result = result ? result : add_implied_columns(app, profile, view, err);
	/* CPUs and devices keep their order unless they are all there is to sort. */
	if (!result && sort && !sort_panes(view, sort, false, &nearest) &&
	    !sort_panes(view, sort, true, &nearest))
		return error_set(err, ENOENT, "--sort: no pane has a column '%s'%s", sort,
				 nearest_hint(&nearest));
	return result;
}

int configure_from_options(struct app *app, struct profile **profile, struct view **view,
			   struct error *err)
{
	int result = config_load_profile(app->config, app->options->profile, profile, err);

	if (result)
		return result;
	*view = NULL;
	result = configure_load_view(app, app->options->view, *profile, view, err);
	if (!result)
		result = configure_apply_options(app, *profile, *view, err);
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

/* Lets `faults` find what was recorded as `page-faults`. */
static void add_synonym(struct plan *plan, const char *spec)
{
	struct encoding wanted, recorded;

	for (size_t i = 0; generic_find(spec, &wanted) && i < plan->event_count; i++) {
		struct plan_event event = plan->events[i];

		if (generic_find(event.spec, &recorded) && encoding_equal(&wanted, &recorded)) {
			event.name = event.spec = arena_strdup(&plan->arena, spec);
			*ARRAY_PUSH(plan->events, plan->event_count) = event;
			return;
		}
	}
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
	for (size_t i = 0; !result && recorded && i < setup->query->event_count; i++)
		if (!setup_find_event(setup, i))
			add_synonym(setup->plan, setup->query->events[i].def.spec);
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

int configure_make_setup(struct app *app, const struct profile *profile, const struct view *view,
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
