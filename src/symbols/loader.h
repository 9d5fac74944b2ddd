#ifndef PMTOP_SYMBOLS_LOADER_H
#define PMTOP_SYMBOLS_LOADER_H

#include <time.h>

#include "symbols/readers.h"

/* One table being read by a background thread. */
struct load;

/* Takes over the source's descriptors and path. */
struct load *load_start(symbol_reader *read, struct symbol_source source);

/* If the load is over, replaces `table` with its result, frees the load and returns true. */
bool load_finish(struct load *load, struct symtab *table);
/* Waits until any load ends, or a few milliseconds have passed. */
void load_await_any(void);

/* Never waits. Ignores NULL. */
void load_abandon(struct load *load);

#endif
