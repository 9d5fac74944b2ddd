#ifndef PMTOP_OUTPUT_COMPARISON_H
#define PMTOP_OUTPUT_COMPARISON_H

#include <jansson.h>
#include <stddef.h>

#include "model/comparison.h"
#include "output/format.h"

/* A comparison in each format that has a place for one. */
void comparison_write_text(struct printer *printer, const struct comparison *comparison);
void comparison_write_json(struct printer *printer, const struct comparison *comparison);
void comparison_write_folded(struct printer *printer, const struct comparison *comparison);

/* The JSON record, with at most `top` rows of each table, or all for 0. */
json_t *comparison_to_json(const struct comparison *comparison, size_t top);

#endif
