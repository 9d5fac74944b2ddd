/* Function names from ELF files, which are trusted in nothing. */
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/alloc.h"
#include "symbols/files.h"
#include "symbols/readers.h"
#include "symbols/symbols.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define MAX_SECTION_BYTES ((size_t)256 << 20)
#define MAX_NOTE_BYTES 4096
#define MAX_NOTE_SECTIONS 64
#define MAX_SEGMENTS 64
#define MAX_BUILD_ID_BYTES 64
#define BUILD_ID_SIZE (2 * MAX_BUILD_ID_BYTES + 1)

/* Where the running file keeps its code. A debug file has the same addresses but no code. */
struct layout {
	GElf_Phdr segments[MAX_SEGMENTS];
	size_t count;
};

/* Read, not mapped, so that a file cut meanwhile raises no SIGBUS. */
static Elf *open_elf(int fd)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;
	bool wide;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
		return NULL;
	/* These two escapes announce up to 2^32 headers, for which libelf would find memory. */
	wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
	if ((wide ? header.wide.e_shnum : header.narrow.e_shnum) == 0 ||
	    (wide ? header.wide.e_phnum : header.narrow.e_phnum) == PN_XNUM)
		return NULL;
	return elf_begin(fd, ELF_C_READ, NULL);
}

static Elf_Data *read_section(Elf_Scn *section, size_t max_bytes)
{
	Elf_Data *data;
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header) || header.sh_size > max_bytes)
		return NULL;
	data = elf_getdata(section, NULL);
	return data && data->d_buf ? data : NULL;
}

static Elf_Scn *next_section(Elf *elf, Elf_Scn *section, GElf_Word type, GElf_Shdr *header)
{
	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type == type)
			break;
	return section;
}

static void read_layout(Elf *elf, struct layout *layout)
{
	GElf_Phdr segment;

	layout->count = 0;
	for (int i = 0; layout->count < MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++)
		layout->segments[layout->count++] = segment;
}

bool symbols_file_offset(const Elf64_Phdr *segments, size_t count, uint64_t address,
			 uint64_t *offset)
{
	for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    address - segment->p_vaddr < segment->p_filesz) {
			*offset = address - segment->p_vaddr + segment->p_offset;
			return true;
		}
	}
	return false;
}

static bool describe_function(Elf *elf, const GElf_Sym *entry, const struct layout *layout,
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

/* True if the section gave any function. */
static bool add_functions(Elf *elf, GElf_Word type, const struct layout *layout,
			  struct symtab *table)
{
	GElf_Shdr header;
	Elf_Scn *section = next_section(elf, NULL, type, &header);
	Elf_Data *entries = section ? read_section(section, MAX_SECTION_BYTES) : NULL;
	Elf_Data *names =
		entries ? read_section(elf_getscn(elf, header.sh_link), MAX_SECTION_BYTES) : NULL;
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
	return table->count > 0;
}

static bool find_build_id(Elf_Data *notes, char id[BUILD_ID_SIZE])
{
	const unsigned char *bytes = notes->d_buf;
	size_t next = 0, name, value;
	GElf_Nhdr note;

	while ((next = gelf_getnote(notes, next, &note, &name, &value))) {
		if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof(ELF_NOTE_GNU) ||
		    memcmp(bytes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) != 0 ||
		    note.n_descsz < 2 || note.n_descsz > MAX_BUILD_ID_BYTES)
			continue;
		for (size_t i = 0; i < note.n_descsz; i++)
			snprintf(id + 2 * i, 3, "%02x", bytes[value + i]);
		return true;
	}
	return false;
}

static bool read_build_id(Elf *elf, char id[BUILD_ID_SIZE])
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	for (int i = 0; i < MAX_NOTE_SECTIONS; i++) {
		Elf_Data *notes;

		section = next_section(elf, section, SHT_NOTE, &header);
		if (!section)
			break;
		notes = read_section(section, MAX_NOTE_BYTES);
		if (notes && find_build_id(notes, id))
			return true;
	}
	return false;
}

static bool add_debug_file(int directory_fd, const char *path, const char *id,
			   const struct layout *layout, struct symtab *table)
{
	struct stat status;
	int fd = file_open_guarded(directory_fd, path, &status);
	Elf *elf = fd >= 0 ? open_elf(fd) : NULL;
	char its_id[BUILD_ID_SIZE];
	bool added = elf && read_build_id(elf, its_id) && strcmp(id, its_id) == 0 &&
		     add_functions(elf, SHT_SYMTAB, layout, table);

	elf_end(elf);
	file_close(fd);
	return added;
}

/* Looks in the process's root and then in ours. Only the same build id is believed. */
static bool add_debug_functions(Elf *elf, const struct symbol_source *source,
				const struct layout *layout, struct symtab *table)
{
	char id[BUILD_ID_SIZE];
	char *paths[3];
	bool added = false;

	if (!read_build_id(elf, id))
		return false;
	paths[0] = xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2);
	paths[1] = xasprintf(DEBUG_DIRECTORY "%s.debug", source->path);
	paths[2] = xasprintf("%s.debug", source->path);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		if (!added && paths[i][0] == '/')
			added = add_debug_file(source->root_fd, paths[i] + 1, id, layout, table) ||
				add_debug_file(AT_FDCWD, paths[i], id, layout, table);
		free(paths[i]);
	}
	return added;
}

static Elf_Data *read_unwind_table(Elf *elf, uint64_t *address)
{
	static const char wanted[] = ".eh_frame";
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	Elf_Data *names;
	size_t index;

	if (elf_getshdrstrndx(elf, &index) < 0 ||
	    !(names = read_section(elf_getscn(elf, index), MAX_SECTION_BYTES)))
		return NULL;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		if (header.sh_name + sizeof(wanted) <= names->d_size &&
		    memcmp((char *)names->d_buf + header.sh_name, wanted, sizeof(wanted)) == 0) {
			*address = header.sh_addr;
			return read_section(section, MAX_SECTION_BYTES);
		}
	}
	return NULL;
}

/*
 * A stripped file still says where its functions start and end, for unwinding. Compilers write
 * these as 32 bits, the start relative to itself; any other form lands outside the code.
 */
static void add_nameless_functions(Elf *elf, const struct layout *layout, struct symtab *table)
{
	struct {
		uint32_t length, common_entry;
		int32_t start;
		uint32_t size;
	} entry;
	uint64_t address;
	const Elf_Data *data = read_unwind_table(elf, &address);

	for (size_t at = 0; data && at + sizeof(entry) <= data->d_size;
	     at += sizeof(entry.length) + entry.length) {
		struct symbol symbol = { .open = true };
		uint64_t start;

		memcpy(&entry, (const char *)data->d_buf + at, sizeof(entry));
		start = address + at + 2 * sizeof(uint32_t) + (int64_t)entry.start;
		symbol.size = entry.size;
		if (entry.length == 0)
			break;
		if (entry.common_entry &&
		    symbols_file_offset(layout->segments, layout->count, start, &symbol.start) &&
		    !symtab_add(table, symbol, "", 0))
			break;
	}
}

static void add_best_functions(Elf *elf, const struct symbol_source *source, struct symtab *table)
{
	struct layout layout;

	if (!elf)
		return;
	read_layout(elf, &layout);
	if (!add_functions(elf, SHT_SYMTAB, &layout, table) &&
	    !add_debug_functions(elf, source, &layout, table)) {
		add_nameless_functions(elf, &layout, table);
		add_functions(elf, SHT_DYNSYM, &layout, table);
	}
	elf_end(elf);
}

void symbols_read_elf(const struct symbol_source *source, struct symtab *table)
{
	elf_version(EV_CURRENT);
	add_best_functions(open_elf(source->fd), source, table);
}

/* Every 64-bit process has the same vDSO as this one. */
void symbols_read_vdso(const struct symbol_source *source, struct symtab *table)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	size_t size;
	char *image;

	if (!header)
		return;
	size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	image = memcpy(xcalloc(size, 1), header, size);
	elf_version(EV_CURRENT);
	add_best_functions(elf_memory(image, size), source, table);
	free(image);
}
