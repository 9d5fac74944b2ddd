#ifndef PMTOP_COLLECT_FIGURES_H
#define PMTOP_COLLECT_FIGURES_H

#include <stdbool.h>

#include "model/plan.h"
#include "sys/task.h"

/*
 * The figure that the kernel keeps anyway and that equals this counter on a task, or -1. It stands
 * in where perf is denied, and spares BPF a read at each switch.
 */
int figure_of_counter(const struct plan_counter *counter);

#endif
