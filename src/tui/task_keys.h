#ifndef PMTOP_TUI_TASK_KEYS_H
#define PMTOP_TUI_TASK_KEYS_H

#include <signal.h>
#include <stdbool.h>

#include "tui/state.h"

/* The keys that htop has for tasks: tree, grouping, user, memory and signals. False for others. */
bool task_keys_press(struct tui *tui, int key, struct tui_request *request);

/* Acts on what was chosen in their lists, and returns what is left to do. */
struct tui_request task_keys_take_choice(struct tui *tui, struct tui_request choice);

/* The answer to "Send SIGTERM to ...?". */
struct tui_request task_keys_confirm(struct tui *tui, int key);

#endif
