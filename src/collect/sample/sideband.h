#ifndef PMTOP_COLLECT_SAMPLE_SIDEBAND_H
#define PMTOP_COLLECT_SAMPLE_SIDEBAND_H

#include "collect/sample/records.h"

/* A fork or an exit. */
struct task_record {
	struct perf_event_header header;
	int32_t pid, parent_pid, tid, parent_tid;
};

/* Follows forks, exits, names, mappings and new kernel code. Ignores any other record. */
void sideband_take_record(struct records *records, const struct perf_event_header *record,
			  uint64_t time_ns);

#endif
