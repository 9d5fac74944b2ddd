#ifndef PMTOP_COLLECT_PROCESSES_H
#define PMTOP_COLLECT_PROCESSES_H

#include <stdbool.h>
#include <stdint.h>
#include <uthash.h>

#include "sys/task.h"

/* What BPF's slices of single threads do not say about their process. */
struct process {
	int pid;
	uint64_t born;
	char comm[TASK_COMM_SIZE]; /* "" until known */
	char *cmdline;
	bool cmdline_read;
	bool leader_exited, exited;
	uint64_t used_interval;
	UT_hash_handle hh;
};

/* The processes that ran lately. A zeroed one is ready. */
struct processes {
	struct process *table;
	uint64_t interval;
};

/* The record for this life of the pid; an earlier one's is reused. */
struct process *processes_get(struct processes *processes, int pid, uint64_t born);
struct process *processes_find(const struct processes *processes, int pid);

void process_set_comm(struct process *process, const char *comm);

/* Read once for each name that the process takes; may be NULL. */
const char *process_cmdline(struct process *process);

void processes_end_interval(struct processes *processes);
void processes_free(struct processes *processes);

#endif
