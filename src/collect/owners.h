#ifndef PMTOP_COLLECT_OWNERS_H
#define PMTOP_COLLECT_OWNERS_H

#include "collect/births.h"
#include "collect/cgroups.h"
#include "collect/processes.h"
#include "model/row.h"
#include "sys/tracer.h"

/* Whose the slices from BPF are. A zeroed one is ready. */
struct owners {
	struct processes processes;
	struct births births;
	struct cgroups cgroups;
	bool with_cgroups, with_cmdlines;
	bool in_namespace; /* ids are not the kernel's own */
};

/* From within a pid namespace, BPF has no ids for the tasks of namespaces below it. */
bool owners_can_name(const struct owners *owners, int tid);

/* By process, then thread, then with the thread's newest slice first. */
void owners_sort(struct tracer_batch *batch);
bool owners_same_process(const struct tracer_slice *a, const struct tracer_slice *b);
bool owners_same_thread(const struct tracer_slice *a, const struct tracer_slice *b);

/* Takes all of one process's slices, sorted. */
struct process *owners_learn_process(struct owners *owners, const struct tracer_slice *slices,
				     size_t count);

/* `process` is NULL for a slice without one. The strings last until owners_end_interval(). */
struct row_key owners_name_slice(struct owners *owners, struct process *process,
				 const struct tracer_slice *slice, const struct slice *newest);
void owners_end_interval(struct owners *owners);
void owners_free(struct owners *owners);

#endif
