#ifndef PMTOP_COLLECT_SAMPLING_RECIPES_H
#define PMTOP_COLLECT_SAMPLING_RECIPES_H

#include "collect/request.h"
#include "collect/sampling/recipe.h"
#include "model/setup.h"

/* The leader, the rate, and a recipe for each kind of core. */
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
		  const struct sample_request *wants, int cpu_count);
void recipes_free(struct recipes *recipes);

/* Gives up sampling: every slot of `blank` gets this state. */
void recipes_refuse(struct recipes *recipes, const struct plan *plan, enum value_state state,
		    const char *reason);

#endif
