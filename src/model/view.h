#ifndef PMTOP_MODEL_VIEW_H
#define PMTOP_MODEL_VIEW_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "model/row_kind.h"

enum column_source {
	COLUMN_METRIC,	/* `text` names a metric of the profile */
	COLUMN_EVENT,	/* `text` is one event, by the profile's name or any -e spelling */
	COLUMN_FORMULA, /* `text` is a formula */
};

enum column_style {
	STYLE_NUMBER,
	STYLE_BAR,
	STYLE_SPARK, /* the value's history */
	STYLE_STACK, /* neighbouring columns of this style share one stacked bar */
};

struct view_column {
	const char *name; /* its key in JSON and CSV; unique in the pane */
	enum column_source source;
	const char *text;
	const char *label; /* heading, or NULL */
	const char *unit;  /* for a formula, or NULL */
	int group;	   /* events written in one {} share a number above 0 */
	enum column_style style;
	double warn, crit; /* NAN when unset. With crit below warn, low values are the bad ones */
	double max;	   /* a full bar; NAN when unset */
	int priority;	   /* a narrow screen drops the lowest first, then the rightmost */
};

struct view_pane {
	enum pane_kind kind; /* at most one pane of a kind */
	struct view_column *columns;
	size_t column_count;
	const char *sort; /* a column's name, or NULL for the first (cpu, device rows: their ids) */
	bool optional;	  /* left out on a machine that has no such device */
	/* Details of a row's key that tables show too, such as `user`. In the arena. */
	struct view_column *keys;
	size_t key_count;
	/* Labels of verdicts whose events are counted though no column needs them. In the arena. */
	const char **verdicts;
	size_t verdict_count;
};

/* What to show, on any processor. Strings live in the arena; arrays grow by ARRAY_PUSH. */
struct view {
	const char *name;
	const char *about;
	struct view_pane *panes;
	size_t pane_count;
	struct arena arena;
};

struct view *view_new(void);
struct view *view_copy(const struct view *view);
void view_free(struct view *view);

/* Adding a pane or column moves the others. Strings are copied; a repeated name gets "#2". */
struct view_pane *view_find_pane(const struct view *view, enum pane_kind kind);
struct view_pane *view_add_pane(struct view *view, enum pane_kind kind);
struct view_pane *view_copy_pane(struct view *view, const struct view_pane *model,
				 enum pane_kind kind);
void view_remove_pane(struct view *view, enum pane_kind kind);
struct view_column *view_find_column(const struct view_pane *pane, const char *name);
struct view_column *view_add_column(struct view *view, struct view_pane *pane,
				    const struct view_column *column);

/* For a pane that names only keys, and so has nothing to sort by: the CPU time. */
void view_add_default_column(struct view *view, struct view_pane *pane);

/* Both ignore a repeat. A key's `text` names a field that row_kind_find_detail() knows. */
void view_add_key(struct view *view, struct view_pane *pane, const struct view_column *key);
void view_add_verdict(struct view *view, struct view_pane *pane, const char *label);
const struct view_column *view_find_key(const struct view_pane *pane, const char *name);

/* A plain column with no thresholds, to fill in further and add. */
struct view_column view_column_default(enum column_source source, const char *name,
				       const char *text);

#endif
