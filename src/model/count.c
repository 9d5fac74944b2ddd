#include "model/count.h"

#include <sys/param.h>

/* A few rounds of rotation. */
#define BRIEF_MAX_NS 32000000

static const char never_ran[] = "on the PMU for under 2% of the time: too many groups are "
				"multiplexed, or something else, such "
				"as the NMI watchdog, holds a counter";
static const char filled_in[] = "time that its group missed is filled in at the average rate";
static const char left_out[] = "leaves out tasks or CPUs that could not be counted";

static bool ran_too_briefly(uint64_t running_ns, uint64_t enabled_ns)
{
	return (double)running_ns < VALUE_MIN_COVERAGE * (double)enabled_ns;
}

static void keep_worse(uint8_t *state, const char **reason, uint8_t other, const char *other_reason)
{
	if (other_reason && (other > *state || !*reason))
		*reason = other_reason;
	if (other > *state)
		*state = other;
}

enum count_part count_part_of_task(const struct snapshot_row *row)
{
	if (row->key.tid == 0 && row->key.pid <= 0)
		return PART_IDLE;
	return row->passing && row->span_ns < BRIEF_MAX_NS ? PART_BRIEF : PART_PLAIN;
}

/* Returns false if it ran too briefly to be scaled. */
static bool add_scaled(struct count *count, uint64_t raw, uint64_t enabled_ns, uint64_t running_ns)
{
	if (running_ns >= enabled_ns)
		count->scaled += (double)raw;
	else if (!ran_too_briefly(running_ns, enabled_ns))
		count->scaled += (double)raw * ((double)enabled_ns / (double)running_ns);
	else
		return false;
	return true;
}

void count_add_reading(struct count *count, const struct reading *reading, enum count_part part)
{
	uint64_t enabled_ns = reading->enabled_ns, running_ns = reading->running_ns;

	if (!reading->present)
		return;
	count->present = true;
	if (reading->state > VALUE_ESTIMATED) {
		keep_worse(&count->missing_state, &count->missing_reason, reading->state,
			   reading->reason);
		/* A CPU that was offline throughout did nothing that a sum could lack. */
		count->partial |= reading->state != VALUE_OFFLINE || enabled_ns;
		return;
	}
	count->has_number = true;
	keep_worse(&count->state, &count->reason, reading->state, reading->reason);
	if (part == PART_MAXIMUM) {
		count->maximum = true;
		count->raw = MAX(count->raw, reading->count);
		count->scaled = (double)count->raw;
		count->enabled_ns = count->running_ns = MAX(count->enabled_ns, enabled_ns);
		return;
	}
	count->raw += reading->count;
	count->enabled_ns += enabled_ns;
	count->running_ns += running_ns;
	if (part == PART_IDLE)
		count->idle_ns += enabled_ns;
	if (part == PART_BRIEF) {
		count->pooled_raw += reading->count;
		count->pooled_enabled_ns += enabled_ns;
		count->pooled_running_ns += running_ns;
	} else if (!add_scaled(count, reading->count, enabled_ns, running_ns) &&
		   part != PART_IDLE) {
		count->missed_ns += enabled_ns;
	}
}

void count_add(struct count *count, const struct count *part)
{
	count->maximum |= part->maximum;
	count->scaled =
		count->maximum ? MAX(count->scaled, part->scaled) : count->scaled + part->scaled;
	count->raw = count->maximum ? MAX(count->raw, part->raw) : count->raw + part->raw;
	count->enabled_ns += part->enabled_ns;
	count->running_ns += part->running_ns;
	count->missed_ns += part->missed_ns;
	count->filled_ns += part->filled_ns;
	count->idle_ns += part->idle_ns;
	count->pooled_raw += part->pooled_raw;
	count->pooled_enabled_ns += part->pooled_enabled_ns;
	count->pooled_running_ns += part->pooled_running_ns;
	keep_worse(&count->state, &count->reason, part->state, part->reason);
	keep_worse(&count->missing_state, &count->missing_reason, part->missing_state,
		   part->missing_reason);
	count->present |= part->present;
	count->has_number |= part->has_number;
	count->partial |= part->partial;
}

static void fill_missed(struct count *count)
{
	uint64_t busy_ns = count->enabled_ns - count->idle_ns - count->pooled_enabled_ns;
	uint64_t seen_ns = busy_ns - count->missed_ns;

	if (!count->missed_ns || !seen_ns || ran_too_briefly(seen_ns, busy_ns))
		return;
	count->scaled *= (double)busy_ns / (double)seen_ns;
	count->filled_ns += count->missed_ns;
	count->missed_ns = 0;
}

void count_fill(struct count *count)
{
	if (!add_scaled(count, count->pooled_raw, count->pooled_enabled_ns,
			count->pooled_running_ns))
		count->missed_ns += count->pooled_enabled_ns;
	count->pooled_raw = count->pooled_enabled_ns = count->pooled_running_ns = 0;
	fill_missed(count);
}

void count_add_filled(struct count *count, const struct count *part)
{
	struct count filled;

	if (part->missed_ns) {
		filled = *part;
		fill_missed(&filled);
		part = &filled;
	}
	count_add(count, part);
}

void count_take_number(struct count *count, const struct count *better)
{
	struct count filled = *better;

	count_fill(&filled);
	count->scaled = filled.scaled;
	count->missed_ns = filled.missed_ns;
	count->filled_ns = filled.filled_ns;
	count->idle_ns = filled.idle_ns;
	count->pooled_raw = count->pooled_enabled_ns = count->pooled_running_ns = 0;
}

void count_mark_estimated(struct count *count, const char *reason)
{
	if (count->has_number)
		keep_worse(&count->state, &count->reason, VALUE_ESTIMATED, reason);
}

static void make_estimate(struct value *value, const char *reason)
{
	if (value->state < VALUE_ESTIMATED) {
		value->state = VALUE_ESTIMATED;
		value->reason = reason;
	}
}

struct value count_value(const struct count *count)
{
	struct value value = { .coverage = 1, .state = count->state, .reason = count->reason };
	struct count filled = *count;

	if (!count->present) {
		value = value_missing(VALUE_UNSUPPORTED, "not counted for this row");
		value.absent = true;
		return value;
	}
	/* The zeros of parts that did not run are no estimate of the parts that did. */
	if (!count->has_number || (count->partial && !count->enabled_ns && !count->raw))
		return value_missing(count->missing_state, count->missing_reason);
	if (count->running_ns < count->enabled_ns) {
		value.coverage = (double)count->running_ns / (double)count->enabled_ns;
		if (value.state < VALUE_SCALED)
			value.state = VALUE_SCALED;
	}
	count_fill(&filled);
	value.number = filled.scaled;
	if (filled.missed_ns || value.coverage < VALUE_MIN_COVERAGE) {
		value.state = VALUE_NOT_COUNTED;
		value.reason = never_ran;
	}
	if (count->partial)
		make_estimate(&value, left_out);
	if ((double)filled.filled_ns >
	    COUNT_MAX_FILLED_SHARE * (double)(count->enabled_ns - count->idle_ns))
		make_estimate(&value, filled_in);
	return value;
}
