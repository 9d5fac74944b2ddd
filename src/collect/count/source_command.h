#ifndef PMTOP_COLLECT_COUNT_SOURCE_COMMAND_H
#define PMTOP_COLLECT_COUNT_SOURCE_COMMAND_H

#include "collect/count/mux_jitter.h"
#include "collect/request.h"
#include "model/snapshot.h"

/* A launched command and its descendants as one row, from inherited events or /proc. */
struct source_command;

/* Borrows all three. Counting starts at the command's exec. Troubles become states. */
struct source_command *source_command_open(const struct plan *plan, const struct scope *scope,
					   const struct collect_request *request);
void source_command_read(struct source_command *source, struct snapshot *snapshot);
void source_command_add_jitter(struct source_command *source, struct mux_jitter *jitter);
void source_command_close(struct source_command *source);

#endif
