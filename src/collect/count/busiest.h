#ifndef PMTOP_COLLECT_COUNT_BUSIEST_H
#define PMTOP_COLLECT_COUNT_BUSIEST_H

#include <stddef.h>
#include <stdint.h>

#include "collect/request.h"

/* The longest times on a CPU among the threads seen so far. Zeroed, it has seen none. */
struct busiest {
	uint64_t on_ns[REQUEST_FEW_THREADS + 1]; /* falling */
	size_t count;
};

void busiest_add(struct busiest *busiest, uint64_t on_ns);
/* A thread with less time than this is not among the busiest few. 0 while there are only few. */
uint64_t busiest_least_ns(const struct busiest *busiest);

#endif
