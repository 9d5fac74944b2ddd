#ifndef PMTOP_COLLECT_GPU_H
#define PMTOP_COLLECT_GPU_H

#include <stdbool.h>

#include "collect/request.h"
#include "model/plan.h"
#include "model/snapshot.h"

/* Fills the gpu, engine and gpu_task tables: the plan's `gpu.` builtins, and only those it has. */
struct gpus;

/* Cheap, and wakes no device: decides whether a view's optional GPU panes stay. */
bool gpus_present(void);

/* May be slow. Borrows the plan and scope. Troubles become states and notes. */
struct gpus *gpus_open(const struct plan *plan, const struct scope *scope, unsigned kinds);

/* Takes the first readings: the first interval starts here. */
void gpus_begin(struct gpus *gpus);

/* Adds rows for the time since the last call. */
void gpus_read(struct gpus *gpus, struct snapshot *snapshot);
void gpus_close(struct gpus *gpus);

#endif
