#include "symbols/unwind.h"

#include <string.h>

#include "symbols/object.h"
#include "sys/task.h"

#define LATE_WINDOW_BYTES 32768
#define MAX_LATE_READS 64
#define MAX_SIGNAL_FRAMES 16

struct stack_memory {
	const struct user_stack *copy;
	uint64_t copy_start, window_start;
	size_t window_size;
	int late_reads;
	bool read_late;
	uint8_t window[LATE_WINDOW_BYTES];
};

uint64_t unwind_sample_mask(void)
{
	const struct unwind_arch *arch = unwind_arch_own();

	if (!arch)
		return 0;
	/* The general registers and the program counter; on POWER also the link register. */
	return arch->machine == EM_X86_64    ? 0xff01ff
	       : arch->machine == EM_AARCH64 ? (UINT64_C(1) << 33) - 1
					     : ((UINT64_C(1) << 33) - 1) | UINT64_C(1) << 36;
}

struct frame_registers unwind_sample_registers(const uint64_t *words)
{
	/* For each DWARF number, its place among ax bx cx dx si di bp sp ip r8 ... r15. */
	static const uint8_t x86_order[16] = {
		0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16
	};
	int machine = unwind_arch_own()->machine;
	size_t count = machine == EM_X86_64 ? 16 : 32;
	struct frame_registers registers = { words[machine == EM_X86_64 ? 8 : 32],
					     .known = (UINT64_C(1) << count) - 1 };

	for (size_t i = 0; i < count; i++)
		registers.values[i] = words[machine == EM_X86_64 ? x86_order[i] : i];
	if (machine == EM_PPC64) {
		registers.values[FRAME_LINK_REGISTER] = words[33];
		registers.known |= UINT64_C(1) << FRAME_LINK_REGISTER;
	}
	return registers;
}

static bool take_word(const uint8_t *bytes, uint64_t start, size_t size, uint64_t address,
		      uint64_t *word)
{
	if (size < sizeof(*word) || address - start > size - sizeof(*word))
		return false;
	memcpy(word, bytes + (address - start), sizeof(*word));
	return true;
}

static bool read_word(void *context, uint64_t address, uint64_t *word)
{
	struct stack_memory *memory = context;
	const struct user_stack *copy = memory->copy;
	uint64_t copy_end = memory->copy_start + copy->size;

	if (take_word(copy->bytes, memory->copy_start, copy->size, address, word) ||
	    take_word(memory->window, memory->window_start, memory->window_size, address, word))
		return true;
	if (memory->late_reads++ >= MAX_LATE_READS)
		return false;
	/* The kernel's copy stops at a page that was never touched. Reading it maps it for good. */
	for (uint64_t hole = copy_end;
	     memory->late_reads == 1 && hole < address && address - memory->copy_start < UINT16_MAX;
	     hole += LATE_WINDOW_BYTES)
		task_read_memory(copy->tid, hole, memory->window, LATE_WINDOW_BYTES);
	memory->window_start = address;
	memory->window_size =
		task_read_memory(copy->tid, address, memory->window, LATE_WINDOW_BYTES);
	memory->read_late |= memory->window_size >= sizeof(*word);
	return take_word(memory->window, address, memory->window_size, address, word);
}

static enum unwind_step step_without_rule(const struct unwind_arch *arch, struct object *object,
					  bool follows_call, struct frame_registers *registers,
					  const struct stack_reader *reader)
{
	enum unwind_step step;

	if (arch->machine == EM_AARCH64 && follows_call && strcmp(object->name, OBJECT_VDSO) == 0)
		return arm64_signal_step(registers, reader);
	step = frame_pointer_step(arch, registers, reader);
	/* Elsewhere, a register that happens to be 0 would pass for the end of the chain. */
	return step == STEP_ROOT && !cfi_is_go(object->cfi) && arch->machine != EM_PPC64
		       ? STEP_FAILED
		       : step;
}

void unwind_stack(struct symbols *symbols, const struct unwind_arch *arch,
		  const struct user_stack *stack, struct unwound *out)
{
	struct frame_registers registers = stack->registers;
	struct stack_memory memory;
	struct stack_reader reader = { read_word, &memory };
	enum unwind_step step = STEP_INTERRUPTED;
	bool by_rule = false;
	int signal_frames = 0;

	memset(&memory, 0, offsetof(struct stack_memory, window));
	memory.copy = stack;
	memory.copy_start = registers.values[arch->sp];
	out->count = 0;
	out->rooted = false;
	while (out->count < UNWIND_MAX_FRAMES) {
		bool follows_call = step == STEP_CALLER;
		uint64_t sp = registers.values[arch->sp];
		struct location at;

		if (follows_call && !registers.pc) {
			out->rooted = by_rule || cfi_is_go(out->frames[out->count - 1].object->cfi);
			break;
		}
		/* A return address can already belong to the next function, or the next rule. */
		if (!symbols_locate_exactly(symbols, stack->pid, stack->tid,
					    registers.pc - follows_call, &at) &&
		    out->count)
			break;
		out->addresses[out->count] = registers.pc - follows_call;
		out->frames[out->count++] = at;
		step = cfi_step(object_cfi(at.object), arch, at.offset, &registers, &reader);
		if (step == STEP_NO_RULE && !follows_call)
			step = go_leaf_step(at.object->cfi, arch, at.offset, &registers, &reader);
		by_rule = step != STEP_NO_RULE;
		if (!by_rule)
			step = step_without_rule(arch, at.object, follows_call, &registers,
						 &reader);
		out->rooted = step == STEP_ROOT;
		if (step == STEP_ROOT || step == STEP_FAILED)
			break;
		/* Only a leaf has no frame, and only a signal leads to another stack. */
		if (step == STEP_INTERRUPTED ? ++signal_frames > MAX_SIGNAL_FRAMES
					     : registers.values[arch->sp] < sp + follows_call)
			break;
	}
	out->read_late = memory.read_late;
}
