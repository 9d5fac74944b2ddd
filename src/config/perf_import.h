#ifndef PMTOP_CONFIG_PERF_IMPORT_H
#define PMTOP_CONFIG_PERF_IMPORT_H

#include <jansson.h>

#include "config/config.h"
#include "config/perf_tables.h"

/* --import-perf at work. Events and metrics are objects with a profile's keys, by their names. */
struct perf_import {
	const struct config_host *host;
	struct processor processor;
	const struct profile *base;	      /* the shipped one that it extends */
	json_t *table_events, *table_metrics; /* perf's entries, by perf_import_key() */
	json_t *events, *metrics;
	const char *main_kind; /* the core PMU whose metrics keep their plain names */
	struct arena arena;
};

/* "pmu name" in lower case. It lives in the arena. */
const char *perf_import_key(struct perf_import *import, const char *pmu, const char *name);

/* The number before a metric's unit, by which perf multiplies it for printing. */
double perf_metric_scale(const json_t *entry, const char **unit);

/* The name of a metric of the tables in the profile. It lives in the arena. */
const char *perf_metric_name(struct perf_import *import, const json_t *entry);

/*
 * One of a metric's formulas in pmtop's spelling, over the values that perf prints. Adds the
 * events that it needs. Returns NULL, with the reason, for one that cannot be had.
 */
const char *perf_formula_translate(struct perf_import *import, const json_t *metric,
				   const char *key, struct error *why);

#endif
