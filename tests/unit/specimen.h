#ifndef PMTOP_TESTS_SPECIMEN_H
#define PMTOP_TESTS_SPECIMEN_H

#include "model/frame.h"

/* A made-up machine with a pane of every kind, for tests of outputs and recordings. */

#define SPECIMEN_TIME_NS INT64_C(1767607201000000000) /* 2026-01-05T10:00:01Z */
#define SPECIMEN_SECOND_NS UINT64_C(1000000000)

enum specimen_counter {
	SPECIMEN_CYCLES,
	SPECIMEN_INSTRUCTIONS,
	SPECIMEN_CLOCK,
	SPECIMEN_MEMORY,
	SPECIMEN_COUNTER_COUNT,
};

/* Core panes show `ipc`, `cycles` and the unsupported `llc`; the others `clock` and `memory`. */
struct setup *specimen_setup(void);

/* One second with no rows. */
struct snapshot *specimen_snapshot(void);

/* A row with exact counts: 1000 cycles, 1500 instructions, 0.25 s of clock and 4096 bytes. */
struct snapshot_row *specimen_add_row(struct snapshot *snapshot, enum pane_kind kind,
				      const struct row_key *key);
struct snapshot_row *specimen_add_task(struct snapshot *snapshot, int pid, const char *comm);

/* One pane; samples take the function pane's columns. */
struct frame *specimen_frame(const struct setup *setup, const struct snapshot *snapshot,
			     enum pane_kind kind);

#endif
