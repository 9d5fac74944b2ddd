#ifndef PMTOP_COLLECT_FIGURES_H
#define PMTOP_COLLECT_FIGURES_H

#include <stdbool.h>

#include "model/plan.h"
#include "model/snapshot.h"
#include "sys/task.h"

/*
 * The figure that the kernel keeps anyway and that equals this counter on a task, or -1. It stands
 * in where perf is denied, and spares BPF a read at each switch.
 */
int figure_of_counter(const struct plan_counter *counter);

/* What `now` has beyond `last`, figure by figure; `last` never steps back. */
struct task_usage figures_advance(struct task_usage *last, const struct task_usage *now);

/* The readings of the counters that have a figure. With `refused_only`, of those that perf denies.
 */
void figures_fill(const struct plan *plan, const struct task_usage *usage, bool refused_only,
		  struct reading *readings);

/* Whether one of the counters that figures_fill() would fill has this figure; -1 is any. */
bool figures_needed(const struct plan *plan, int figure, bool refused_only);

#endif
