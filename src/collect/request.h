#ifndef PMTOP_COLLECT_REQUEST_H
#define PMTOP_COLLECT_REQUEST_H

#include <stdbool.h>

#include "collect/sample_request.h"
#include "collect/scope.h"

/* What the front end needs now. Nothing else is counted. */
struct collect_request {
	unsigned kinds; /* bit (1 << kind) for each kind of pane; `sampling` governs sampled ones */
	bool threads;
	bool idle_tasks; /* rows for tasks that did not run; costs a scan of /proc */
	bool cmdlines;
	bool repeated;	   /* one of many runs of a command, of which only the sums are wanted */
	bool machine_load; /* for the screen's header */
	struct sample_request sampling;
};

#endif
