#ifndef PMTOP_CONFIG_PERF_TABLES_H
#define PMTOP_CONFIG_PERF_TABLES_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/error.h"
#include "model/machine.h"

/* Reading perf's pmu-events: each event and metric becomes one object with perf's keys. */

#define PERF_ID_SIZE 64

/* A processor as mapfile.csv names it: "GenuineIntel-6-8F-8", a PVR or a MIDR. */
int perf_id_parse(const char *id, struct processor *processor, struct error *err);
char *perf_id_format(const struct processor *processor, char out[PERF_ID_SIZE]);

/* Whether a MIDR is that core, at that revision or a later one. */
bool perf_midr_matches(uint32_t midr, uint32_t wanted);

/*
 * `source` is a folder of tables, or a file of what `perf list -j` printed ("-" is standard
 * input). `*model` is for the caller to free.
 */
int perf_tables_read(const char *source, const struct processor *processor, json_t **entries,
		     char **model, struct error *err);

/* The value of a key as text, even where the table has a number; or NULL. Interned if a number. */
const char *perf_entry_text(const json_t *entry, const char *key);

/* The PMU that an event is of: "cpu" for all cores alike. Interned. */
const char *perf_entry_pmu(const json_t *entry);

/* "event=0xd1,umask=0x20", for the caller to free; NULL if the entry does not say. */
char *perf_entry_terms(const json_t *entry);

#endif
