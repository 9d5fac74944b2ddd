#ifndef PMTOP_TUI_CHARTS_H
#define PMTOP_TUI_CHARTS_H

#include "tui/pane.h"

/* Side by side, the history of the pane's total in its most important columns. */
void charts_paint(struct canvas *canvas, struct rect rect, const struct pane *pane);

#endif
