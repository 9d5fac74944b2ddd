#ifndef PMTOP_CONFIG_PAPI_H
#define PMTOP_CONFIG_PAPI_H

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/error.h"

#define PAPI_MAX_OPERANDS 12 /* PAPI's own limit */
#define PAPI_MAX_FORMULA 2000

/* The metric that stands for PAPI's clock rate. */
#define PAPI_HZ "PAPI_HZ"

/* How tightly a formula's last operation binds. */
enum papi_binding {
	PAPI_SUM,
	PAPI_PRODUCT,
	PAPI_ATOM,
};

/* Part of a formula, as pmtop writes it. */
struct papi_term {
	const char *text;
	enum papi_binding binding;
};

/* Whether a line of this type has a formula before its operands. */
bool papi_type_has_formula(const char *type);

/* What a line of this DERIVED type computes from its operands. The text lives in `arena`. */
int papi_derive(const char *type, const char *formula, const struct papi_term *operands,
		size_t count, struct arena *arena, struct papi_term *out, struct error *err);

#endif
