#ifndef PMTOP_SYMBOLS_DWARF_IMAGE_H
#define PMTOP_SYMBOLS_DWARF_IMAGE_H

#include <elfutils/libdw.h>
#include <stdbool.h>

/*
 * The sections of a file that inlines and lines need, unpacked into an ELF file in memory. Left to
 * itself, libdw unpacks every debug section, and takes three times as long for each.
 */
struct dwarf_image {
	char *bytes;
	size_t size;
	Elf *elf;
	Dwarf *dwarf;
};

/* False if it has no sound DWARF, or more than `max_bytes`. Close it either way. */
bool dwarf_image_open(struct dwarf_image *image, int fd, bool with_lines, size_t max_bytes);
void dwarf_image_close(struct dwarf_image *image);

#endif
