#include "tui/picture.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#define EIGHTHS 8

unsigned picture_ink(const struct view_column *look, double number, unsigned calm)
{
	double sign = look->crit < look->warn ? -1 : 1;

	if (sign * number >= sign * look->crit)
		return INK_BAD;
	return sign * number >= sign * look->warn ? INK_WARN : calm;
}

static bool has_fixed_scale(const struct pane *pane, int column)
{
	const struct query_column *query = &pane->query->columns[column];

	return query->look->max > 0 || strcmp(query->unit, "%") == 0;
}

double picture_scale(const struct pane *pane, int column)
{
	double max = pane->query->columns[column].look->max;

	if (has_fixed_scale(pane, column))
		return max > 0 ? max : 100;
	return pane->columns[column].peak;
}

/* How many of `steps` a number fills. */
static int fill_of(double number, double scale, int steps)
{
	return number > 0 && scale > 0 ? (int)lround(MIN(number / scale, 1) * steps) : 0;
}

void picture_bar(struct pen *pen, const struct pane *pane, const struct frame_row *row, int column)
{
	const struct view_column *look = pane->query->columns[column].look;
	const struct value *value = &row->values[column];
	double scale = picture_scale(pane, column);
	int width = pen_room(pen), filled;

	/* A total beyond the scale of its rows would only show a full bar. */
	if (!value_has_number(value) || (row == &pane->frame->panes[0].total &&
					 value->number > scale && !has_fixed_scale(pane, column)))
		return;
	filled = fill_of(value->number, scale, width);
	for (int i = 0; i < filled; i++) {
		double here = look->crit < look->warn ? value->number
						      : MIN(scale * (i + 1) / width, value->number);

		pen_repeat(pen, picture_ink(look, here, INK_GOOD), L'■', 1);
	}
	pen_repeat(pen, INK_RULE, L'·', width - filled);
}

static int part_number(const struct pane *pane, int column)
{
	int first = column;

	while (first > 0 && pane->query->columns[first - 1].look->style == STYLE_STACK)
		first--;
	return (column - first) % SERIES_COUNT;
}

unsigned picture_part_ink(const struct pane *pane, int column)
{
	return INK_SERIES + part_number(pane, column);
}

uint32_t picture_part_code(const struct pane *pane, const struct canvas *canvas, int column)
{
	return canvas->coloured && canvas->unicode ? L'■' : L"█▒▓░▚▞"[part_number(pane, column)];
}

void picture_stack(struct pen *pen, const struct pane *pane, const struct frame_row *row,
		   const struct slot *slot)
{
	int end = slot->column + slot->column_count, width = pen_room(pen), drawn = 0;
	double scale = 0, sum = 0;

	for (int i = slot->column; i < end; i++) {
		/* With a part unknown, the others' shares would mislead. */
		if (!value_has_number(&row->values[i]) && !pane->columns[i].left_out)
			return;
		if (!pane->columns[i].left_out)
			scale += MAX(row->values[i].number, 0);
	}
	if (has_fixed_scale(pane, slot->column))
		scale = MAX(scale, picture_scale(pane, slot->column));
	for (int i = slot->column; i < end; i++) {
		int edge;

		if (pane->columns[i].left_out)
			continue;
		sum += MAX(row->values[i].number, 0);
		edge = fill_of(sum, scale, width);
		pen_repeat(pen, picture_part_ink(pane, i), picture_part_code(pane, pen->canvas, i),
			   edge - drawn);
		drawn = edge;
	}
	pen_repeat(pen, INK_RULE, L'·', width - drawn);
}

double picture_history(struct pen pen, int height, const struct pane *pane,
		       const struct frame_row *row, int column, unsigned calm)
{
	const struct view_column *look = pane->query->columns[column].look;
	int count = MIN(pen_room(&pen), HISTORY_LENGTH);
	double scale = picture_scale(pane, column);
	float numbers[HISTORY_LENGTH];

	history_read(&pane->history, pane_history_id(pane, row), column, numbers, count);
	for (int i = 0; i < count; i++)
		scale = fmax(scale, numbers[i]);
	pen.x = pen.end - count;
	for (int i = 0; i < count; i++, pen.x++) {
		int level = fill_of(numbers[i], scale, height * EIGHTHS);
		unsigned ink = level ? picture_ink(look, numbers[i], calm) : INK_RULE;
		struct pen cell = pen;

		if (isnan(numbers[i]))
			continue;
		cell.y += height - 1;
		for (level = MAX(level, 1); level > 0; level -= EIGHTHS, cell.y--) {
			cell.x = pen.x;
			pen_repeat(&cell, ink, L"▁▂▃▄▅▆▇█"[MIN(level, EIGHTHS) - 1], 1);
		}
	}
	return scale;
}
