#include "collect/sample/call_tree.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

/* In one interval. Further stacks are cut down to their innermost frame. */
#define MAX_NODES 1000000

static bool is_call(const struct call_node *node, uint32_t parent, struct location at)
{
	return node->parent == parent && node->at.offset == at.offset &&
	       node->at.object == at.object;
}

static uint32_t push(struct call_tree *tree, uint32_t parent, struct location at)
{
	struct hash_probe probe = hash_index_probe(
		&tree->index, hash_word(hash_word(parent, (uintptr_t)at.object), at.offset));

	while (hash_probe_next(&probe))
		if (is_call(&tree->nodes[probe.item], parent, at))
			return (uint32_t)probe.item + 1;
	hash_probe_insert(&probe, tree->count);
	*ARRAY_PUSH(tree->nodes, tree->count) = (struct call_node){ parent, at };
	return (uint32_t)tree->count;
}

/* A stack mostly begins as the one before did, and that needs no hashing. */
static uint32_t push_user(struct call_tree *tree, uint32_t node, const struct unwound *unwound)
{
	for (size_t depth = 0; depth < unwound->count; depth++) {
		struct location at = unwound->frames[unwound->count - 1 - depth];
		uint32_t *recent = &tree->recent[depth % ARRAY_SIZE(tree->recent)];

		if (!*recent || !is_call(&tree->nodes[*recent - 1], node, at))
			*recent = push(tree, node, at);
		node = *recent;
	}
	return node;
}

static uint32_t push_kernel(struct call_tree *tree, struct symbols *symbols, uint32_t node,
			    const struct stack_sample *sample)
{
	for (size_t i = sample->kernel_count; i-- > 0;) {
		const uint64_t *address = &sample->kernel_addresses[i];

		if (sample->kernel_names)
			node = push(
				tree, node,
				symbols_locate_name(symbols, CODE_KERNEL, sample->kernel_names[i]));
		/* All but the first, which follows a marker, are return addresses. */
		else if (*address && *address < PERF_CONTEXT_MAX)
			node = push(
				tree, node,
				symbols_locate_kernel(
					symbols, *address - (i && address[-1] < PERF_CONTEXT_MAX)));
	}
	return node;
}

struct added_stack call_tree_add(struct call_tree *tree, struct symbols *symbols,
				 struct python_stacks *python, const struct stack_sample *sample)
{
	const struct user_stack *user = &sample->user;
	struct added_stack added = { .unwind = UNWIND_COMPLETE };
	struct location unmapped;
	struct unwound unwound;

	unwound.count = 0;
	unwound.rooted = !user->registers.known && !sample->foreign_abi && sample->kernel_count;
	unwound.read_late = false;
	/* During an exec the registers are still the old program's. */
	if (user->registers.known &&
	    (symbols_locate_exactly(symbols, user->pid, user->tid, user->registers.pc, &unmapped) ||
	     !sample->kernel_count)) {
		unwind_stack(symbols, unwind_arch_own(), user, &unwound);
		added.user_leaf = unwound.frames[0];
		python_add_frames(python, symbols, user, sample->time_ns, &unwound);
		unwound.frames[0] = symbols_coarsen(unwound.frames[0]);
	}
	if (tree->count >= MAX_NODES) {
		unwound.rooted = false;
		unwound.count = unwound.count > 0;
	}
	if (!unwound.rooted)
		added.node = push(tree, 0, (struct location){ 0 });
	added.unwind = !unwound.rooted	   ? UNWIND_CUT
		       : unwound.read_late ? UNWIND_INFERRED
					   : UNWIND_COMPLETE;
	added.node = push_user(tree, added.node, &unwound);
	if (tree->count < MAX_NODES)
		added.node = push_kernel(tree, symbols, added.node, sample);
	return added;
}

void call_tree_need(const struct call_tree *tree)
{
	for (size_t i = 0; i < tree->count; i++)
		if (tree->nodes[i].at.object)
			symbols_need(tree->nodes[i].at, DETAIL_INLINES);
}

/* Parents come before their children in the array. */
static void name_nodes(struct call_tree *tree, struct stack_table *table, bool off_cpu)
{
	static const enum stack_frame_kind kinds[] = { [CODE_NATIVE] = STACK_FRAME_NATIVE,
						       [CODE_KERNEL] = STACK_FRAME_KERNEL,
						       [CODE_JIT] = STACK_FRAME_JIT,
						       [CODE_PYTHON] = STACK_FRAME_INTERPRETED };

	for (struct call_node *node = tree->nodes; node < tree->nodes + tree->count; node++) {
		const struct stack_node *parent =
			node->parent ? tree->nodes[node->parent - 1].named : NULL;
		char symbol[SYMBOL_NAME_SIZE];
		struct source_place source;
		const char *object;

		if (!node->at.object) {
			node->named =
				stack_push(table, NULL, STACK_TRUNCATED, "", STACK_FRAME_NATIVE);
			continue;
		}
		object = symbols_name(node->at, symbol);
		/* A wait has the same stack whether BPF took it or /proc did. */
		node->in_switch =
			off_cpu &&
			((node->parent && tree->nodes[node->parent - 1].in_switch) ||
			 text_equal(symbol, "__schedule") || text_equal(symbol, "schedule_tail"));
		node->named = parent;
		if (parent && (node->in_switch || (off_cpu && symbols_is_scheduler(node->at))))
			continue;
		source = symbols_source(node->at);
		node->named =
			stack_push(table, parent, symbol, object, kinds[symbols_kind(node->at)]);
		for (size_t i = 0; i < source.inlined_count; i++)
			node->named = stack_push(table, node->named, source.inlined[i], object,
						 STACK_FRAME_INLINED);
	}
}

/* A task that is exiting, or between two programs, has no user stack that could be missing. */
static const struct stack_node *without_user_part(const struct stack_node *stack,
						  struct stack_table *table)
{
	const struct stack_node **frames = stack_frames(stack), *rooted = NULL;
	bool has_none = false;

	for (size_t i = 1; i < stack->depth; i++) {
		if (frames[i]->kind != STACK_FRAME_KERNEL)
			continue;
		has_none |= text_equal(frames[i]->symbol, "do_exit") ||
			    text_equal(frames[i]->symbol, "load_elf_binary");
	}
	for (size_t i = 1; has_none && i < stack->depth; i++)
		if (frames[i]->kind == STACK_FRAME_KERNEL)
			rooted = stack_push(table, rooted, frames[i]->symbol, frames[i]->object,
					    STACK_FRAME_KERNEL);
	free(frames);
	return rooted;
}

void call_tree_name(struct call_tree *tree, uint32_t node, enum row_unwind unwind,
		    struct snapshot *snapshot, struct row_key *key)
{
	const struct stack_node *rooted;

	if (!tree->nodes[0].named)
		name_nodes(tree, snapshot_stacks(snapshot), key->wait);
	key->stack = tree->nodes[node - 1].named;
	key->unwind = unwind;
	if (unwind == UNWIND_CUT && (rooted = without_user_part(key->stack, snapshot->stacks))) {
		key->stack = rooted;
		key->unwind = UNWIND_COMPLETE;
	}
}

void call_tree_clear(struct call_tree *tree)
{
	hash_index_free(&tree->index);
	free(tree->nodes);
	*tree = (struct call_tree){ 0 };
}
