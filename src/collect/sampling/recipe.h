#ifndef PMTOP_COLLECT_SAMPLING_RECIPE_H
#define PMTOP_COLLECT_SAMPLING_RECIPE_H

#include "collect/wants.h"
#include "model/setup.h"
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

struct recipes {
	struct recipe *items;
	size_t count;	    /* 0 when nothing can be sampled */
	bool partial;	    /* the leader does not exist on some kind of core */
	const char *leader; /* its name */
	const char *notes[3];
	size_t note_count;
	struct recipe blank; /* no members: its slots say why there is no number */
};

/* Asks the kernel what fits. `cpu_count` is how many whole CPUs are sampled, or 0 for tasks. */
void recipes_make(struct recipes *recipes, const struct setup *setup,
		  const struct sampling_wants *wants, int cpu_count);
void recipes_free(struct recipes *recipes);

/* Gives up sampling: every slot of `blank` gets this state. */
void recipes_refuse(struct recipes *recipes, const struct plan *plan, enum value_state state,
		    const char *reason);

/* As much of a recipe as can count beside it, without sampling. The caller frees its slots. */
struct recipe recipe_shadow(const struct recipes *recipes, const struct plan *plan);

/* Its index, or -1. */
int recipe_find_member(const struct recipe *recipe, const struct encoding *encoding);
bool recipe_has_hardware(const struct recipe *recipe);

/* The nominal time between samples when a clock leads, else 0. */
uint64_t recipe_clock_period_ns(const struct recipe *recipe);

#endif
