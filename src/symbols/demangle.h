#ifndef PMTOP_SYMBOLS_DEMANGLE_H
#define PMTOP_SYMBOLS_DEMANGLE_H

#include "symbols/symbols.h"

/* A C++ or Rust name as its source spells it; any other name as it is. */
void symbol_demangle(const char *name, bool with_parameters, char out[SYMBOL_NAME_SIZE]);

#endif
