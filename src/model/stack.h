#ifndef PMTOP_MODEL_STACK_H
#define PMTOP_MODEL_STACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STACK_MAX_DEPTH 8192

/* The first frame of every stack that was cut, so that such stacks share one root. */
#define STACK_TRUNCATED "[truncated]"

enum stack_frame_kind {
	STACK_FRAME_NATIVE,
	STACK_FRAME_INLINED,
	STACK_FRAME_KERNEL,
	STACK_FRAME_INTERPRETED,
	STACK_FRAME_JIT,
};

/* A frame, and through `parent` the whole stack that ends in it. */
struct stack_node {
	const struct stack_node *parent; /* the caller; NULL at the root */
	const char *symbol, *object;	 /* never NULL */
	enum stack_frame_kind kind;
	uint32_t depth; /* 1 at the root */
	uint32_t index; /* in its table, where every caller comes before its callees */
	uint64_t hash;	/* of the whole stack's names, so it is the same in any table */
};

/*
 * Holds each distinct stack once. One thread fills a table; after that any thread may read it,
 * and it lives until the last reference is dropped.
 */
struct stack_table;

struct stack_table *stack_table_new(void);

/* Both take NULL. */
struct stack_table *stack_table_ref(struct stack_table *table);
void stack_table_unref(struct stack_table *table);

/* The stack `parent` with one more frame. Copies the names. At STACK_MAX_DEPTH it is `parent`. */
const struct stack_node *stack_push(struct stack_table *table, const struct stack_node *parent,
				    const char *symbol, const char *object,
				    enum stack_frame_kind kind);

/* The same stack as a node of `table`; `stack` may be NULL or belong to any table. */
const struct stack_node *stack_intern(struct stack_table *table, const struct stack_node *stack);

size_t stack_table_count(const struct stack_table *table);
const struct stack_node *stack_table_at(const struct stack_table *table, size_t index);

/* The frames, root first: `stack->depth` of them, for the caller to free. */
const struct stack_node **stack_frames(const struct stack_node *stack);

/* "main;work;memcpy", for the caller to free. A semicolon in a name becomes a colon. */
char *stack_fold(const struct stack_node *stack);

#endif
