#ifndef PMTOP_TUI_PICTURE_H
#define PMTOP_TUI_PICTURE_H

#include "tui/pane.h"

/* INK_WARN or INK_BAD past the view's thresholds, else `calm`. */
unsigned picture_ink(const struct view_column *look, double number, unsigned calm);

/* The number that fills a bar: the view's `max`, 100 for a percentage, else the pane's peak. */
double picture_scale(const struct pane *pane, int column);

/* The colour and the character of a stack's part. */
unsigned picture_part_ink(const struct pane *pane, int column);
uint32_t picture_part_code(const struct pane *pane, const struct canvas *canvas, int column);

/* Each fills what is left of the pen's room. */
void picture_bar(struct pen *pen, const struct pane *pane, const struct frame_row *row, int column);
void picture_stack(struct pen *pen, const struct pane *pane, const struct frame_row *row,
		   const struct slot *slot);

/* The column's history, newest at the right. Returns the number at the top edge. */
double picture_history(struct pen pen, int height, const struct pane *pane,
		       const struct frame_row *row, int column, unsigned calm);

#endif
