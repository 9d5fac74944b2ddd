#ifndef PMTOP_TUI_PALETTE_H
#define PMTOP_TUI_PALETTE_H

#include <stdbool.h>

#define PALETTE_OWN (-1) /* the terminal's own foreground or background */

struct look {
	unsigned attributes; /* an attr_t */
	short text, background;
};

#define PALETTE_PLAIN ((struct look){ 0, PALETTE_OWN, PALETTE_OWN })

/* Call once ncurses has started. Returns whether there will be 256 colours. */
bool palette_start(void);

struct look palette_look(unsigned style);

#endif
