#ifndef PMTOP_TUI_HEAT_H
#define PMTOP_TUI_HEAT_H

#include "tui/pane.h"

/* The lines that a heat map of the pane would use of `room`, with its heading and two rows. */
int heat_height(const struct pane *pane, int width, int room);

/* The selected column as one cell for each row, below the total and the selected row in full. */
void heat_paint(struct canvas *canvas, struct rect rect, struct pane *pane, bool focused);

/* At the right end of the pen's room. */
void heat_paint_legend(struct pen *pen, const struct pane *pane);

#endif
