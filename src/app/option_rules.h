#ifndef PMTOP_APP_OPTION_RULES_H
#define PMTOP_APP_OPTION_RULES_H

#include "app/options.h"

/* Refuses options that cannot go together, and sets those that others imply. */
int options_apply_rules(struct options *options, struct error *err);

#endif
