#include "tui/stacks.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

#define MAX_WAKERS 64

/* A ratio cannot be a width, as it does not add up over stacks. */
static bool can_be_width(const struct pane *pane, int column)
{
	const struct formula *formula = pane->query->columns[column].formula;

	return !pane->columns[column].left_out && formula && formula_is_sum(formula);
}

static bool is_off_cpu(const struct pane *pane)
{
	return pane->frame && frame_pane_is_off_cpu(&pane->frame->panes[0]);
}

void stacks_rebuild(struct pane *pane)
{
	struct pane_flame *flame = &pane->flame;
	struct flame_options options = { FLAME_BY_SAMPLES, flame->pivot, flame->callers };

	flame_free(flame->graph);
	flame->graph = NULL;
	flame_view_show(&flame->view, NULL);
	if (!pane->frame)
		return;
	flame->view.unit = "samples";
	if (is_off_cpu(pane)) {
		options.weight = FLAME_BY_SECONDS;
		flame->view.unit = "s";
	} else if (flame->width >= 0 && flame->width < pane->column_count) {
		options.weight = flame->width;
		flame->view.unit = setup_column_unit(pane->material->setup,
						     &pane->query->columns[flame->width]);
	}
	flame_add(flame->graph = flame_new(), &pane->frame->panes[0], &options);
	flame_view_show(&flame->view, flame_finish(flame->graph));
}

static void set_pivot(struct pane *pane, const char *symbol, bool callers)
{
	char *old = pane->flame.pivot;

	pane->flame.pivot = xstrdup(symbol);
	pane->flame.callers = callers;
	free(old);
	flame_view_reset(&pane->flame.view);
	stacks_rebuild(pane);
	if (symbol && flame_view_press(&pane->flame.view, (struct input){ INPUT_HOME }))
		flame_view_press(&pane->flame.view, (struct input){ INPUT_DOWN });
}

static void step_width(struct pane *pane, int step)
{
	int *width = &pane->flame.width, count = pane->column_count + 1;

	do
		*width = (*width + 1 + step + count) % count - 1;
	while (*width >= 0 && !can_be_width(pane, *width));
	stacks_rebuild(pane);
}

bool stacks_press(struct pane *pane, struct input input)
{
	const struct flame_node *node = pane->flame.view.selected;

	if (flame_view_press(&pane->flame.view, input))
		return true;
	if ((input.key == INPUT_ESCAPE || input.key == INPUT_BACKSPACE) && pane->flame.pivot)
		set_pivot(pane, NULL, false);
	else if ((input.key == 'C' || input.key == 'D') && node && node->parent &&
		 !node->is_command)
		set_pivot(pane, node->symbol, input.key == 'C');
	else if ((input.key == '<' || input.key == '>') && !is_off_cpu(pane))
		step_width(pane, input.key == '>' ? 1 : -1);
	else
		return false;
	return true;
}

static bool passes_through(const struct row_key *key, const struct flame_node *node)
{
	const struct stack_node *frame = key->stack;

	while (frame && frame->depth >= node->depth)
		frame = frame->parent;
	for (; node->depth > 1; node = node->parent, frame = frame->parent)
		if (!frame || !text_equal(frame->symbol, node->symbol))
			return false;
	return !node->depth || text_equal(key->comm, node->symbol);
}

/* The selected frame's kind of wait and its waker, each the one with most of its time. */
static void paint_wait(struct pen pen, const struct pane *pane)
{
	const struct frame_pane *table = &pane->frame->panes[0];
	double by_kind[WAIT_SLEEP + 1] = { 0 }, by_waker[MAX_WAKERS] = { 0 };
	const char *wakers[MAX_WAKERS] = { 0 };
	size_t kind = 0, waker = 0;

	for (const struct frame_row *row = table->rows; row < table->rows + table->row_count;
	     row++) {
		size_t i = 0;

		if (!passes_through(&row->key, pane->flame.view.selected))
			continue;
		while (i + 1 < MAX_WAKERS && wakers[i] && !text_equal(wakers[i], row->key.waker))
			i++;
		by_kind[row->key.wait] += flame_weight(row, FLAME_BY_SECONDS);
		kind = by_kind[row->key.wait] > by_kind[kind] ? row->key.wait : kind;
		if (row->key.waker && i + 1 < MAX_WAKERS) {
			wakers[i] = row->key.waker;
			by_waker[i] += flame_weight(row, FLAME_BY_SECONDS);
			waker = by_waker[i] > by_waker[waker] ? i : waker;
		}
	}
	pen_printf(&pen, INK_WARN, "mostly %s%s%s", row_wait_words[kind],
		   wakers[waker] ? ", woken by " : "", wakers[waker] ? wakers[waker] : "");
}

void stacks_paint(struct canvas *canvas, struct rect rect, struct pane *pane, bool focused)
{
	bool waits =
		is_off_cpu(pane) && !pane->flame.pivot && pane->flame.view.root && rect.height > 3;

	pane->body = rect;
	pane->slots.count = 0;
	if (waits)
		paint_wait(pen_at(canvas, pane->body, --rect.height), pane);
	flame_view_paint(&pane->flame.view, canvas, rect, pane->filter, focused);
}

char *stacks_describe(const struct pane *pane, char *out, size_t size)
{
	const struct pane_flame *flame = &pane->flame;
	const char *width = flame->width >= 0 && flame->width < pane->column_count
				    ? pane->query->columns[flame->width].label
				    : "samples";
	bool marked = flame->width >= 0 && flame->width < pane->column_count && pane->frame &&
		      pane->frame->panes[0].total.values[flame->width].state;

	snprintf(out, size, "%s%.24s%sby %s%s",
		 !flame->pivot	  ? ""
		 : flame->callers ? "callers of "
				  : "callees of ",
		 flame->pivot ? flame->pivot : "", flame->pivot ? ", " : "",
		 !is_off_cpu(pane)	? width
		 : pane->material->wait ? row_wait_words[pane->material->wait]
					: "time waited",
		 marked && !is_off_cpu(pane) ? ", estimated" : "");
	return out;
}

bool stacks_are_sampled(const struct pane *pane)
{
	for (size_t i = 0; pane->frame && i < pane->frame->panes[0].row_count; i++)
		if (pane->frame->panes[0].rows[i].key.stack)
			return true;
	return false;
}
