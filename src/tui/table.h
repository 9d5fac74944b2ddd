#ifndef PMTOP_TUI_TABLE_H
#define PMTOP_TUI_TABLE_H

#include "tui/pane.h"

/* Each draws one line, in the slots that columns_fit() gave the pane. */
void table_paint_heading(struct pen pen, const struct pane *pane, bool focused);
void table_paint_line(struct pen pen, const struct pane *pane, int index, bool focused);

/* A line that needs no heading: each value follows its label. */
void table_paint_labelled_line(struct pen pen, const struct pane *pane, int index, bool focused);

/* The heading, the total and as many lines as fit. */
void table_paint(struct canvas *canvas, struct rect rect, struct pane *pane, bool focused);

/* Draws the heading and the total where there is room, and returns the rest of `rect`. */
struct rect table_paint_top(struct canvas *canvas, struct rect rect, struct pane *pane,
			    bool focused);

#endif
