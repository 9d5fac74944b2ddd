#ifndef PMTOP_BASE_NEAREST_H
#define PMTOP_BASE_NEAREST_H

#include <stddef.h>

#define NEAREST_KEPT 3
#define NEAREST_NAME_SIZE 96

/* Finds the names closest to a typo. Start with { .typo = text } and offer every candidate. */
struct nearest {
	const char *typo;
	size_t count;
	struct nearest_name {
		char name[NEAREST_NAME_SIZE];
		size_t distance;
	} names[NEAREST_KEPT];
	char hint[NEAREST_KEPT * (NEAREST_NAME_SIZE + 8) + 32];
};

void nearest_offer(struct nearest *nearest, const char *candidate);

/* "; did you mean a, b or c?", or "" when nothing came close. Lives in `nearest`. */
const char *nearest_hint(struct nearest *nearest);

#endif
