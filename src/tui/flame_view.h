#ifndef PMTOP_TUI_FLAME_VIEW_H
#define PMTOP_TUI_FLAME_VIEW_H

#include <stdbool.h>
#include <stddef.h>

#include "model/flame.h"
#include "tui/canvas.h"
#include "tui/input.h"

/* A flame graph on the screen, callers above callees. Zeroed, it follows the hottest frame. */
struct flame_view {
	const struct flame_node *root, *zoomed, *selected; /* borrowed; NULL without a graph */
	bool differential;
	const char *unit; /* of the weights */

	/* The way to the selected frame, by which it is found again in the next graph. */
	char **names;
	size_t name_count, zoom_depth;

	/* As last drawn. */
	struct rect body;
	int scroll;
};

/* Borrows the graph; the one before may be gone. NULL drops it. */
void flame_view_show(struct flame_view *view, const struct flame_node *root);

/* Forgets the selection and the zoom. */
void flame_view_reset(struct flame_view *view);

/* Arrows, Home, Enter, Esc and clicks. False if the key did nothing. */
bool flame_view_press(struct flame_view *view, struct input input);

/* The last line tells of the selected frame; its rest is returned. `search` may be "". */
struct pen flame_view_paint(struct flame_view *view, struct canvas *canvas, struct rect rect,
			    const char *search, bool focused);

#endif
