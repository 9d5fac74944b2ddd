#ifndef PMTOP_SYMBOLS_READERS_H
#define PMTOP_SYMBOLS_READERS_H

#include <elf.h>

#include "symbols/table.h"

/* What a reader is given. A descriptor that does not apply is -1. */
struct symbol_source {
	int fd;
	int root_fd; /* the root directory of the process that mapped the file */
	char *path;
	uint64_t base;		     /* where the object starts, when `fd` is a process's memory */
	void *job;		     /* for a reader that gives something other than a table */
	void (*free_job)(void *job); /* if nobody waits for it any more */
};

/*
 * Each adds what it can read to the table and ignores the rest. They run on any thread, and
 * leave the descriptors open.
 */
typedef void symbol_reader(const struct symbol_source *source, struct symtab *table);

/* Addresses are offsets in the file. */
symbol_reader symbols_read_elf;
symbol_reader symbols_read_vdso;
symbol_reader symbols_read_memory;

/* Addresses are virtual. */
symbol_reader symbols_read_kallsyms;
symbol_reader symbols_read_jit_map;

/* Whether /proc/kallsyms gives this user the addresses. */
bool kernel_symbols_are_shown(int kallsyms_fd);

/* Changes when a module or, as far as pmtop may know, a BPF program has been loaded. Never 0. */
uint64_t kernel_code_stamp(void);

/* Where in its file an address of an ELF object lies; false unless that is code. */
bool symbols_file_offset(const Elf64_Phdr *segments, size_t count, uint64_t address,
			 uint64_t *offset);

#endif
