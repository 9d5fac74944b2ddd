#ifndef PMTOP_COLLECT_SAMPLE_GROUP_PLAN_H
#define PMTOP_COLLECT_SAMPLE_GROUP_PLAN_H

#include "base/cpuset.h"
#include "model/plan.h"
#include "model/value.h"
#include "sys/perf.h"

/* A read may hold two words for each member. */
#define GROUP_PLAN_MAX_MEMBERS (PERF_GROUP_MAX / 2)

struct group_plan_member {
	struct encoding encoding;
	const struct plan_event *event; /* NULL for one that no column shows */
	bool hardware;
	/* It comes in bursts, as faults do, so it takes samples of its own. */
	bool self_sampled;
};

/* Where a row's reading of one plan counter comes from. */
struct group_plan_slot {
	enum group_plan_source {
		SLOT_ABSENT,
		SLOT_MEMBER,
		SLOT_BUSY_TIME,
		SLOT_WAIT_TIME,
		SLOT_MISSING,
		SLOT_UNSEEN, /* other rows have it, but nothing counted it for this one */
	} source;
	size_t member;
	enum value_state state; /* of a missing one */
	const char *reason;
};

/* The group that is opened on one kind of core. */
struct group_plan {
	const char *pmu; /* "" where all cores are alike */
	struct cpuset cpus;
	struct group_plan_member members[GROUP_PLAN_MAX_MEMBERS];
	size_t member_count;
	int sampler;  /* the member that overflows, which need not come first; -1 for none */
	int switches; /* the member that counts task switches, or -1 */
	uint64_t frequency_hz, period;
	bool pinned;
	bool stacks;
	bool counts_lost;	       /* the kernel has PERF_FORMAT_LOST */
	struct group_plan_slot *slots; /* one for each counter of the plan */
};

/* Whether the counter can be opened on the group plan's kind of core. */
bool group_plan_admits(const struct group_plan *group_plan, const struct plan_counter *counter);

/* Returns the member's index, whether or not it is new. Needs room for one more. */
int group_plan_append(struct group_plan *group_plan, const struct encoding *encoding,
		      bool hardware);
void group_plan_move_to_front(struct group_plan *group_plan, int index);

/* Once the members are chosen. The caller frees the slots. */
void group_plan_fill_slots(struct group_plan *group_plan, const struct plan *plan,
			   const struct plan_event **events, size_t count, const char *leader);

/* Its index, or -1. */
int group_plan_find_member(const struct group_plan *group_plan, const struct encoding *encoding);
bool group_plan_has_hardware(const struct group_plan *group_plan);

/* A hardware event behind a leader that follows time: what it missed can be scaled up. */
bool group_plan_member_is_steady(const struct group_plan *group_plan, size_t member);
/* Whether it is a fault, a switch, a tracepoint or the like, which time says nothing about. */
bool group_plan_member_is_bursty(const struct group_plan_member *member);
/* The nominal time between samples when a clock leads, else 0. */
uint64_t group_plan_clock_period_ns(const struct group_plan *group_plan);
/*
 * An idle CPU has no tick, so the kernel throttles a clock that samples it, and the work that
 * follows goes unseen. So the idle task is left out, unless its samples must carry hardware counts.
 */
bool group_plan_skips_idle(const struct group_plan *group_plan);

#endif
