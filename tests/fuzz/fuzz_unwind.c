/*
 * The input is a stack, and also a list of bytes to damage in a real library's unwinding rules.
 * Each architecture's walker then steps through it from some place in that library.
 */

#include <dlfcn.h>
#include <gelf.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "fuzz/fuzz.h"
#include "symbols/cfi.h"

#define STACK_START 0x7000000
#define MAX_STEPS 64

struct stack {
	const uint8_t *bytes;
	size_t size;
};

static char library[1 << 22];
static size_t library_size, rules_start, rules_size;

static void load_library(void)
{
	Dl_info found;
	FILE *file;
	Elf *elf;
	GElf_Shdr header;
	size_t names;

	fuzz_require(dladdr(dlsym(RTLD_DEFAULT, "elf_version"), &found));
	file = fopen(found.dli_fname, "r");
	fuzz_require(file);
	library_size = fread(library, 1, sizeof(library), file);
	fclose(file);
	elf_version(EV_CURRENT);
	elf = elf_memory(library, library_size);
	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (strncmp(elf_strptr(elf, names, gelf_getshdr(section, &header)->sh_name),
			    ".eh_frame", 9) != 0)
			continue;
		rules_start = rules_start ? rules_start : header.sh_offset;
		rules_size = header.sh_offset + header.sh_size - rules_start;
	}
	elf_end(elf);
	fuzz_require(rules_size);
}

static bool read_word(void *context, uint64_t address, uint64_t *word)
{
	const struct stack *stack = context;

	if (address - STACK_START > stack->size - sizeof(*word))
		return false;
	memcpy(word, stack->bytes + (address - STACK_START), sizeof(*word));
	return true;
}

static void walk(struct cfi *cfi, int machine, struct stack *stack)
{
	const struct unwind_arch *arch = unwind_arch_of(machine);
	struct frame_registers registers = { .known = ~UINT64_C(0) };
	struct stack_reader reader = { read_word, stack };

	read_word(stack, STACK_START, &registers.pc);
	for (int i = 0; i < FRAME_REGISTERS; i++)
		registers.values[i] = STACK_START + 8 * (stack->bytes[i % stack->size] % 8);
	for (int step = 0; step < MAX_STEPS; step++) {
		enum unwind_step result =
			cfi_step(cfi, arch, registers.pc % rules_start, &registers, &reader);

		if (result == STEP_NO_RULE)
			result = step % 2 ? arm64_signal_step(&registers, &reader)
					  : frame_pointer_step(arch, &registers, &reader);
		if (result > STEP_INTERRUPTED)
			return;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct stack stack = { data, size };
	struct cfi *cfi;
	char *image;

	if (!library_size)
		load_library();
	if (size < sizeof(uint64_t))
		return 0;
	image = memcpy(xcalloc(library_size, 1), library, library_size);
	for (size_t i = 0; i + 3 <= size; i += 3)
		image[rules_start + (data[i] | (size_t)data[i + 1] << 8) % rules_size] =
			(char)data[i + 2];
	cfi = cfi_new(elf_memory(image, library_size), image);
	walk(cfi, EM_X86_64, &stack);
	walk(cfi, EM_AARCH64, &stack);
	walk(cfi, EM_PPC64, &stack);
	cfi_free(cfi);
	return 0;
}
