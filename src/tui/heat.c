#include "tui/heat.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "tui/picture.h"
#include "tui/table.h"

#define TABLE_LINES 3
#define LABEL_WIDTH 7
#define NUMBER_CELL_WIDTH 4

struct grid {
	int cell_width, columns, lines;
};

/* The widest cells with which the map fits, in lines of a round length. */
static struct grid fit_grid(int count, int width, int room)
{
	static const int cell_widths[] = { 6, 5, NUMBER_CELL_WIDTH, 3, 2, 1 };
	struct grid grid = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cell_widths); i++) {
		grid.cell_width = cell_widths[i];
		grid.columns = MAX((width - LABEL_WIDTH) / grid.cell_width, 1);
		if (grid.columns > 8)
			grid.columns -= grid.columns % (grid.columns > 32 ? 16 : 8);
		grid.lines = (count + grid.columns - 1) / grid.columns;
		if (grid.lines <= room)
			break;
	}
	return grid;
}

int heat_height(const struct pane *pane, int width, int room)
{
	return TABLE_LINES + fit_grid(pane->line_count, width, room - TABLE_LINES).lines;
}

static uint32_t square(const struct canvas *canvas, double share)
{
	return canvas->coloured && canvas->unicode ? L'■' : picture_level(share, 1);
}

void heat_paint_legend(struct pen *pen, const struct pane *pane)
{
	struct value top = value_exact(picture_scale(pane, pane->cursor));
	char heading[HEADING_SIZE], number[VALUE_TEXT_SIZE], text[2 * HEADING_SIZE];
	struct pen squares;

	snprintf(text, sizeof(text), " %s ", columns_format(pane, pane->cursor, &top, number));
	pen_right(pen, INK_DIM, text);
	squares = *pen;
	pen->end = squares.x = MAX(pen->end - HEAT_COUNT, pen->x);
	for (int heat = 0; heat < HEAT_COUNT; heat++)
		pen_repeat(&squares, INK_HEAT + heat,
			   square(pen->canvas, heat / (HEAT_COUNT - 1.0)), 1);
	snprintf(text, sizeof(text), " map of %s: 0 ",
		 columns_heading(pane, pane->cursor, heading));
	pen_right(pen, INK_DIM, text);
}

static void paint_cell(struct pen *pen, const struct pane *pane, int index, bool focused)
{
	const struct value *value = &pane->lines[index].row->values[pane->cursor];
	const char *unit = pane->query->columns[pane->cursor].unit;
	double scale = picture_scale(pane, pane->cursor), share = 0;
	unsigned cursor = focused && index == pane->selected ? PAPER_CURSOR : 0, paper;
	int width = pen_room(pen), heat;
	char text[VALUE_TEXT_SIZE];

	pen->end -= width > 1;
	if (!value_has_number(value)) {
		pen_right(pen, INK_DIM | cursor, "×");
		return;
	}
	if (scale > 0)
		share = fmin(fmax(value->number / scale, 0), 1);
	heat = MIN((int)(share * HEAT_COUNT), HEAT_COUNT - 1);
	if (strcmp(unit, "%") == 0 && fabs(value->number) < 1e6)
		snprintf(text, sizeof(text), "%.0f", value->number);
	else
		columns_format(pane, pane->cursor, value, text);
	if (width < NUMBER_CELL_WIDTH || (int)strlen(text) >= width) {
		pen_repeat(pen, (INK_HEAT + heat) | cursor, square(pen->canvas, share), width);
		return;
	}
	paper = cursor ? PAPER_BRAND | TEXT_BOLD : PAPER_HEAT + heat * PAPER_STEP;
	pen_right(pen, paper, text);
	pen_repeat(pen, paper, cursor ? L'▸' : ' ', 1);
	pen_repeat(pen, paper, ' ', width);
}

static void paint_grid_line(struct pen pen, const struct pane *pane, int first, bool focused)
{
	const struct row_key *key = &pane->lines[first].row->key;
	struct pen label = pen_take(&pen, LABEL_WIDTH);
	char id[ROW_ID_SIZE];

	snprintf(id, sizeof(id), "%d", key->cpu);
	label.end--;
	pen_right(&label, INK_DIM, key->place ? key->place + strcspn(key->place, " ") : id);
	for (int i = first; i < first + pane->map_columns && i < pane->line_count; i++) {
		struct pen cell = pen_take(&pen, pane->map_cell_width);

		paint_cell(&cell, pane, i, focused);
	}
}

void heat_paint(struct canvas *canvas, struct rect rect, struct pane *pane, bool focused)
{
	int selected_line;
	struct grid grid;

	rect = table_paint_top(canvas, rect, pane, focused);
	if (rect.height > 1) {
		table_paint_line(pen_at(canvas, rect, 0), pane, MAX(pane->selected, 0), focused);
		rect.y++;
		rect.height--;
	}
	grid = fit_grid(pane->line_count, rect.width, rect.height);
	pane->map_columns = grid.columns;
	pane->map_cell_width = grid.cell_width;
	pane->body = (struct rect){ rect.x + LABEL_WIDTH, rect.y, grid.columns * grid.cell_width,
				    rect.height };
	selected_line = MAX(pane->selected, 0) / grid.columns;
	pane->scroll = MAX(MIN(pane->scroll, selected_line), selected_line - rect.height + 1);
	pane->scroll = MAX(MIN(pane->scroll, grid.lines - rect.height), 0);
	for (int line = 0; line < rect.height && pane->scroll + line < grid.lines; line++)
		paint_grid_line(pen_at(canvas, rect, line), pane,
				(pane->scroll + line) * grid.columns, focused);
}
