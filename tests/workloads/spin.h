#ifndef WORKLOADS_SPIN_H
#define WORKLOADS_SPIN_H

#include <time.h>

#include "instructions.h"

/* Keeps a function's own name and code, whatever the optimiser would like. */
#if defined(__clang__)
#define NAMED __attribute__((noinline))
#else
#define NAMED __attribute__((noipa))
#endif

static inline double spin_thread_ms(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

/* Uses this much CPU time, nearly all of it in the calling function. */
static inline __attribute__((always_inline)) void spin_for_ms(double ms)
{
	double end = spin_thread_ms() + ms;

	while (spin_thread_ms() < end)
		instructions_execute(1000000);
}

#endif
