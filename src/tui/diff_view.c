#include "tui/diff_view.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

void diff_view_open(struct diff_view *view, const struct comparison *comparison)
{
	*view = (struct diff_view){ comparison,
				    { .differential = true, .unit = comparison->measure_unit } };
	flame_view_show(&view->flame, flame_finish(comparison->flame));
}

void diff_view_close(struct diff_view *view)
{
	flame_view_reset(&view->flame);
	dialog_close(&view->search);
}

bool diff_view_press(struct diff_view *view, struct input input)
{
	if (view->search.kind) {
		dialog_press(&view->search, input);
		if (input.key != INPUT_ENTER)
			memcpy(view->searched, view->search.typed, sizeof(view->searched));
	} else if (input.key == '/' || input.key == INPUT_F3) {
		dialog_open(&view->search, DIALOG_FILTER, "Search", TUI_NOTHING);
	} else if (!flame_view_press(&view->flame, input)) {
		return input.key != 'q' && input.key != INPUT_F10;
	}
	return true;
}

static void paint_amount(struct pen *pen, unsigned ink, const char *sign, double amount,
			 const char *unit)
{
	struct pen cell = pen_take(pen, VALUE_TEXT_WIDTH + 2);
	struct value value = value_exact(fabs(amount));
	char text[VALUE_TEXT_SIZE];

	pen_right(&cell, ink, value_format(&value, unit, text));
	pen_right(&cell, ink, sign);
}

static struct pen paint_bar(struct canvas *canvas, struct rect screen, int line)
{
	struct pen pen = pen_at(canvas, screen, line), whole = pen;

	pen_repeat(&whole, pen.paper = PAPER_BAR, ' ', screen.width);
	return pen;
}

void diff_view_paint(struct diff_view *view, struct canvas *canvas)
{
	const struct comparison *comparison = view->comparison;
	const struct compared_table *table = &comparison->tables[COMPARED_FUNCTIONS];
	struct rect screen = { 0, 0, canvas->width, canvas->height };
	int rows = MIN((int)table->row_count, canvas->height / 4), top = canvas->height - rows - 2;
	struct pen pen = paint_bar(canvas, screen, 0);

	pen_text(&pen, PAPER_BRAND | TEXT_BOLD, " pmtop ");
	pen_printf(&pen, TEXT_BOLD, " %s → %s", comparison->sides[0].name,
		   comparison->sides[1].name);
	pen_printf(&pen, INK_PLAIN, "  by %s%s: red grew, blue shrank", comparison->measure,
		   comparison->per_second ? " a second" : "");
	flame_view_paint(&view->flame, canvas,
			 (struct rect){ 0, 1, canvas->width, MAX(top - 1, 0) }, view->searched,
			 true);
	pen = paint_bar(canvas, screen, top);
	pen_text(&pen, TEXT_BOLD, "   CHANGE   BEFORE    AFTER  FUNCTION");
	for (int i = 0; i < rows; i++) {
		const double *amounts = table->rows[i].amounts;
		bool grew = amounts[1] >= amounts[0];

		pen = pen_at(canvas, screen, top + 1 + i);
		paint_amount(&pen, grew ? INK_BAD : INK_ACCENT, grew ? "+" : "-",
			     amounts[1] - amounts[0], comparison->measure_unit);
		paint_amount(&pen, INK_PLAIN, "", amounts[0], comparison->measure_unit);
		paint_amount(&pen, INK_PLAIN, "", amounts[1], comparison->measure_unit);
		pen_printf(&pen, INK_PLAIN, "  %s", table->rows[i].name);
	}
	pen = paint_bar(canvas, screen, canvas->height - 1);
	pen_text(&pen, INK_PLAIN,
		 " ↑ ↓ ← → Select   Enter Zoom   Esc Back   / Search   q Quit and print");
	dialog_paint(&view->search, canvas, screen);
}
