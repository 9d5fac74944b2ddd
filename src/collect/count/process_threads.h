#ifndef PMTOP_COLLECT_COUNT_PROCESS_THREADS_H
#define PMTOP_COLLECT_COUNT_PROCESS_THREADS_H

#include "collect/count/process_counters.h"

/* The list of threads of a process that is followed without BPF. */

/* Merges the threads that /proc lists now into those that are known. False if it lists none. */
bool process_threads_list(struct process_counters *process, const struct scope *scope);
void process_threads_forget(struct counted_thread *thread);

/* It was asleep when last read, and has not run for a long time. */
bool process_threads_is_dormant(const struct task *task, uint64_t now_ns);
/* The CPU time of the living threads, as last read. */
uint64_t process_threads_sum_ns(const struct process_counters *process);

#endif
