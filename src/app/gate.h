#ifndef PMTOP_APP_GATE_H
#define PMTOP_APP_GATE_H

#include <stdbool.h>

#include "app/options.h"
#include "model/comparison.h"

#define EXIT_GATE_FAILED 3

/* One --fail-if. */
struct gate {
	const char *text;
	char column[256];
	bool above, or_equal;
	bool is_change; /* `limit` is then a ratio to the first command or recording */
	double limit;
};

int gate_parse(const char *text, struct gate *gate, struct error *err);

/* Each says what holds on standard error, and returns the exit status. `total` may be NULL. */
int gates_judge_total(const struct options *options, const struct frame *total);
int gates_judge_comparison(const struct options *options, const struct comparison *comparison);

#endif
