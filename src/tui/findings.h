#ifndef PMTOP_TUI_FINDINGS_H
#define PMTOP_TUI_FINDINGS_H

#include "tui/state.h"

/*
 * What is slow and why: each verdict of this interval once, with whom it is about. Takes its
 * lines off the top of `rect`; how many depends on the screen and the view, never on values.
 */
void findings_paint(struct tui *tui, struct canvas *canvas, struct rect *rect, bool boxed);

/* How many are on the screen. */
int findings_count(const struct tui *tui);

/* Selects the row and the column that one rests on, and explains it. */
void findings_open(struct tui *tui, int index);

#endif
