#ifndef PMTOP_COLLECT_COUNT_UNCORE_H
#define PMTOP_COLLECT_COUNT_UNCORE_H

#include "model/setup.h"
#include "model/snapshot.h"

/* Counters that belong to a device: each is opened once, on its cpumask, and shown by package. */
struct uncore;

/* Borrows the setup. Troubles become states. */
struct uncore *uncore_open(const struct setup *setup);
void uncore_read(struct uncore *uncore, struct snapshot *snapshot);
void uncore_close(struct uncore *uncore);

#endif
