#ifndef PMTOP_TUI_LINES_H
#define PMTOP_TUI_LINES_H

#include "tui/pane.h"

/* Makes the pane's lines from its sorted frame: filtered, with lingering rows and the selection. */
void lines_build(struct pane *pane);

/* Before the frame is replaced: keeps its exited tasks, and lets go of the older ones. */
void lines_keep_exited(struct pane *pane);

void lines_forget(struct pane *pane);

#endif
