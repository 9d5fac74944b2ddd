#ifndef PMTOP_MODEL_FLAME_H
#define PMTOP_MODEL_FLAME_H

#include "model/pane.h"

/* The stacks of a pane merged into one call tree, by name. */

struct flame_node {
	const char *symbol, *object;
	enum stack_frame_kind kind;
	bool is_command;    /* the task's name, above its stacks */
	double total, self; /* the weight of the stacks that pass through it, and that end in it */
	double baseline;    /* `total` of what was added as the baseline */
	size_t depth;	    /* 0 for the root, which stands for everything */
	struct flame_node *parent;
	struct flame_node *children, *next; /* in the order of their names, after flame_finish() */
};

#define FLAME_BY_SAMPLES (-1)
#define FLAME_BY_SECONDS (-2) /* time on the CPU, or waited */

struct flame_options {
	int weight; /* a column whose rows add up, or one of the above */
	/* If set, only stacks with this function count, and they start at it. */
	const char *pivot;
	bool callers;	      /* they then run from it to the root, not to the leaf */
	bool as_baseline;     /* the run that another is compared with */
	double factor;	      /* of the weights; 0 means 1 */
	bool without_command; /* stacks are merged whatever their tasks are called */
};

struct flame;

/* A row's weight; 0 if that has no number. */
double flame_weight(const struct frame_row *row, int weight);

struct flame *flame_new(void);
void flame_free(struct flame *flame);

/* Copies the names. Rows whose weight has no number add nothing. */
void flame_add(struct flame *flame, const struct frame_pane *stacks,
	       const struct flame_options *options);

/* Returns the root, which lives as long as the flame. */
const struct flame_node *flame_finish(struct flame *flame);

/* The node after this one, parents before children; NULL after the last. */
const struct flame_node *flame_next(const struct flame_node *node);

#endif
