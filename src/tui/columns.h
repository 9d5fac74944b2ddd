#ifndef PMTOP_TUI_COLUMNS_H
#define PMTOP_TUI_COLUMNS_H

#include <stdbool.h>
#include <stddef.h>

#include "model/row.h"
#include "model/value.h"
#include "tui/canvas.h"

struct pane;

enum slot_kind {
	SLOT_ID,     /* pid or GPU */
	SLOT_SUB_ID, /* tid, or a GPU task's pid */
	SLOT_KEY,    /* a detail that the view lists, such as the user */
	SLOT_NAME,
	SLOT_OBJECT, /* for a line, its function */
	SLOT_SOURCE,
	SLOT_SAMPLES, /* for a group, its tasks */
	SLOT_VALUE,
	SLOT_BAR,
	SLOT_SPARK,
	SLOT_STACK,
	SLOT_VERDICT,
};

/* One vertical strip of a table. Its width includes a gap. */
struct slot {
	enum slot_kind kind;
	int column;	  /* of the pane, or -1 */
	int column_count; /* of a stack */
	int width;
	const struct row_field *field; /* of a key */
	int priority;		       /* likewise */
};

struct slots {
	struct slot *items;
	size_t count;
	int hidden_columns; /* dropped for lack of room */
};

bool slot_is_picture(const struct slot *slot);
bool slots_show_value(const struct slots *slots, int column);

#define HEADING_SIZE 128

/* The column's label with its unit. */
char *columns_heading(const struct pane *pane, int column, char out[HEADING_SIZE]);

/* A cell's text, without its mark. */
char *columns_format(const struct pane *pane, int column, const struct value *value,
		     char out[VALUE_TEXT_SIZE]);

/*
 * Lays a table out. The result depends on the width and on the pane's columns, never on its
 * values, so nothing moves between intervals.
 */
void columns_fit(struct slots *slots, const struct pane *pane, const struct canvas *canvas,
		 int width);

#endif
