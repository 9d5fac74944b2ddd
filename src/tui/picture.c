#include "tui/picture.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#define BRAILLE_BLANK 0x2800
#define BRAILLE_ROWS 4

unsigned picture_ink(const struct view_column *look, double number, unsigned calm)
{
	double sign = look->crit < look->warn ? -1 : 1;

	if (sign * number >= sign * look->crit)
		return INK_BAD;
	return sign * number >= sign * look->warn ? INK_WARN : calm;
}

/* Where high values are the bad ones, a picture changes colour at the level of each threshold. */
static unsigned ink_at(const struct view_column *look, double number, double level, unsigned calm)
{
	return picture_ink(look, look->crit < look->warn ? number : MIN(level, number), calm);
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
	for (int i = 0; i < filled; i++)
		pen_repeat(pen, ink_at(look, value->number, scale * (i + 1) / width, INK_GOOD),
			   L'■', 1);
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

static double read_history(const struct pane *pane, const struct frame_row *row, int column,
			   float *numbers, int count)
{
	double scale = picture_scale(pane, column);

	history_read(&pane->history, pane_history_id(pane, row), column, numbers, count);
	for (int i = 0; i < count; i++)
		scale = fmax(scale, numbers[i]);
	return scale;
}

void picture_spark(struct pen *pen, const struct pane *pane, const struct frame_row *row,
		   int column)
{
	int count = MIN(pen_room(pen), HISTORY_LENGTH);
	float numbers[HISTORY_LENGTH];
	double scale = read_history(pane, row, column, numbers, count);

	pen->x = pen->end - count;
	for (int i = 0; i < count; i++) {
		unsigned ink = numbers[i] > scale / 100 ? INK_ACCENT : INK_RULE;

		if (isnan(numbers[i]))
			pen->x++;
		else
			pen_repeat(pen, ink, picture_level(numbers[i], scale), 1);
	}
}

uint32_t picture_level(double number, double scale)
{
	/* Without the full block, lines stay apart. */
	return L"▁▂▃▄▅▆▇"[fill_of(number, scale, 6)];
}

/* One cell of a chart, whose halves are filled with so many dots from below. */
static uint32_t dots(const struct canvas *canvas, int left, int right)
{
	static const unsigned char lefts[] = { 0, 0x40, 0x44, 0x46, 0x47 };
	static const unsigned char rights[] = { 0, 0x80, 0xa0, 0xb0, 0xb8 };

	left = MAX(MIN(left, BRAILLE_ROWS), 0);
	right = MAX(MIN(right, BRAILLE_ROWS), 0);
	if (!canvas->unicode)
		return MAX(left, right) > BRAILLE_ROWS / 2 ? ':' : '.';
	return BRAILLE_BLANK | lefts[left] | rights[right];
}

double picture_chart(struct canvas *canvas, struct rect rect, const struct pane *pane, int column,
		     unsigned calm)
{
	const struct view_column *look = pane->query->columns[column].look;
	int width = MIN(rect.width, HISTORY_LENGTH / 2);
	float numbers[HISTORY_LENGTH] = { 0 };
	double scale =
		read_history(pane, pane_line(pane, LINE_TOTAL).row, column, numbers, 2 * width);

	for (int x = 0; x < width; x++) {
		const float *pair = &numbers[2 * x];
		int heights[2];

		for (int i = 0; i < 2; i++) {
			heights[i] = fill_of(pair[i], scale, rect.height * BRAILLE_ROWS);
			heights[i] += !heights[i] && !isnan(pair[i]);
		}
		for (int y = 0; y * BRAILLE_ROWS < MAX(heights[0], heights[1]); y++) {
			struct pen pen = pen_at(canvas, rect, rect.height - 1 - y);
			unsigned ink = ink_at(look, fmaxf(pair[0], pair[1]),
					      scale * (y + 0.5) / rect.height, calm);

			pen.x += rect.width - width + x;
			pen_repeat(&pen, ink,
				   dots(canvas, heights[0] - y * BRAILLE_ROWS,
					heights[1] - y * BRAILLE_ROWS),
				   1);
		}
	}
	return scale;
}
