#ifndef PMTOP_SYMBOLS_ELF_FILE_H
#define PMTOP_SYMBOLS_ELF_FILE_H

#include <gelf.h>
#include <stdbool.h>

#include "symbols/readers.h"

/* Reading ELF files, which are trusted in nothing. */

#define ELF_MAX_SECTION_BYTES ((size_t)256 << 20)
#define ELF_MAX_SEGMENTS 64

/* Where the running file keeps its code. A debug file has the same addresses but no code. */
struct elf_layout {
	GElf_Phdr segments[ELF_MAX_SEGMENTS];
	size_t count;
};

/* NULL unless it is sound enough for libelf. The descriptor stays the caller's. */
Elf *elf_file_open(int fd);
/* A copy of this process's vDSO; the caller frees `*image` after elf_end(). */
Elf *elf_file_open_vdso(char **image);
void elf_file_layout(Elf *elf, struct elf_layout *layout);
/* The address at which a byte of the file is linked. */
bool elf_layout_address(const struct elf_layout *layout, uint64_t offset, uint64_t *address);

Elf_Data *elf_file_read(Elf_Scn *section, size_t max_bytes);
/* The next section of this type; pass NULL for the first. */
Elf_Scn *elf_file_next(Elf *elf, Elf_Scn *section, GElf_Word type, GElf_Shdr *header);
Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header);
/* An exported symbol. */
bool elf_file_find_symbol(Elf *elf, const char *name, GElf_Sym *symbol);

/* The separate debug file that has the same build id or checksum, or -1. */
int elf_file_open_debug(Elf *elf, const struct symbol_source *source);
/* Opens an absolute path in the process's root, or else in ours, if it has this build id. */
int elf_file_open_by_id(const struct symbol_source *source, const char *path, const void *id,
			size_t id_size);

/* Sources of names beside the symbol tables. */
Elf_Scn *symbols_find_go_table(Elf *elf);
/* How far the Go function at this address has lowered the stack pointer there; -1 if unknown. */
int64_t symbols_go_frame_size(Elf *elf, const Elf_Data *table, uint64_t address);
void symbols_add_go_functions(Elf *elf, const struct elf_layout *layout, struct symtab *table);
void symbols_add_plt_stubs(Elf *elf, const struct elf_layout *layout, struct symtab *table);

#endif
