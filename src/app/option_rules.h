#ifndef PMTOP_APP_OPTION_RULES_H
#define PMTOP_APP_OPTION_RULES_H

#include "app/options.h"

/* Refuses options that cannot go together, and sets those that others imply. */
int options_apply_rules(struct options *options, struct error *err);

/* Whether the other options leave the one with this name without effect. */
bool options_ignore(const struct options *options, const char *name);

/* Whether the format holds stacks and nothing else. */
bool options_export_stacks(const struct options *options);

#endif
