#ifndef PMTOP_COLLECT_SLEEPERS_H
#define PMTOP_COLLECT_SLEEPERS_H

#include "collect/owners.h"
#include "collect/request.h"
#include "model/plan.h"
#include "model/snapshot.h"

/*
 * BPF sees only what runs. This adds rows of exact zeros for the other tasks: those that the scope
 * names, or all of them, by a scan of /proc, when idle tasks are wanted.
 */
void sleepers_add(const struct plan *plan, const struct scope *scope,
		  const struct collect_request *wants, struct owners *owners,
		  struct snapshot *snapshot);

#endif
