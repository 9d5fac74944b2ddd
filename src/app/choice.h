#ifndef PMTOP_APP_CHOICE_H
#define PMTOP_APP_CHOICE_H

#include "app/app.h"

/* From names and options to a setup. The caller owns each result. */

/* Loads a view (NULL: the default one) and fits its panes to the scope and the machine. */
int choice_load_view(struct app *app, const char *name, const struct profile *profile,
		     struct view **out, struct error *err);

/* Applies -e, -M, --pane, --sort and the sampling options, which hold for the first view only. */
int choice_apply_options(struct app *app, const struct profile *profile, struct view *view,
			 struct error *err);

/* Adds what one -e or -M argument names to the panes that can show it. */
int choice_add_columns(struct app *app, const struct profile *profile, struct view *view,
		       const struct column_option *option, struct error *err);

/* The profile and view that the command line asks for. */
int choice_from_options(struct app *app, struct profile **profile, struct view **view,
			struct error *err);

/* Copies its arguments. Plans on this machine, unless it is given a recorded plan. */
int choice_make_setup(struct app *app, const struct profile *profile, const struct view *view,
		      const struct plan *recorded, struct setup **out, struct error *err);

/* What the setup's panes and the options need from the collector. */
struct wants choice_wants(const struct app *app, const struct setup *setup);

#endif
