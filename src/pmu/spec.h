#ifndef PMTOP_PMU_SPEC_H
#define PMTOP_PMU_SPEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define SPEC_MAX_LENGTH 511
#define SPEC_MAX_TERMS 32

struct modifiers {
	uint32_t flags; /* enum encoding_flag */
	uint32_t precise;
	bool weak; /* its {} group may be split */
};

struct term {
	const char *key;
	const char *value; /* NULL for a bare word */
};

struct terms {
	struct term items[SPEC_MAX_TERMS];
	size_t count;
};

/* One event's spelling, taken apart: `name:modifiers` or `pmu/terms/modifiers`. */
struct spec {
	const char *text; /* as given */
	const char *name; /* NULL for the second form. May hold colons: "sched:sched_switch" */
	const char *pmu;  /* NULL for the first */
	struct terms terms;
	const char *label;		/* from `name=`, or NULL */
	const char *filter, *idle_term; /* the second is one that only perf record acts on */
	uint64_t period, frequency_hz;
	bool unscaled;	  /* without the scale that sysfs gives it */
	const char *next; /* in `text`, after a '|': the same event on another kind of core */
	bool has_modifiers, has_options;
	struct modifiers modifiers;
	char storage[SPEC_MAX_LENGTH + 1];
};

/* Checks syntax alone. Borrows `text`, and points into itself, so it cannot be copied. */
int spec_parse(const char *text, struct spec *spec, struct error *err);

/* A breakpoint or a probe, whose slashes are its own. */
bool spec_is_trap(const char *text);

/* Cuts up "event=0x3c,edge" in place. */
int spec_parse_terms(char *text, struct terms *terms, struct error *err);
int spec_parse_modifiers(const char *text, struct modifiers *modifiers, struct error *err);

/* "r2003c" or "r0x2003c". */
bool spec_parse_raw(const char *name, uint64_t *config);

#endif
