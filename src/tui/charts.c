#include "tui/charts.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "tui/picture.h"

#define CHART_MIN_WIDTH 32
#define MAX_CHARTS 5

static bool is_chartable(const struct pane *pane, int column)
{
	return !pane->columns[column].left_out && !pane->columns[column].denied;
}

/* How many charted columns come before this one in importance. */
static int rank_of(const struct pane *pane, int column)
{
	const struct query_column *columns = pane->query->columns;
	int priority = columns[column].look->priority, rank = 0;

	for (int i = 0; i < pane->column_count; i++)
		rank += is_chartable(pane, i) &&
			(columns[i].look->priority > priority ||
			 (i < column && columns[i].look->priority == priority));
	return rank;
}

/* The first clause of a column's explanation says what it is. */
static void paint_caption(struct canvas *canvas, struct rect rect, const char *about)
{
	struct pen pen = pen_at(canvas, rect_inset(rect, 2, 0), rect.height - 1);

	if (*about)
		pen_printf(&pen, INK_DIM, " %.*s ", (int)strcspn(about, ",;"), about);
}

static void paint_chart(struct canvas *canvas, struct rect rect, const struct pane *pane,
			int column, unsigned ink)
{
	const struct frame_row *total = pane_line(pane, LINE_TOTAL).row;
	struct rect inside = rect_inset(rect, 1, 1);
	struct pen title = pen_at(canvas, rect_inset(rect, 2, 0), 0);
	char heading[HEADING_SIZE], number[VALUE_TEXT_SIZE], text[2 * VALUE_TEXT_SIZE];
	const struct value *value;
	struct value top;

	canvas_box(canvas, rect, INK_RULE);
	pen_printf(&title, TEXT_BOLD, " %s ", columns_heading(pane, column, heading));
	paint_caption(canvas, rect, pane->query->columns[column].about);
	if (!total)
		return;
	value = &total->values[column];
	columns_format(pane, column, value, number);
	if (pen_room(&title) > VALUE_TEXT_WIDTH + 1)
		pen_printf(&title, ink | TEXT_BOLD, "%s%s", number,
			   value->state ? value_state_mark(value->state) : "");
	pen_repeat(&title, INK_PLAIN, ' ', 1);
	top = value_exact(picture_chart(canvas, inside, pane, column, ink));
	snprintf(text, sizeof(text), " ↑%s ", columns_format(pane, column, &top, number));
	if (top.number > 0 && pen_room(&title) > VALUE_TEXT_WIDTH + 3)
		pen_right(&title, INK_DIM, text);
}

void charts_paint(struct canvas *canvas, struct rect rect, const struct pane *pane)
{
	static const unsigned inks[MAX_CHARTS] = { INK_SERIES, INK_SERIES + 2, INK_SERIES + 4,
						   INK_SERIES + 5, INK_SERIES };
	int available = 0, count, drawn = 0;

	for (int i = 0; i < pane->column_count; i++)
		available += is_chartable(pane, i);
	count = MIN(MIN(available, MAX_CHARTS), MAX(rect.width / CHART_MIN_WIDTH, 1));
	for (int i = 0; i < pane->column_count && drawn < count; i++) {
		struct rect part = rect;

		if (!is_chartable(pane, i) || rank_of(pane, i) >= count)
			continue;
		part.x += rect.width * drawn / count;
		part.width = rect.x + rect.width * (drawn + 1) / count - part.x;
		paint_chart(canvas, part, pane, i, inks[drawn++]);
	}
}
