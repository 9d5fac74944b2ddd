#include "tui/flame_view.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"

/* Before its first drawing. */
#define DEFAULT_WIDTH 80

static const struct flame_node *ancestor_at(const struct flame_node *node, size_t depth)
{
	while (node->parent && node->depth > depth)
		node = node->parent;
	return node;
}

static const struct flame_node *widest_child(const struct flame_node *node)
{
	const struct flame_node *widest = NULL;

	for (const struct flame_node *child = node->children; child; child = child->next)
		if (child->total > (widest ? widest->total : 0))
			widest = child;
	return widest;
}

static double interest(const struct flame_view *view, const struct flame_node *node)
{
	double own = view->differential ? node->total - node->baseline : node->self;

	for (const struct flame_node *child = node->children; view->differential && child;
	     child = child->next)
		own -= child->total - child->baseline;
	return own;
}

static const struct flame_node *find_hottest(const struct flame_view *view)
{
	const struct flame_node *best = view->root;
	double most = 0;

	for (const struct flame_node *node = view->root; node; node = flame_next(node))
		if (node->total > 0 && interest(view, node) > most)
			most = interest(view, best = node);
	/* It must be wide enough to be seen. */
	while (best->parent && best->total * DEFAULT_WIDTH < 2 * view->root->total)
		best = best->parent;
	return best;
}

void flame_view_show(struct flame_view *view, const struct flame_node *root)
{
	view->root = view->zoomed = view->selected = root && root->total > 0 ? root : NULL;
	if (!view->root)
		return;
	for (size_t i = 1; i < view->name_count; i++) {
		const struct flame_node *child = view->selected->children;

		while (child && !(child->total > 0 && text_equal(child->symbol, view->names[i])))
			child = child->next;
		if (!child)
			break;
		view->selected = child;
	}
	view->zoomed = ancestor_at(view->selected, view->zoom_depth);
	if (!view->name_count)
		view->selected = find_hottest(view);
}

static void forget_names(struct flame_view *view)
{
	while (view->name_count)
		free(view->names[--view->name_count]);
	free(view->names);
	view->names = NULL;
}

void flame_view_reset(struct flame_view *view)
{
	forget_names(view);
	view->zoom_depth = 0;
	flame_view_show(view, view->root);
}

static bool select_node(struct flame_view *view, const struct flame_node *node)
{
	if (!node)
		return false;
	forget_names(view);
	view->selected = node;
	view->name_count = node->depth + 1;
	view->names = xcalloc(view->name_count, sizeof(*view->names));
	for (; node; node = node->parent)
		view->names[node->depth] = xstrdup(node->symbol);
	view->zoom_depth = MIN(view->zoomed->depth, view->selected->depth);
	view->zoomed = ancestor_at(view->selected, view->zoom_depth);
	return true;
}

/* Walks the frames below the zoomed one that get a cell, parents first. */
struct walk {
	const struct flame_node *node, *top;
	double before, cells_per_weight;
	int x, width;
};

static void place(struct walk *walk)
{
	walk->x = (int)lround(walk->before * walk->cells_per_weight);
	walk->width =
		(int)lround((walk->before + walk->node->total) * walk->cells_per_weight) - walk->x;
}

static struct walk walk_begin(const struct flame_view *view)
{
	struct walk walk = { view->zoomed, view->zoomed, 0,
			     (view->body.width ? view->body.width : DEFAULT_WIDTH) /
				     view->zoomed->total };

	place(&walk);
	return walk;
}

static bool walk_next(struct walk *walk)
{
	do {
		if (walk->width && walk->node->children) {
			walk->node = walk->node->children;
		} else {
			for (; walk->node != walk->top && !walk->node->next;
			     walk->node = walk->node->parent)
				for (const struct flame_node *elder = walk->node->parent->children;
				     elder->next; elder = elder->next)
					walk->before -= elder->total;
			if (walk->node == walk->top)
				return false;
			walk->before += walk->node->total;
			walk->node = walk->node->next;
		}
		place(walk);
	} while (!walk->width);
	return true;
}

static const struct flame_node *find_neighbour(const struct flame_view *view, bool right)
{
	const struct flame_node *previous = NULL;
	struct walk walk = walk_begin(view);

	while (walk_next(&walk)) {
		if (walk.node->depth != view->selected->depth)
			continue;
		if (right ? previous == view->selected : walk.node == view->selected)
			return right ? walk.node : previous;
		previous = walk.node;
	}
	/* One that is too narrow to be drawn leads back to those that are. */
	return previous == view->selected ? NULL : previous;
}

static const struct flame_node *find_clicked(const struct flame_view *view, struct input input)
{
	size_t depth = (size_t)view->scroll + (size_t)(input.y - view->body.y);
	struct walk walk = walk_begin(view);
	int x = input.x - view->body.x;

	if (!rect_holds(view->body, input.x, input.y))
		return NULL;
	if (depth <= view->zoomed->depth)
		return ancestor_at(view->zoomed, depth);
	while (walk_next(&walk))
		if (walk.node->depth == depth && x >= walk.x && x < walk.x + walk.width)
			return walk.node;
	return NULL;
}

bool flame_view_press(struct flame_view *view, struct input input)
{
	const struct flame_node *clicked;

	if (!view->root)
		return false;
	switch (input.key) {
	case INPUT_UP:
	case INPUT_WHEEL_UP:
		select_node(view, view->selected->parent);
		return true;
	case INPUT_DOWN:
	case INPUT_WHEEL_DOWN:
		select_node(view, widest_child(view->selected));
		return true;
	case INPUT_LEFT:
	case INPUT_RIGHT:
		select_node(view, find_neighbour(view, input.key == INPUT_RIGHT));
		return true;
	case INPUT_HOME:
		return select_node(view, view->root);
	case INPUT_END:
		flame_view_reset(view);
		return true;
	case INPUT_CLICK:
		clicked = find_clicked(view, input);
		view->zoomed = clicked == view->selected ? clicked : view->zoomed;
		return select_node(view, clicked);
	case INPUT_ENTER:
		return select_node(view, view->zoomed = view->selected);
	case INPUT_ESCAPE:
	case INPUT_BACKSPACE:
		if (view->zoomed == view->root)
			return false;
		view->zoomed = view->root;
		return select_node(view, view->selected);
	default:
		return false;
	}
}

static bool matches(const struct flame_node *node, const char *search)
{
	return *search && node->parent && strcasestr(node->symbol, search);
}

static unsigned paper_of(const struct flame_view *view, const struct flame_node *node,
			 const char *search)
{
	double change = (node->total - node->baseline) / fmax(node->total, node->baseline);

	if (matches(node, search))
		return PAPER_HEAT + (HEAT_COUNT - 1) * PAPER_STEP;
	if (view->differential)
		return fabs(change) < 0.05 ? PAPER_HEAT
		       : change > 0	   ? PAPER_FLAME_RED
					   : PAPER_FLAME_BLUE;
	if (!node->parent || node->is_command)
		return PAPER_SELECTED;
	if (node->kind == STACK_FRAME_KERNEL)
		return PAPER_FLAME_BLUE;
	if (node->kind == STACK_FRAME_INTERPRETED || node->kind == STACK_FRAME_JIT)
		return PAPER_HEAT + 2 * PAPER_STEP;
	return hash_text(0, node->symbol) & 1 ? PAPER_FLAME_ORANGE : PAPER_FLAME_YELLOW;
}

static void paint_frame(const struct flame_view *view, struct canvas *canvas,
			const struct walk *walk, const char *search, bool focused)
{
	const struct flame_node *node = walk->node;
	struct pen pen = pen_at(canvas, view->body, (int)node->depth - view->scroll);
	bool selected = focused && node == view->selected;
	unsigned paper = selected ? PAPER_CURSOR | TEXT_BOLD : paper_of(view, node, search);

	pen_take(&pen, walk->x);
	pen = pen_take(&pen, walk->width);
	pen_repeat(&pen, paper, selected ? L'▸' : L'│', 1);
	/* Without colours, a sign tells the change. */
	if (view->differential && !canvas->coloured && paper_of(view, node, "") != PAPER_HEAT)
		pen_repeat(&pen, paper, node->total > node->baseline ? '+' : '-', 1);
	if (pen_room(&pen) > 1)
		pen_text(&pen, paper, node->symbol);
	pen_repeat(&pen, paper, ' ', walk->width);
}

/* A frame below a match is in that match's share already. */
static double matched_weight(const struct flame_node *root, const char *search)
{
	const struct flame_node *within = NULL;
	double sum = 0;

	for (const struct flame_node *node = root; node; node = flame_next(node)) {
		if (within && node->depth <= within->depth)
			within = NULL;
		if (!within && matches(node, search))
			sum += (within = node)->total;
	}
	return sum;
}

static void paint_amount(struct pen *pen, const char *before, double amount, const char *unit)
{
	struct value value = value_exact(amount);
	bool in_number = text_equal(unit, "s") || text_equal(unit, "ns");
	char text[VALUE_TEXT_SIZE];

	pen_printf(pen, INK_PLAIN, "%s%s%s%s", before, value_format(&value, unit, text),
		   in_number || !*unit ? "" : " ", in_number ? "" : unit);
}

static struct pen paint_detail(const struct flame_view *view, struct pen pen, const char *search)
{
	const struct flame_node *node = view->selected;
	const char *object = strrchr(node->object, '/');
	struct pen name;
	char text[64];

	if (*search) {
		snprintf(text, sizeof(text), " %.1f%% match",
			 100 * matched_weight(view->root, search) / view->root->total);
		pen_right(&pen, INK_WARN, text);
	}
	name = pen_take(&pen, MIN(canvas_measure(pen.canvas, node->symbol), pen_room(&pen) / 2));
	pen_text(&name, TEXT_BOLD, node->symbol);
	pen_printf(&pen, INK_ACCENT, " %.1f%%", 100 * node->total / view->root->total);
	paint_amount(&pen, ", ", node->total, view->unit);
	if (view->differential)
		paint_amount(&pen, ", before ", node->baseline, view->unit);
	else
		pen_printf(&pen, INK_PLAIN, ", self %.1f%%", 100 * node->self / view->root->total);
	if (*node->object)
		pen_printf(&pen, INK_DIM, " %s %s",
			   node->kind == STACK_FRAME_INLINED ? "inlined in" : "in",
			   object ? object + 1 : node->object);
	return pen;
}

struct pen flame_view_paint(struct flame_view *view, struct canvas *canvas, struct rect rect,
			    const char *search, bool focused)
{
	int depth, deepest = 0;
	struct walk walk;

	view->body = rect;
	view->body.height -= rect.height > 1;
	if (!view->root || view->body.width <= 0)
		return pen_at(canvas, rect, -1);
	for (walk = walk_begin(view); walk_next(&walk);)
		deepest = MAX(deepest, (int)walk.node->depth);
	/* The selected frame stays in sight, with some of what it calls. */
	depth = (int)view->selected->depth;
	view->scroll = MAX(view->name_count ? view->scroll : 0,
			   MIN(depth + view->body.height / 4, MAX(deepest, depth)) -
				   view->body.height + 1);
	view->scroll = MAX(MIN(view->scroll, depth - (view->body.height > 2)), 0);
	walk = walk_begin(view);
	for (struct walk above = walk; (above.node = above.node->parent);)
		paint_frame(view, canvas, &above, search, focused);
	do
		paint_frame(view, canvas, &walk, search, focused);
	while (walk_next(&walk));
	return paint_detail(view, pen_at(canvas, rect, view->body.height), search);
}
