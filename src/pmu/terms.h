#ifndef PMTOP_PMU_TERMS_H
#define PMTOP_PMU_TERMS_H

#include "pmu/resolve.h"

/*
 * Encodes terms by the event and format files of `target->pmu`, with the event's scale and unit.
 * -ENODEV: the PMU does not know one of them.
 */
int terms_encode(const struct terms *terms, struct target *target, bool hints, struct error *err);

/* Encodes what needs no PMU: config=, rHEX. Returns false if there is anything else. */
bool terms_encode_plain(const struct terms *terms, struct encoding *encoding);

#endif
