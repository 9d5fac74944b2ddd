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

enum column_home columns_find_home(struct app *app, const struct query *query,
				   const struct query_column *column);

#endif
