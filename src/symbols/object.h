#ifndef PMTOP_SYMBOLS_OBJECT_H
#define PMTOP_SYMBOLS_OBJECT_H

#include <stdbool.h>
#include <stdint.h>

#include "base/hash_table.h"
#include "symbols/cfi.h"
#include "symbols/names.h"
#include "symbols/symbols.h"
#include "symbols/table.h"

#define OBJECT_VDSO "[vdso]"

/* One version of one file under one name, or one process's generated code. */
struct object_key {
	uint64_t device, inode, size, modified_ns;
	uint64_t name_hash;
};

/* Something that holds code. */
struct object {
	struct object_key key;
	char *name;
	struct symtab table;
	struct load *load; /* while the table, or a newer one, is being read */
	struct jit_map *jit;
	/* The cache's. With one, the table has only what was asked for. */
	const struct kernel_symbol_probe *probe;
	enum code_kind kind;
	bool given_names; /* it has no code: an offset is the hash of a name */
	bool jit_is_stale;
	bool needed;	 /* for the names that are being waited for */
	int fd, root_fd; /* kept only for stacks and lines; else -1 */
	struct cfi *cfi;
	bool python_checked;
	struct python_object *python; /* NULL unless it may be the interpreter */
	struct address_names names;
	uint64_t used_round;
	UT_hash_handle hh;
};

/* The cache. Zeroed, it is empty. Whatever it returns lasts until the next trim. */
struct objects {
	struct object *by_key;
	struct kernel_symbol_probe *probe;
	bool keep_files;
	uint64_t round;
};

/* One line of /proc/PID/maps, which the path then points into. */
bool region_parse(const char *line, struct region *region);

struct object *objects_find(struct objects *objects, const struct object_key *key);

/* One that has a name but no symbols. */
struct object *objects_get_bare(struct objects *objects, const char *name);
/* The kernel takes a tenth of a second to print its list, so BPF may ask for single names instead.
 */
void objects_open_kernel_probe(struct objects *objects);
struct object *objects_get_kernel(struct objects *objects);
/* Reads the kernel's list again, as after a module was loaded. */
void objects_reload_kernel(struct objects *objects);
struct object *objects_get_vdso(struct objects *objects);

/* `serial` tells apart the users of one pid, and the programs that each runs. */
struct object *objects_get_jit(struct objects *objects, int pid, uint64_t serial);

/*
 * The file behind a region of the thread `tid`, or NULL if it has no ELF header.
 * Should the thread be gone, the file is looked for as `relative` sees the file system.
 */
struct object *objects_get_file(struct objects *objects, const struct region *region, int tid,
				int relative);

/* With `first`, JIT maps are looked at again. */
bool objects_ready(struct objects *objects, bool first);
void objects_trim(struct objects *objects);
void objects_clear(struct objects *objects);

/* NULL if it has no file to take rules from. */
struct cfi *object_cfi(struct object *object);
struct location object_locate(struct object *object, uint64_t offset);

#endif
