#ifndef PMTOP_SYMBOLS_PYTHON_H
#define PMTOP_SYMBOLS_PYTHON_H

#include "base/hash.h"
#include "symbols/unwind.h"
#include "sys/python_probe.h"

/* Puts the frames of CPython 3.11 to 3.13 between the native ones. Zeroed, it is ready. */
struct python_stacks {
	struct python_probe *probe; /* may be NULL; the caller's */
	bool saw_unknown_version;
	/* Some frames were read after their sample, or with it. The caller clears these. */
	bool read_late, read_in_time;

	struct known_thread {
		int tid;
		uint64_t process_serial;
		struct python_thread thread;
	} * threads;
	size_t thread_count;
	struct known_code {
		struct python_frame frame;
		uint64_t process_serial;
		char *name;
	} * codes;
	size_t code_count;
	struct hash_index thread_index, code_index;
};

/*
 * Does nothing to a stack without the interpreter. `time_ns` is its sample's, by the kernel's
 * clock, or 0 if the thread has not moved since.
 */
void python_add_frames(struct python_stacks *python, struct symbols *symbols,
		       const struct user_stack *stack, uint64_t time_ns, struct unwound *unwound);
void python_stacks_clear(struct python_stacks *python);

#endif
