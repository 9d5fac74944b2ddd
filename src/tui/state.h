#ifndef PMTOP_TUI_STATE_H
#define PMTOP_TUI_STATE_H

#include "base/error.h"
#include "tui/dialog.h"
#include "tui/pane.h"
#include "tui/tui.h"

/* Processes, threads and functions lie below a CPU or a cgroup. */
#define PATH_MAX_DEPTH 3
#define KEY_BAR_MAX_KEYS 24

struct tui {
	struct material material;
	struct tui_source source;
	char *view_name;

	/* The view's panes, then those that drilling down has opened. */
	struct pane *panes[PANE_KIND_COUNT + PATH_MAX_DEPTH];
	int view_pane_count, pane_count;
	int focus; /* among the view's panes: where the path starts */

	bool paused, idle_tasks;
	double speed;

	struct dialog dialog;
	char message[ERROR_TEXT_SIZE];
	bool message_is_complaint;

	/* As last drawn. */
	struct key_button {
		struct rect rect;
		int key;
	} buttons[KEY_BAR_MAX_KEYS];
	int button_count;
	struct rect timeline, status;
};

/* The pane that has the keys, or NULL for a view without panes. */
struct pane *tui_current(const struct tui *tui);

/* The view's pane of this kind, or NULL. */
struct pane *tui_find_pane(const struct tui *tui, enum pane_kind kind);

/* NULL clears it. */
void tui_set_baseline(struct tui *tui, struct snapshot *snapshot);

#endif
