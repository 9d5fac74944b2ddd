#ifndef PMTOP_COLLECT_COUNT_MUX_JITTER_H
#define PMTOP_COLLECT_COUNT_MUX_JITTER_H

#include "collect/count/group.h"

/*
 * The kernel switches groups at each tick, and the scheduler switches tasks at ticks too, so a
 * group can always meet the same task. Disabling groups for random spells breaks the step.
 * A zeroed one is ready.
 */
struct mux_jitter {
	/*
	 * BPF scales each task by itself, so a group need only meet it now and then: one group is
	 * paused briefly. Other sources need fair shares, and have one group enabled at a time.
	 */
	bool one_at_a_time;
	struct rotating_group {
		struct open_group *group;
		size_t rank, rivals; /* among those of its PMU on its CPU or task */
	} * items;
	size_t count;
	struct open_group **pinned; /* on a PMU; these never take turns */
	size_t pinned_count;
	size_t most_rivals, turn;
	bool pausing;
	uint64_t due_ns;
	unsigned short random[3];
};

/* Forgets the groups, and brings their paused times up to now; call it before they are read. */
void mux_jitter_clear(struct mux_jitter *jitter);
/* Takes on one CPU's or task's groups, indexed as in the plan, if they rotate or are pinned. */
void mux_jitter_add(struct mux_jitter *jitter, struct open_group *groups, size_t count);
/* Takes the pinned ones off their PMUs, or puts them back. */
void mux_jitter_pause_pinned(struct mux_jitter *jitter, bool pause);
uint64_t mux_jitter_deadline_ns(const struct mux_jitter *jitter);
/* Begins the next spell, if it is due. */
void mux_jitter_service(struct mux_jitter *jitter);
void mux_jitter_free(struct mux_jitter *jitter);

#endif
