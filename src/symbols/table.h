#ifndef PMTOP_SYMBOLS_TABLE_H
#define PMTOP_SYMBOLS_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SYMTAB_MAX_SYMBOLS ((size_t)1 << 21)
#define SYMTAB_MAX_NAME_BYTES ((size_t)128 << 20)

struct symbol {
	uint64_t start;
	uint32_t size;
	uint32_t name : 28; /* an offset in the table's names; it may be empty */
	uint32_t rank : 3;  /* of several names for one address, the highest wins */
	uint32_t open : 1;  /* `size` is only a limit: it ends where the next one starts */
};

/* The functions of one object. Zeroed, it is empty. */
struct symtab {
	struct symbol *symbols;
	size_t count;
	char *names;
	size_t name_bytes, name_capacity;
	uint64_t scheduler_start, scheduler_end; /* of the kernel's functions that sleep */
	bool latest_wins; /* where symbols overlap, as when a JIT reuses memory */
};

/* Fills in the symbol's name, cutting a long one. False once the table is full. */
bool symtab_add(struct symtab *table, struct symbol symbol, const char *name, size_t length);

/* After the last symtab_add() and before the first symtab_find(). */
void symtab_finish(struct symtab *table);

/* In place of those two, for a table that grows while it is used. Returns the symbol, or NULL. */
const struct symbol *symtab_insert(struct symtab *table, struct symbol symbol, const char *name);

const struct symbol *symtab_find(const struct symtab *table, uint64_t address);
size_t symtab_bytes(const struct symtab *table);

/* Leaves the table empty. */
void symtab_clear(struct symtab *table);

#endif
