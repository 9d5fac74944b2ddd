#ifndef PMTOP_COLLECT_ATTACHMENT_H
#define PMTOP_COLLECT_ATTACHMENT_H

#include <stdbool.h>
#include <stdint.h>

#include "collect/group.h"
#include "collect/pauses.h"

/* The plan's groups, opened on one thread. Zeroed, it is closed. */
struct attachment {
	const struct plan *plan;
	/* For each CPU that it is bound to, or just once: the plan's groups, then a clock. */
	struct open_group *groups;
	size_t set_count;
	int *errors; /* for each group of the plan, why it did not open, or 0 */
	bool bound;
	uint64_t read_count;
	struct open_group own_clock; /* tells the thread's time from its heirs', if groups rotate */
	int64_t unseen_ns; /* by how much /proc's time has run ahead of the descriptors' */
};

/* `cpus` may be NULL. Fails, with nothing left open, when the task cannot be counted at all. */
int attachment_open(struct attachment *attachment, const struct plan *plan, pid_t tid,
		    enum group_inherit inherit, const struct cpuset *cpus);
void attachment_close(struct attachment *attachment);

/* Whether it supplies this counter's readings. */
bool attachment_covers(const struct plan *plan, size_t counter);

/* Ends the interval, and overwrites the readings that it supplies. Returns whether the task ran. */
bool attachment_read(struct attachment *attachment, struct reading *readings, uint64_t *on_cpu_ns);

/*
 * The kernel silently drops the counters of a task that execs a set-id or unreadable program. This
 * tells so from an interval's time by the descriptors and by /proc, which may be `slack_ns` ahead.
 */
bool attachment_was_dropped(struct attachment *attachment, uint64_t on_cpu_ns, uint64_t proc_ns,
			    uint64_t slack_ns);

/* What stands in for its readings then. */
struct reading attachment_dropped_reading(void);

void attachment_add_pauses(struct attachment *attachment, struct pauses *pauses);

#endif
