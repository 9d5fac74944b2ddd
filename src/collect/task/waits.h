#ifndef PMTOP_COLLECT_TASK_WAITS_H
#define PMTOP_COLLECT_TASK_WAITS_H

#include "collect/task/task.h"

/*
 * A wait is measured when it ends, which can be many intervals after it began. These functions
 * charge it to each interval that it lasts through, and take that off when it ends.
 */

/* The thread has been on a CPU, and left it `off_ns` ago to wait for `waiting`. */
void task_waits_begin(struct task *task, unsigned waiting, uint64_t off_ns);
/* It has not been on a CPU for another `ns`. */
void task_waits_go_on(struct task *task, uint64_t ns);
/*
 * `usage` has the time on a CPU and the waits that ended in an interval, of which the thread lived
 * `life_ns`. Turns those waits into the interval's own, and sets the sleep that is left.
 */
void task_waits_settle(struct task *task, uint64_t life_ns, struct task_usage *usage);

#endif
