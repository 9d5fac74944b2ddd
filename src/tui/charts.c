#include "tui/charts.h"

#include <stdio.h>
#include <sys/param.h>

#include "tui/picture.h"

#define CHART_MIN_WIDTH 32
#define MAX_CHARTS 5

/* How many charted columns come before this one in importance. */
static int rank_of(const struct pane *pane, int column)
{
	const struct query_column *columns = pane->query->columns;
	int priority = columns[column].look->priority, rank = 0;

	for (int i = 0; i < pane->column_count; i++)
		rank += !pane->columns[i].left_out &&
			(columns[i].look->priority > priority ||
			 (i < column && columns[i].look->priority == priority));
	return rank;
}

static void paint_chart(struct canvas *canvas, struct rect rect, const struct pane *pane,
			int column, unsigned ink)
{
	const struct frame_row *total = pane_line(pane, LINE_TOTAL).row;
	const char *unit = setup_column_unit(pane->material->setup, &pane->query->columns[column]);
	struct rect inside = rect_inset(rect, 1, 1);
	struct pen title = pen_at(canvas, rect_inset(rect, 2, 0), 0);
	char heading[HEADING_SIZE], number[VALUE_TEXT_SIZE], text[2 * VALUE_TEXT_SIZE];
	const struct value *value;
	struct value top;

	canvas_box(canvas, rect, INK_RULE);
	pen_printf(&title, TEXT_BOLD, " %s ", columns_heading(pane, column, heading));
	if (!total)
		return;
	value = &total->values[column];
	value_format(value, unit, number);
	if (pen_room(&title) > VALUE_TEXT_WIDTH + 1)
		pen_printf(&title, ink | TEXT_BOLD, "%s%s", number, value_state_mark(value->state));
	top = value_exact(picture_chart(canvas, inside, pane, column, ink));
	snprintf(text, sizeof(text), " ↑%s ", value_format(&top, unit, number));
	if (top.number > 0 && pen_room(&title) > VALUE_TEXT_WIDTH + 3)
		pen_right(&title, INK_DIM, text);
}

void charts_paint(struct canvas *canvas, struct rect rect, const struct pane *pane)
{
	static const unsigned inks[MAX_CHARTS] = { INK_SERIES, INK_SERIES + 2, INK_SERIES + 4,
						   INK_SERIES + 5, INK_SERIES };
	int available = 0, count, drawn = 0;

	for (int i = 0; i < pane->column_count; i++)
		available += !pane->columns[i].left_out;
	count = MIN(MIN(available, MAX_CHARTS), MAX(rect.width / CHART_MIN_WIDTH, 1));
	for (int i = 0; i < pane->column_count && drawn < count; i++) {
		struct rect part = rect;

		if (pane->columns[i].left_out || rank_of(pane, i) >= count)
			continue;
		part.x += rect.width * drawn / count;
		part.width = rect.x + rect.width * (drawn + 1) / count - part.x;
		paint_chart(canvas, part, pane, i, inks[drawn++]);
	}
}
