#ifndef PMTOP_COLLECT_SAMPLE_HIST_H
#define PMTOP_COLLECT_SAMPLE_HIST_H

#include "collect/sample/call_tree.h"
#include "collect/sample/events.h"
#include "collect/sample/thread_names.h"
#include "collect/task/table.h"
#include "model/snapshot.h"

/* Whom an increase is charged to. It is hashed, so it has no padding. */
struct hist_key {
	const struct group_plan *group_plan;
	struct location where;
	int pid, tid, cpu;
	enum hist_kind {
		HIST_FUNCTION,
		HIST_IDLE,
		HIST_KERNEL, /* time in which a clock that samples only user mode was silent */
		HIST_UNATTRIBUTED,
	} kind;
	uint32_t stack; /* in the call tree */
	uint16_t unwind, wait;
	char comm[THREAD_COMM_SIZE], process_comm[THREAD_COMM_SIZE], waker[THREAD_COMM_SIZE];
};

struct hist_delta {
	struct hist_key owner;
	const struct counts *increase;
	uint64_t busy_ns;
	uint64_t samples; /* 0 for a remainder, or the sample of an event other than the leader */
	bool leader_only; /* the other members' increases over its time are not known */
	uint64_t ip, time_ns;
};

/* One interval's sums. Zeroed, it is empty. */
struct hist {
	bool keep_samples;
	struct call_tree tree;
	struct hist_entry *entries;
	size_t entry_count;
	struct hash_index index;
	struct hist_sample *lines;
	size_t line_count;
	uint64_t unlisted_count; /* samples that are in the sums but found the list full */
	struct arena arena;
};

struct hist_naming {
	double coverage;    /* the share of the time that the groups were on the PMU */
	const char *cgroup; /* goes into every key */
	struct task_table *tasks;
	bool stacks, lines, cmdlines, hide_kernel_addresses;
	const char *unmapped_jit; /* is set to the name of a process whose JIT code has no names */
};

void hist_add(struct hist *hist, const struct hist_delta *charge);
/* Asks for the names that hist_flush() will use. */
void hist_need_names(const struct hist *hist, bool lines);
/* Turns the sums into rows. */
void hist_flush(struct hist *hist, struct snapshot *snapshot, struct hist_naming *naming);
void hist_clear(struct hist *hist);

#endif
