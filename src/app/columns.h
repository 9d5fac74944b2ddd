#ifndef PMTOP_APP_COLUMNS_H
#define PMTOP_APP_COLUMNS_H

#include "app/app.h"

/* Columns from -e and -M, and the kind of pane that each belongs in. */

enum column_home {
	HOME_CORE,
	HOME_UNCORE,
	HOME_GPU,
};

enum column_home columns_home_of(enum pane_kind kind);

/* Appends the columns that one argument names to `pane`, a pane of `view`. */
int columns_parse(struct app *app, const struct profile *profile,
		  const struct column_option *option, struct view *view, struct view_pane *pane,
		  struct error *err);

/* Resolves a view, and refuses an event or a name in a formula that means nothing here. */
int columns_build_query(struct app *app, const struct profile *profile, const struct view *view,
			const struct plan *recorded, struct query **out, struct error *err);

/* Why this machine cannot measure the metric, as far as that shows without counting; or NULL. */
const char *columns_why_not(struct app *app, const struct profile *profile, const char *metric);

/* For the list of views: "" or what a view lacks here, as the start of a line. For the caller to
 * free. */
char *columns_describe_reach(struct app *app, const struct profile *profile, const char *name);

/* Adds a metric's children in the top-down tree to the pane, or takes its descendants out. */
void columns_set_node(const struct profile *profile, struct view *view, struct view_pane *pane,
		      const char *name, bool open);

enum column_home columns_find_home(struct app *app, const struct query *query,
				   const struct query_column *column);

#endif
