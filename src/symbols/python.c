#include "symbols/python.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "symbols/elf_file.h"
#include "symbols/object.h"
#include "sys/task.h"

#define MAX_THREADS 4096
#define MAX_CODES 100000
#define MAX_NAME_CHARACTERS 512
#define UNNAMED "[python]"
/* From 3.13, _PyRuntime begins with facts for debuggers. */
#define FREE_THREADED_AT 16
#define STRING_LENGTH_AT 16
#define STRING_STATE_AT 32

/* From the headers of 3.11.2, 3.12.15 and 3.13.16. They are the same on all 64-bit processors. */
static const struct python_layout layouts[] = {
	{ 11, 40, 0, 16, 8, 160, 56, 8, 32, 48, 128, 48, 68, 1, false },
	{ 12, 40, 0, 72, 8, 144, 56, 0, 0, 8, 128, 40, 70, 3, true },
	{ 13, 632, 7264, 7344, 8, 160, 72, PYTHON_NO_FIELD, 0, 8, 128, 40, 70, 3, true },
};

/* What an object that is the interpreter exports. Addresses are as linked. */
struct python_object {
	struct elf_layout segments;
	uint64_t runtime, loop_offset, loop_size;
	const struct python_layout *layout; /* NULL for a version that is not known */
};

static bool read_exported(const struct object *object, const struct elf_layout *segments,
			  uint64_t address, uint64_t *word)
{
	for (const GElf_Phdr *part = segments->segments;
	     part < segments->segments + segments->count; part++)
		if (part->p_type == PT_LOAD && address - part->p_vaddr < part->p_filesz)
			return pread(object->fd, word, sizeof(*word),
				     (off_t)(address - part->p_vaddr + part->p_offset)) ==
			       sizeof(*word);
	return false;
}

static void inspect(const struct object *object, Elf *elf, struct python_object *python)
{
	uint64_t version = 0, free_threaded = 0;
	GElf_Sym symbol;

	elf_file_layout(elf, &python->segments);
	if (!elf_file_find_symbol(elf, "_PyEval_EvalFrameDefault", &symbol) ||
	    !symbols_file_offset(python->segments.segments, python->segments.count, symbol.st_value,
				 &python->loop_offset))
		return;
	python->loop_size = symbol.st_size;
	if (elf_file_find_symbol(elf, "Py_Version", &symbol))
		read_exported(object, &python->segments, symbol.st_value, &version);
	if (!elf_file_find_symbol(elf, "_PyRuntime", &symbol))
		return;
	python->runtime = symbol.st_value;
	if (version >> 16 >= 0x30d)
		read_exported(object, &python->segments, symbol.st_value + FREE_THREADED_AT,
			      &free_threaded);
	/* A debug build has fields of its own, and a pre-release may differ. */
	if (free_threaded || (version & 0xf0) != 0xf0 ||
	    elf_file_find_symbol(elf, "_Py_NegativeRefcount", &symbol))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (version >> 16 == (0x300U | layouts[i].minor))
			python->layout = &layouts[i];
}

/* The interpreter, if this frame is in the function that runs its bytecode. */
static const struct python_object *interpreter_of(struct location at)
{
	struct object *object = at.object;

	if (!object->python_checked && object->fd >= 0 &&
	    strstr(basename(object->name), "python") && !strstr(object->name, ".cpython-")) {
		Elf *elf = elf_file_open(object->fd);

		object->python = xcalloc(1, sizeof(*object->python));
		if (elf)
			inspect(object, elf, object->python);
		elf_end(elf);
	}
	object->python_checked = true;
	return object->python && at.offset - object->python->loop_offset < object->python->loop_size
		       ? object->python
		       : NULL;
}

static __u64 read_word(const void *context, __u64 address)
{
	uint64_t word = 0;

	task_read_memory(*(const int *)context, address, &word, sizeof(word));
	return word;
}

static bool find_state(int tid, uint64_t runtime, struct python_thread *thread)
{
	const struct python_layout *layout = &thread->layout;
	uint64_t interpreter = read_word(&tid, runtime + layout->interpreters);
	struct task_status status;
	int steps = 0;

	if (task_read_status(tid, &status))
		return false;
	thread->native_id = (uint64_t)status.innermost_tid;
	for (; interpreter && steps++ < MAX_THREADS;
	     interpreter = read_word(&tid, interpreter + layout->next_interpreter)) {
		thread->state = read_word(&tid, interpreter + layout->threads);
		for (; thread->state && steps++ < MAX_THREADS;
		     thread->state = read_word(&tid, thread->state + layout->next_thread)) {
			uint64_t frame = read_word(&tid, thread->state + layout->frame);

			/* A state that was made for a thread yet to start has its maker's id. */
			if (read_word(&tid, thread->state + layout->native_id) ==
				    thread->native_id &&
			    (layout->inner_frame == PYTHON_NO_FIELD
				     ? frame
				     : read_word(&tid, frame + layout->inner_frame)))
				return true;
		}
	}
	thread->state = 0;
	return false;
}

static struct python_thread *get_thread(struct python_stacks *python, int tid, uint64_t serial)
{
	struct hash_probe probe;

	if (python->thread_count == MAX_THREADS) {
		hash_index_free(&python->thread_index);
		python->thread_count = 0;
	}
	probe = hash_index_probe(&python->thread_index, hash_word(serial, (uint64_t)tid));
	while (hash_probe_next(&probe))
		if (python->threads[probe.item].tid == tid &&
		    python->threads[probe.item].process_serial == serial)
			return &python->threads[probe.item].thread;
	hash_probe_insert(&probe, python->thread_count);
	*ARRAY_PUSH(python->threads, python->thread_count) = (struct known_thread){ tid, serial };
	return &python->threads[python->thread_count - 1].thread;
}

static bool walk_now(struct python_stacks *python, int tid, uint64_t serial, uint64_t runtime,
		     const struct python_layout *layout, struct python_frames *frames)
{
	struct python_thread *thread = get_thread(python, tid, serial);

	if (thread->state && python_walk(thread, frames, read_word, &tid) && frames->count)
		return true;
	thread->layout = *layout;
	if (!find_state(tid, runtime, thread))
		return false;
	if (python->probe)
		python_probe_add_thread(python->probe, tid, thread);
	return python_walk(thread, frames, read_word, &tid);
}

static size_t put_utf8(uint32_t code, char *out)
{
	size_t size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;

	for (size_t i = size - 1; i > 0; i--, code >>= 6)
		out[i] = (char)(0x80 | (code & 0x3f));
	out[0] = (char)(size == 1 ? code : 0xf00 >> size | code);
	return size;
}

/* A compact string: its characters, of 1, 2 or 4 bytes, follow its head. NULL if it is gone. */
static char *read_name(int tid, const struct python_layout *layout, struct python_frame frame)
{
	uint64_t length = read_word(&tid, frame.name + STRING_LENGTH_AT);
	uint64_t state = read_word(&tid, frame.name + STRING_STATE_AT);
	size_t width = state >> 2 & 7, size = 0;
	size_t start = layout->text + (state & 0x40 ? 0 : layout->minor == 11 ? 24 : 16);
	char characters[4 * MAX_NAME_CHARACTERS], text[4 * MAX_NAME_CHARACTERS];

	if (!(state & 0x20) || !length || length > MAX_NAME_CHARACTERS || !width || width > 4 ||
	    task_read_memory(tid, frame.name + start, characters, length * width) !=
		    length * width ||
	    read_word(&tid, frame.code + layout->qualified_name) != frame.name)
		return NULL;
	for (size_t i = 0; i < length; i++) {
		uint32_t code = 0;

		memcpy(&code, characters + i * width, width);
		size += put_utf8(code & 0x1fffff, text + size);
	}
	return xstrndup(text, size);
}

static void forget_codes(struct python_stacks *python)
{
	while (python->code_count)
		free(python->codes[--python->code_count].name);
	hash_index_free(&python->code_index);
}

/* Addresses get reused, but hardly those of a code object and of its name together. */
static const char *name_of(struct python_stacks *python, const struct user_stack *stack,
			   uint64_t serial, const struct python_layout *layout,
			   struct python_frame frame)
{
	struct hash_probe probe;
	char *name;

	frame.code &= ~(uint64_t)PYTHON_ENTRY;
	if (python->code_count == MAX_CODES)
		forget_codes(python);
	probe = hash_index_probe(&python->code_index, hash_word(serial, frame.code));
	while (hash_probe_next(&probe)) {
		const struct known_code *code = &python->codes[probe.item];

		if (code->frame.code == frame.code && code->frame.name == frame.name &&
		    code->process_serial == serial)
			return code->name;
	}
	name = read_name(stack->tid, layout, frame);
	if (!name)
		name = read_name(stack->pid, layout, frame);
	if (!name)
		return UNNAMED;
	hash_probe_insert(&probe, python->code_count);
	*ARRAY_PUSH(python->codes, python->code_count) = (struct known_code){ frame, serial, name };
	return name;
}

struct merge {
	struct python_stacks *python;
	struct symbols *symbols;
	const struct user_stack *stack;
	const struct python_layout *layout;
	uint64_t serial;
	struct python_frames frames;
	size_t next; /* of those */
};

/* Adds the Python frames that one call of the interpreter runs. */
static void add_segment(struct merge *merge, struct unwound *out)
{
	while (merge->next < merge->frames.count) {
		struct python_frame frame = merge->frames.frames[merge->next++];
		bool is_entry = frame.code & PYTHON_ENTRY;

		if (!(is_entry && merge->layout->shim) && out->count < UNWIND_MAX_FRAMES)
			out->frames[out->count++] =
				symbols_locate_name(merge->symbols, CODE_PYTHON,
						    name_of(merge->python, merge->stack,
							    merge->serial, merge->layout, frame));
		if (is_entry)
			return;
	}
}

/* The innermost call may not have a frame yet, or any more, so whole stacks pair from the root. */
static void interleave(struct merge *merge, size_t calls, struct unwound *unwound)
{
	struct location native[UNWIND_MAX_FRAMES];
	size_t count = unwound->count, segments = 0;
	bool from_root = unwound->rooted && merge->frames.whole;

	for (size_t i = 0; i < merge->frames.count; i++)
		segments += merge->frames.frames[i].code & PYTHON_ENTRY;
	memcpy(native, unwound->frames, count * sizeof(*native));
	unwound->count = 0;
	for (size_t i = 0; i < count && unwound->count < UNWIND_MAX_FRAMES; i++) {
		if (interpreter_of(native[i])) {
			if (!from_root)
				add_segment(merge, unwound);
			for (; from_root && segments >= calls; segments--)
				add_segment(merge, unwound);
			calls--;
		}
		if (unwound->count < UNWIND_MAX_FRAMES)
			unwound->frames[unwound->count++] = native[i];
	}
	unwound->rooted &= merge->frames.whole && unwound->count < UNWIND_MAX_FRAMES;
}

void python_add_frames(struct python_stacks *python, struct symbols *symbols,
		       const struct user_stack *stack, uint64_t time_ns, struct unwound *unwound)
{
	const struct python_object *interpreter = NULL, *found;
	uint64_t runtime = 0, linked;
	struct merge merge;
	size_t calls = 0;

	for (size_t i = 0; i < unwound->count; i++) {
		if (!(found = interpreter_of(unwound->frames[i])))
			continue;
		if (!calls++ &&
		    elf_layout_address(&found->segments, unwound->frames[i].offset, &linked)) {
			interpreter = found;
			runtime = unwound->addresses[i] - linked + found->runtime;
		}
	}
	python->saw_unknown_version |= interpreter && !interpreter->layout;
	if (!interpreter || !interpreter->layout)
		return;
	merge.python = python;
	merge.symbols = symbols;
	merge.stack = stack;
	merge.layout = interpreter->layout;
	merge.serial = symbols_process_serial(symbols, stack->pid);
	merge.next = 0;
	if (!time_ns || !python->probe ||
	    !python_probe_take(python->probe, stack->tid, time_ns, &merge.frames)) {
		python->read_late |= time_ns != 0;
		if (!walk_now(python, stack->tid, merge.serial, runtime, merge.layout,
			      &merge.frames))
			return;
		unwound->read_late |= time_ns != 0;
	} else {
		python->read_in_time = true;
	}
	interleave(&merge, calls, unwound);
}

void python_stacks_clear(struct python_stacks *python)
{
	forget_codes(python);
	hash_index_free(&python->thread_index);
	free(python->codes);
	free(python->threads);
}
