#ifndef PMTOP_COLLECT_COUNT_SOURCE_FD_H
#define PMTOP_COLLECT_COUNT_SOURCE_FD_H

#include "collect/count/mux_jitter.h"
#include "collect/request.h"
#include "model/snapshot.h"

/* Task rows without BPF: per-thread events for the busiest that may have them, else /proc. */
struct source_fd;

/* Borrows all three. Troubles become states and notes. */
struct source_fd *source_fd_open(const struct plan *plan, const struct scope *scope,
				 const struct collect_request *request);
void source_fd_read(struct source_fd *source, struct snapshot *snapshot);
bool source_fd_takes_faults_from_proc(const struct source_fd *source);
void source_fd_add_jitter(struct source_fd *source, struct mux_jitter *jitter);
void source_fd_close(struct source_fd *source);

#endif
