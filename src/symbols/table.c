#include "symbols/table.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "symbols/symbols.h"

/* How many symbols may lie inside another and still let it be found. */
#define MAX_NESTED 64

bool symtab_add(struct symtab *table, struct symbol symbol, const char *name, size_t length)
{
	if (length >= SYMBOL_NAME_SIZE)
		length = SYMBOL_NAME_SIZE - 1;
	if (table->count == SYMTAB_MAX_SYMBOLS ||
	    table->name_bytes + length >= SYMTAB_MAX_NAME_BYTES)
		return false;
	if (table->name_bytes + length >= table->name_capacity) {
		table->name_capacity = 2 * table->name_capacity + SYMBOL_NAME_SIZE;
		table->names = xreallocarray(table->names, table->name_capacity, 1);
	}
	symbol.name = table->name_bytes;
	memcpy(table->names + table->name_bytes, name, length);
	table->name_bytes += length;
	table->names[table->name_bytes++] = '\0';
	*ARRAY_PUSH(table->symbols, table->count) = symbol;
	return true;
}

/* By address, and at one address the best name last. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (a->open != b->open)
		return b->open - a->open;
	if (a->rank != b->rank)
		return a->rank - b->rank;
	return a->name - b->name;
}

void symtab_finish(struct symtab *table)
{
	size_t kept = 0;

	if (table->count == 0)
		return;
	qsort(table->symbols, table->count, sizeof(*table->symbols), compare_symbols);
	for (size_t i = 0; i < table->count; i++) {
		struct symbol symbol = table->symbols[i];
		uint64_t room = i + 1 < table->count ? table->symbols[i + 1].start - symbol.start
						     : UINT64_MAX;

		if (room == 0)
			continue;
		if (symbol.open && room < symbol.size)
			symbol.size = room;
		table->symbols[kept++] = symbol;
	}
	table->count = kept;
	table->symbols = xreallocarray(table->symbols, kept, sizeof(*table->symbols));
	table->names = xreallocarray(table->names, table->name_bytes, 1);
	table->name_capacity = table->name_bytes;
}

const struct symbol *symtab_insert(struct symtab *table, struct symbol symbol, const char *name)
{
	size_t at = table->count;

	if (!symtab_add(table, symbol, name, strlen(name)))
		return NULL;
	symbol = table->symbols[at];
	for (; at && table->symbols[at - 1].start > symbol.start; at--)
		table->symbols[at] = table->symbols[at - 1];
	table->symbols[at] = symbol;
	return &table->symbols[at];
}

const struct symbol *symtab_find(const struct symtab *table, uint64_t address)
{
	const struct symbol *found = NULL;
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->symbols[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t back = 1; back <= low && back <= MAX_NESTED; back++) {
		const struct symbol *symbol = &table->symbols[low - back];

		if (address - symbol->start >= symbol->size)
			continue;
		if (!table->latest_wins)
			return symbol;
		if (!found || symbol->name > found->name)
			found = symbol;
	}
	return found;
}

size_t symtab_bytes(const struct symtab *table)
{
	return table->count * sizeof(*table->symbols) + table->name_capacity;
}

void symtab_clear(struct symtab *table)
{
	free(table->symbols);
	free(table->names);
	*table = (struct symtab){ 0 };
}
