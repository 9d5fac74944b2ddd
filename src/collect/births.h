#ifndef PMTOP_COLLECT_BIRTHS_H
#define PMTOP_COLLECT_BIRTHS_H

#include <stddef.h>
#include <stdint.h>

#include "sys/tracer.h"

/*
 * The identities that BPF gave to living threads, so that a row made from /proc while one sleeps
 * is the same row as when it runs. A zeroed one is ready.
 */
struct births {
	struct birth *table;
	size_t swept_count; /* how many the last sweep left */
};

/* Takes a thread's newest slice. */
void births_learn(struct births *births, const struct tracer_slice *slice);

/* A row's `thread_born`: 0 for a thread that is older than the tracing. */
uint64_t births_recall(const struct births *births, int pid, int tid);

void births_end_interval(struct births *births);
void births_free(struct births *births);

#endif
