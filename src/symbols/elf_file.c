#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>
#include <zlib.h>

#include "base/alloc.h"
#include "symbols/files.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define MAX_NOTE_BYTES 4096
#define MAX_NOTE_SECTIONS 64
#define MAX_BUILD_ID_BYTES 64
#define MAX_CHECKSUM_BYTES ((off_t)2 << 30)

/* What a debug file must match. */
struct identity {
	unsigned char id[MAX_BUILD_ID_BYTES];
	size_t id_size; /* 0: go by the checksum */
	uint32_t checksum;
};

/* Read, not mapped, so that a file cut meanwhile raises no SIGBUS. */
Elf *elf_file_open(int fd)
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
	elf_version(EV_CURRENT);
	return elf_begin(fd, ELF_C_READ, NULL);
}

/* Every 64-bit process has the same vDSO as this one. */
Elf *elf_file_open_vdso(char **image)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	size_t size = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;

	*image = header ? memcpy(xcalloc(size, 1), header, size) : NULL;
	elf_version(EV_CURRENT);
	return header ? elf_memory(*image, size) : NULL;
}

void elf_file_layout(Elf *elf, struct elf_layout *layout)
{
	GElf_Phdr segment;

	layout->count = 0;
	for (int i = 0; layout->count < ELF_MAX_SEGMENTS && gelf_getphdr(elf, i, &segment); i++)
		layout->segments[layout->count++] = segment;
}

bool elf_layout_address(const struct elf_layout *layout, uint64_t offset, uint64_t *address)
{
	for (const GElf_Phdr *part = layout->segments; part < layout->segments + layout->count;
	     part++) {
		if (part->p_type == PT_LOAD && offset - part->p_offset < part->p_filesz) {
			*address = offset - part->p_offset + part->p_vaddr;
			return true;
		}
	}
	return false;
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

Elf_Data *elf_file_read(Elf_Scn *section, size_t max_bytes)
{
	Elf_Data *data;
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header) || header.sh_size > max_bytes)
		return NULL;
	data = elf_getdata(section, NULL);
	return data && data->d_buf ? data : NULL;
}

Elf_Scn *elf_file_next(Elf *elf, Elf_Scn *section, GElf_Word type, GElf_Shdr *header)
{
	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type == type)
			break;
	return section;
}

static bool has_name(const Elf_Data *names, size_t offset, const char *name)
{
	size_t size = strlen(name) + 1;

	return offset < names->d_size && size <= names->d_size - offset &&
	       memcmp((const char *)names->d_buf + offset, name, size) == 0;
}

Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	const Elf_Data *names;
	size_t index;

	if (elf_getshdrstrndx(elf, &index) < 0 ||
	    !(names = elf_file_read(elf_getscn(elf, index), ELF_MAX_SECTION_BYTES)))
		return NULL;
	while ((section = elf_nextscn(elf, section)))
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    has_name(names, header->sh_name, name))
			break;
	return section;
}

bool elf_file_find_symbol(Elf *elf, const char *name, GElf_Sym *symbol)
{
	GElf_Shdr header;
	Elf_Data *entries =
		elf_file_read(elf_file_next(elf, NULL, SHT_DYNSYM, &header), ELF_MAX_SECTION_BYTES);
	const Elf_Data *names =
		entries ? elf_file_read(elf_getscn(elf, header.sh_link), ELF_MAX_SECTION_BYTES)
			: NULL;

	for (int i = 0; names && gelf_getsym(entries, i, symbol); i++)
		if (symbol->st_shndx != SHN_UNDEF && has_name(names, symbol->st_name, name))
			return true;
	return false;
}

static void read_build_id(Elf *elf, struct identity *identity)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	for (int i = 0;
	     i < MAX_NOTE_SECTIONS && (section = elf_file_next(elf, section, SHT_NOTE, &header));
	     i++) {
		Elf_Data *notes = elf_file_read(section, MAX_NOTE_BYTES);
		size_t next = 0, name, value;
		GElf_Nhdr note;

		while (notes && (next = gelf_getnote(notes, next, &note, &name, &value))) {
			if (note.n_type != NT_GNU_BUILD_ID ||
			    note.n_namesz != sizeof(ELF_NOTE_GNU) ||
			    memcmp((char *)notes->d_buf + name, ELF_NOTE_GNU, note.n_namesz) != 0 ||
			    note.n_descsz < 2 || note.n_descsz > MAX_BUILD_ID_BYTES)
				continue;
			identity->id_size = note.n_descsz;
			memcpy(identity->id, (char *)notes->d_buf + value, note.n_descsz);
			return;
		}
	}
}

static bool matches(int fd, const struct identity *wanted)
{
	Elf *elf = elf_file_open(fd);
	struct identity its = { 0 };
	unsigned char chunk[16384];
	ssize_t got;

	if (!elf)
		return false;
	read_build_id(elf, &its);
	elf_end(elf);
	if (wanted->id_size)
		return its.id_size == wanted->id_size && !memcmp(its.id, wanted->id, its.id_size);
	for (off_t at = 0;
	     at < MAX_CHECKSUM_BYTES && (got = pread(fd, chunk, sizeof(chunk), at)) > 0; at += got)
		its.checksum = (uint32_t)crc32(its.checksum, chunk, (uInt)got);
	return its.checksum == wanted->checksum;
}

static int open_matching(const struct symbol_source *source, const char *path,
			 const struct identity *wanted)
{
	struct stat status;

	for (int ours = 0; ours <= 1 && path[0] == '/'; ours++) {
		int fd = ours ? file_open_guarded(AT_FDCWD, path, &status)
			      : file_open_guarded(source->root_fd, path + 1, &status);

		if (fd >= 0 && matches(fd, wanted))
			return fd;
		file_close(fd);
	}
	return -1;
}

static char *path_of_build_id(const struct identity *identity)
{
	char text[2 * MAX_BUILD_ID_BYTES + 1] = "";

	for (size_t i = 0; i < identity->id_size; i++)
		snprintf(text + 2 * i, 3, "%02x", identity->id[i]);
	return xasprintf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", text, text + 2);
}

int elf_file_open_by_id(const struct symbol_source *source, const char *path, const void *id,
			size_t id_size)
{
	struct identity wanted = { .id_size = id_size };
	char *by_id;
	int fd;

	if (id_size < 2 || id_size > MAX_BUILD_ID_BYTES)
		return -1;
	memcpy(wanted.id, id, id_size);
	by_id = path_of_build_id(&wanted);
	fd = open_matching(source, path, &wanted);
	fd = fd < 0 ? open_matching(source, by_id, &wanted) : fd;
	free(by_id);
	return fd;
}

int elf_file_open_debug(Elf *elf, const struct symbol_source *source)
{
	const char *path = source->path ? source->path : "", *slash = strrchr(path, '/'),
		   *link = NULL;
	int folder = slash ? (int)(slash - path) : 0, fd = -1;
	struct identity wanted = { 0 };
	GElf_Shdr header;
	size_t count = 0;
	char *paths[6];

	read_build_id(elf, &wanted);
	if (elf_file_read(elf_file_section(elf, ".gnu_debuglink", &header), MAX_NOTE_BYTES))
		link = dwelf_elf_gnu_debuglink(elf, &wanted.checksum);
	if (wanted.id_size) {
		paths[count++] = path_of_build_id(&wanted);
		paths[count++] = xasprintf(DEBUG_DIRECTORY "%s.debug", path);
		paths[count++] = xasprintf("%s.debug", path);
	}
	if (link && !strchr(link, '/') && slash) {
		/* A link to the file's own name means the copy in another folder. */
		if (strcmp(link, slash + 1) != 0)
			paths[count++] = xasprintf("%.*s/%s", folder, path, link);
		paths[count++] = xasprintf("%.*s/.debug/%s", folder, path, link);
		paths[count++] = xasprintf(DEBUG_DIRECTORY "%.*s/%s", folder, path, link);
	}
	for (size_t i = 0; i < count; i++) {
		fd = fd < 0 ? open_matching(source, paths[i], &wanted) : fd;
		free(paths[i]);
	}
	return fd;
}
