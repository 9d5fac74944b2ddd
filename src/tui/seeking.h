#ifndef PMTOP_TUI_SEEKING_H
#define PMTOP_TUI_SEEKING_H

#include <stdbool.h>
#include <stdint.h>

#include "tui/state.h"

/* Moving in time: through a recording, or through the past of a live screen. */

/* A recording, or a live screen that has been wound back. */
bool seeking_is_replaying(const struct tui *tui);

/* False for a key that is not about time. */
bool seeking_press(struct tui *tui, int key, struct tui_request *request);
struct tui_request seeking_go_to(struct tui *tui, int64_t index);

/* What was typed after `g`: the number of an interval, or a time. */
struct tui_request seeking_go_to_text(struct tui *tui, struct tui_request typed);

/* The line that says where the replay stands, and the chart of all of it. */
void seeking_paint_position(struct pen pen, struct tui *tui);
void seeking_paint_chart(struct pen pen, struct tui *tui);

#endif
