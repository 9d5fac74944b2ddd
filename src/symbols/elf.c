/* Function names from ELF files. */

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <lzma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "symbols/elf_file.h"
#include "symbols/files.h"
#include "symbols/symbols.h"

#define MAX_MINI_DEBUG_BYTES ((size_t)64 << 20)

static bool describe_function(Elf *elf, const GElf_Sym *entry, const struct elf_layout *layout,
			      struct symbol *symbol)
{
	bool local = GELF_ST_BIND(entry->st_info) == STB_LOCAL;
	int type = GELF_ST_TYPE(entry->st_info);
	uint64_t size = entry->st_size;
	GElf_Shdr section;

	/* Assembly often leaves its entry points without a type or a size. */
	if (type != STT_FUNC && type != STT_GNU_IFUNC && (type != STT_NOTYPE || local))
		return false;
	if (!gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR) ||
	    entry->st_value - section.sh_addr >= section.sh_size)
		return false;
	*symbol = (struct symbol){ .open = size == 0, .rank = !local };
	if (symbol->open)
		size = section.sh_addr + section.sh_size - entry->st_value;
	symbol->size = size;
	return size <= UINT32_MAX && symbols_file_offset(layout->segments, layout->count,
							 entry->st_value, &symbol->start);
}

/* Static functions of different files can share a name, and would then share a row. */
static void number_namesakes(struct symtab *table, size_t first)
{
	struct hash_index index = { 0 };
	uint32_t *seen = xcalloc(table->count, sizeof(*seen));
	char name[SYMBOL_NAME_SIZE];

	hash_index_reserve(&index, table->count - first);
	/* Backwards, as global symbols come last and keep their names. */
	for (size_t i = table->count; i-- > first;) {
		struct symbol symbol = table->symbols[i];
		struct hash_probe probe =
			hash_index_probe(&index, hash_text(0, table->names + symbol.name));
		bool found = false;

		while (!found && hash_probe_next(&probe))
			found = strcmp(table->names + table->symbols[probe.item].name,
				       table->names + symbol.name) == 0;
		if (!found)
			hash_probe_insert(&probe, i);
		if (!found || symbol.rank & 1 || table->symbols[probe.item].start == symbol.start)
			continue;
		snprintf(name, sizeof(name), "%.8000s#%u", table->names + symbol.name,
			 ++seen[probe.item] + 1);
		if (symtab_add(table, symbol, name, strlen(name)))
			table->symbols[i] = table->symbols[--table->count];
	}
	hash_index_free(&index);
	free(seen);
}

/* True if the section gave any function. */
static bool add_functions(Elf *elf, GElf_Word type, const struct elf_layout *layout,
			  struct symtab *table)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_next(elf, NULL, type, &header);
	Elf_Data *entries = section ? elf_file_read(section, ELF_MAX_SECTION_BYTES) : NULL;
	Elf_Data *names =
		entries ? elf_file_read(elf_getscn(elf, header.sh_link), ELF_MAX_SECTION_BYTES)
			: NULL;
	size_t first = table->count;
	GElf_Sym entry;

	for (int i = 0; names && gelf_getsym(entries, i, &entry); i++) {
		struct symbol symbol;
		const char *name, *version;
		size_t length;

		if (entry.st_name >= names->d_size ||
		    !describe_function(elf, &entry, layout, &symbol))
			continue;
		name = (const char *)names->d_buf + entry.st_name;
		length = names->d_size - entry.st_name;
		length = strnlen(name, length < SYMBOL_NAME_SIZE ? length : SYMBOL_NAME_SIZE);
		/* A version, as in memcpy@@GLIBC_2.14, is no part of the name. */
		version = memchr(name, '@', length);
		if (version)
			length = version - name;
		if (length == 0)
			continue;
		symbol.rank += 2 * (name[0] != '_');
		if (!symtab_add(table, symbol, name, length))
			break;
	}
	if (type == SHT_SYMTAB)
		number_namesakes(table, first);
	return table->count > 0;
}

static bool add_debug_functions(Elf *elf, const struct symbol_source *source,
				const struct elf_layout *layout, struct symtab *table)
{
	int fd = elf_file_open_debug(elf, source);
	Elf *debug = fd >= 0 ? elf_file_open(fd) : NULL;
	bool added = debug && add_functions(debug, SHT_SYMTAB, layout, table);

	elf_end(debug);
	file_close(fd);
	return added;
}

/* MiniDebugInfo: an xz-packed ELF file with the functions that are not exported. */
static void add_mini_debug_functions(Elf *elf, const struct elf_layout *layout,
				     struct symtab *table)
{
	GElf_Shdr header;
	const Elf_Data *packed = elf_file_read(elf_file_section(elf, ".gnu_debugdata", &header),
					       MAX_MINI_DEBUG_BYTES);
	uint64_t memory_limit = 4 * MAX_MINI_DEBUG_BYTES;
	size_t taken = 0, size = 0;
	uint8_t *image;

	if (!packed)
		return;
	image = xreallocarray(NULL, MAX_MINI_DEBUG_BYTES, 1);
	if (lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed->d_buf, &taken, packed->d_size,
				      image, &size, MAX_MINI_DEBUG_BYTES) == LZMA_OK) {
		Elf *inner = elf_memory((char *)image, size);

		add_functions(inner, SHT_SYMTAB, layout, table);
		elf_end(inner);
	}
	free(image);
}

/*
 * A stripped file still says where its functions start and end, for unwinding. Compilers write
 * these as 32 bits, the start relative to itself; any other form lands outside the code.
 */
static void add_nameless_functions(Elf *elf, const struct elf_layout *layout, struct symtab *table)
{
	GElf_Shdr header;
	Elf_Data *data =
		elf_file_read(elf_file_section(elf, ".eh_frame", &header), ELF_MAX_SECTION_BYTES);
	const unsigned char *identity = (const unsigned char *)elf_getident(elf, NULL);
	Dwarf_CFI_Entry entry;
	Dwarf_Off next = 0;

	for (Dwarf_Off at = 0;
	     data && dwarf_next_cfi(identity, data, true, at, &next, &entry) == 0 && next > at;
	     at = next) {
		struct symbol symbol = { .open = true };
		int32_t range[2];

		if (dwarf_cfi_cie_p(&entry) || entry.fde.end - entry.fde.start < 8)
			continue;
		memcpy(range, entry.fde.start, sizeof(range));
		symbol.size = (uint32_t)range[1];
		if (symbols_file_offset(
			    layout->segments, layout->count,
			    header.sh_addr + (uint64_t)(int64_t)range[0] +
				    (uint64_t)(entry.fde.start - (uint8_t *)data->d_buf),
			    &symbol.start) &&
		    !symtab_add(table, symbol, "", 0))
			break;
	}
}

static void add_best_functions(Elf *elf, const struct symbol_source *source, struct symtab *table)
{
	struct elf_layout layout;

	if (!elf)
		return;
	elf_file_layout(elf, &layout);
	if (!add_functions(elf, SHT_SYMTAB, &layout, table) &&
	    !add_debug_functions(elf, source, &layout, table)) {
		add_nameless_functions(elf, &layout, table);
		add_functions(elf, SHT_DYNSYM, &layout, table);
		add_mini_debug_functions(elf, &layout, table);
		symbols_add_go_functions(elf, &layout, table);
	}
	symbols_add_plt_stubs(elf, &layout, table);
	elf_end(elf);
}

void symbols_read_elf(const struct symbol_source *source, struct symtab *table)
{
	add_best_functions(elf_file_open(source->fd), source, table);
}

void symbols_read_vdso(const struct symbol_source *source, struct symtab *table)
{
	char *image;

	add_best_functions(elf_file_open_vdso(&image), source, table);
	free(image);
}
