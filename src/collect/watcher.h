#ifndef PMTOP_COLLECT_WATCHER_H
#define PMTOP_COLLECT_WATCHER_H

#include "collect/pauses.h"
#include "collect/request.h"
#include "model/snapshot.h"

/* Task rows without BPF: descriptors for the busiest threads that may have them, /proc for the
 * rest. */
struct watcher;

/* Borrows all three. Troubles become states and notes. */
struct watcher *watcher_open(const struct plan *plan, const struct scope *scope,
			     const struct collect_request *wants);
void watcher_read(struct watcher *watcher, struct snapshot *snapshot);
void watcher_add_pauses(struct watcher *watcher, struct pauses *pauses);
void watcher_close(struct watcher *watcher);

#endif
