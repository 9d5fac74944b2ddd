#ifndef PMTOP_COLLECT_COUNT_SOURCE_BPF_STATE_H
#define PMTOP_COLLECT_COUNT_SOURCE_BPF_STATE_H

/* Shared by source_bpf.c, which runs the tracer, and source_bpf_rows.c. */

#include "collect/count/slice_counts.h"
#include "collect/count/source_bpf.h"
#include "collect/task/cgroups.h"
#include "collect/task/table.h"

struct source_bpf {
	const struct plan *plan;
	const struct scope *scope;
	const struct collect_request *request;
	struct task_table *tasks;
	struct tracer *tracer;
	bool tracer_passed_on; /* to the next source, which will close it */
	struct tracer_config config;
	struct slice_counts_map counts;
	struct cgroups cgroups;
	unsigned figures; /* those of the plan that no perf event has */
	bool with_memory;

	/* Threads that get a row though they do not run: waiting, or busy not long ago. */
	int *pending;
	size_t pending_count;
	/* The processes with a row in this interval, and how many of their living threads have. */
	struct listed_process {
		struct task *task;
		uint32_t threads;
	} * listed;
	size_t listed_count;

	struct tracer_batch batch;
	struct snapshot *snapshot;
	uint64_t interval, began_ns, now_ns, boot_offset_ns;
	uint64_t threads_since_ns; /* when the process in hand got a second thread, since boot */
	const char *missed;	   /* why tasks in scope may lack rows, or NULL */
};

#endif
