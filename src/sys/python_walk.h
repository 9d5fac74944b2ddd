#ifndef PMTOP_SYS_PYTHON_WALK_H
#define PMTOP_SYS_PYTHON_WALK_H

/* The walk of a CPython thread's frames, shared by BPF and by pmtop itself. */

#include <linux/types.h>

#define PYTHON_MAX_FRAMES 250
#define PYTHON_NO_FIELD 0xffff
/* In the low bit of `code`: the outermost frame that one call of the interpreter runs. */
#define PYTHON_ENTRY 1

/* Offsets in the interpreter's structures, which change with each minor version. */
struct python_layout {
	__u16 minor;
	__u16 interpreters, next_interpreter, threads, next_thread, native_id;
	__u16 frame, inner_frame; /* the latter within a _PyCFrame, where there is one */
	__u16 code, previous, qualified_name, text;
	/* The byte at `mark` has this value in an entry frame, or with `shim` in the frame above.
	 */
	__u16 mark, mark_value, shim;
	__u16 unused;
};

struct python_thread {
	__u64 state; /* its PyThreadState */
	__u64 native_id;
	struct python_layout layout;
};

struct python_frames {
	__u64 time_ns;
	__s32 tid;
	__u16 count;
	__u16 whole;
	struct python_frame {
		__u64 code, name;
	} frames[PYTHON_MAX_FRAMES]; /* the innermost first */
};

/* `read` gives the word at an address of the target, or 0. False if the thread state is gone. */
static inline __attribute__((always_inline)) int
python_walk(const struct python_thread *thread, struct python_frames *out,
	    __u64 (*read)(const void *context, __u64 address), const void *context)
{
	const struct python_layout *layout = &thread->layout;
	__u64 frame = read(context, thread->state + layout->frame);
	__u32 count;

	if (read(context, thread->state + layout->native_id) != thread->native_id)
		return 0;
	if (layout->inner_frame != PYTHON_NO_FIELD)
		frame = read(context, frame + layout->inner_frame);
	for (count = 0; count < PYTHON_MAX_FRAMES && frame; count++) {
		__u64 code = read(context, frame + layout->code);
		/* All three architectures are little-endian. */
		__u64 difference =
			(read(context, frame + layout->mark) ^ layout->mark_value) & 0xff;

		out->frames[count].name = read(context, code + layout->qualified_name);
		/* Arithmetic, as a branch here would double the verifier's work at each turn. */
		out->frames[count].code = code | (difference - 1) >> 63;
		frame = read(context, frame + layout->previous);
	}
	out->count = (__u16)count;
	out->whole = !frame;
	return 1;
}

#endif
