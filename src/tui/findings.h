#ifndef PMTOP_TUI_FINDINGS_H
#define PMTOP_TUI_FINDINGS_H

#include "tui/state.h"

/*
 * What is slow and why: each verdict of this interval once, with whom it is about. Takes its
 * lines off the top of `rect`; how many depends on the screen and the view, never on values.
 */
void findings_paint(const struct tui *tui, struct canvas *canvas, struct rect *rect, bool boxed);

#endif
