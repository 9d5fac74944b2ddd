#ifndef PMTOP_APP_OPTIONS_H
#define PMTOP_APP_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "collect/request.h"
#include "output/output.h"

#define INTERVAL_MIN_NS UINT64_C(10000000)
#define INTERVAL_MAX_NS (UINT64_C(86400) * 1000000000)

enum action {
	ACTION_MONITOR,
	ACTION_HELP,
	ACTION_VERSION,
	ACTION_LIST,
	ACTION_EXPLAIN,
	ACTION_CHECK,
	ACTION_DOCTOR,
	ACTION_SELFTEST,
	ACTION_IMPORT_PAPI,
	ACTION_IMPORT_PERF,
	ACTION_REPEAT, /* -r or --bench */
	ACTION_DIFF,
};

/* One -e or -M argument. */
struct column_option {
	bool is_metric;
	const char *text;
	const char *filter; /* the --filter that follows it, or NULL */
};

struct option_list {
	const char **items;
	size_t count;
};

/* Strings point into argv. */
struct options {
	enum action action;
	const char *subject; /* what --list lists; the file of --check and of an import */
	const char *search;  /* the word after --list's subject, or NULL */
	const char *cpu;     /* whose tables to import */
	bool json;
	bool verbose;

	bool batch;
	struct output_options output;
	uint64_t count; /* 0: no limit */
	uint64_t interval_ns;
	bool total;

	struct scope scope;
	struct cpuset cpus; /* what scope.cpus points to */
	bool threads;
	enum group_by group_by;
	char **command; /* NULL-terminated, or NULL */
	bool whole_machine;
	int64_t delay_ms;    /* -D; -1 waits for --control's "enable" */
	const char *control; /* as typed */

	const char *profile, *view; /* NULL: the default */
	enum pane_kind panes[PANE_KIND_COUNT];
	size_t pane_count;
	struct column_option *columns;
	size_t column_count;
	const char *sort;

	uint64_t frequency_hz, period;
	bool samples, stacks, off_cpu;

	const char *record, *replay;
	bool pasted;		      /* what is replayed is perf stat's output */
	bool record_only;	      /* nothing is printed, as under a service manager */
	const char *keep, *from, *to; /* as typed */

	uint64_t runs, warmup_runs;
	struct option_list benches, gates;
	const char *diff[2];

	struct option_list warnings; /* about options that do nothing */
};

int options_parse(int argc, char **argv, struct options *options, struct error *err);
void options_free(struct options *options);

/* Whether --pane names this kind. */
bool options_name_pane(const struct options *options, enum pane_kind kind);

/* Whether -p, -t or a command narrows the run to some tasks. */
bool options_name_tasks(const struct options *options);

/* Seconds as people type them for -d: "0.5". */
int options_parse_seconds(const char *text, uint64_t *interval_ns, struct error *err);

#endif
