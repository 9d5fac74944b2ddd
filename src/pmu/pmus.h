#ifndef PMTOP_PMU_PMUS_H
#define PMTOP_PMU_PMUS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "model/machine.h"
#include "model/plan.h"
#include "model/profile.h"

/* This machine's PMUs and event names. Details, and libpfm, are loaded on first use. */
struct pmus;

struct pmus *pmus_discover(void);
void pmus_free(struct pmus *pmus);

/* Whether a core PMU counts; where perf is denied, whether one is there. Probes once. */
bool pmus_have_core(struct pmus *pmus);

/* The host, processor and topology, from /proc and /sys. */
struct machine *pmus_read_machine(struct pmus *pmus);

/*
 * Fails for bad syntax, and unless `syntax_only` for a name that nothing knows, with the nearest
 * ones (EVENT_MISSPELT if it found any). A well-formed event that this machine merely cannot count
 * passes. `class` may be NULL.
 */
int pmus_check_event(struct pmus *pmus, const char *spec, bool syntax_only, enum pmu_class *class,
		     struct error *err);

/* Gives a profile what only this machine can tell of its constants, such as #slots. */
void pmus_set_constants(struct pmus *pmus, const struct processor *processor,
			struct profile *profile);

/* Why this machine lacks the event, as far as that shows without opening it; or NULL. Interned. */
const char *pmus_why_not(struct pmus *pmus, const struct profile_event *event);

/* Visits each named event of the kernel and of libpfm. The strings last for the call. */
void pmus_list_events(struct pmus *pmus,
		      void (*visit)(void *context, const char *spec, const char *pmu,
				    const char *about),
		      void *context);

#endif
