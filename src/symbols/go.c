/* A stripped Go program still names its functions, in the table that its tracebacks use. */

#include <string.h>

#include "symbols/elf_file.h"
#include "symbols/symbols.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1

/* In a function's record. */
#define FRAME_SIZES_AT 16

struct function_entry {
	uint32_t start, record, next_start;
};

struct table_header {
	uint32_t magic;
	uint8_t unused[2], instruction_bytes, pointer_bytes;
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

static bool read_header(Elf *elf, const Elf_Data *data, struct table_header *header)
{
	GElf_Shdr text;

	if (!data || !read_at(data, 0, header, sizeof(*header)) || header->pointer_bytes != 8 ||
	    (header->magic != MAGIC_GO_1_18 && header->magic != MAGIC_GO_1_20))
		return false;
	/* Where the loader relocates that field, it is 0 in the file. */
	if (!header->text_start && elf_file_section(elf, ".text", &text))
		header->text_start = text.sh_addr;
	return true;
}

static uint32_t read_varint(const Elf_Data *data, uint64_t *at)
{
	uint32_t number = 0;
	uint8_t byte = 0x80;

	for (int shift = 0; byte & 0x80 && shift < 32 && read_at(data, (*at)++, &byte, 1);
	     shift += 7)
		number |= (uint32_t)(byte & 0x7f) << shift;
	return number;
}

int64_t symbols_go_frame_size(Elf *elf, const Elf_Data *table, uint64_t address)
{
	struct function_entry entry = { 0 };
	struct table_header header;
	uint64_t low = 0, high, at;
	uint32_t sizes_at;
	int64_t size = -1;

	if (!read_header(elf, table, &header))
		return -1;
	address -= header.text_start;
	for (high = header.function_count; address < entry.start || address >= entry.next_start;) {
		uint64_t middle = low + (high - low) / 2;

		if (low >= high ||
		    !read_at(table, header.functions + 8 * middle, &entry, sizeof(entry)))
			return -1;
		if (address < entry.start)
			high = middle;
		else
			low = middle + 1;
	}
	if (!read_at(table, header.functions + entry.record + FRAME_SIZES_AT, &sizes_at, 4) ||
	    !sizes_at)
		return -1;
	/* Pairs of a change of the size, in zigzag form, and for how many instructions it holds. */
	at = header.pc_tables + sizes_at;
	for (uint64_t end = entry.start; end <= address;) {
		uint32_t change = read_varint(table, &at);
		uint64_t length = (uint64_t)read_varint(table, &at) * header.instruction_bytes;

		if (!change || !length)
			return -1;
		size += change & 1 ? -(int64_t)(change / 2) - 1 : change / 2;
		end += length;
	}
	return size;
}

void symbols_add_go_functions(Elf *elf, const struct elf_layout *layout, struct symtab *table)
{
	const Elf_Data *data = elf_file_read(symbols_find_go_table(elf), ELF_MAX_SECTION_BYTES);
	struct table_header header;

	if (!read_header(elf, data, &header))
		return;
	for (uint64_t i = 0; i < header.function_count; i++) {
		struct function_entry entry;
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
