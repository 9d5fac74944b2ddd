#ifndef PMTOP_TUI_STATE_H
#define PMTOP_TUI_STATE_H

#include "base/error.h"
#include "tui/dialog.h"
#include "tui/pane.h"
#include "tui/tui.h"

/* Below a CPU or a cgroup: groups, processes, threads, stacks with functions, and lines. */
#define PATH_MAX_DEPTH 6
#define KEY_BAR_MAX_KEYS 48

struct tui {
	struct material material;
	struct tui_source source;
	char *view_name;

	/* The view's panes, then those that drilling down has opened. */
	struct pane *panes[PANE_KIND_COUNT + PATH_MAX_DEPTH];
	int view_pane_count, pane_count;
	int focus; /* among the view's panes: where the path starts */

	bool paused, idle_tasks, starts_off_cpu;
	double speed;
	uint64_t shown_index; /* of the snapshot, which a pause holds while the source moves on */
	enum {
		KEYS_AT_PANE,
		KEYS_AT_FINDINGS,
		KEYS_AT_TOPDOWN
	} keys_at;
	int finding_line, topdown_line;
	struct tui_request signal; /* until it is confirmed */

	struct dialog dialog;
	char message[ERROR_TEXT_SIZE];
	bool message_is_complaint;

	/* As last drawn. */
	struct key_button {
		struct rect rect;
		int key;
	} buttons[KEY_BAR_MAX_KEYS];
	int button_count;
	struct rect timeline, chart, findings, status;
};

/* The pane that has the keys, or NULL for a view without panes. */
struct pane *tui_current(const struct tui *tui);

/* The view's pane of this kind, or NULL. */
struct pane *tui_find_pane(const struct tui *tui, enum pane_kind kind);

/* The sampled panes start again with the next interval. */
void tui_clear_samples(struct tui *tui);

/* NULL clears it. */
void tui_set_baseline(struct tui *tui, struct snapshot *snapshot);

#endif
