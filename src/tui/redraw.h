#ifndef PMTOP_TUI_REDRAW_H
#define PMTOP_TUI_REDRAW_H

#include "base/wire.h"
#include "tui/canvas.h"

/*
 * Appends the bytes that turn `shown` into `next` on the terminal that ncurses has set up, and
 * updates `shown`. They expect plain attributes and leave them so; the cursor may be anywhere.
 */
void redraw_changes(const struct canvas *next, struct canvas *shown, struct wire_buffer *out);

#endif
