#ifndef PMTOP_COLLECT_SAMPLING_RECIPE_H
#define PMTOP_COLLECT_SAMPLING_RECIPE_H

#include "base/cpuset.h"
#include "model/plan.h"
#include "model/value.h"
#include "sys/perf.h"

/* A read may hold two words for each member. */
#define RECIPE_MAX_MEMBERS (PERF_GROUP_MAX / 2)

struct recipe_member {
	struct encoding encoding;
	const struct plan_event *event; /* NULL for one that no column shows */
	bool hardware;
};

/* Where a row's reading of one plan counter comes from. */
struct recipe_slot {
	enum recipe_source {
		SLOT_ABSENT,
		SLOT_MEMBER,
		SLOT_BUSY_TIME,
		SLOT_MISSING,
		SLOT_UNSEEN, /* other rows have it, but nothing counted it for this one */
	} source;
	size_t member;
	enum value_state state; /* of a missing one */
	const char *reason;
};

/* The group that is opened on one kind of core. */
struct recipe {
	const char *pmu; /* "" where all cores are alike */
	struct cpuset cpus;
	struct recipe_member members[RECIPE_MAX_MEMBERS];
	size_t member_count;
	int sampler;  /* the member that overflows, which need not come first; -1 for none */
	int switches; /* the member that counts task switches, or -1 */
	uint64_t frequency_hz, period;
	bool pinned;
	bool counts_lost;	   /* the kernel has PERF_FORMAT_LOST */
	struct recipe_slot *slots; /* one for each counter of the plan */
};

/* Whether the counter can be opened on the recipe's kind of core. */
bool recipe_admits(const struct recipe *recipe, const struct plan_counter *counter);

/* Returns the member's index, whether or not it is new. Needs room for one more. */
int recipe_append(struct recipe *recipe, const struct encoding *encoding, bool hardware);
void recipe_move_to_front(struct recipe *recipe, int index);

/* Once the members are chosen. The caller frees the slots. */
void recipe_fill_slots(struct recipe *recipe, const struct plan *plan,
		       const struct plan_event **events, size_t count, const char *leader);

/* Its index, or -1. */
int recipe_find_member(const struct recipe *recipe, const struct encoding *encoding);
bool recipe_has_hardware(const struct recipe *recipe);

/* The nominal time between samples when a clock leads, else 0. */
uint64_t recipe_clock_period_ns(const struct recipe *recipe);

#endif
