#include "model/flame.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"

struct flame {
	struct flame_node root;
	struct flame_node **nodes;
	size_t node_count;
	struct hash_index index;
	struct arena arena;
};

struct flame *flame_new(void)
{
	struct flame *flame = xcalloc(1, sizeof(*flame));

	flame->root.symbol = "all";
	flame->root.object = "";
	return flame;
}

void flame_free(struct flame *flame)
{
	if (!flame)
		return;
	free(flame->nodes);
	hash_index_free(&flame->index);
	arena_free(&flame->arena);
	free(flame);
}

static struct flame_node *child_of(struct flame *flame, struct flame_node *parent,
				   const struct stack_node *frame)
{
	struct hash_probe probe =
		hash_index_probe(&flame->index, hash_text((uintptr_t)parent, frame->symbol));
	struct flame_node *node;

	while (hash_probe_next(&probe)) {
		node = flame->nodes[probe.item];
		if (node->parent == parent && strcmp(node->symbol, frame->symbol) == 0)
			return node;
	}
	hash_probe_insert(&probe, flame->node_count);
	node = arena_alloc(&flame->arena, 1, sizeof(*node));
	node->symbol = arena_strdup(&flame->arena, frame->symbol);
	node->object = arena_strdup(&flame->arena, frame->object);
	node->kind = frame->kind;
	node->is_command = !frame->depth;
	node->depth = parent->depth + 1;
	node->parent = parent;
	*ARRAY_PUSH(flame->nodes, flame->node_count) = node;
	return node;
}

double flame_weight(const struct frame_row *row, int weight)
{
	if (weight == FLAME_BY_SAMPLES)
		return (double)row->key.samples;
	if (weight == FLAME_BY_SECONDS)
		return row->times[FORMULA_COUNTED_SECONDS];
	return value_has_number(&row->values[weight]) ? row->values[weight].number : 0;
}

/* In a recursion, callees start at the outermost call and callers at the innermost. */
static long find_pivot(const struct stack_node *path, long count,
		       const struct flame_options *options)
{
	long found = options->pivot ? -1 : options->without_command;

	for (long i = 1; options->pivot && i < count; i++)
		if ((found < 0 || options->callers) && text_equal(path[i].symbol, options->pivot))
			found = i;
	return found;
}

static void add_row(struct flame *flame, const struct row_key *key, double weight,
		    const struct flame_options *options)
{
	long count = 1 + (key->stack ? (long)key->stack->depth : 1);
	struct stack_node *path = xcalloc((size_t)count, sizeof(*path));
	long step = options->pivot && options->callers ? -1 : 1, at;
	struct flame_node *node = &flame->root;

	path[0] =
		(struct stack_node){ .symbol = key->comm ? key->comm : ROW_UNKNOWN, .object = "" };
	path[1] = (struct stack_node){ .symbol = key->symbol ? key->symbol : ROW_UNKNOWN,
				       .object = key->object ? key->object : "",
				       .depth = 1 };
	for (const struct stack_node *frame = key->stack; frame; frame = frame->parent)
		path[frame->depth] = *frame;
	at = find_pivot(path, count, options);
	for (bool counts = at >= 0; counts; at += step) {
		*(options->as_baseline ? &node->baseline : &node->total) += weight;
		counts = at >= 0 && at < count;
		if (counts)
			node = child_of(flame, node, &path[at]);
		else if (!options->as_baseline)
			node->self += weight;
	}
	free(path);
}

void flame_add(struct flame *flame, const struct frame_pane *stacks,
	       const struct flame_options *options)
{
	for (size_t i = 0; i < stacks->row_count; i++) {
		double weight = flame_weight(&stacks->rows[i], options->weight);

		if (weight > 0)
			add_row(flame, &stacks->rows[i].key,
				weight * (options->factor ? options->factor : 1), options);
	}
}

static int compare_names(const void *first, const void *second)
{
	const struct flame_node *a = *(const void *const *)first, *b = *(const void *const *)second;

	return strcmp(a->symbol, b->symbol);
}

const struct flame_node *flame_finish(struct flame *flame)
{
	struct flame_node **sorted = xcalloc(flame->node_count, sizeof(void *));

	flame->root.children = NULL;
	for (size_t i = 0; i < flame->node_count; i++) {
		sorted[i] = flame->nodes[i];
		sorted[i]->children = NULL;
	}
	qsort(sorted, flame->node_count, sizeof(void *), compare_names);
	for (size_t i = flame->node_count; i-- > 0;) {
		sorted[i]->next = sorted[i]->parent->children;
		sorted[i]->parent->children = sorted[i];
	}
	free(sorted);
	return &flame->root;
}

const struct flame_node *flame_next(const struct flame_node *node)
{
	if (node->children)
		return node->children;
	while (node && !node->next)
		node = node->parent;
	return node ? node->next : NULL;
}
