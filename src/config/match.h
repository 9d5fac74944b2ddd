#ifndef PMTOP_CONFIG_MATCH_H
#define PMTOP_CONFIG_MATCH_H

#include <stdbool.h>

#include "config/config.h"
#include "config/node.h"
#include "config/shelf.h"

/* Whether the host meets a profile's `match`: all of one mapping, or of any in a list. */
int match_host(const struct node *match, const struct config_host *host, bool *fits,
	       struct error *err);

/*
 * For each layer, whether its events may be programmed here. A layer without `match` follows the
 * one that it extends; a layer that fits vouches for all that it extends.
 */
int match_chain(const struct chain *chain, const struct config_host *host,
		bool fits[CHAIN_MAX_LAYERS], struct error *err);

/* What the chain's `needs_core_pmu` says. */
bool match_needs_core_pmu(const struct chain *chain);

#endif
