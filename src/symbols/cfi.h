#ifndef PMTOP_SYMBOLS_CFI_H
#define PMTOP_SYMBOLS_CFI_H

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

/* One step of unwinding, by an object's `.eh_frame` as libdw reads it. */

#define FRAME_REGISTERS 33 /* by DWARF number; the last stands for POWER's link register */
#define FRAME_LINK_REGISTER 32

/* What the unwinder needs to know of an architecture, in DWARF numbers. */
struct unwind_arch {
	int machine;
	uint8_t sp, fp;
	uint8_t second_fp; /* another saved register that a frame's address can depend on */
	uint8_t link;	   /* holds the return address at a function's entry; 0 on x86 */
	uint64_t address_mask;
};

/* NULL for a processor that pmtop cannot unwind. */
const struct unwind_arch *unwind_arch_of(int machine);
const struct unwind_arch *unwind_arch_own(void);

struct frame_registers {
	uint64_t pc;
	uint64_t values[FRAME_REGISTERS];
	uint64_t known; /* a bit for each */
};

/* Reads one word of the target's stack. */
struct stack_reader {
	bool (*read)(void *context, uint64_t address, uint64_t *word);
	void *context;
};

enum unwind_step {
	STEP_CALLER,
	STEP_INTERRUPTED, /* a signal frame: the new pc was about to run, and follows no call */
	STEP_ROOT,
	STEP_NO_RULE,
	STEP_FAILED,
};

struct cfi;

/* Takes over `elf`, which may be NULL, and `image`, which is freed after it. */
struct cfi *cfi_new(Elf *elf, char *image);
void cfi_free(struct cfi *cfi);
size_t cfi_bytes(const struct cfi *cfi);
/* Whether its code is Go's, whose stacks end at a frame pointer of 0. */
bool cfi_is_go(const struct cfi *cfi);

/* Turns the registers of a frame at this offset in the file into its caller's. */
enum unwind_step cfi_step(struct cfi *cfi, const struct unwind_arch *arch, uint64_t offset,
			  struct frame_registers *registers, const struct stack_reader *stack);
/* The same for an innermost Go function that has no frame of its own there; else STEP_NO_RULE. */
enum unwind_step go_leaf_step(const struct cfi *cfi, const struct unwind_arch *arch,
			      uint64_t offset, struct frame_registers *registers,
			      const struct stack_reader *stack);

/* The same for code without rules. */
enum unwind_step frame_pointer_step(const struct unwind_arch *arch,
				    struct frame_registers *registers,
				    const struct stack_reader *stack);
/* The same for arm64's signal trampoline, which has none. */
enum unwind_step arm64_signal_step(struct frame_registers *registers,
				   const struct stack_reader *stack);

#endif
