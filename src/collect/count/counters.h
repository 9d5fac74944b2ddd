#ifndef PMTOP_COLLECT_COUNT_COUNTERS_H
#define PMTOP_COLLECT_COUNT_COUNTERS_H

#include <stdbool.h>

#include "collect/count/mux_jitter.h"
#include "collect/request.h"
#include "model/setup.h"
#include "model/snapshot.h"

/* The sources that count CPUs, tasks, cgroups and uncore PMUs, as one request chooses them. */
struct counters;

/*
 * Does what is slow, while `previous` (may be NULL) counts on. It takes over that one's BPF program
 * if it can. Borrows the setup and the scope.
 */
struct counters *counters_open(const struct setup *setup, const struct scope *scope,
			       const struct collect_request *request, struct counters *previous);
/* Only after the previous ones have stopped. */
void counters_start(struct counters *counters);
/* Closes every perf descriptor. Nothing can be read afterwards. */
void counters_stop(struct counters *counters);
void counters_close(struct counters *counters);

/* Whether this request needs no other sources. */
bool counters_serve(const struct counters *counters, const struct collect_request *request);
/* For a request that they serve. */
void counters_set_request(struct counters *counters, const struct collect_request *request);

void counters_add_jitter(struct counters *counters, struct mux_jitter *jitter);

/* Returns the time of the end, by clock_now_ns(). A read must follow. */
uint64_t counters_end_interval(struct counters *counters);
/* Reads the interval that was ended. What the `first` one held is not wanted. */
void counters_read(struct counters *counters, bool first, struct snapshot *snapshot);

#endif
