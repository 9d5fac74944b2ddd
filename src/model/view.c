#include "model/view.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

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
	for (size_t i = 0; i < source.key_count; i++)
		if (row_kind_find_detail(kind, source.keys[i].text))
			view_add_key(view, pane, &source.keys[i]);
	for (size_t i = 0; i < source.verdict_count; i++)
		view_add_verdict(view, pane, source.verdicts[i]);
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

/* These lists are a few items long, so each addition copies them. */
static void *one_longer(struct arena *arena, const void *items, size_t count, size_t size)
{
	void *longer = arena_alloc(arena, count + 1, size);

	return count ? memcpy(longer, items, count * size) : longer;
}

const struct view_column *view_find_key(const struct view_pane *pane, const char *name)
{
	for (size_t i = 0; i < pane->key_count; i++)
		if (strcmp(pane->keys[i].text, name) == 0)
			return &pane->keys[i];
	return NULL;
}

void view_add_key(struct view *view, struct view_pane *pane, const struct view_column *key)
{
	const char *name = arena_strdup(&view->arena, key->text);
	struct view_column copy = view_column_default(COLUMN_METRIC, name, name);

	if (view_find_key(pane, name))
		return;
	copy.label = arena_strdup(&view->arena, key->label);
	copy.priority = key->priority;
	pane->keys = one_longer(&view->arena, pane->keys, pane->key_count, sizeof(copy));
	pane->keys[pane->key_count++] = copy;
}

void view_add_verdict(struct view *view, struct view_pane *pane, const char *label)
{
	for (size_t i = 0; i < pane->verdict_count; i++)
		if (strcmp(pane->verdicts[i], label) == 0)
			return;
	pane->verdicts =
		one_longer(&view->arena, pane->verdicts, pane->verdict_count, sizeof(label));
	pane->verdicts[pane->verdict_count++] = arena_strdup(&view->arena, label);
}

struct view_column view_column_default(enum column_source source, const char *name,
				       const char *text)
{
	return (struct view_column){
		.name = name, .source = source, .text = text, .warn = NAN, .crit = NAN, .max = NAN
	};
}

void view_add_default_column(struct view *view, struct view_pane *pane)
{
	struct view_column column = view_column_default(COLUMN_METRIC, "cpu_pct", "cpu_pct");

	view_add_column(view, pane, &column);
}
