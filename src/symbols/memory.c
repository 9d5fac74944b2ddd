/* The exported functions of a library whose file is gone, from the memory of a process. */
#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "symbols/readers.h"
#include "symbols/symbols.h"

#define MAX_SEGMENTS 64
#define MAX_DYNAMIC_ENTRIES 256
#define MAX_TABLE_BYTES ((uint64_t)16 << 20)

struct image {
	int fd;
	uint64_t base;
	Elf64_Phdr segments[MAX_SEGMENTS];
	size_t segment_count;
	uint64_t symbols, symbols_end, names, name_bytes;
};

static bool read_at(const struct image *image, uint64_t address, void *out, size_t size)
{
	return pread(image->fd, out, size, (off_t)(image->base + address)) == (ssize_t)size;
}

static const Elf64_Phdr *read_segments(struct image *image)
{
	Elf64_Ehdr header;

	if (!read_at(image, 0, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_type != ET_DYN ||
	    header.e_phnum > MAX_SEGMENTS ||
	    !read_at(image, header.e_phoff, image->segments, header.e_phnum * sizeof(Elf64_Phdr)))
		return NULL;
	image->segment_count = header.e_phnum;
	for (size_t i = 0; i < image->segment_count; i++)
		if (image->segments[i].p_type == PT_DYNAMIC)
			return &image->segments[i];
	return NULL;
}

/* glibc's loader adds the base to some of these addresses, and musl's to none. */
static uint64_t unrelocated(const struct image *image, const Elf64_Dyn *entry)
{
	return entry->d_un.d_ptr >= image->base ? entry->d_un.d_ptr - image->base
						: entry->d_un.d_ptr;
}

/* Nothing records the symbol table's size, but another table always follows it. */
static bool find_tables(struct image *image, const Elf64_Phdr *dynamic)
{
	Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES];
	size_t count = dynamic->p_filesz / sizeof(*entries);

	if (count > MAX_DYNAMIC_ENTRIES ||
	    !read_at(image, dynamic->p_vaddr, entries, count * sizeof(*entries)))
		return false;
	for (size_t i = 0; i < count; i++) {
		if (entries[i].d_tag == DT_SYMTAB)
			image->symbols = unrelocated(image, &entries[i]);
		if (entries[i].d_tag == DT_STRTAB)
			image->names = unrelocated(image, &entries[i]);
		if (entries[i].d_tag == DT_STRSZ)
			image->name_bytes = entries[i].d_un.d_val;
	}
	image->symbols_end = UINT64_MAX;
	for (size_t i = 0; i < count; i++) {
		int64_t tag = entries[i].d_tag;
		uint64_t address = unrelocated(image, &entries[i]);

		if ((tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH ||
		     tag == DT_VERSYM) &&
		    address > image->symbols && address < image->symbols_end)
			image->symbols_end = address;
	}
	return image->symbols_end - image->symbols <= MAX_TABLE_BYTES &&
	       image->name_bytes <= MAX_TABLE_BYTES;
}

void symbols_read_memory(const struct symbol_source *source, struct symtab *table)
{
	struct image image = { .fd = source->fd, .base = source->base };
	const Elf64_Phdr *dynamic = read_segments(&image);
	Elf64_Sym *entries;
	size_t count;
	char *names;

	if (!dynamic || !find_tables(&image, dynamic))
		return;
	count = (image.symbols_end - image.symbols) / sizeof(*entries);
	entries = xcalloc(count, sizeof(*entries));
	names = xcalloc(image.name_bytes + 1, 1);
	if (!read_at(&image, image.symbols, entries, count * sizeof(*entries)) ||
	    !read_at(&image, image.names, names, image.name_bytes))
		count = 0;
	for (const Elf64_Sym *entry = entries; entry < entries + count; entry++) {
		struct symbol symbol = { .size = entry->st_size };
		const char *name;

		if (ELF64_ST_TYPE(entry->st_info) != STT_FUNC || entry->st_shndx == SHN_UNDEF ||
		    entry->st_name >= image.name_bytes ||
		    !symbols_file_offset(image.segments, image.segment_count, entry->st_value,
					 &symbol.start))
			continue;
		name = names + entry->st_name;
		symbol.rank = name[0] != '_';
		if (!symtab_add(table, symbol, name, strnlen(name, SYMBOL_NAME_SIZE)))
			break;
	}
	free(entries);
	free(names);
}
