#ifndef PMTOP_COLLECT_SAMPLING_CHARGES_H
#define PMTOP_COLLECT_SAMPLING_CHARGES_H

#include "collect/sampling/events.h"
#include "model/snapshot.h"
#include "symbols/symbols.h"

/* Whom an increase is charged to. It is hashed, so it has no padding. */
struct account {
	const struct recipe *recipe;
	struct location where;
	/* If it has an object, the charge stands only if this is the same function. */
	struct location before;
	int pid, tid, cpu;
	enum account_kind {
		ACCOUNT_FUNCTION,
		ACCOUNT_IDLE,
		ACCOUNT_UNATTRIBUTED,
	} kind;
};

struct charge {
	struct account account;
	const struct counts *increase;
	uint64_t busy_ns;
	bool sampled; /* else it is a remainder that no sample ended */
	uint64_t ip, time_ns;
	const char *comm;
};

/* One interval's charges. Zeroed, it is empty. */
struct charges {
	bool keep_samples;
	struct charge_sum *entries;
	struct charge_line **lines;
	size_t line_count;
	uint64_t sample_count, unattributed_count;
	uint64_t unlisted_count; /* samples that are in the sums but found the list full */
	struct arena arena;
};

void charges_add(struct charges *charges, const struct charge *charge);

/*
 * Turns the charges into rows and forgets them. `coverage` is the share of the time that the
 * groups were on the PMU; `cgroup` goes into every key.
 */
void charges_flush(struct charges *charges, struct snapshot *snapshot, double coverage,
		   const char *cgroup);
void charges_clear(struct charges *charges);

#endif
