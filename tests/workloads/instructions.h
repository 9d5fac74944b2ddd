#ifndef WORKLOADS_INSTRUCTIONS_H
#define WORKLOADS_INSTRUCTIONS_H

/* Executes `count` instructions (at least 2, rounded down to even) in the calling function. */
static inline __attribute__((always_inline)) void instructions_execute(unsigned long count)
{
	unsigned long turns = count / 2;

#if defined(__aarch64__)
	__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#elif defined(__powerpc64__)
	__asm__ volatile("1: addic. %0, %0, -1; bne 1b" : "+r"(turns) : : "cr0", "xer");
#else
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#endif
}

#endif
