#ifndef PMTOP_MODEL_FORMULA_H
#define PMTOP_MODEL_FORMULA_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "model/value.h"

#define FORMULA_MAX_STEPS 4096
#define FORMULA_MAX_DEPTH 64

/* The lengths of time that a formula can name. */
enum formula_time {
	FORMULA_SECONDS,	  /* `seconds`: the interval */
	FORMULA_CAPACITY_SECONDS, /* `capacity_seconds`: that, times the CPUs or devices in the row
				   */
	FORMULA_COUNTED_SECONDS,  /* `counted_seconds`: a task's time on a CPU, else the capacity */
	FORMULA_TIME_COUNT,
};

struct formula_step {
	enum formula_op {
		FORMULA_NUMBER,
		FORMULA_OPERAND,
		FORMULA_TIME,
		FORMULA_HAS_EVENT, /* of an operand; a query replaces it with 0 or 1 */
		FORMULA_SOURCES,   /* how many PMUs an operand was summed over */
		FORMULA_PART,	   /* a query's: a long metric, evaluated once for all who use it */
		FORMULA_NEGATE,
		FORMULA_ADD,
		FORMULA_SUBTRACT,
		FORMULA_MULTIPLY,
		FORMULA_DIVIDE,
		FORMULA_MIN,
		FORMULA_MAX,
		FORMULA_RATIO, /* d_ratio(): 0 where the divisor is */
		FORMULA_REMAINDER,
		FORMULA_LESS,
		FORMULA_GREATER,
		FORMULA_AND,
		FORMULA_XOR,
		FORMULA_OR,
		FORMULA_IF, /* after the value if so, the condition, and the value if not */
	} op;
	size_t index; /* into operands, among the parts that follow them, or an enum formula_time */
	double number; /* of a part: 1 if it is a weighted sum */
};

struct formula_operand {
	char *name;
	size_t offset; /* of its first use in the text */
};

/* Postfix steps over distinct named operands. */
struct formula {
	struct formula_step *steps;
	size_t step_count;
	struct formula_operand *operands;
	size_t operand_count;
};

/* Says which names exist, so that `page-faults-1` can be split and a typo reported. */
struct formula_names {
	bool (*knows)(void *context, const char *name);
	void *context;
};

/*
 * A name is letters, digits and `_.:-`; it ends at the last dash that leaves a known name. Any
 * other event goes between backquotes, and `#name` is a constant of the machine. Unknown names are
 * kept as operands for the caller to refuse. On a syntax error `*error_offset`, if given, is its
 * place in the text.
 */
int formula_parse(const char *text, const struct formula_names *names, struct formula **out,
		  size_t *error_offset, struct error *err);
struct formula *formula_copy(const struct formula *formula);
void formula_free(struct formula *formula);

/* True for `seconds`, `min` and the other words that no event or metric can be called. */
bool formula_reserves(const char *name);

/* True if it is a weighted sum of its operands, so that the results of parts add up. */
bool formula_is_sum(const struct formula *formula);

/* The first step of the expression that ends with step `last`. */
size_t formula_first_step(const struct formula *formula, size_t last);

/* `operands` has one value for each of the formula's, in order. */
struct value formula_evaluate(const struct formula *formula, const struct value *operands,
			      const double times[FORMULA_TIME_COUNT]);

#endif
