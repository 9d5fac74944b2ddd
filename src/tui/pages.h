#ifndef PMTOP_TUI_PAGES_H
#define PMTOP_TUI_PAGES_H

#include "tui/state.h"

/* Each opens a page of text. It holds copies, so it stands still while the panes move on. */

void page_help(struct tui *tui);

/* The selected cell: meaning, formula, events, raw counts, coverage and reason. */
void page_explain(struct tui *tui);

/* Every note in full. */
void page_notes(struct tui *tui);

#endif
