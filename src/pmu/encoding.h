#ifndef PMTOP_PMU_ENCODING_H
#define PMTOP_PMU_ENCODING_H

#include <linux/perf_event.h>

#include "model/plan.h"

/* An attr that counts this encoding, enabled and in PERF_GROUP_READ_FORMAT. */
struct perf_event_attr encoding_to_attr(const struct encoding *encoding);

#endif
