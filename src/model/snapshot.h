#ifndef PMTOP_MODEL_SNAPSHOT_H
#define PMTOP_MODEL_SNAPSHOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "model/row_kind.h"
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

/* Those that are exact become estimated, for an interned reason. */
void readings_mark_estimated(struct reading *readings, size_t count, const char *reason);

struct snapshot_row {
	struct row_key key;
	/*
	 * A task's or function's time on the CPU, or an off-CPU sample's wait. A CPU's, cgroup's or
	 * device's own interval; 0 if offline.
	 */
	uint64_t span_ns;
	/* For a task: how much longer than the interval its readings span. */
	int64_t skew_ns;
	struct reading *readings; /* one for each counter of the plan */
	bool passing;		  /* a thread that began and ended within the interval */
	bool apportioned; /* its counts are its process's, but that they are this thread's is a
			     guess */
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

/* The machine as a whole at the interval's end, for the screen's header. 0 where unknown. */
struct machine_load {
	uint64_t memory_bytes, memory_available_bytes, swap_bytes, swap_free_bytes;
	double load[3]; /* over 1, 5 and 15 minutes */
	uint32_t runnable, threads;
	bool has_pressure;
	double cpu_pressure_pct, io_pressure_pct, memory_pressure_pct; /* PSI's `some` */
};

/*
 * Everything measured in one interval; it needs no other snapshot. Several rows may make up one
 * row of a frame: a thread has one for each CPU that it ran on, a function one for each thread,
 * CPU, stack and line. The cgroup table has only what cgroups count themselves (OWNER_CGROUP);
 * their other figures are sums of tasks. A CPU row whose `cpu` is -1 holds counts of the machine
 * as a whole, which only a pane's total shows.
 */
struct snapshot {
	int64_t time_ns; /* the interval's end, since the Unix epoch */
	uint64_t interval_ns;
	uint64_t uptime_ns;  /* the interval's end on the clock of `process_born`; 0 if unknown */
	uint64_t own_cpu_ns; /* what pmtop itself used */
	enum task_source task_source;
	bool tasks_cover_cpus; /* the task rows add up to the CPU rows */
	bool tasks_missed; /* tasks in scope may have run without a row, so sums of rows are low */
	bool sleepers_listed; /* every process in scope has a row, whether it ran or not */
	uint64_t lost_samples, throttled_samples;
	struct machine_load load;
	struct stack_table *stacks; /* NULL until snapshot_stacks() */
	size_t counter_count;
	struct snapshot_table tables[PANE_KIND_COUNT];
	struct snapshot_note *notes; /* one-line messages: "120 of 200 tasks have counters" */
	size_t note_count;
	struct arena arena;
};

struct snapshot *snapshot_new(size_t counter_count);
void snapshot_free(struct snapshot *snapshot);

/* The table for the stacks of its rows. */
struct stack_table *snapshot_stacks(struct snapshot *snapshot);

/* Copies the key's strings and stack. Readings start absent. A row moves when another is added. */
struct snapshot_row *snapshot_add_row(struct snapshot *snapshot, enum pane_kind kind,
				      const struct row_key *key, uint64_t span_ns);
/* The same as readings_mark_estimated(), for all rows of one table. */
void snapshot_mark_estimated(struct snapshot *snapshot, enum pane_kind kind, const char *reason);
/* The `skew_ns` of readings that span this long. A small one is not worth a recording's room. */
int64_t snapshot_skew_ns(const struct snapshot *snapshot, uint64_t span_ns);
void snapshot_add_note(struct snapshot *snapshot, int kind, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

#endif
