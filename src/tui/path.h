#ifndef PMTOP_TUI_PATH_H
#define PMTOP_TUI_PATH_H

#include "tui/state.h"

/* One step down from the selected row: CPU or cgroup, process, thread, function. */
bool path_descend(struct tui *tui);

/* Straight to the selected row's functions, with its columns. */
bool path_descend_to_functions(struct tui *tui);

bool path_descend_to_lines(struct tui *tui);

/* The flame graph that was opened with the functions at the path's end, or NULL. */
struct pane *path_find_flame(const struct tui *tui);

/* Leaves the path for one of the view's panes. */
void path_focus(struct tui *tui, const struct pane *pane);

/* Each returns false when there is nowhere to go. */
bool path_ascend(struct tui *tui);

/* "Tasks › postgres 4711 › functions" for the current pane; the plain title for any other. */
char *path_describe(const struct tui *tui, const struct pane *pane, char *out, size_t size);

#endif
