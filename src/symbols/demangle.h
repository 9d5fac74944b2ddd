#ifndef PMTOP_SYMBOLS_DEMANGLE_H
#define PMTOP_SYMBOLS_DEMANGLE_H

#include "symbols/symbols.h"

/* A C++ or Rust name as its source spells it, without parameters; any other name as it is. */
void symbol_demangle(const char *name, char out[SYMBOL_NAME_SIZE]);

#endif
