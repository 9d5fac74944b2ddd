#include "symbols/dwarf_image.h"

#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "symbols/elf_file.h"

/* The first is the empty name of section 0, and the last is left out unless lines are wanted. */
static const char names[][24] = { "",
				  ".debug_info",
				  ".debug_abbrev",
				  ".debug_str",
				  ".debug_str_offsets",
				  ".debug_line_str",
				  ".debug_addr",
				  ".debug_aranges",
				  ".debug_ranges",
				  ".debug_rnglists",
				  ".gnu_debugaltlink",
				  ".debug_line" };

struct image_head {
	Elf64_Ehdr file;
	Elf64_Shdr sections[ARRAY_SIZE(names) + 1]; /* the last is that of the names */
	char names[sizeof(names)];
};

static uint64_t unpacked_size(Elf_Scn *section, const GElf_Shdr *header)
{
	GElf_Chdr packed;

	if (!(header->sh_flags & SHF_COMPRESSED))
		return header->sh_size;
	return gelf_getchdr(section, &packed) ? packed.ch_size : 0;
}

static bool inflate_into(const char *packed, size_t packed_size, char *out, size_t size)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	bool whole =
		decompressor && libdeflate_zlib_decompress(decompressor, packed, packed_size, out,
							   size, NULL) == LIBDEFLATE_SUCCESS;

	libdeflate_free_decompressor(decompressor);
	return whole;
}

static bool unpack(int fd, Elf *elf, Elf_Scn *section, char *out, size_t size)
{
	size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	const Elf_Data *data;
	GElf_Shdr header;
	GElf_Chdr packed;

	if (gelf_getshdr(section, &header) && !(header.sh_flags & SHF_COMPRESSED))
		return pread(fd, out, size, (off_t)header.sh_offset) == (ssize_t)size;
	if (gelf_getchdr(section, &packed) && packed.ch_type == ELFCOMPRESS_ZLIB) {
		data = elf_getdata(section, NULL);
		return inflate_into((const char *)data->d_buf + skipped, data->d_size - skipped,
				    out, size);
	}
	/* Newer versions of libelf know zstd. */
	data = elf_compress(section, 0, 0) == 1 ? elf_getdata(section, NULL) : NULL;
	if (!data || data->d_size != size)
		return false;
	memcpy(out, data->d_buf, size);
	return true;
}

/* Returns the image's size, or 0 if that would be too large. */
static size_t lay_out(Elf *elf, size_t count, size_t max_bytes, Elf_Scn **sources,
		      struct image_head *head)
{
	size_t size = roundup(sizeof(*head), 8);

	for (size_t i = 1; i < count; i++) {
		GElf_Shdr header;
		uint64_t bytes;

		sources[i] = elf_file_section(elf, names[i], &header);
		if (!sources[i])
			continue;
		bytes = header.sh_size > max_bytes ? header.sh_size
						   : unpacked_size(sources[i], &header);
		if (bytes > max_bytes || size + bytes > max_bytes)
			return 0;
		head->sections[i] = (Elf64_Shdr){ (Elf64_Word)(i * sizeof(names[0])), SHT_PROGBITS,
						  .sh_offset = size, .sh_size = bytes };
		size += roundup(bytes, 8);
	}
	head->sections[ARRAY_SIZE(names)] =
		(Elf64_Shdr){ .sh_type = SHT_STRTAB,
			      .sh_offset = offsetof(struct image_head, names),
			      .sh_size = sizeof(names) };
	memcpy(head->names, names, sizeof(names));
	return size;
}

static bool fill(struct dwarf_image *image, int fd, Elf *elf, bool with_lines, size_t max_bytes)
{
	struct image_head head = { { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
				       EV_CURRENT },
				     ET_DYN,
				     .e_version = EV_CURRENT,
				     .e_shoff = offsetof(struct image_head, sections),
				     .e_shentsize = sizeof(Elf64_Shdr),
				     .e_shnum = ARRAY_SIZE(head.sections),
				     .e_shstrndx = ARRAY_SIZE(names) } };
	Elf_Scn *sources[ARRAY_SIZE(names)] = { 0 };
	size_t size = lay_out(elf, ARRAY_SIZE(names) - !with_lines, max_bytes, sources, &head);
	/* cppcheck-suppress invalidFunctionArg */
	char *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (bytes == MAP_FAILED)
		return false;
	*image = (struct dwarf_image){ bytes, size };
	madvise(bytes, size, MADV_HUGEPAGE);
	memcpy(bytes, &head, sizeof(head));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (head.sections[i].sh_size &&
		    !unpack(fd, elf, sources[i], bytes + head.sections[i].sh_offset,
			    head.sections[i].sh_size))
			return false;
	return true;
}

bool dwarf_image_open(struct dwarf_image *image, int fd, bool with_lines, size_t max_bytes)
{
	Elf *elf = elf_file_open(fd);

	*image = (struct dwarf_image){ 0 };
	if (elf && fill(image, fd, elf, with_lines, max_bytes))
		image->elf = elf_memory(image->bytes, image->size);
	if (image->elf)
		image->dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
	elf_end(elf);
	return image->dwarf;
}

void dwarf_image_close(struct dwarf_image *image)
{
	dwarf_end(image->dwarf);
	elf_end(image->elf);
	if (image->bytes)
		munmap(image->bytes, image->size);
}
