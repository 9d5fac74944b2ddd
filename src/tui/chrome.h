#ifndef PMTOP_TUI_CHROME_H
#define PMTOP_TUI_CHROME_H

#include "tui/state.h"

/* The lines above and below the panes. Each takes its lines off `rect`, if it can spare them. */
void chrome_paint_header(struct tui *tui, struct canvas *canvas, struct rect *rect);
void chrome_paint_footer(struct tui *tui, struct canvas *canvas, struct rect *rect);

/* Fills the line that the footer left for it, once the panes have scrolled. */
void chrome_paint_status(const struct tui *tui, struct canvas *canvas);

#endif
