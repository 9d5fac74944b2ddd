#ifndef PMTOP_APP_OPTIONS_H
#define PMTOP_APP_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "collect/wants.h"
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
	ACTION_IMPORT_PAPI,
};

/* One -e or -M argument. */
struct column_option {
	bool is_metric;
	const char *text;
};

/* Strings point into argv. */
struct options {
	enum action action;
	const char *subject; /* what --list lists; the file of --check and --import-papi */
	const char *search;  /* the word after --list's subject, or NULL */
	const char *papi_cpu;
	bool json;

	bool batch;
	struct output_options output;
	uint64_t count; /* 0: no limit */
	uint64_t interval_ns;
	bool total;

	struct scope scope;
	struct cpuset cpus; /* what scope.cpus points to */
	bool threads;
	char **command; /* NULL-terminated, or NULL */
	bool whole_machine;

	const char *profile, *view; /* NULL: the default */
	enum pane_kind panes[PANE_KIND_COUNT];
	size_t pane_count;
	struct column_option *columns;
	size_t column_count;
	const char *sort;

	uint64_t frequency_hz, period;
	bool samples;

	const char *record, *replay;
};

int options_parse(int argc, char **argv, struct options *options, struct error *err);
void options_free(struct options *options);

bool options_name_pane(const struct options *options, enum pane_kind kind);

/* Whether -p, -t or a command narrows the run to some tasks. */
bool options_name_tasks(const struct options *options);

/* Seconds as people type them for -d: "0.5". */
int options_parse_seconds(const char *text, uint64_t *interval_ns, struct error *err);

#endif
