#ifndef PMTOP_APP_CONFIGURE_H
#define PMTOP_APP_CONFIGURE_H

#include "app/app.h"

/* From names and options to a setup. The caller owns each result. */

/* Loads a view (NULL: the default one) and fits its panes to the scope and the machine. */
int configure_load_view(struct app *app, const char *name, const struct profile *profile,
			struct view **out, struct error *err);

/* Applies -e, -M, --pane, --sort and the sampling options, which hold for the first view only. */
int configure_apply_options(struct app *app, const struct profile *profile, struct view *view,
			    struct error *err);

/* Adds what one -e or -M argument names to the panes that can show it. */
int configure_add_columns(struct app *app, const struct profile *profile, struct view *view,
			  const struct column_option *option, struct error *err);

/* The profile and view that the command line asks for. */
int configure_from_options(struct app *app, struct profile **profile, struct view **view,
			   struct error *err);

/* Copies its arguments. Plans on this machine, unless it is given a recorded plan. */
int configure_make_setup(struct app *app, const struct profile *profile, const struct view *view,
			 const struct plan *recorded, struct setup **out, struct error *err);

#endif
