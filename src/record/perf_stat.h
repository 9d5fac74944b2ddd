#ifndef PMTOP_RECORD_PERF_STAT_H
#define PMTOP_RECORD_PERF_STAT_H

#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/error.h"

/* What perf stat printed, as text, with -x or with -j, in any locale. */

#define PERF_STAT_MAX_BYTES (64 << 20)

struct perf_stat_count {
	const char *event, *unit;
	double number;	 /* as perf scaled it; NAN for <not counted> and <not supported> */
	double coverage; /* from 0 to 1 */
	bool unsupported;
	int cpu;	   /* with -A, else -1 */
	const char *place; /* with --per-socket, --per-thread and their like, else NULL */
};

/* A metric that perf worked out itself, and the count that it stood beside. */
struct perf_stat_metric {
	const char *name;
	double number, precision;
	size_t beside;
};

/* One run, or one interval of -I. */
struct perf_stat_block {
	struct perf_stat_count *counts;
	size_t count_count;
	struct perf_stat_metric *metrics;
	size_t metric_count;
	double time_s, seconds; /* 0 where it does not say */
};

struct perf_stat {
	struct perf_stat_block *blocks;
	size_t block_count;
	struct arena arena;
};

/* Cuts up `text`. -ENOENT: it holds no count. Free the result in any case. */
int perf_stat_parse(char *text, struct perf_stat *out, struct error *err);
void perf_stat_free(struct perf_stat *stat);

#endif
