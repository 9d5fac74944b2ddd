#ifndef PMTOP_MODEL_EXPANSION_H
#define PMTOP_MODEL_EXPANSION_H

#include <stdbool.h>
#include <stddef.h>

#include "model/query.h"

/* A column or a metric written out over events. Each is made once, however often it is named. */
struct expansion {
	struct formula formula;
	struct query_event *events; /* one for each operand */
	size_t event_count;
	struct expansion **parts; /* the long ones that it names, in place of their steps */
	size_t part_count;
	const char *unsupported; /* interned; then the rest means nothing */
	bool of_machine;
	size_t number; /* for the query: among its parts, from 1 */

	const void *origin;
	bool finished;
};

struct expander;

/* Borrows both. `events` may be NULL. */
struct expander *expander_new(const struct profile *profile, const struct formula_names *events);
void expander_free(struct expander *expander);

/* The result lives in the expander. A formula can name the columns of `pane`, unless that is NULL.
 */
int expansion_of_column(struct expander *expander, const struct view_pane *pane,
			const struct view_column *column, struct expansion **out,
			struct error *err);

/* The profile's event of that name, perhaps with modifiers; else the text as a spec. */
struct profile_event expansion_define_event(const struct profile *profile, const char *text);

/* Its index, or `count`. */
size_t expansion_find_event(const struct query_event *events, size_t count,
			    const struct query_event *wanted);

#endif
