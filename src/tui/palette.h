#ifndef PMTOP_TUI_PALETTE_H
#define PMTOP_TUI_PALETTE_H

#include <stdbool.h>

struct look {
	unsigned attributes; /* an attr_t */
	short pair;
};

/* Call once ncurses has started. Returns whether there will be 256 colours. */
bool palette_start(void);

struct look palette_look(unsigned style);

#endif
