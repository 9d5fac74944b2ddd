#ifndef PMTOP_TUI_DIALOG_H
#define PMTOP_TUI_DIALOG_H

#include "base/arena.h"
#include "tui/tui.h"

/* A line of a list to pick from, or a paragraph of a page. */
struct entry {
	const char *name, *tag, *text;
	enum tui_action action; /* in a list */
	unsigned style;		/* of a page's text */
};

/* What has the keys instead of the panes. Zeroed, it is closed. It owns its strings. */
struct dialog {
	enum dialog_kind {
		DIALOG_CLOSED,
		DIALOG_PAGE,
		DIALOG_LIST,
		DIALOG_FILTER, /* from here on: a line of text in the key bar's place */
		DIALOG_PROMPT,
		DIALOG_QUESTION, /* any key answers it */
	} kind;
	const char *title;
	bool two_columns;	/* a page of short lines, where there is room */
	enum tui_action action; /* of a prompt; of a list, for text that matches nothing */
	char typed[TUI_TEXT_SIZE];
	struct entry *entries;
	size_t entry_count;
	size_t *matches; /* a list's entries that fit what was typed, the best first */
	size_t match_count;
	bool matches_stale;
	int selected, scroll;
	struct rect body; /* as last drawn */
	struct arena arena;
};

void dialog_open(struct dialog *dialog, enum dialog_kind kind, const char *title,
		 enum tui_action action);
void dialog_close(struct dialog *dialog);

void dialog_add_choice(struct dialog *dialog, const struct entry *entry);

/* A paragraph with a label in the margin. Without a label (NULL) it takes the whole width. */
void dialog_add_text(struct dialog *dialog, const char *label, unsigned style, const char *format,
		     ...) __attribute__((format(printf, 4, 5)));

struct tui_request dialog_press(struct dialog *dialog, struct input input);

/* Pages and lists lie in the middle of `area`, and a prompt on the canvas's last line. */
void dialog_paint(struct dialog *dialog, struct canvas *canvas, struct rect area);

#endif
