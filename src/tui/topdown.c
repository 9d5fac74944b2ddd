#include "tui/topdown.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "tui/picture.h"

#define MAX_DEPTH 16

struct node {
	const struct profile_metric *metric;
	int column, depth;
	bool has_children, open;
};

struct nodes {
	struct node *items;
	size_t count;
};

static const struct profile_metric *metric_of(const struct pane *pane, int column)
{
	const struct view_column *look = pane->query->columns[column].look;

	return look->source == COLUMN_METRIC && pane->query->columns[column].formula
		       ? profile_find_metric(pane->material->setup->profile, look->text)
		       : NULL;
}

/* An imported tree stands in for the shipped one, which measures the same. */
static bool is_root(const struct pane *pane, int column)
{
	const struct profile_metric *metric = metric_of(pane, column);

	for (int i = 0; i < pane->column_count; i++)
		if (metric_of(pane, i) && metric_of(pane, i)->root)
			return metric->root;
	return pane->query->columns[column].look->style == STYLE_STACK ||
	       profile_has_children(pane->material->setup->profile, metric->name);
}

static void add_level(struct nodes *nodes, const struct pane *pane, const char *parent, int depth)
{
	const struct profile *profile = pane->material->setup->profile;

	for (int i = 0; i < pane->column_count && depth < MAX_DEPTH; i++) {
		const struct profile_metric *metric = metric_of(pane, i);
		size_t at = nodes->count;

		if (!metric || !text_equal(metric->parent, parent))
			continue;
		if (!parent && !is_root(pane, i))
			continue;
		*ARRAY_PUSH(nodes->items, nodes->count) =
			(struct node){ metric, i, depth,
				       profile_has_children(profile, metric->name) };
		add_level(nodes, pane, metric->name, depth + 1);
		nodes->items[at].open = nodes->count > at + 1;
	}
}

bool topdown_applies(const struct pane *pane)
{
	for (int i = 0; pane && row_kind_is(pane->kind, ROW_CORE) && i < pane->column_count; i++) {
		const struct profile_metric *metric = metric_of(pane, i);

		if (metric && !metric->parent && (metric->threshold || metric->root) &&
		    is_root(pane, i))
			return true;
	}
	return false;
}

static void paint_node(struct pen pen, const struct pane *pane, const struct node *node,
		       bool selected)
{
	const struct frame_row *row = pane_line(pane, pane->selected).row;
	const struct value *value = row && row->values ? &row->values[node->column] : NULL;
	unsigned ink = value && value->past_threshold ? INK_BAD | TEXT_BOLD : INK_PLAIN;
	struct pen whole = pen, name, number;
	char text[VALUE_TEXT_SIZE];

	if (selected)
		pen_repeat(&whole, pen.paper = PAPER_SELECTED, ' ', pen_room(&pen));
	pen_text(&pen, INK_ACCENT, selected ? "▸" : " ");
	name = pen_take(&pen, MIN(pen_room(&pen) * 2 / 5, 40));
	pen_take(&name, 2 * node->depth);
	pen_text(&name, INK_ACCENT, node->open ? "- " : node->has_children ? "+ " : "  ");
	pen_text(&name, ink, node->metric->name);
	number = pen_take(&pen, VALUE_TEXT_WIDTH + 1);
	if (value) {
		pen_right(&number, INK_DIM, value_state_mark(value->state));
		pen_right(&number, ink, columns_format(pane, node->column, value, text));
	}
	pen_text(&pen, ink, value && value->past_threshold ? "! " : "  ");
	if (value && value->past_threshold && node->metric->advice)
		pen_text(&pen, INK_WARN, node->metric->advice);
	else
		pen_text(&pen, value && value->past_threshold ? INK_WARN : INK_DIM,
			 node->metric->about ? node->metric->about : "");
}

void topdown_paint(struct tui *tui, struct canvas *canvas, struct rect *rect)
{
	const struct pane *pane = tui_current(tui);
	const struct frame_row *row = pane_line(pane, pane->selected).row;
	bool focused = tui->keys_at == KEYS_AT_TOPDOWN;
	struct nodes nodes = { 0 };
	struct rect area = *rect;
	char name[TUI_TEXT_SIZE];
	struct pen pen, rule;
	int scroll;

	if (!topdown_applies(pane) || (!focused && rect->height < 14))
		return;
	add_level(&nodes, pane, NULL, 0);
	tui->topdown_line = MIN(tui->topdown_line, (int)nodes.count - 1);
	area.height = MIN((int)nodes.count + 1 + 2 * focused,
			  focused ? rect->height * 3 / 4 : rect->height / 3);
	area.y += rect->height -= area.height;
	rule = pen = pen_at(canvas, area, 0);
	pen_repeat(&rule, focused ? INK_ACCENT : INK_RULE, L'─', area.width);
	pen.x++;
	pen_right(&pen, INK_DIM, focused ? " Enter opens a node · Esc leaves " : " T explores it ");
	pen_printf(&pen, TEXT_BOLD | (focused ? INK_ACCENT : INK_PLAIN), " Top-down tree%s%s ",
		   row ? " of " : "", row ? pane_row_name(pane, row, name, sizeof(name)) : "");
	scroll = MAX(tui->topdown_line + 2 + 2 * focused - area.height, 0);
	for (int line = 0; line < area.height - 1 - 2 * focused && scroll + line < (int)nodes.count;
	     line++)
		paint_node(pen_at(canvas, area, line + 1), pane, &nodes.items[scroll + line],
			   focused && scroll + line == tui->topdown_line);
	if (focused && area.height > 3 && nodes.count) {
		const struct profile_metric *metric = nodes.items[tui->topdown_line].metric;
		const char *rest;

		pen = pen_at(canvas, rect_inset(area, 1, 0), area.height - 2);
		rest = pen_words(&pen, INK_PLAIN, metric->about ? metric->about : "");
		pen = pen_at(canvas, rect_inset(area, 1, 0), area.height - 1);
		pen_printf(&pen, INK_PLAIN, "%s%s", metric->advice ? "Try: " : "",
			   metric->advice ? metric->advice : rest);
	}
	free(nodes.items);
}

bool topdown_press(struct tui *tui, int key, struct tui_request *request)
{
	struct nodes nodes = { 0 };
	struct node node = { 0 };

	add_level(&nodes, tui_current(tui), NULL, 0);
	tui->topdown_line = MAX(MIN(tui->topdown_line + (key == INPUT_DOWN) - (key == INPUT_UP),
				    (int)nodes.count - 1),
				0);
	if (nodes.count)
		node = nodes.items[tui->topdown_line];
	if (node.metric && (key == INPUT_ENTER || key == (node.open ? INPUT_LEFT : INPUT_RIGHT))) {
		request->action = node.open	      ? TUI_CLOSE_NODE
				  : node.has_children ? TUI_OPEN_NODE
						      : TUI_NOTHING;
		snprintf(request->text, sizeof(request->text), "%s", node.metric->name);
		if (!node.has_children)
			tui_say(tui, "%s has no parts. Esc and L sample the functions behind it.",
				node.metric->name);
	}
	while (key == INPUT_LEFT && !node.open && node.depth &&
	       nodes.items[tui->topdown_line].depth >= node.depth)
		tui->topdown_line--;
	if (node.metric)
		tui_current(tui)->cursor = nodes.items[tui->topdown_line].column;
	free(nodes.items);
	if (key == INPUT_ESCAPE || key == 'T' || key == '\t')
		tui->keys_at = KEYS_AT_PANE;
	return key == 'T' || key == '\t' || (key >= INPUT_UP && key <= INPUT_ESCAPE);
}
