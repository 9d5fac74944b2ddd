#ifndef PMTOP_COLLECT_SAMPLING_ON_TASKS_H
#define PMTOP_COLLECT_SAMPLING_ON_TASKS_H

#include "collect/sampling/station.h"

/* Samples the wanted threads, wherever they run, and those that they start. */
struct on_tasks;

/* Borrows the station. Gives an object to close even when it fails, for want of any thread. */
int on_tasks_open(struct station *station, struct on_tasks **out);

/* Drains the rings, attaches to new threads and lets go of dead ones, until the deadline. */
void on_tasks_service(struct on_tasks *self, uint64_t deadline_ns);

/* Ends an interval: charges everything that is due. */
void on_tasks_read(struct on_tasks *self, struct snapshot *snapshot);
void on_tasks_close(struct on_tasks *self);

#endif
