#ifndef PMTOP_TUI_NOTES_H
#define PMTOP_TUI_NOTES_H

#include "base/arena.h"
#include "tui/state.h"

struct note {
	const char *text;
	unsigned ink;
};

struct notes {
	struct note *items;
	size_t count;
	bool brief;
	struct arena arena;
};

/* What limits the numbers on the screen, the most important first. `brief` shortens repeats. */
struct notes notes_gather(const struct tui *tui, bool brief);
void notes_release(struct notes *notes);

/* Why a pane has no lines. */
const char *notes_excuse(const struct tui *tui, const struct pane *pane);

/* While drilling down, only the CPUs stay above the current pane. */
bool notes_pane_is_shown(const struct tui *tui, const struct pane *pane);

#endif
