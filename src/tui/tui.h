#ifndef PMTOP_TUI_TUI_H
#define PMTOP_TUI_TUI_H

#include <stdbool.h>
#include <stdint.h>

#include "base/cpuset.h"
#include "model/setup.h"
#include "model/snapshot.h"
#include "model/timeline.h"
#include "tui/canvas.h"
#include "tui/input.h"

#define TUI_TEXT_SIZE 256

/* The screen's state. Snapshots and keys go in; requests and a canvas come out. It does no I/O. */
struct tui;

/* What a key asks for that the screen cannot do by itself. */
struct tui_request {
	enum tui_action {
		TUI_NOTHING,
		TUI_QUIT,
		TUI_LIST_VIEWS, /* the three lists are answered with tui_offer() */
		TUI_LIST_PROFILES,
		TUI_LIST_COLUMNS,
		TUI_VIEW,	 /* text */
		TUI_VIEW_NUMBER, /* number, from 0 */
		TUI_PROFILE,	 /* text */
		TUI_ADD_METRIC,	 /* text, as for -M */
		TUI_ADD_EVENT,	 /* text, as for -e */
		TUI_SAVE_VIEW,	 /* text */
		TUI_INTERVAL,	 /* text, as for -d */
		TUI_SEEK,	 /* number, from 0; past the end of a live source, the present */
		TUI_SEEK_TIME,	 /* text, as for --from */
		TUI_SAVE_PAST,	 /* text */
		TUI_OPEN_NODE,	 /* text: the metric whose children become columns */
		TUI_CLOSE_NODE,	 /* text: the metric whose descendants go */
		TUI_SIGNAL,	 /* number, to `pid` if that still is the process `born` then */
		TUI_USER,	 /* these two are the screen's own */
		TUI_SORT,
	} action;
	char text[TUI_TEXT_SIZE];
	uint64_t number;
	int pid;
	uint64_t born;
};

/* What the screen needs of its source now. Pointers last until the next key or setup. */
struct tui_needs {
	double speed;	/* of a replay; 0 while paused */
	unsigned kinds; /* bit (1 << kind) for each kind of pane */
	bool threads, idle_tasks, cmdlines, off_cpu;
	bool few_threads;		  /* no more than the busiest few are in sight */
	const struct query_pane *sampled; /* the columns of the functions shown, or NULL */
	int leader;			  /* the query's event that `L` chose, or -1 */
	int pid, tid;			  /* these four narrow the sampling */
	const struct cpuset *cpus;
	const char *cgroup;
};

/* Where the source stands. */
struct tui_source {
	uint64_t interval_ns;  /* live */
	uint64_t index, count; /* of the last snapshot, from 0; 0 while unknown */
	bool can_seek, ended;
	bool past;	/* a live source has been wound back */
	bool passing;	/* the snapshot only fills the charts, on the way to the one sought */
	uint64_t first; /* the oldest that it has */
	const struct timeline *timeline; /* may be NULL */
};

/* How the screen starts. */
struct tui_options {
	bool threads, cmdlines, off_cpu;
	enum group_by group_by;
	/* The text of a line of source, or NULL. The function may be NULL too. */
	const char *(*source_line)(const char *file, int line, const char *object);
};

struct tui *tui_new(const struct tui_options *options);
void tui_free(struct tui *tui);

/* Borrows the setup. The one before it may be gone already. */
void tui_use(struct tui *tui, const struct setup *setup);

/* Takes over a snapshot of the current setup. */
void tui_show(struct tui *tui, struct snapshot *snapshot, const struct tui_source *source);
void tui_set_source(struct tui *tui, const struct tui_source *source);

struct tui_request tui_press(struct tui *tui, struct input input);
/* `few` says how many threads are few. */
struct tui_needs tui_needs(const struct tui *tui, int few);

/* Adds a line to the open list. Choosing it requests `action` with the name. Copies the strings. */
void tui_offer(struct tui *tui, enum tui_action action, const char *name, const char *tag,
	       const char *about);

/* Shown until the next key. */
void tui_say(struct tui *tui, const char *format, ...) __attribute__((format(printf, 2, 3)));
void tui_complain(struct tui *tui, const char *text);

/* The name of the column by which the view's pane is sorted now, or NULL. */
const char *tui_sort_name(const struct tui *tui, enum pane_kind kind);

void tui_paint(struct tui *tui, struct canvas *canvas);

#endif
