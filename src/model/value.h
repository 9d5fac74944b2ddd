#ifndef PMTOP_MODEL_VALUE_H
#define PMTOP_MODEL_VALUE_H

#include <stdbool.h>
#include <stddef.h>

/* From best to worst: a result takes the worst state of its operands. */
enum value_state {
	VALUE_EXACT,
	VALUE_SCALED,
	VALUE_ESTIMATED,
	VALUE_UNDEFINED,
	VALUE_NOT_COUNTED,
	VALUE_OFFLINE,
	VALUE_DENIED,
	VALUE_UNSUPPORTED,
	VALUE_STATE_COUNT,
};

/* Below this share of the time on the PMU, a count is not scaled up but not_counted. */
#define VALUE_MIN_COVERAGE 0.02

struct value {
	double number;	    /* meaningless unless value_has_number() */
	double coverage;    /* running/enabled, the lowest among the operands */
	const char *reason; /* interned, or NULL. An exact value may have one: "user mode only" */
	enum value_state state;
	bool absent; /* unsupported because it belongs to other rows; tables leave it blank */
	bool past_threshold;	/* its metric's `threshold` holds in this row */
	unsigned short sources; /* an event's: the PMUs that it was summed over */
};

static inline bool value_has_number(const struct value *value)
{
	return value->state <= VALUE_ESTIMATED;
}

static inline struct value value_exact(double number)
{
	return (struct value){ .number = number, .coverage = 1 };
}

struct value value_missing(enum value_state state, const char *reason);

/* Gives `value` the worse state, with its reason, and the lower coverage of the two. */
static inline void value_merge_quality(struct value *value, const struct value *other)
{
	if (other->reason && (other->state > value->state || !value->reason))
		value->reason = other->reason;
	if (other->state > value->state)
		value->state = other->state;
	if (other->coverage < value->coverage)
		value->coverage = other->coverage;
	value->absent |= other->absent;
}

/* The name in JSON and CSV: "exact", "not_counted". */
const char *value_state_name(enum value_state state);

/* For tables: " ", "~" (scaled) or "?" (estimated), to follow the number. */
const char *value_state_mark(enum value_state state);

#define VALUE_TEXT_SIZE 16
#define VALUE_TEXT_WIDTH 7

/*
 * For tables: at most VALUE_TEXT_WIDTH ASCII characters. A number has an SI suffix where it needs
 * one ("1.42", "12.3M", and "4.2ms" for the units s and ns); a missing value is a word.
 */
char *value_format(const struct value *value, const char *unit, char out[VALUE_TEXT_SIZE]);

#endif
