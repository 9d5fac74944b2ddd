#ifndef PMTOP_COLLECT_PAUSES_H
#define PMTOP_COLLECT_PAUSES_H

#include <stddef.h>
#include <stdint.h>

#include "collect/group.h"

/*
 * The kernel rotates groups at the scheduler's tick, so a group can fall in step with one task and
 * never see another. Pausing each group in turn breaks the step. A zeroed one is ready.
 */
struct pauses {
	struct pausable {
		struct open_group *group;
		size_t planned; /* its index in the plan */
	} * items;
	size_t count;
	size_t turns;  /* the most groups that rotate on one CPU or task */
	size_t chosen; /* the plan's group that was paused last */
	bool pausing;
	uint64_t due_ns;
	unsigned short random[3];
};

/* Ends any pause and forgets the groups; call it before they are read or closed. */
void pauses_clear(struct pauses *pauses);

/* Takes on those of one CPU's or task's groups, indexed as in the plan, that really rotate. */
void pauses_add(struct pauses *pauses, struct open_group *groups, size_t count);

uint64_t pauses_deadline_ns(const struct pauses *pauses);

/* Begins or ends a pause, if one is due. */
void pauses_service(struct pauses *pauses);
void pauses_free(struct pauses *pauses);

#endif
