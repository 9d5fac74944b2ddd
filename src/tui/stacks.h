#ifndef PMTOP_TUI_STACKS_H
#define PMTOP_TUI_STACKS_H

#include <stdbool.h>
#include <stddef.h>

#include "tui/pane.h"

/* A pane of stacks is shown as a flame graph. This builds it from the pane's frame. */
void stacks_rebuild(struct pane *pane);

/* False for a key that is not the graph's. */
bool stacks_press(struct pane *pane, struct input input);
void stacks_paint(struct canvas *canvas, struct rect rect, struct pane *pane, bool focused);

/* "by samples", "callers of memcpy, by FLT/s". */
char *stacks_describe(const struct pane *pane, char *out, size_t size);

/* Whether it has more to show than the functions' table. */
bool stacks_are_sampled(const struct pane *pane);

#endif
