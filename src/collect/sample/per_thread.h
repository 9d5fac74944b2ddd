#ifndef PMTOP_COLLECT_SAMPLE_PER_THREAD_H
#define PMTOP_COLLECT_SAMPLE_PER_THREAD_H

#include "collect/sample/session.h"

/* Samples the wanted threads, wherever they run, and those that they start. */
struct per_thread;

/* Borrows the session. Gives an object to close even when it fails, for want of any thread. */
int per_thread_open(struct session *session, struct per_thread **out);

/* Drains the rings, attaches to new threads and lets go of dead ones, until the deadline. */
void per_thread_service(struct per_thread *self, uint64_t deadline_ns);

/* Ends an interval: charges everything that is due. */
void per_thread_read(struct per_thread *self, struct snapshot *snapshot);
void per_thread_close(struct per_thread *self);

#endif
