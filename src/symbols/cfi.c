#include "symbols/cfi.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "symbols/elf_file.h"

#define MAX_RULES 65536
/* Rules are found by the block of code that they are for, as one mostly holds for all of it. */
#define RULE_BLOCK_BYTES 256
#define MAX_OPERANDS 16
#define POWER_LINK_COLUMN 65
/* The dynamic loader's entry code has no rule that says that it is the root. */
#define ENTRY_CODE_BYTES 128
/* From the stack pointer to the saved x0, past the siginfo and the head of the ucontext. */
#define ARM64_SIGNAL_REGISTERS 312

enum saved_register {
	SAVED_RETURN,
	SAVED_FP,
	SAVED_SECOND_FP,
	SAVED_COUNT
};

/* Nearly all rules are a register plus an offset; libdw is asked anew for the others. */
struct rule {
	uint64_t start, end; /* offsets for which it is known to hold */
	enum {
		RULE_NONE,
		RULE_ROOT,
		RULE_SIMPLE,
		RULE_EXPRESSION
	} kind;
	uint8_t base; /* of the frame's address */
	int32_t distance;
	struct place {
		enum {
			IN_REGISTER,
			ON_STACK
		} where;
		int32_t number; /* that register, or the distance from the frame's address */
	} places[SAVED_COUNT];
};

struct cfi {
	Elf *elf;
	char *image;
	Dwarf_CFI *table;
	struct elf_layout layout;
	uint64_t entry;
	size_t table_bytes;
	int machine;
	const Elf_Data *go_table;
	struct rule *rules;
	size_t rule_count;
	struct hash_index index;
};

static const struct unwind_arch architectures[] = {
	{ EM_X86_64, 7, 6, 3, 0, UINT64_MAX },
	/* Pointer authentication signs a return address in its top bits. */
	{ EM_AARCH64, 31, 29, 19, 30, (UINT64_C(1) << 48) - 1 },
	{ EM_PPC64, 1, 31, 30, FRAME_LINK_REGISTER, UINT64_MAX },
};

const struct unwind_arch *unwind_arch_of(int machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (architectures[i].machine == machine)
			return &architectures[i];
	return NULL;
}

const struct unwind_arch *unwind_arch_own(void)
{
#if defined(__x86_64__)
	return unwind_arch_of(EM_X86_64);
#elif defined(__aarch64__)
	return unwind_arch_of(EM_AARCH64);
#elif defined(__powerpc64__)
	return unwind_arch_of(EM_PPC64);
#else
	return NULL;
#endif
}

struct cfi *cfi_new(Elf *elf, char *image)
{
	struct cfi *cfi = xcalloc(1, sizeof(*cfi));
	GElf_Shdr header;
	GElf_Ehdr file;

	cfi->elf = elf;
	cfi->image = image;
	if (!elf || !gelf_getehdr(elf, &file))
		return cfi;
	cfi->machine = file.e_machine;
	cfi->entry = file.e_entry;
	cfi->go_table = elf_file_read(symbols_find_go_table(elf), ELF_MAX_SECTION_BYTES);
	cfi->table_bytes = cfi->go_table ? cfi->go_table->d_size : 0;
	elf_file_layout(elf, &cfi->layout);
	if (elf_file_section(elf, ".eh_frame", &header) &&
	    header.sh_size <= ELF_MAX_SECTION_BYTES) {
		cfi->table = dwarf_getcfi_elf(elf);
		cfi->table_bytes += header.sh_size;
	}
	return cfi;
}

void cfi_free(struct cfi *cfi)
{
	if (!cfi)
		return;
	if (cfi->table)
		dwarf_cfi_end(cfi->table);
	elf_end(cfi->elf);
	hash_index_free(&cfi->index);
	free(cfi->rules);
	free(cfi->image);
	free(cfi);
}

size_t cfi_bytes(const struct cfi *cfi)
{
	return cfi ? cfi->table_bytes + cfi->rule_count * 2 * sizeof(*cfi->rules) : 0;
}

bool cfi_is_go(const struct cfi *cfi)
{
	return cfi && cfi->go_table;
}

static uint64_t own_number(uint64_t column)
{
	return column == POWER_LINK_COLUMN    ? FRAME_LINK_REGISTER
	       : column < FRAME_LINK_REGISTER ? column
					      : FRAME_REGISTERS;
}

static bool get(const struct frame_registers *registers, uint64_t number, uint64_t *value)
{
	if (number >= FRAME_REGISTERS || !(registers->known >> number & 1))
		return false;
	*value = registers->values[number];
	return true;
}

static void set(struct frame_registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= UINT64_C(1) << number;
}

static bool combine(uint8_t operation, uint64_t a, uint64_t b, uint64_t *result)
{
	switch (operation) {
	case DW_OP_plus:
		*result = a + b;
		return true;
	case DW_OP_minus:
		*result = a - b;
		return true;
	case DW_OP_mul:
		*result = a * b;
		return true;
	case DW_OP_and:
		*result = a & b;
		return true;
	case DW_OP_shl:
		*result = b < 64 ? a << b : 0;
		return true;
	case DW_OP_ge:
		*result = (int64_t)a >= (int64_t)b;
		return true;
	default:
		return false;
	}
}

struct evaluation {
	const struct unwind_arch *arch;
	const struct frame_registers *registers;
	const struct stack_reader *stack;
	uint64_t frame_address;
};

static bool get_column(const struct evaluation *evaluation, uint64_t column, uint64_t *value)
{
	if (evaluation->arch->machine != EM_X86_64 || column != 16)
		return get(evaluation->registers, own_number(column), value);
	*value = evaluation->registers->pc;
	return true;
}

/* The operations that compilers and C libraries put in rules. None of them jumps. */
static bool evaluate(const struct evaluation *evaluation, const Dwarf_Op *steps, size_t count,
		     bool is_address, uint64_t *result)
{
	const struct stack_reader *stack = evaluation->stack;
	uint64_t operands[MAX_OPERANDS];
	size_t depth = 0;

	for (const Dwarf_Op *step = steps; step < steps + count; step++) {
		uint8_t atom = step->atom;
		uint64_t value = 0;
		bool fine = true;

		if (atom == DW_OP_stack_value) {
			is_address = false;
			continue;
		}
		if (atom == DW_OP_call_frame_cfa) {
			value = evaluation->frame_address;
		} else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
			value = atom - DW_OP_lit0;
		} else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
			value = step->number;
		} else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
			fine = get_column(evaluation, atom - DW_OP_breg0, &value);
			value += step->number;
		} else if (atom == DW_OP_bregx || atom == DW_OP_regx) {
			fine = get_column(evaluation, step->number, &value);
			value += atom == DW_OP_bregx ? step->number2 : 0;
			is_address &= atom == DW_OP_bregx;
		} else if (atom == DW_OP_plus_uconst && depth) {
			value = operands[--depth] + step->number;
		} else if (atom == DW_OP_deref && depth) {
			fine = stack->read(stack->context, operands[--depth], &value);
		} else if (depth >= 2) {
			depth -= 2;
			fine = combine(atom, operands[depth], operands[depth + 1], &value);
		} else {
			fine = false;
		}
		if (!fine || depth == MAX_OPERANDS)
			return false;
		operands[depth++] = value;
	}
	if (depth)
		*result = operands[depth - 1];
	return depth && (!is_address || stack->read(stack->context, *result, result));
}

static Dwarf_Frame *find_frame(const struct cfi *cfi, uint64_t offset)
{
	Dwarf_Frame *frame;
	uint64_t address;

	return cfi->table && elf_layout_address(&cfi->layout, offset, &address) &&
			       !dwarf_cfi_addrframe(cfi->table, address, &frame)
		       ? frame
		       : NULL;
}

static int column_of(const struct unwind_arch *arch, Dwarf_Frame *frame, enum saved_register saved)
{
	return saved == SAVED_RETURN ? dwarf_frame_info(frame, NULL, NULL, NULL)
	       : saved == SAVED_FP   ? arch->fp
				     : arch->second_fp;
}

static void simplify(const struct unwind_arch *arch, Dwarf_Frame *frame, struct rule *rule)
{
	Dwarf_Op room[3], *steps;
	bool is_signal = false;
	size_t count;

	rule->kind = RULE_EXPRESSION;
	if (dwarf_frame_info(frame, NULL, NULL, &is_signal) < 0 || is_signal)
		return;
	for (int saved = 0; saved < SAVED_COUNT; saved++) {
		int column = column_of(arch, frame, saved);
		struct place *place = &rule->places[saved];

		if (dwarf_frame_register(frame, column, room, &steps, &count))
			return;
		if (!count && steps && saved == SAVED_RETURN) {
			rule->kind = RULE_ROOT;
			return;
		}
		if (!count || (count == 1 && steps->atom == DW_OP_regx))
			*place = (struct place){ IN_REGISTER,
						 (int32_t)own_number(count ? steps->number
									   : (uint64_t)column) };
		else if (steps->atom == DW_OP_call_frame_cfa &&
			 (count == 1 || (count == 2 && steps[1].atom == DW_OP_plus_uconst)))
			*place = (struct place){ ON_STACK,
						 count == 1 ? 0 : (int32_t)steps[1].number };
		else
			return;
	}
	if (dwarf_frame_cfa(frame, &steps, &count) || count != 1 || steps->atom != DW_OP_bregx)
		return;
	rule->kind = RULE_SIMPLE;
	rule->base = (uint8_t)own_number(steps->number);
	rule->distance = (int32_t)steps->number2;
}

/* Only the end of libdw's range is used: its start is stale after DW_CFA_restore_state. */
static struct rule read_rule(const struct cfi *cfi, const struct unwind_arch *arch, uint64_t offset)
{
	struct rule rule = { offset, offset + 1, RULE_NONE };
	Dwarf_Frame *frame = find_frame(cfi, offset);
	Dwarf_Addr end = 0;
	uint64_t address;

	if (!elf_layout_address(&cfi->layout, offset, &address))
		return rule;
	if (frame)
		simplify(arch, frame, &rule);
	else if (cfi->entry && address - cfi->entry < ENTRY_CODE_BYTES)
		rule.kind = RULE_ROOT;
	if (frame && dwarf_frame_info(frame, NULL, &end, NULL) >= 0 && end > address)
		rule.end = offset + (end - address);
	free(frame);
	return rule;
}

static const struct rule *find_rule(struct cfi *cfi, const struct unwind_arch *arch,
				    uint64_t offset)
{
	struct hash_probe probe;
	struct rule rule;

	if (cfi->rule_count == MAX_RULES) {
		hash_index_free(&cfi->index);
		cfi->rule_count = 0;
	}
	probe = hash_index_probe(&cfi->index, hash_word(0, offset / RULE_BLOCK_BYTES));
	while (hash_probe_next(&probe))
		if (offset >= cfi->rules[probe.item].start && offset < cfi->rules[probe.item].end)
			return &cfi->rules[probe.item];
	rule = read_rule(cfi, arch, offset);
	probe = hash_index_probe(&cfi->index, hash_word(0, offset / RULE_BLOCK_BYTES));
	while (hash_probe_next(&probe))
		if (cfi->rules[probe.item].end == rule.end)
			return memcpy(&cfi->rules[probe.item], &rule, sizeof(rule));
	hash_probe_insert(&probe, cfi->rule_count);
	return memcpy(ARRAY_PUSH(cfi->rules, cfi->rule_count), &rule, sizeof(rule));
}

static enum unwind_step finish(const struct unwind_arch *arch, struct frame_registers *registers,
			       uint64_t frame_address, const uint64_t *saved, unsigned found)
{
	if (!(found & 1U << SAVED_RETURN))
		return STEP_FAILED;
	registers->known = 0;
	registers->pc = saved[SAVED_RETURN] & arch->address_mask;
	set(registers, arch->sp, frame_address);
	if (found & 1U << SAVED_FP)
		set(registers, arch->fp, saved[SAVED_FP]);
	if (found & 1U << SAVED_SECOND_FP)
		set(registers, arch->second_fp, saved[SAVED_SECOND_FP]);
	return STEP_CALLER;
}

static enum unwind_step step_simply(const struct unwind_arch *arch, const struct rule *rule,
				    struct frame_registers *registers,
				    const struct stack_reader *stack)
{
	const uint8_t numbers[SAVED_COUNT] = { arch->link, arch->fp, arch->second_fp };
	uint64_t frame_address, saved[SAVED_COUNT] = { 0 };
	unsigned found = 0;

	if (!get(registers, rule->base, &frame_address))
		return STEP_FAILED;
	frame_address += (uint64_t)(int64_t)rule->distance;
	for (int i = 0; i < SAVED_COUNT; i++) {
		const struct place *place = &rule->places[i];
		uint64_t slot = frame_address + (uint64_t)(int64_t)place->number;

		if (place->where == IN_REGISTER)
			found |= (unsigned)get(registers, (uint64_t)place->number, &saved[i]) << i;
		/* A slot below the stack pointer has been popped, so the register has it. */
		else if (slot < registers->values[arch->sp] && numbers[i])
			found |= (unsigned)get(registers, numbers[i], &saved[i]) << i;
		else
			found |= (unsigned)stack->read(stack->context, slot, &saved[i]) << i;
	}
	return finish(arch, registers, frame_address, saved, found);
}

static bool evaluate_column(const struct evaluation *evaluation, Dwarf_Frame *frame, int column,
			    uint64_t *value)
{
	Dwarf_Op room[3], *steps;
	size_t count;

	if (column < 0 || dwarf_frame_register(frame, column, room, &steps, &count))
		return false;
	return count ? evaluate(evaluation, steps, count, true, value)
		     : get(evaluation->registers, own_number((uint64_t)column), value);
}

static enum unwind_step step_by_expression(const struct unwind_arch *arch, Dwarf_Frame *frame,
					   struct frame_registers *registers,
					   const struct stack_reader *stack)
{
	struct frame_registers before = *registers;
	struct evaluation evaluation = { arch, &before, stack };
	uint64_t saved[SAVED_COUNT] = { 0 }, value;
	bool is_signal = false;
	unsigned found = 0;
	Dwarf_Op *steps;
	size_t count;

	if (dwarf_frame_info(frame, NULL, NULL, &is_signal) < 0 ||
	    dwarf_frame_cfa(frame, &steps, &count) ||
	    !evaluate(&evaluation, steps, count, false, &value))
		return STEP_FAILED;
	evaluation.frame_address = value;
	for (int i = 0; i < SAVED_COUNT; i++)
		found |= (unsigned)evaluate_column(&evaluation, frame, column_of(arch, frame, i),
						   &saved[i])
			 << i;
	if (finish(arch, registers, evaluation.frame_address, saved, found) == STEP_FAILED)
		return STEP_FAILED;
	/* A signal can come at any instruction, whose rule may need any register. */
	for (unsigned i = 0; is_signal && i < (arch->link ? FRAME_REGISTERS : 16); i++)
		if (i != arch->sp &&
		    evaluate_column(&evaluation, frame,
				    i == FRAME_LINK_REGISTER ? POWER_LINK_COLUMN : (int)i, &value))
			set(registers, i, value);
	return is_signal ? STEP_INTERRUPTED : STEP_CALLER;
}

enum unwind_step cfi_step(struct cfi *cfi, const struct unwind_arch *arch, uint64_t offset,
			  struct frame_registers *registers, const struct stack_reader *stack)
{
	const struct rule *rule =
		cfi && cfi->machine == arch->machine ? find_rule(cfi, arch, offset) : NULL;
	enum unwind_step step;
	Dwarf_Frame *frame;

	if (!rule || rule->kind == RULE_NONE)
		return STEP_NO_RULE;
	if (rule->kind != RULE_EXPRESSION)
		return rule->kind == RULE_ROOT ? STEP_ROOT
					       : step_simply(arch, rule, registers, stack);
	frame = find_frame(cfi, offset);
	step = frame ? step_by_expression(arch, frame, registers, stack) : STEP_FAILED;
	free(frame);
	return step;
}

enum unwind_step go_leaf_step(const struct cfi *cfi, const struct unwind_arch *arch,
			      uint64_t offset, struct frame_registers *registers,
			      const struct stack_reader *stack)
{
	uint64_t address, sp = registers->values[arch->sp], saved[SAVED_COUNT] = { 0 };
	int64_t size = cfi_is_go(cfi) && elf_layout_address(&cfi->layout, offset, &address)
			       ? symbols_go_frame_size(cfi->elf, cfi->go_table, address)
			       : -1;

	if (size < 0 || !get(registers, arch->fp, &saved[SAVED_FP]))
		return STEP_NO_RULE;
	/* On x86, a frame pointer that lies above the frame is still the caller's. */
	if (arch->link ? size || !get(registers, arch->link, &saved[SAVED_RETURN])
		       : saved[SAVED_FP] <= sp + size ||
				 !stack->read(stack->context, sp + size, &saved[SAVED_RETURN]))
		return STEP_NO_RULE;
	return finish(arch, registers, arch->link ? sp : sp + size + 8, saved,
		      1U << SAVED_RETURN | 1U << SAVED_FP);
}

enum unwind_step frame_pointer_step(const struct unwind_arch *arch,
				    struct frame_registers *registers,
				    const struct stack_reader *stack)
{
	uint64_t link, next, saved[SAVED_COUNT] = { 0 };
	bool back_chain = arch->machine == EM_PPC64;

	if (!get(registers, back_chain ? arch->sp : arch->fp, &link))
		return STEP_FAILED;
	if (!link)
		return STEP_ROOT;
	if (link < registers->values[arch->sp] || link % 8 ||
	    !stack->read(stack->context, link, &next))
		return STEP_FAILED;
	if (back_chain && !next)
		return STEP_ROOT;
	if (!stack->read(stack->context, back_chain ? next + 16 : link + 8, &saved[SAVED_RETURN]))
		return STEP_FAILED;
	saved[SAVED_FP] = next;
	return finish(arch, registers, back_chain ? next : link + 16, saved,
		      1U << SAVED_RETURN | (unsigned)!back_chain << SAVED_FP);
}

enum unwind_step arm64_signal_step(struct frame_registers *registers,
				   const struct stack_reader *stack)
{
	uint64_t saved = registers->values[31] + ARM64_SIGNAL_REGISTERS, value;

	for (unsigned i = 0; i < 32; i++) {
		if (!stack->read(stack->context, saved + UINT64_C(8) * i, &value))
			return STEP_FAILED;
		set(registers, i, value);
	}
	return stack->read(stack->context, saved + UINT64_C(8) * 32, &registers->pc)
		       ? STEP_INTERRUPTED
		       : STEP_FAILED;
}
