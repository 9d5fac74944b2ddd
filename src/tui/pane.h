#ifndef PMTOP_TUI_PANE_H
#define PMTOP_TUI_PANE_H

#include "base/cpuset.h"
#include "model/frame.h"
#include "model/total.h"
#include "tui/columns.h"
#include "tui/flame_view.h"
#include "tui/history.h"
#include "tui/tui.h"

#define LINE_TOTAL (-1)
#define TOTAL_HISTORY_ID 0
/* More would crowd out the living during a build. */
#define PANE_MAX_LINGERING 5

struct line {
	const struct frame_row *row;
	enum line_kind {
		LINE_MEASURED,
		LINE_LINGERING, /* an exited task, with the values of its last interval */
		LINE_HELD,	/* selected, but not in this interval: it has no values */
	} kind;
	int depth; /* in the tree of processes */
};

/* A row that outlives its frame. */
struct kept_row {
	struct frame_row row;
	int64_t time_ns;
	struct arena arena;
};

/* What drilling down has narrowed a pane to. */
struct place {
	int pid, tid, ppid;
	uint64_t born;		     /* of that process */
	char process[TUI_TEXT_SIZE]; /* its name, or its thread's */
	char comm[TUI_TEXT_SIZE], user[TUI_TEXT_SIZE];
	char *symbol, *object;
	bool by_cpus;
	struct cpuset cpus;
	char *cgroup;
	char name[TUI_TEXT_SIZE]; /* its part of the breadcrumb */
};

struct pane_column {
	bool left_out;	    /* unsupported in every row */
	bool denied;	    /* in every row */
	const char *reason; /* why, or a limit on its numbers; else NULL */
	double peak;	    /* among the first rows */
};

/* What rows are made from. `snapshot` and `baseline` may be NULL. */
struct material {
	const struct setup *setup;
	struct snapshot *snapshot, *baseline;
	bool threads, cmdlines, off_cpu;
	enum row_wait wait;	/* off the CPU: only this kind */
	enum group_by group_by; /* for a new pane of the view */
	const char *(*source_line)(const char *file, int line, const char *object);
};

struct pane_flame {
	struct flame *graph;
	struct flame_view view;
	int width;   /* a column, or -1 for samples */
	char *pivot; /* the function whose callers or callees are shown, or NULL */
	bool callers;
};

/* One table: which rows it holds, in which order, and which of them is selected. */
struct pane {
	const struct material *material;
	enum pane_kind kind;
	enum pane_kind columns_kind; /* the view's pane whose columns it shows */
	const struct query_pane *query;
	struct pane_column *columns;
	int column_count;
	struct place place;
	enum rollup rollup;
	enum group_by group_by;
	bool threads, tree;
	bool above_next, has_keys; /* a flame graph that was opened with the functions after it */
	bool sorts_by_next;	   /* the column that is about to be added */

	int sort; /* a column, or -1 for ids */
	bool reverse;
	int cursor; /* the selected column */
	int leader; /* of functions: the column that `L` chose, or -1 */
	char filter[TUI_TEXT_SIZE];
	enum {
		MAP_WHEN_NEEDED,
		MAP_ALWAYS,
		MAP_NEVER
	} map_choice;
	bool mapped; /* drawn as a heat map, in the order of ids */

	struct frame *frame;   /* NULL before the first snapshot */
	struct total *samples; /* a sampled pane's frame is their sum since it was opened */
	bool sampled;	       /* that sum has begun */
	struct pane_flame flame;
	struct line *lines;
	int line_count;
	int selected;		 /* a line, or LINE_TOTAL */
	struct kept_row *chosen; /* NULL until the selection is moved off the first line */
	struct kept_row *lingering[PANE_MAX_LINGERING];
	int lingering_count;
	struct history history;
	struct frame *baseline; /* its rows in the order of ids */

	/* As last drawn. */
	struct rect area, body;
	int heading_y, total_y; /* -1: not shown */
	int scroll;
	int map_columns, map_cell_width;
	struct slots slots;
};

static inline bool pane_is(const struct pane *pane, unsigned traits)
{
	return row_kind_is(pane->kind, traits);
}

struct pane *pane_new(const struct material *material, enum pane_kind kind,
		      enum pane_kind columns_kind);
void pane_free(struct pane *pane);

/* Drops all that came from snapshots, without touching the setup. */
void pane_forget(struct pane *pane);

/* Takes the columns of a new setup. With `same_view` the order and the selected column stay. */
void pane_bind(struct pane *pane, bool same_view);

/* After a new snapshot. */
void pane_advance(struct pane *pane);

/* After a change of threads or roll-up, and for a new pane. */
void pane_rederive(struct pane *pane);

/* Empties a sampled pane, and keeps its history. */
void pane_clear_samples(struct pane *pane);

/* -1 is the order of ids. */
void pane_sort_by(struct pane *pane, int column);
bool pane_sort_by_name(struct pane *pane, const char *name);

/* Selects a row of its frame, even if the filter hid it. */
void pane_reveal(struct pane *pane, const struct frame_row *row);

/* After a change of order or filter. */
void pane_arrange(struct pane *pane);

/* After a change of baseline. */
void pane_rebase(struct pane *pane);
const struct frame_row *pane_baseline_row(const struct pane *pane, const struct frame_row *row);

bool pane_has_total(const struct pane *pane);

/* False for a rule that rests on other panes' events, such as a CPU's in a GPU's pane. */
bool pane_can_judge(const struct pane *pane, const struct query_verdict *verdict);

/* True for the kinds whose rows come and go. */
bool pane_is_list(const struct pane *pane);

/* A line or the total; its row is NULL when there is none. */
struct line pane_line(const struct pane *pane, int index);
uint64_t pane_history_id(const struct pane *pane, const struct frame_row *row);

/* Clamps the index, and from then on follows that row. */
void pane_select(struct pane *pane, int index);

/* Goes back to selecting whichever line is first. */
void pane_unselect(struct pane *pane);

/* The next column that is not left out, in this direction; `from` if there is none. */
int pane_next_column(const struct pane *pane, int from, int step);

/* [idle], [unattributed] and their like among tasks. */
bool pane_row_is_nobody(const struct pane *pane, const struct frame_row *row);

/* What people call a row: "postgres", "CPU 3", "all". The kernel's bytes. */
char *pane_row_name(const struct pane *pane, const struct frame_row *row, char *out, size_t size);

#endif
