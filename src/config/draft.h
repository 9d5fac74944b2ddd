#ifndef PMTOP_CONFIG_DRAFT_H
#define PMTOP_CONFIG_DRAFT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/hash_table.h"
#include "config/config.h"
#include "config/node.h"
#include "config/shelf.h"
#include "model/formula.h"

#define PROFILE_MAX_EVENTS 16384
#define PROFILE_MAX_METRICS 4096
#define PROFILE_MAX_VERDICTS 256
#define PROFILE_MAX_NESTING 32 /* metrics made of metrics */

/* An event or a metric of a draft, and where it was last defined. */
struct definition {
	const char *name;
	bool is_metric;
	size_t index;		      /* in the profile's events or metrics */
	const struct node *formula;   /* NULL for an event or an unsupported metric */
	const struct node *threshold; /* or NULL; only a user's own */
	bool built_in;
	const char *foreign;
	bool visiting, checked;
	size_t nesting;
	UT_hash_handle hh;
};

/* A profile while its files are folded together. Its strings are borrowed from them. */
struct draft {
	struct profile *profile;
	struct definition *definitions;
	const struct config_host *host;
	struct error *err;
};

/* Whether a formula could spell it. */
bool draft_is_name(const char *name);

struct definition *draft_find(const struct draft *draft, const char *name);

/* The name must be new. Appends a blank event or metric of that name to the profile. */
struct definition *draft_add(struct draft *draft, const char *name, bool is_metric);

void draft_remove_event(struct draft *draft, struct definition *event);

/* Syntax, names, cycles and size of every formula. */
int draft_check_formulas(struct draft *draft);

/* Folds the chain into one profile, for the caller to own. */
int profile_from_chain(const struct chain *chain, const struct config_host *host,
		       struct profile **out, struct error *err);

/* Parses a node's text, and places a syntax error in its file. */
int formula_from_node(const struct node *node, const struct formula_names *names,
		      struct formula **out, struct error *err);

/* Explains an operand that nothing knows, with the nearest of the profile's names or of events. */
int formula_fail_operand(const struct node *node, const struct formula_operand *operand,
			 const struct profile *profile, const struct config_host *host,
			 struct error *err);

#endif
