#include "model/view.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

static const char *const kind_names[PANE_KIND_COUNT] = {
	[PANE_CPU] = "cpu",	      [PANE_TASK] = "task",	    [PANE_CGROUP] = "cgroup",
	[PANE_FUNCTION] = "function", [PANE_UNCORE] = "uncore",	    [PANE_GPU] = "gpu",
	[PANE_ENGINE] = "engine",     [PANE_GPU_TASK] = "gpu_task", [PANE_SAMPLE] = "sample",
};

const char *pane_kind_name(enum pane_kind kind)
{
	return kind_names[kind];
}

bool pane_kind_parse(const char *name, enum pane_kind *kind)
{
	for (*kind = 0; *kind < PANE_SAMPLE; (*kind)++)
		if (strcmp(name, kind_names[*kind]) == 0)
			return true;
	return false;
}

bool pane_kind_is_core(enum pane_kind kind)
{
	return kind <= PANE_FUNCTION || kind == PANE_SAMPLE;
}

struct view *view_new(void)
{
	return xcalloc(1, sizeof(struct view));
}

struct view *view_copy(const struct view *view)
{
	struct view *copy = view_new();

	copy->name = arena_strdup(&copy->arena, view->name);
	copy->about = arena_strdup(&copy->arena, view->about);
	for (size_t i = 0; i < view->pane_count; i++)
		view_copy_pane(copy, &view->panes[i], view->panes[i].kind);
	return copy;
}

void view_free(struct view *view)
{
	if (!view)
		return;
	for (size_t i = 0; i < view->pane_count; i++)
		free(view->panes[i].columns);
	free(view->panes);
	arena_free(&view->arena);
	free(view);
}

struct view_pane *view_find_pane(const struct view *view, enum pane_kind kind)
{
	for (size_t i = 0; i < view->pane_count; i++)
		if (view->panes[i].kind == kind)
			return &view->panes[i];
	return NULL;
}

struct view_pane *view_add_pane(struct view *view, enum pane_kind kind)
{
	struct view_pane *pane = ARRAY_PUSH(view->panes, view->pane_count);

	pane->kind = kind;
	return pane;
}

struct view_pane *view_copy_pane(struct view *view, const struct view_pane *model,
				 enum pane_kind kind)
{
	/* The model may be one of this view's panes, which are about to move. */
	struct view_pane source = *model;
	struct view_pane *pane = view_add_pane(view, kind);

	pane->sort = arena_strdup(&view->arena, source.sort);
	pane->optional = source.optional;
	for (size_t i = 0; i < source.column_count; i++)
		view_add_column(view, pane, &source.columns[i]);
	return pane;
}

void view_remove_pane(struct view *view, enum pane_kind kind)
{
	struct view_pane *pane = view_find_pane(view, kind);

	if (!pane)
		return;
	free(pane->columns);
	view->pane_count--;
	memmove(pane, pane + 1, (size_t)(view->panes + view->pane_count - pane) * sizeof(*pane));
}

struct view_column *view_find_column(const struct view_pane *pane, const char *name)
{
	for (size_t i = 0; i < pane->column_count; i++)
		if (strcmp(pane->columns[i].name, name) == 0)
			return &pane->columns[i];
	return NULL;
}

struct view_column *view_add_column(struct view *view, struct view_pane *pane,
				    const struct view_column *column)
{
	struct view_column copy = *column;

	copy.name = arena_strdup(&view->arena, column->name);
	for (size_t number = 2; view_find_column(pane, copy.name); number++)
		copy.name = arena_printf(&view->arena, "%s#%zu", column->name, number);
	copy.text = arena_strdup(&view->arena, column->text);
	copy.label = arena_strdup(&view->arena, column->label);
	copy.unit = arena_strdup(&view->arena, column->unit);
	*ARRAY_PUSH(pane->columns, pane->column_count) = copy;
	return &pane->columns[pane->column_count - 1];
}

struct view_column view_column_default(enum column_source source, const char *name,
				       const char *text)
{
	return (struct view_column){
		.name = name, .source = source, .text = text, .warn = NAN, .crit = NAN, .max = NAN
	};
}
