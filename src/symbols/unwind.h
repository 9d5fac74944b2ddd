#ifndef PMTOP_SYMBOLS_UNWIND_H
#define PMTOP_SYMBOLS_UNWIND_H

#include "symbols/cfi.h"
#include "symbols/symbols.h"

#define UNWIND_MAX_FRAMES 1024

/* A thread's user-mode state at one moment. The bytes are the target's, and never leave pmtop. */
struct user_stack {
	int pid, tid;
	struct frame_registers registers;
	const uint8_t *bytes; /* from the stack pointer up */
	size_t size;
};

struct unwound {
	struct location frames[UNWIND_MAX_FRAMES]; /* the innermost first */
	uint64_t addresses[UNWIND_MAX_FRAMES];	   /* of those, until other frames are added */
	size_t count;
	bool rooted;
	bool read_late; /* the copy was too short, and the rest came from the running thread */
};

/* The registers that a sample must carry, as perf_event_attr's mask; 0 if none can be unwound. */
uint64_t unwind_sample_mask(void);
/* Takes them as a sample has them. */
struct frame_registers unwind_sample_registers(const uint64_t *words);

void unwind_stack(struct symbols *symbols, const struct unwind_arch *arch,
		  const struct user_stack *stack, struct unwound *out);

#endif
