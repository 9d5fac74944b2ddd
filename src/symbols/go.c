/* A stripped Go program still names its functions, in the table that its tracebacks use. */

#include <string.h>

#include "symbols/elf_file.h"
#include "symbols/symbols.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

struct table_header {
	uint32_t magic;
	uint8_t unused[3], pointer_bytes;
	uint64_t function_count, file_count, text_start, names, units, files, pc_tables, functions;
};

static bool read_at(const Elf_Data *data, uint64_t offset, void *out, size_t size)
{
	if (offset > data->d_size || size > data->d_size - offset)
		return false;
	memcpy(out, (const char *)data->d_buf + offset, size);
	return true;
}

Elf_Scn *symbols_find_go_table(Elf *elf)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(elf, ".gopclntab", &header);

	return section ? section : elf_file_section(elf, ".data.rel.ro.gopclntab", &header);
}

void symbols_add_go_functions(Elf *elf, const struct elf_layout *layout, struct symtab *table)
{
	const Elf_Data *data = elf_file_read(symbols_find_go_table(elf), ELF_MAX_SECTION_BYTES);
	struct table_header header;
	GElf_Shdr text;

	if (!data || !read_at(data, 0, &header, sizeof(header)) || header.pointer_bytes != 8 ||
	    (header.magic != MAGIC_GO_1_18 && header.magic != MAGIC_GO_1_20))
		return;
	/* Where the loader relocates that field, it is 0 in the file. */
	if (!header.text_start && elf_file_section(elf, ".text", &text))
		header.text_start = text.sh_addr;
	for (uint64_t i = 0; i < header.function_count; i++) {
		struct {
			uint32_t start, record, next_start;
		} entry;
		struct symbol symbol = { .rank = 1 };
		const char *name;
		uint32_t name_offset;
		uint64_t at;

		if (!read_at(data, header.functions + 8 * i, &entry, sizeof(entry)) ||
		    !read_at(data, header.functions + entry.record + 4, &name_offset, 4) ||
		    (at = header.names + name_offset) >= data->d_size)
			return;
		name = (const char *)data->d_buf + at;
		at = data->d_size - at;
		symbol.size = entry.next_start - entry.start;
		if (entry.next_start > entry.start &&
		    symbols_file_offset(layout->segments, layout->count,
					header.text_start + entry.start, &symbol.start) &&
		    !symtab_add(table, symbol, name,
				strnlen(name, at < SYMBOL_NAME_SIZE ? at : SYMBOL_NAME_SIZE)))
			return;
	}
}
