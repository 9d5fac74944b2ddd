#ifndef PMTOP_COLLECT_SAMPLING_LEDGER_H
#define PMTOP_COLLECT_SAMPLING_LEDGER_H

#include "collect/sampling/charges.h"
#include "collect/sampling/inbox.h"
#include "collect/sampling/roster.h"

/* An open group that samples, and how much of what it has counted is accounted for. */
struct tap {
	uint64_t id;
	struct sample_group group;
	int pid, tid, cpu; /* where it was opened; -1 for any */
	bool inherited;
	struct counts charged;
	struct counts total; /* at the last read */
	uint64_t read_ns, lost;
	/* Of an inherited one: what was settled for its living threads, and when. */
	struct counts prepaid;
	uint64_t prepaid_ns;
	uint64_t settled_ns; /* when it was last settled after an exit */
	uint64_t sampled_ns;
	/* Of a CPU, in this interval: the time charged, known to be busy, and in doubt. */
	uint64_t charged_ns, busy_ns, mixed_ns;
	UT_hash_handle hh;
};

/* Turns records into charges, so that every count is charged once. */
struct ledger {
	struct charges charges;
	struct symbols *symbols;
	struct roster_entry *threads;
	struct tap *taps;
	struct stream *streams;
	const struct cpuset *cpus; /* samples elsewhere are dropped; may be NULL */
	bool knows_idle;	   /* outside the first pid namespace, pid 0 is any stranger */
	uint64_t lost, throttled;  /* since the start */
	uint64_t task_losses, verified_losses; /* how often forks or exits may have been lost */

	/* Told of each new thread and each exit; may be NULL. */
	void (*on_task)(void *context, int pid, const struct roster_entry *thread);
	void *context;
};

void ledger_open(struct ledger *ledger);
void ledger_close(struct ledger *ledger);

/* The tap's id must be set. */
void ledger_add_tap(struct ledger *ledger, struct tap *tap);
void ledger_remove_tap(struct ledger *ledger, struct tap *tap);

/* Its context is the ledger. */
inbox_handler ledger_take_record;

/*
 * Makes unattributed what the tap had counted by its last read but no sample has reported. The
 * rings must have been drained since that read.
 */
void ledger_settle(struct ledger *ledger, struct tap *tap, bool after_exit);

void ledger_charge_remainder(struct ledger *ledger, struct account account,
			     const struct counts *increase, uint64_t busy_ns);

/* After the charges have been flushed. */
void ledger_end_interval(struct ledger *ledger);

/* Forgets what has exited. Call it about once a second. */
void ledger_age(struct ledger *ledger);

#endif
