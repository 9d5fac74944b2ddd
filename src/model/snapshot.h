#ifndef PMTOP_MODEL_SNAPSHOT_H
#define PMTOP_MODEL_SNAPSHOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "model/row.h"
#include "model/value.h"

/* One counter's increase over one interval (or its level), as read: nothing is scaled yet. */
struct reading {
	uint64_t count;
	uint64_t enabled_ns; /* includes pmtop's own pauses */
	uint64_t running_ns; /* equal to enabled_ns, even 0, unless it was multiplexed */
	const char *reason;  /* interned, or NULL */
	/* The best that it can be: exact, estimated, or one of the states without a number. */
	enum value_state state;
	bool present; /* false: this counter is not for this row */
};

/* A present reading that was not multiplexed. */
struct reading reading_exact(uint64_t count, uint64_t span_ns);
struct reading reading_missing(enum value_state state, const char *reason);

struct snapshot_row {
	struct row_key key;
	/* A task's or function's time on the CPU. A CPU's or device's own interval; 0 if offline.
	 */
	uint64_t span_ns;
	struct reading *readings; /* one for each counter of the plan */
	bool passing;		  /* a thread that began and ended within the interval */
};

struct snapshot_table {
	struct snapshot_row *rows;
	size_t row_count;
};

enum task_source {
	TASKS_NONE,
	TASKS_BPF,
	TASKS_DESCRIPTORS,
	TASKS_PROC,
};

const char *task_source_name(enum task_source source);

struct snapshot_note {
	int kind; /* the enum pane_kind that it is about, or -1 */
	const char *text;
};

/*
 * Everything measured in one interval; it needs no other snapshot. Several rows may make up one
 * row of a frame: a thread has one for each CPU that it ran on, a function one for each thread and
 * CPU. The cgroup table stays empty, since cgroups are sums of tasks.
 */
struct snapshot {
	int64_t time_ns; /* the interval's end, since the Unix epoch */
	uint64_t interval_ns;
	uint64_t own_cpu_ns; /* what pmtop itself used */
	enum task_source task_source;
	bool tasks_cover_cpus; /* the task rows add up to the CPU rows */
	bool tasks_missed; /* tasks in scope may have run without a row, so sums of rows are low */
	uint64_t lost_samples, throttled_samples;
	size_t counter_count;
	struct snapshot_table tables[PANE_KIND_COUNT];
	struct snapshot_note *notes; /* one-line messages: "120 of 200 tasks have counters" */
	size_t note_count;
	struct arena arena;
};

struct snapshot *snapshot_new(size_t counter_count);
void snapshot_free(struct snapshot *snapshot);

/* Copies the key's strings. All readings start absent. The row moves when another is added. */
struct snapshot_row *snapshot_add_row(struct snapshot *snapshot, enum pane_kind kind,
				      const struct row_key *key, uint64_t span_ns);
void snapshot_add_note(struct snapshot *snapshot, int kind, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#endif
