#ifndef PMTOP_COLLECT_SAMPLE_GROUP_PLANS_H
#define PMTOP_COLLECT_SAMPLE_GROUP_PLANS_H

#include "collect/request.h"
#include "collect/sample/group_plan.h"
#include "model/setup.h"

/* The leader, the rate, and a group plan for each kind of core. */
struct group_plans {
	struct group_plan *items;
	size_t count;	    /* 0 when nothing can be sampled */
	bool partial;	    /* the leader does not exist on some kind of core */
	const char *leader; /* its name */
	const char *notes[5];
	size_t note_count;
	struct group_plan blank; /* no members: its slots say why there is no number */
};

/* Asks the kernel what fits. `cpu_count` is how many whole CPUs are sampled, or 0 for tasks. */
void group_plans_make(struct group_plans *group_plans, const struct setup *setup,
		      const struct sample_request *request, int cpu_count);
void group_plans_free(struct group_plans *group_plans);

/* The one group plan, `blank`, of samples of waiting. */
void group_plans_make_off_cpu(struct group_plans *group_plans, const struct plan *plan);
/* Gives up sampling: every slot of `blank` gets this state. */
void group_plans_refuse(struct group_plans *group_plans, const struct plan *plan,
			enum value_state state, const char *reason);

#endif
