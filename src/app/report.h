#ifndef PMTOP_APP_REPORT_H
#define PMTOP_APP_REPORT_H

#include "output/fields.h"

/* --list, --explain, --check and --doctor each build one object, for -j or for people. */

/* A member's text, safe for a terminal and good until the fourth call after; "" if it has none. */
const char *report_text(const json_t *object, const char *key);

/* Prints the named members of each row in aligned columns. `keys` ends with NULL. */
void report_table(const json_t *rows, const char *indent, const char *const *keys);

/* Prints the report, as JSON unless `print_text` is given, frees it and returns the exit status. */
int report_finish(json_t *report, void (*print_text)(const json_t *report));

#endif
