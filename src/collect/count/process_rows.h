#ifndef PMTOP_COLLECT_COUNT_PROCESS_ROWS_H
#define PMTOP_COLLECT_COUNT_PROCESS_ROWS_H

#include "collect/count/process_counters.h"

/* The rows of a process that is followed without BPF. Their readings are the context's `scratch`.
 */

/* Those of enum task_fact that its rows need. */
unsigned process_rows_facts(const struct process_context *context);

/* Starts the readings. The counters that events would supply get `instead`. */
void process_rows_begin(const struct process_context *context, struct reading instead);
/* What stands in for the events of a thread without any; `thread` is NULL for exited ones. */
struct reading process_rows_why_unopened(const struct process_counters *process,
					 const struct counted_thread *thread,
					 const struct plan *plan);

void process_rows_add(const struct process_counters *process, const struct counted_thread *thread,
		      const struct process_context *context, uint64_t span_ns, int64_t skew_ns);
/* Adds to the sums of its quiet threads instead. */
void process_rows_add_quiet(struct process_counters *process, const struct task *task,
			    const struct process_context *context, uint64_t span_ns,
			    int64_t skew_ns);
/* Notes how many of the faults that no thread has shown are likely to be this one's. */
void process_rows_add_undated(struct process_counters *process, struct task *task,
			      const struct task_usage *faults);
/* For threads that slept throughout and have no row. */
void process_rows_add_sleepers(const struct process_counters *process,
			       const struct process_context *context, size_t count);

/*
 * Adds the rows of its quiet threads, and those for what its `totals` have beyond its threads'
 * rows. They must have been read before the threads, so that a thread that was read leaves no rest.
 */
void process_rows_finish(struct process_counters *process, const struct process_context *context,
			 const struct task_usage *totals, int64_t skew_ns);

#endif
