#ifndef PMTOP_MODEL_PROFILE_H
#define PMTOP_MODEL_PROFILE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/hash.h"

struct profile_event {
	const char *name;
	const char *spec;	   /* any -e spelling of one event */
	const char **alternatives; /* specs that count the same thing */
	size_t alternative_count;
	const char *companion; /* a spec that must precede it in its group, or NULL */
	const char *needs; /* a name that the PMU must list in sysfs for the code to mean this, or
			      NULL */
	const char *about;
	const char *foreign; /* if set, why this machine must never program it */
};

struct profile_metric {
	const char *name;
	const char *formula;	 /* NULL when this processor lacks the metric */
	const char *unsupported; /* then why */
	const char *unit;	 /* "%", "/s", "B", "B/s", "MHz", "W", "s", "ns", or free text */
	const char *about;
	const char *label;     /* a short heading for tables, or NULL for the name */
	const char *parent;    /* the metric above it in the top-down tree, or NULL */
	const char *threshold; /* a formula that is not 0 when it deserves attention, or NULL */
	const char *advice;    /* what to try then, or NULL */
	bool root;	       /* it heads a tree that the topdown view shows in place of its own */
};

/* A fact about the machine, which formulas name as #name. */
struct profile_constant {
	const char *name;
	double number;
};

struct profile_condition {
	const char *metric;
	bool above; /* else below */
	double limit;
};

/* A row gets the first verdict whose conditions all hold. */
struct profile_verdict {
	const char *label;
	const char *about;
	struct profile_condition *conditions;
	size_t condition_count;
};

/*
 * How one processor measures each metric, with `extends` already folded in. Strings and the
 * arrays inside elements live in the arena; the three top arrays grow by ARRAY_PUSH.
 */
struct profile {
	const char *name;
	const char *about;
	const char *foreign; /* if set, why it is not for this machine */
	struct profile_event *events;
	size_t event_count;
	struct profile_metric *metrics;
	size_t metric_count;
	struct profile_verdict *verdicts;
	size_t verdict_count;
	struct profile_constant *constants;
	size_t constant_count;
	struct hash_index *event_names; /* a copy's; imported profiles have thousands */
	struct arena arena;
};

struct profile *profile_new(void);
struct profile *profile_copy(const struct profile *profile);
void profile_free(struct profile *profile);

void profile_set_constant(struct profile *profile, const char *name, double number);

/* NAN if it is not known. */
double profile_get_constant(const struct profile *profile, const char *name);

/* The event that perf would take the name for: in any case, and with libpfm's colon for a dot. */
const struct profile_event *profile_find_similar_event(const struct profile *profile,
						       const char *name);
bool profile_has_children(const struct profile *profile, const char *metric);

const struct profile_event *profile_find_event(const struct profile *profile, const char *name);
const struct profile_metric *profile_find_metric(const struct profile *profile, const char *name);

#endif
