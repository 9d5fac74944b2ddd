#ifndef PMTOP_TUI_DIFF_VIEW_H
#define PMTOP_TUI_DIFF_VIEW_H

#include <stdbool.h>

#include "model/comparison.h"
#include "tui/dialog.h"
#include "tui/flame_view.h"

/* The screen of --diff: the differential flame graph, above the functions that changed most. */
struct diff_view {
	const struct comparison *comparison;
	struct flame_view flame;
	struct dialog search;
	char searched[TUI_TEXT_SIZE];
};

/* Borrows the comparison, which has a flame graph. */
void diff_view_open(struct diff_view *view, const struct comparison *comparison);
void diff_view_close(struct diff_view *view);

/* False once the user has quit. */
bool diff_view_press(struct diff_view *view, struct input input);
void diff_view_paint(struct diff_view *view, struct canvas *canvas);

#endif
