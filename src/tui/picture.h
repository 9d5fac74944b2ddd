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
void picture_spark(struct pen *pen, const struct pane *pane, const struct frame_row *row,
		   int column);

/* One of seven blocks of rising height. */
uint32_t picture_level(double number, double scale);

/* The history of the pane's total, two intervals to a cell. Returns the number at the top edge. */
double picture_chart(struct canvas *canvas, struct rect rect, const struct pane *pane, int column,
		     unsigned calm);

#endif
