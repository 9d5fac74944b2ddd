#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "tui/chrome.h"
#include "tui/notes.h"
#include "tui/seeking.h"
#include "tui/topdown.h"

/* Below these the panes keep their lines. */
#define KEY_BAR_MIN_LINES 6
#define STATUS_MIN_LINES 10

#define MESSAGE_MAX_LINES 4
#define NOTE_MAX_LINES 2
#define NOTE_ROOM_FOR_ALL 8

enum occasion {
	ALWAYS,
	LIVE,
	REPLAY,
	SEEKABLE,
	DRILLED,
	FUNCTIONS,
	FLAME,
	TABLE,
	TASKS,
	REWOUND,
	TOPDOWN
};

/* In the order shown. A narrow screen keeps those of the lowest rank. */
static const struct key_label {
	const char *name, *label;
	int key, rank;
	enum occasion occasion;
} key_labels[] = {
	{ "?", "Help", '?', 0 },
	{ "Enter", "Open", INPUT_ENTER, 1, TABLE },
	{ "Enter", "Zoom", INPUT_ENTER, 1, FLAME },
	{ "}", "Now", '}', 1, REWOUND },
	{ "T", "Top-down", 'T', 2, TOPDOWN },
	{ "Esc", "Back", INPUT_ESCAPE, 1, DRILLED },
	{ "x", "Explain", 'x', 1, TABLE },
	{ "F", "Flame", 'F', 3, TABLE },
	{ "o", "Off CPU", 'o', 2, FLAME },
	{ "C", "Callers", 'C', 3, FLAME },
	{ "l", "Lines", 'l', 3, FLAME },
	{ "L", "Lead", 'L', 2, FUNCTIONS },
	{ "Z", "Pause", 'Z', 2, REPLAY },
	{ ", .", "Step", '.', 2, REPLAY },
	{ "[ ]", "Seek", ']', 3, SEEKABLE },
	{ "- +", "Speed", '+', 3, SEEKABLE },
	{ "v", "View", 'v', 2 },
	{ "e", "Add", 'e', 4 },
	{ "/", "Filter", '/', 4 },
	{ "< >", "Sort", '>', 5, TABLE },
	{ "< >", "Width", '>', 5, FLAME },
	{ "t", "Tree", 't', 7, TASKS },
	{ "k", "Signal", 'k', 9, TASKS },
	{ ",", "Rewind", ',', 9, LIVE },
	{ "S", "Save", 'S', 3, REWOUND },
	{ "H", "Threads", 'H', 6 },
	{ "Tab", "Pane", '\t', 7 },
	{ "b", "Baseline", 'b', 8 },
	{ "Z", "Pause", 'Z', 9, LIVE },
	{ "P", "Profile", 'P', 10 },
	{ "r", "Roll up", 'r', 11 },
	{ "W", "Save", 'W', 12 },
	{ "d", "Interval", 'd', 13, LIVE },
	{ "q", "Quit", 'q', 0 },
};

#define KEY_RANK_COUNT 14

static bool applies(const struct tui *tui, const struct key_label *key)
{
	const struct pane *pane = tui_current(tui);
	bool replay = seeking_is_replaying(tui), flame = pane && pane_is(pane, ROW_HAS_STACK);

	if (key->occasion == FLAME || key->occasion == TABLE)
		return flame == (key->occasion == FLAME);
	if (key->occasion == TASKS)
		return pane && pane_is(pane, ROW_GROUPS) && !replay;
	if (key->occasion == REWOUND || key->occasion == TOPDOWN)
		return key->occasion == REWOUND ? tui->source.past : topdown_applies(pane);

	if (key->occasion == DRILLED)
		return tui->pane_count > tui->view_pane_count;
	if (key->occasion == SEEKABLE)
		return replay && tui->source.can_seek;
	if (key->occasion == FUNCTIONS)
		return pane && pane_is(pane, ROW_SAMPLED) && !flame && !replay;
	return key->occasion == ALWAYS || (key->occasion == REPLAY) == replay;
}

static void paint_key_bar(struct pen pen, struct tui *tui)
{
	bool shown[ARRAY_SIZE(key_labels)] = { false };
	int room = pen_room(&pen);

	for (int rank = 0; rank < KEY_RANK_COUNT; rank++) {
		for (size_t i = 0; i < ARRAY_SIZE(key_labels); i++) {
			const struct key_label *key = &key_labels[i];

			if (key->rank == rank && applies(tui, key)) {
				room -= (int)(strlen(key->name) + strlen(key->label)) + 3;
				shown[i] = room >= -1;
			}
		}
	}
	pen.paper = PAPER_BAR;
	for (size_t i = 0; i < ARRAY_SIZE(key_labels); i++) {
		int x = pen.x;

		if (!shown[i])
			continue;
		pen_printf(&pen, INK_ACCENT | TEXT_BOLD, " %s ", key_labels[i].name);
		pen_text(&pen, INK_PLAIN, key_labels[i].label);
		pen_take(&pen, 1);
		tui->buttons[tui->button_count++] =
			(struct key_button){ { x, pen.y, pen.x - x, 1 }, key_labels[i].key };
	}
}

static struct rect take_bottom(struct rect *rect, int lines)
{
	rect->height -= lines;
	return (struct rect){ rect->x, rect->y + rect->height, rect->width, lines };
}

/* The last line ends in an ellipsis if the text is longer. */
static void paint_paragraph(struct canvas *canvas, struct rect rect, unsigned style,
			    const char *text)
{
	for (int line = 0; line < rect.height; line++) {
		struct pen pen = pen_at(canvas, rect, line);

		if (line < rect.height - 1)
			text = pen_words(&pen, style, text);
		else
			pen_text(&pen, style, text);
	}
}

static void find_marks(const struct pane *pane, bool seen[VALUE_STATE_COUNT])
{
	int first = pane->mapped ? MAX(pane->selected, 0) : pane->scroll;
	int count = pane->mapped ? 1 : pane->body.height;

	for (int c = 0;
	     c < pane->column_count && pane->area.height && !pane_is(pane, ROW_HAS_STACK); c++) {
		if (pane->slots.count && !slots_show_value(&pane->slots, c))
			continue;
		for (int i = -1; i < count; i++) {
			struct line line = pane_line(pane, i < 0 ? LINE_TOTAL : first + i);

			if (line.row && line.row->values)
				seen[line.row->values[c].state] = true;
		}
	}
}

/* Only for the marks that are on the screen. */
static void paint_legend(struct pen *pen, const struct tui *tui)
{
	bool seen[VALUE_STATE_COUNT] = { false };

	for (int i = 0; i < tui->pane_count; i++)
		find_marks(tui->panes[i], seen);
	if (seen[VALUE_ESTIMATED])
		pen_right(pen, INK_DIM, "  ? estimated");
	if (seen[VALUE_SCALED])
		pen_right(pen, INK_DIM, "  ~ scaled");
}

/* What the selection means: the row's verdict, else the column. */
static void paint_status(struct pen pen, const struct pane *pane)
{
	const struct frame_row *row = pane_line(pane, pane->selected).row;
	const struct query_column *column = &pane->query->columns[pane->cursor];
	char heading[HEADING_SIZE];

	if (pane_is(pane, ROW_HAS_STACK))
		pen_text(&pen, INK_DIM,
			 "Callers are above. D: callees, z: start afresh, Z: freeze, w: kind of "
			 "wait");
	if (!pane->column_count || pane_is(pane, ROW_HAS_STACK))
		return;
	if (row && row->verdict && row->verdict->about && pane->cursor == MAX(pane->sort, 0)) {
		pen_printf(&pen, INK_WARN, "%s: ", row->verdict->label);
		pen_text(&pen, INK_PLAIN, row->verdict->about);
		return;
	}
	pen_printf(&pen, INK_ACCENT, "%s: ", columns_heading(pane, pane->cursor, heading));
	pen_text(&pen, INK_DIM, *column->about || !column->text ? column->about : column->text);
}

/* Warnings may wrap. Of the notes on what cannot be measured, a short screen shows only one. */
static void paint_notes(const struct tui *tui, struct canvas *canvas, struct rect *rect)
{
	struct notes notes = notes_gather(tui, true);
	int room = rect->height / 5, used = 0, width = rect->width - 2;
	int heights[8] = { 0 };
	size_t count = MIN(MIN(notes.count, ARRAY_SIZE(heights)), (size_t)room);
	struct rect area;

	while (count > 1 && notes.items[count - 2].ink == INK_DIM && room < NOTE_ROOM_FOR_ALL)
		count--;
	for (size_t i = 0; i < count; i++) {
		int lines = canvas_count_lines(canvas, notes.items[i].text, width);
		int limit = notes.items[i].ink == INK_DIM ? 1 : NOTE_MAX_LINES;

		heights[i] = MIN(MIN(lines, limit), room - used - (int)(count - i - 1));
		used += heights[i];
	}
	area = rect_inset(take_bottom(rect, used), 1, 0);
	for (size_t i = 0; i < count; i++) {
		area.height = heights[i];
		if (i + 1 == count && count < notes.count) {
			struct pen pen = pen_at(canvas, area, area.height - 1);

			pen_right(&pen, INK_ACCENT, " n More");
			area.width = pen_room(&pen);
		}
		paint_paragraph(canvas, area, notes.items[i].ink, notes.items[i].text);
		area.y += heights[i];
	}
	notes_release(&notes);
}

void chrome_paint_footer(struct tui *tui, struct canvas *canvas, struct rect *rect)
{
	tui->button_count = 0;
	tui->status = (struct rect){ 0 };
	if (rect->height >= KEY_BAR_MIN_LINES) {
		struct rect bar = take_bottom(rect, 1);

		canvas_fill(canvas, bar, PAPER_BAR);
		paint_key_bar(pen_at(canvas, bar, 0), tui);
	}
	if (tui->message[0]) {
		int lines = canvas_count_lines(canvas, tui->message, rect->width - 2);

		lines = MIN(MIN(lines, MESSAGE_MAX_LINES), rect->height);
		paint_paragraph(canvas, rect_inset(take_bottom(rect, lines), 1, 0),
				TEXT_BOLD | (tui->message_is_complaint ? INK_BAD : INK_PLAIN),
				tui->message);
	} else if (rect->height >= STATUS_MIN_LINES) {
		take_bottom(rect, 1);
		tui->status =
			(struct rect){ rect->x + 1, rect->y + rect->height, rect->width - 2, 1 };
	}
	paint_notes(tui, canvas, rect);
}

void chrome_paint_status(const struct tui *tui, struct canvas *canvas)
{
	struct pen pen = pen_at(canvas, tui->status, 0);

	if (!tui->status.height || !tui_current(tui))
		return;
	paint_legend(&pen, tui);
	paint_status(pen, tui_current(tui));
}
