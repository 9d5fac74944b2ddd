#ifndef PMTOP_COLLECT_SAMPLE_SIDEBAND_H
#define PMTOP_COLLECT_SAMPLE_SIDEBAND_H

#include "collect/sample/records.h"

/* Follows forks, exits, names, mappings and new kernel code. Ignores any other record. */
void sideband_take_record(struct records *records, const struct perf_event_header *record,
			  uint64_t time_ns);

#endif
