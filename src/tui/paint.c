#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "tui/charts.h"
#include "tui/chrome.h"
#include "tui/findings.h"
#include "tui/heat.h"
#include "tui/notes.h"
#include "tui/path.h"
#include "tui/stacks.h"
#include "tui/table.h"
#include "tui/topdown.h"

/* From this size on, panes have a box and not only a title. */
#define BOX_MIN_WIDTH 100
#define BOX_MIN_HEIGHT 32

/* Screen heights, for a view of up to three panes. */
#define FINDINGS_MIN_HEIGHT 20
#define CHARTS_MIN_HEIGHT 31
#define HEIGHT_OF_FURTHER_PANE 5

#define EXCUSE_MAX_LINES 3

/* A pane's share of the screen. Heights include the border. */
struct share {
	struct pane *pane;
	bool labelled; /* no border and no heading: one line for each row */
	int least, wanted, height;
};

struct layout {
	struct share shares[PANE_KIND_COUNT + 1];
	int count;
	bool boxed;
	int border_lines, width; /* inside the border */
};

static void set_mapped(struct pane *pane, bool mapped)
{
	if (pane->mapped == mapped)
		return;
	pane->mapped = mapped;
	pane_arrange(pane);
}

/* `limit` is what a pane may take when a list needs the rest. */
static void measure(const struct tui *tui, struct canvas *canvas, const struct layout *layout,
		    struct share *share, int limit)
{
	struct pane *pane = share->pane;
	int lines = 1 + pane_has_total(pane) + pane->line_count;

	share->labelled = pane->kind == row_kind_with(ROW_OF_GPUS, 0) && pane->line_count &&
			  pane->query->look->optional;
	limit -= layout->border_lines;
	set_mapped(pane, pane_is(pane, ROW_OF_CPUS) && pane->line_count && pane->column_count &&
				 pane->map_choice != MAP_NEVER &&
				 (pane->map_choice == MAP_ALWAYS ||
				  (lines > limit && pane->line_count > 4)));
	if (pane->mapped)
		lines = heat_height(pane, layout->width, limit);
	if (!pane->line_count)
		lines = MIN(canvas_count_lines(canvas, notes_excuse(tui, pane), layout->width - 2),
			    EXCUSE_MAX_LINES);
	share->wanted = share->labelled ? pane->line_count : layout->border_lines + lines;
	share->least = share->labelled ? 1 : MIN(share->wanted, layout->border_lines + 3);
	if (pane_is_list(pane) && (row_kind_is(pane->kind, ROW_CORE) || pane->line_count)) {
		share->wanted = INT16_MAX;
		share->least = layout->border_lines + 3;
	}
}

static bool is_open_ended(const struct share *share)
{
	return share->wanted == INT16_MAX;
}

/* Hands out lines one at a time, so that no pane starves another. Returns what is left. */
static int deal(struct layout *layout, int lines, bool to_lists)
{
	for (int before = 0; lines > 0 && lines != before;) {
		before = lines;
		for (int i = 0; i < layout->count && lines > 0; i++) {
			struct share *share = &layout->shares[i];

			if (share->height && share->height < share->wanted &&
			    is_open_ended(share) == to_lists) {
				share->height++;
				lines--;
			}
		}
	}
	return lines;
}

/* The current pane always shows, the others as far as they fit. Lists get what tables leave. */
static void divide(struct layout *layout, const struct pane *current, int room)
{
	int left = room, reserve = 0, of_lists = 0;

	for (int turn = 0; turn < 2; turn++) {
		for (int i = 0; i < layout->count; i++) {
			struct share *share = &layout->shares[i];

			if ((share->pane == current) != (turn == 0) ||
			    (turn && share->least > left))
				continue;
			share->height = MIN(share->least, left);
			left -= share->height;
			if (is_open_ended(share)) {
				of_lists += share->height;
				reserve = MAX(room * (pane_is_list(current) ? 2 : 1) / 5 - of_lists,
					      0);
			}
		}
	}
	reserve = MIN(reserve, left);
	deal(layout, deal(layout, left - reserve, false) + reserve, true);
}

/* Adds to the right end of a border, if there is room. */
static __attribute__((format(printf, 3, 4))) void add_remark(struct pen *pen, unsigned style,
							     const char *format, ...)
{
	char text[2 * TUI_TEXT_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (style != INK_DIM || canvas_measure(pen->canvas, text) <= pen_room(pen)) {
		pen_right(pen, style, text);
		pen->end--;
	}
}

/* What the reader must know even if it costs part of the title. */
static void paint_warnings(struct pen *pen, const struct pane *pane)
{
	const struct frame *frame = pane->frame;

	if (pane->filter[0])
		add_remark(pen, INK_WARN,
			   pane_is(pane, ROW_HAS_STACK) ? " search '%s' " : " filter '%s' ",
			   pane->filter);
	if (pane->place.user[0])
		add_remark(pen, INK_WARN, " user %s ", pane->place.user);
	if (pane_is(pane, ROW_SAMPLED) && frame && frame->lost_samples)
		add_remark(pen, INK_WARN, " %" PRIu64 " lost ", frame->lost_samples);
	if (pane_is(pane, ROW_SAMPLED) && frame && frame->throttled_samples)
		add_remark(pen, INK_WARN, " %" PRIu64 " throttled ", frame->throttled_samples);
}

static void paint_remarks(struct pen *pen, const struct pane *pane)
{
	char text[TUI_TEXT_SIZE];

	if (pane->sampled)
		add_remark(pen, INK_DIM, " over %.0f s ", pane->frame->interval_s);
	if (pane_is(pane, ROW_HAS_STACK)) {
		add_remark(pen, INK_DIM, " %s ", stacks_describe(pane, text, sizeof(text)));
		return;
	}
	if (pane->leader >= 0)
		add_remark(pen, INK_DIM, " led by %s ", pane->query->columns[pane->leader].label);
	if (pane->mapped && pen_room(pen) > 36)
		heat_paint_legend(pen, pane);
	if (!pane->mapped && pane->line_count > pane->body.height && pane->body.height > 0)
		add_remark(pen, INK_DIM, " %d-%d of %d ", pane->scroll + 1,
			   pane->scroll + pane->body.height, pane->line_count);
	if (pane->slots.hidden_columns && pane->line_count && !pane->mapped)
		add_remark(pen, INK_DIM, " %d more → ", pane->slots.hidden_columns);
}

static void paint_border(const struct tui *tui, struct canvas *canvas, struct rect rect,
			 const struct pane *pane, bool boxed)
{
	bool focused = pane == tui_current(tui);
	unsigned ink = focused ? INK_ACCENT : INK_RULE;
	struct pen pen = pen_at(canvas, rect, 0), rule = pen;
	char title[ERROR_TEXT_SIZE];

	if (boxed)
		canvas_box(canvas, rect, ink);
	else
		pen_repeat(&rule, ink, L'─', rect.width);
	pen.x += 1 + boxed;
	pen.end -= 1 + boxed;
	paint_warnings(&pen, pane);
	pen_repeat(&pen, INK_PLAIN, ' ', 1);
	pen.end--;
	pen_tail(&pen, TEXT_BOLD | (focused ? INK_ACCENT : INK_PLAIN),
		 path_describe(tui, pane, title, sizeof(title)));
	pen.end++;
	pen_repeat(&pen, INK_PLAIN, ' ', 1);
	paint_remarks(&pen, pane);
}

static void paint_excuse(const struct tui *tui, struct canvas *canvas, struct rect rect,
			 const struct pane *pane)
{
	const char *text = notes_excuse(tui, pane);

	rect = rect_inset(rect, 1, 0);
	for (int line = 0; line < rect.height && *text; line++) {
		struct pen pen = pen_at(canvas, rect, line);

		text = pen_words(&pen, INK_DIM, text);
	}
}

static void paint_labelled(struct canvas *canvas, struct rect rect, struct pane *pane, bool focused)
{
	pane->body = rect;
	pane->slots.count = 0;
	pane->scroll = MAX(pane->selected - rect.height + 1, 0);
	for (int line = 0; line < rect.height && pane->scroll + line < pane->line_count; line++)
		table_paint_labelled_line(pen_at(canvas, rect, line), pane, pane->scroll + line,
					  focused);
}

static void paint_share(const struct tui *tui, struct canvas *canvas, struct rect rect,
			const struct layout *layout, const struct share *share)
{
	struct pane *pane = share->pane;
	bool focused = pane == tui_current(tui);
	bool bordered = !share->labelled && rect.height > layout->border_lines + !!pane->line_count;
	struct rect inside = rect_inset(rect, layout->boxed, 0);

	if (bordered) {
		inside.y++;
		inside.height -= layout->border_lines;
	}
	pane->area = (struct rect){ inside.x, rect.y, inside.width, rect.height };
	if (share->labelled) {
		paint_labelled(canvas, inside, pane, focused);
	} else if (pane_is(pane, ROW_HAS_STACK)) {
		stacks_paint(canvas, inside, pane, focused);
	} else if (pane->mapped) {
		heat_paint(canvas, inside, pane, focused);
	} else if (pane->line_count || is_open_ended(share)) {
		table_paint(canvas, inside, pane, focused);
		inside = pane->body;
	}
	if (!pane->line_count || (pane_is(pane, ROW_HAS_STACK) && !pane->flame.view.root))
		paint_excuse(tui, canvas, inside, pane);
	if (bordered)
		paint_border(tui, canvas, rect, pane, layout->boxed);
}

/* What is left of the screen's height after the panes of a crowded view. */
static int free_height(const struct tui *tui, const struct canvas *canvas)
{
	return canvas->height - HEIGHT_OF_FURTHER_PANE * MAX(tui->view_pane_count - 3, 0);
}

/* Charts follow the path; at its start they show the machine. */
static const struct pane *charted_pane(const struct tui *tui)
{
	const struct pane *pane = tui_current(tui),
			  *cpus = tui_find_pane(tui, row_kind_with(ROW_OF_CPUS, 0));

	if (cpus && tui->pane_count == tui->view_pane_count && !pane_is(pane, ROW_PARTS_ADD_UP) &&
	    (cpus->line_count || !cpus->frame))
		return cpus;
	return row_kind_is(pane->kind, ROW_CORE) || pane_has_total(pane) ? pane : NULL;
}

static void paint_charts(const struct tui *tui, struct canvas *canvas, struct rect *rect)
{
	const struct pane *pane = charted_pane(tui);
	struct rect charts = *rect;

	if (!pane || pane_is(tui_current(tui), ROW_HAS_STACK) ||
	    free_height(tui, canvas) < CHARTS_MIN_HEIGHT)
		return;
	charts.height = MIN(canvas->height / 6, 12);
	charts_paint(canvas, charts, pane);
	rect->y += charts.height;
	rect->height -= charts.height;
}

static bool has_boxes(const struct canvas *canvas)
{
	return canvas->width >= BOX_MIN_WIDTH && canvas->height >= BOX_MIN_HEIGHT;
}

static void paint_panes(const struct tui *tui, struct canvas *canvas, struct rect rect)
{
	struct layout layout = { .boxed = has_boxes(canvas) };
	bool has_list = false;

	layout.border_lines = 1 + layout.boxed;
	layout.width = rect.width - 2 * layout.boxed;
	for (int i = 0; i < tui->pane_count; i++) {
		struct pane *pane = tui->panes[i];

		pane->area = pane->body = (struct rect){ 0 };
		pane->heading_y = pane->total_y = -1;
		if (notes_pane_is_shown(tui, pane)) {
			layout.shares[layout.count++].pane = pane;
			has_list |= pane_is_list(pane);
		}
	}
	for (int i = 0; i < layout.count; i++)
		measure(tui, canvas, &layout, &layout.shares[i],
			has_list || layout.count > 1 ? (rect.height + 2) / 2 : rect.height);
	divide(&layout, tui_current(tui), rect.height);
	for (int i = 0; i < layout.count; i++) {
		rect.height = layout.shares[i].height;
		if (rect.height > 0)
			paint_share(tui, canvas, rect, &layout, &layout.shares[i]);
		rect.y += rect.height;
	}
}

void tui_paint(struct tui *tui, struct canvas *canvas)
{
	struct rect rect = { 0, 0, canvas->width, canvas->height };
	struct rect above_keys = rect;

	chrome_paint_header(tui, canvas, &rect);
	chrome_paint_footer(tui, canvas, &rect);
	if (tui_current(tui)) {
		tui->findings = (struct rect){ 0 };
		if (free_height(tui, canvas) >= FINDINGS_MIN_HEIGHT)
			findings_paint(tui, canvas, &rect,
				       has_boxes(canvas) &&
					       free_height(tui, canvas) >= BOX_MIN_HEIGHT);
		paint_charts(tui, canvas, &rect);
		topdown_paint(tui, canvas, &rect);
		paint_panes(tui, canvas, rect);
	}
	chrome_paint_status(tui, canvas);
	if (canvas->height > 12) {
		above_keys.y = 1;
		above_keys.height -= 2 + !!tui->message[0];
	}
	dialog_paint(&tui->dialog, canvas, above_keys);
}
