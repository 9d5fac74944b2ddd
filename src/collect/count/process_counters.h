#ifndef PMTOP_COLLECT_COUNT_PROCESS_COUNTERS_H
#define PMTOP_COLLECT_COUNT_PROCESS_COUNTERS_H

#include "collect/count/busiest.h"
#include "collect/count/thread_counters.h"
#include "collect/request.h"
#include "collect/task/table.h"
#include "model/snapshot.h"

/* One process followed without BPF: its threads' events where it has them, else /proc. */

struct process_context {
	const struct plan *plan;
	const struct scope *scope;
	const struct collect_request *request;
	unsigned figures, refused_figures; /* see proc_counters_needed() */
	struct reading *blank;		   /* what a row starts from */
	struct reading *scratch;	   /* room for one row */
	uint64_t began_boot_ns;		   /* the interval */
	struct snapshot *snapshot;	   /* NULL while only a baseline is taken */
	bool may_sum;			   /* quiet threads need no rows of their own */
	struct busiest *busiest;	   /* of those that could be quiet, in this interval */
};

struct counted_thread {
	struct task *task;  /* held */
	uint64_t recent_ns; /* its time on a CPU in the last interval */
	uint64_t span_ns;   /* the same by its events, which take in its heirs */
	uint64_t read_ns;   /* when it was last read, or found not to have run; else 0 */
	struct thread_counters counters;
	int64_t lead_ns;       /* see thread_counters_missed_ns() */
	int refusal;	       /* why its events could not be opened, or 0 */
	bool is_read, is_kept; /* while its process is being read */
};

struct process_counters {
	int pid;
	struct task *leader; /* held; NULL before the first read */
	uint64_t cpu_ns;     /* unchanged means that there is nothing to read */
	uint64_t exited_ns;  /* at least this much of it is no known thread's */
	uint64_t read_ns, read_count;
	int64_t lead_ns;
	/* In this interval: its time by /proc and by events, and how many threads are runnable. */
	uint64_t proc_ns, counted_ns, running_count;
	/* What its rows have shown. The rest of its totals is exited or quiet threads'. */
	struct task_usage reported;
	double user_share;	  /* of that rest, when it last had a tick */
	int stale_intervals;	  /* for this many, the rest may hold faults of living threads */
	int threads_directory;	  /* open while it is being read, or -1 */
	struct quiet_rows *quiet; /* while it is being read, or NULL */
	struct counted_thread *threads; /* by rising id */
	size_t thread_count;
	bool inherits;	   /* all threads have events, and new ones count in their creators' rows */
	bool pending;	   /* a thread has a row even if it does not run */
	bool has_baseline; /* its totals of before this interval are known */
	bool in_scope, was_in_scope, moved, gone;
};

/* Adds rows for the time since the last read. A process starts with only `pid` and `read_ns`. */
void process_counters_read(struct process_counters *process, const struct process_context *context);
/* Opens events on all threads with inheritance, or on none. */
void process_counters_open_whole(struct process_counters *process,
				 const struct process_context *context);
/* Whether a thread's faults and switches come from events, as they do only from the start. */
bool process_counters_uses_events(const struct process_counters *process,
				  const struct counted_thread *thread, const struct scope *scope);
void process_counters_clear(struct process_counters *process);

#endif
