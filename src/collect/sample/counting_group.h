#ifndef PMTOP_COLLECT_SAMPLE_COUNTING_GROUP_H
#define PMTOP_COLLECT_SAMPLE_COUNTING_GROUP_H

#include "collect/sample/session.h"

/*
 * Where the kernel cannot hand a sampling group down to new tasks, it can hand down one that only
 * counts. What that has counted beyond the sampling groups is what tasks did before pmtop could
 * attach.
 */
struct counting_group {
	struct group_plan group_plan;
	struct group_plan blind;	/* for time in which the two cannot be compared */
	struct counts counted, sampled; /* since they were last compared */
};

/* May pin the session's group plans, so it comes before any sampling group is opened. */
struct counting_group *counting_group_new(struct session *session);

/* Ignores NULL. */
void counting_group_free(struct counting_group *counting_group);

/* What a sampling group with this group plan has counted; its enabled time counts only if `first`
 * of its task. */
void counting_group_add_sampled(struct counting_group *counting_group,
				const struct session *session, const struct group_plan *group_plan,
				const struct counts *increase, bool first);

/* Ends an interval: makes the difference unattributed. */
void counting_group_charge(struct counting_group *counting_group, struct session *session);

#endif
