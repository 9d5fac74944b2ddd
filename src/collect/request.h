#ifndef PMTOP_COLLECT_REQUEST_H
#define PMTOP_COLLECT_REQUEST_H

#include <stdbool.h>

#include "collect/sample_request.h"
#include "collect/scope.h"

#define REQUEST_FEW_THREADS 100

/* What the front end needs now. Nothing else is counted. */
struct collect_request {
	unsigned kinds; /* bit (1 << kind) for each kind of pane; `sampling` governs sampled ones */
	bool threads;
	/* Beyond the busiest REQUEST_FEW_THREADS, threads that do next to nothing need no rows. */
	bool few_threads;
	bool idle_tasks; /* rows for tasks that did not run; costs a scan of /proc */
	bool cmdlines;
	bool repeated; /* one of many runs of a command, of which only the sums are wanted */
	bool command_stays_alone; /* as far as its file tells, it starts no other task */
	bool machine_load;	  /* for the screen's header */
	struct sample_request sampling;
};

static inline bool request_allows_summed_threads(const struct collect_request *request,
						 const struct scope *scope)
{
	return request->few_threads && !scope->tid_count &&
	       !(request->idle_tasks && request->threads);
}

#endif
