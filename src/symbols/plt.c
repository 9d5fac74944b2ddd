/* Names the stubs through which a program calls its libraries, as `memcpy@plt`. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "symbols/elf_file.h"
#include "symbols/symbols.h"

#define MAX_STUB_BYTES ((size_t)4 << 20)

/* An entry of the global offset table, and what the loader puts there. */
struct slot {
	uint64_t address;
	const char *name;
};

static int compare_slots(const void *a, const void *b)
{
	uint64_t first = ((const struct slot *)a)->address;
	uint64_t second = ((const struct slot *)b)->address;

	return (first > second) - (first < second);
}

static size_t list_slots(Elf *elf, struct slot **slots)
{
	GElf_Shdr header, symbols_header;
	Elf_Data *symbols = elf_file_read(elf_file_next(elf, NULL, SHT_DYNSYM, &symbols_header),
					  ELF_MAX_SECTION_BYTES);
	Elf_Scn *section = NULL;
	size_t count = 0;

	for (int tables = 0;
	     symbols && tables < 4 && (section = elf_file_next(elf, section, SHT_RELA, &header));
	     tables++) {
		Elf_Data *entries = elf_file_read(section, ELF_MAX_SECTION_BYTES);
		GElf_Rela entry;
		GElf_Sym symbol;

		for (int i = 0; entries && gelf_getrela(entries, i, &entry); i++)
			if (GELF_R_SYM(entry.r_info) &&
			    gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol))
				*ARRAY_PUSH(*slots, count) =
					(struct slot){ entry.r_offset,
						       elf_strptr(elf, symbols_header.sh_link,
								  symbol.st_name) };
	}
	if (count)
		qsort(*slots, count, sizeof(**slots), compare_slots);
	return count;
}

/* The slot that a stub jumps through, or 0. Linkers order stubs as they please. */
static uint64_t slot_of_stub(int machine, const uint8_t *code, size_t size, uint64_t address)
{
	uint32_t page, load;
	int32_t distance;

	for (size_t at = 0; machine == EM_X86_64 && at + 6 <= size; at++) {
		if (code[at] == 0xff && code[at + 1] == 0x25) {
			memcpy(&distance, code + at + 2, 4);
			return address + at + 6 + (uint64_t)(int64_t)distance;
		}
	}
	if (machine != EM_AARCH64 || size < 8)
		return 0;
	memcpy(&page, code, 4);
	memcpy(&load, code + 4, 4);
	/* adrp x16, then ldr x17, [x16, #offset] */
	if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return 0;
	distance = (int32_t)(((page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3)) << 11) >> 11;
	return (address & ~UINT64_C(0xfff)) + (uint64_t)((int64_t)distance * 4096) +
	       (uint64_t)(load >> 10 & 0xfff) * 8;
}

void symbols_add_plt_stubs(Elf *elf, const struct elf_layout *layout, struct symtab *table)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got" };
	struct slot *slots = NULL;
	size_t count = list_slots(elf, &slots);
	GElf_Ehdr file;

	for (size_t i = 0; count && i < ARRAY_SIZE(sections) && gelf_getehdr(elf, &file); i++) {
		GElf_Shdr header;
		const Elf_Data *code =
			elf_file_read(elf_file_section(elf, sections[i], &header), MAX_STUB_BYTES);
		uint32_t size = code && header.sh_entsize == 8 ? 8 : 16;

		for (size_t at = 0; code && at + size <= code->d_size; at += size) {
			struct slot wanted = { slot_of_stub(file.e_machine,
							    (const uint8_t *)code->d_buf + at, size,
							    header.sh_addr + at) };
			const struct slot *slot =
				bsearch(&wanted, slots, count, sizeof(*slots), compare_slots);
			struct symbol symbol = { .size = size };
			char name[SYMBOL_NAME_SIZE];

			if (slot && slot->name &&
			    symbols_file_offset(layout->segments, layout->count,
						header.sh_addr + at, &symbol.start)) {
				snprintf(name, sizeof(name), "%.8000s@plt", slot->name);
				symtab_add(table, symbol, name, strlen(name));
			}
		}
	}
	free(slots);
}
