#ifndef PMTOP_MODEL_COUNT_H
#define PMTOP_MODEL_COUNT_H

#include <stdbool.h>
#include <stdint.h>

#include "model/snapshot.h"
#include "model/value.h"

/* A sum is `estimated` once more than this share of its time had to be filled in. */
#define COUNT_MAX_FILLED_SHARE 0.02

/* A sum of readings of one counter, each scaled by its own times. Zeroed, it is absent. */
struct count {
	double scaled;
	uint64_t raw, enabled_ns, running_ns;
	uint64_t missed_ns; /* of parts that ran too briefly to scale; `scaled` leaves them out */
	uint64_t filled_ns; /* of such parts that count_fill() has since put in */
	uint64_t idle_ns;   /* of the idle task, whose rate says nothing about the others' */
	/* Brief parts are scaled together; `scaled` lacks them until count_fill(). */
	uint64_t pooled_raw, pooled_enabled_ns, pooled_running_ns;
	const char *reason, *missing_reason;
	uint8_t state;	       /* the worst enum value_state among the parts with a number */
	uint8_t missing_state; /* the worst among those without, or 0 */
	bool present, has_number;
	bool partial; /* a part without a number may have counted something */
	bool maximum; /* parts do not add up: the highest stands */
};

enum count_part {
	PART_PLAIN,
	PART_IDLE,
	/* A group sees only its start, its end or all of it, so alone it scales with a bias. */
	PART_BRIEF,
	PART_MAXIMUM,
};

/* For a row of a snapshot's task table. */
enum count_part count_part_of_task(const struct snapshot_row *row);

void count_add_reading(struct count *count, const struct reading *reading, enum count_part part);
void count_add(struct count *count, const struct count *part);

/* Scales the pool, and fills in the missed parts at the others' rate if those say enough. */
void count_fill(struct count *count);

/* Adds a part whose own rate says more about its missed time than the sum's rate would. */
void count_add_filled(struct count *count, const struct count *part);

/* Takes the number from another sum over the same time, and keeps its own state. */
void count_take_number(struct count *count, const struct count *better);

/* Whether count_value() would be `scaled` as it stands, exact and without a reason. */
static inline bool count_is_plain(const struct count *count)
{
	return count->has_number && count->running_ns >= count->enabled_ns &&
	       count->state == VALUE_EXACT && !count->reason && !count->partial &&
	       !count->pooled_raw && !count->missed_ns && !count->filled_ns;
}

/* Makes a sum that has a number `estimated`, for a reason that must outlive it. */
void count_mark_estimated(struct count *count, const char *reason);

struct value count_value(const struct count *count);

#endif
