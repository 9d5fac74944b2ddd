#ifndef PMTOP_PMU_LIBPFM_H
#define PMTOP_PMU_LIBPFM_H

#include "base/error.h"
#include "model/plan.h"
#include "pmu/generic.h"

/* The vendors' event names. libpfm is set up by the first of these calls. */

/* -ENOENT for an unknown event; -EINVAL for a known one with a bad unit mask or attribute. */
int libpfm_encode(const char *name, struct encoding *encoding, struct error *err);
void libpfm_list(event_visitor *visit, void *context);

/* Why the library could not be loaded, or NULL. */
const char *libpfm_failure(void);
/* The name of its table for this processor's cores, or NULL. */
const char *libpfm_core_table(void);

#endif
