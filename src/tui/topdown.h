#ifndef PMTOP_TUI_TOPDOWN_H
#define PMTOP_TUI_TOPDOWN_H

#include <stdbool.h>

#include "tui/state.h"

/* The metrics' tree, by their `parent`, for the selected row. An open node's children are columns.
 */

/* Whether the pane has a column that is part of such a tree. */
bool topdown_applies(const struct pane *pane);

/* Takes its lines off the bottom of `rect`. */
void topdown_paint(struct tui *tui, struct canvas *canvas, struct rect *rect);

/* False for a key that is not the tree's. */
bool topdown_press(struct tui *tui, int key, struct tui_request *request);

#endif
