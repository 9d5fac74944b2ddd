#ifndef PMTOP_CONFIG_VIEW_FILE_H
#define PMTOP_CONFIG_VIEW_FILE_H

#include <stdio.h>

#include "config/config.h"
#include "config/shelf.h"
#include "model/formula.h"

#define VIEW_MAX_COLUMNS 1024 /* in a pane */

/* The words of the files, by enum column_source and enum column_style. */
extern const char *const view_source_keys[COLUMN_FORMULA + 1];
extern const char *const view_style_names[STYLE_STACK + 1];

/* What a view's names are checked against. */
struct view_scope {
	/* As config_check_metric(), given the context of `defined`. */
	int (*check_metric)(void *context, const struct profile *profile, const char *name,
			    struct error *err);
	const struct config_host *host;
	const struct profile *profile;
	struct formula_names defined; /* the events and metrics of this profile or any other */
};

/* Folds the chain into one view, for the caller to own. */
int view_from_chain(const struct chain *chain, const struct view_scope *scope, struct view **out,
		    struct error *err);

/* Creates NAME.yaml in `folder`, and the folder too. The caller frees `*path`. */
int view_save(const struct view *view, const char *folder, const char *name, char **path,
	      struct error *err);

#endif
