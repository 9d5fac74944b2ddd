#ifndef PMTOP_COLLECT_SAMPLE_CALL_TREE_H
#define PMTOP_COLLECT_SAMPLE_CALL_TREE_H

#include "base/hash.h"
#include "model/snapshot.h"
#include "symbols/python.h"

/* One interval's stacks, by location. A stack is the number of its innermost node; 0 is none. */
struct call_tree {
	struct call_node {
		uint32_t parent;
		struct location at;		/* has no object in the root of cut stacks */
		const struct stack_node *named; /* set by call_tree_name() */
		bool in_switch; /* within the scheduler, where the sample is taken */
	} * nodes;
	size_t count;
	struct hash_index index;
	uint32_t recent[64]; /* the latest node at each depth */
};

/* What a sample, or a look at a sleeping thread, has of a stack. */
struct stack_sample {
	struct user_stack user; /* no register is known for a kernel thread */
	bool foreign_abi;
	const uint64_t *kernel_addresses; /* the innermost first, as are the names */
	const char *const *kernel_names;
	size_t kernel_count;
	uint64_t time_ns; /* see python_add_frames() */
};

struct added_stack {
	uint32_t node;
	enum row_unwind unwind;
	struct location user_leaf; /* may have no object */
};

struct added_stack call_tree_add(struct call_tree *tree, struct symbols *symbols,
				 struct python_stacks *python, const struct stack_sample *sample);
/* Asks for the names of all its nodes. */
void call_tree_need(const struct call_tree *tree);
/* Sets the key's `stack`, with inlined functions as frames, and its `unwind`. */
void call_tree_name(struct call_tree *tree, uint32_t node, enum row_unwind unwind,
		    struct snapshot *snapshot, struct row_key *key);
void call_tree_clear(struct call_tree *tree);

#endif
