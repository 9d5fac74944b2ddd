#ifndef PMTOP_COLLECT_SAMPLE_RECORDS_H
#define PMTOP_COLLECT_SAMPLE_RECORDS_H

#include "collect/request.h"
#include "collect/sample/hist.h"
#include "collect/sample/ring_set.h"
#include "collect/sample/thread_names.h"

/* An open group that samples, and how much of what it has counted is accounted for. */
struct evlist {
	struct sampled_event {
		uint64_t id; /* 0 for a member that takes no samples */
		struct evlist *evlist;
		UT_hash_handle hh;
	} * events; /* one for each member */
	struct sample_group group;
	int pid, tid, cpu; /* where it was opened; -1 for any */
	bool inherited;
	struct counts charged;
	struct counts total; /* at the last read */
	uint64_t read_ns, lost;
	/* Of an inherited one: what was flushed for its living threads, and when. */
	struct counts flushed_early;
	uint64_t flushed_early_ns;
	uint64_t flushed_ns; /* when it was last flushed after an exit */
	uint64_t sampled_ns;
	uint64_t exits; /* of its tasks, since it was last flushed */
	/* Of a CPU, in this interval: the time charged, known to be busy, and in doubt. */
	uint64_t charged_ns, busy_ns, mixed_ns;
	uint64_t skipped_periods; /* of its clock, which gave no sample; not yet in a row */
};

/* Turns records into charges, so that every count is charged once. */
struct records {
	struct hist hist;
	struct symbols *symbols;
	struct thread_name *threads;
	struct sampled_event *events;
	struct python_stacks python;
	struct task_table *tasks;
	const struct scope *scope; /* samples of other tasks are dropped; may be NULL */
	const struct sample_request *request;
	bool filters_cpus;     /* the events count other tasks too, so only samples are charged */
	uint64_t unseen_execs; /* of tasks that were gone before their scope could be tested */
	bool exact_addresses;  /* lines are wanted */
	struct stream *streams;
	const struct cpuset *cpus; /* samples elsewhere are dropped; may be NULL */
	bool knows_idle;	   /* outside the first pid namespace, pid 0 is any stranger */
	uint64_t lost, throttled;  /* since the start */
	uint64_t task_losses, verified_losses; /* how often forks or exits may have been lost */

	/* Told of each new thread and each exit; may be NULL. */
	void (*on_task)(void *context, int pid, const struct thread_name *thread);
	/* Takes the samples that belong to no sampling group; may be NULL. */
	void (*on_wait_sample)(void *context, const struct sample_record *sample);
	void *context;
};

void records_open(struct records *records, const struct scope *scope,
		  const struct sample_request *request);
void records_close(struct records *records);

/* The ids of the sampling group's events must be set. */
void records_add_evlist(struct records *records, struct evlist *evlist);
void records_remove_evlist(struct records *records, struct evlist *evlist);

/* Its context is the records. */
ring_set_handler records_take_record;

/*
 * Makes unattributed what the sampling group had counted by its last read but no sample has
 * reported. The rings must have been drained since that read.
 */
void records_flush_unsampled(struct records *records, struct evlist *evlist, bool after_exit);

/* Sets aside the periods of a CPU's clock that had ended without a sample by the last read. */
void records_skip_unsampled(struct evlist *evlist);
/* Charges the periods that were set aside to [idle], as far as `idle_ns` goes. */
void records_charge_skipped(struct records *records, struct evlist *evlist, uint64_t idle_ns);

void records_charge_remainder(struct records *records, struct hist_key owner,
			      const struct counts *increase, uint64_t busy_ns);

/* Whether `scope` takes in the thread now, or did when it could last be asked. */
bool records_in_scope(struct records *records, int pid, int tid);
/* Sets the names of the key's thread and process. */
void records_name_owner(struct records *records, struct hist_key *owner);
/* Unwinds, and gives the stack to the key. Returns its innermost frame in user mode. */
struct location records_add_stack(struct records *records, const struct stack_sample *stack,
				  struct hist_key *owner);

/* Forgets what has exited. Call it about once a second. */
void records_age(struct records *records);

#endif
