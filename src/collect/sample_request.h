#ifndef PMTOP_COLLECT_SAMPLE_REQUEST_H
#define PMTOP_COLLECT_SAMPLE_REQUEST_H

#include <stdbool.h>
#include <stdint.h>

#include "model/focus.h"
#include "model/query.h"

struct sample_request {
	/* The pane whose events each sample reads; NULL stops sampling. */
	const struct query_pane *columns;
	int leader;	       /* an index in the query's events, or -1: cycles, else cpu-clock */
	uint64_t frequency_hz; /* -F, or 0 */
	uint64_t period;       /* -c, or 0 */
	bool keep_samples;     /* fill the sample table too */
	bool stacks;
	bool lines;
	bool off_cpu;	/* sample waiting in place of running; implies `stacks` */
	bool impatient; /* a screen is waiting for the snapshot */
	/* A drill-down narrows the scope by its pid, tid, cpus and cgroup. Copied. */
	struct focus focus;
};

#endif
