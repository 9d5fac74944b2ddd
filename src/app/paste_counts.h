#ifndef PMTOP_APP_PASTE_COUNTS_H
#define PMTOP_APP_PASTE_COUNTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "model/profile.h"
#include "model/query.h"
#include "model/snapshot.h"
#include "record/perf_stat.h"

/* The counts of one block for one CPU, or for all, by the names that profiles have for them. */
struct paste_counts {
	const struct perf_stat_block *block;
	struct paste_count {
		const char *name, *kind; /* `kind` is "cpu_core", or "" */
		size_t line;
		double number, coverage;
		bool unsupported, user_only, has_unit;
	} * items;
	size_t count;
	struct arena arena;
};

/* With `cpu` -1, places such as sockets are summed. */
void paste_counts_load(struct paste_counts *counts, const struct perf_stat_block *block, int cpu);
void paste_counts_free(struct paste_counts *counts);

bool paste_counts_has(const struct paste_counts *counts, const struct profile_event *event);

/* The metric as perf printed it, or NULL. */
const struct perf_stat_metric *paste_counts_printed(const struct paste_counts *counts,
						    const char *metric);

/* A reading's count times this is the number. */
#define PASTE_SCALE 0x1p-10

/*
 * One reading for each of a column's events. perf counts an event once for each group that needs
 * it, and does not mark the groups. The copies taken are those that give what perf printed for the
 * column, else those nearest to each other. Returns whether they do give that.
 */
bool paste_counts_read(const struct paste_counts *counts, const struct query *query,
		       const struct query_column *column, uint64_t span_ns, struct reading *out);

#endif
