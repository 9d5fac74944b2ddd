#ifndef PMTOP_SYMBOLS_READERS_H
#define PMTOP_SYMBOLS_READERS_H

#include "symbols/table.h"

/* What a reader is given. A descriptor that does not apply is -1. */
struct symbol_source {
	int fd;
	int root_fd; /* the root directory of the process that mapped the file */
	char *path;
};

/*
 * Each adds what it can read to the table and ignores the rest. They run on any thread, and
 * leave the descriptors open.
 */
typedef void symbol_reader(const struct symbol_source *source, struct symtab *table);

/* Addresses are offsets in the file. */
symbol_reader symbols_read_elf;
symbol_reader symbols_read_vdso;

/* Addresses are virtual. */
symbol_reader symbols_read_kallsyms;
symbol_reader symbols_read_jit_map;

#endif
