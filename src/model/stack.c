#include "model/stack.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/arena.h"
#include "base/hash.h"

struct stack_table {
	atomic_uint references;
	struct stack_node **nodes;
	size_t node_count;
	const char **names;
	size_t name_count;
	struct hash_index node_index, name_index;
	struct arena arena;
};

struct stack_table *stack_table_new(void)
{
	return stack_table_ref(xcalloc(1, sizeof(struct stack_table)));
}

struct stack_table *stack_table_ref(struct stack_table *table)
{
	if (table)
		atomic_fetch_add(&table->references, 1);
	return table;
}

void stack_table_unref(struct stack_table *table)
{
	if (!table || atomic_fetch_sub(&table->references, 1) > 1)
		return;
	free(table->nodes);
	free(table->names);
	hash_index_free(&table->node_index);
	hash_index_free(&table->name_index);
	arena_free(&table->arena);
	free(table);
}

static const char *intern_name(struct stack_table *table, const char *name)
{
	struct hash_probe probe = hash_index_probe(&table->name_index, hash_text(0, name));

	while (hash_probe_next(&probe))
		if (strcmp(table->names[probe.item], name) == 0)
			return table->names[probe.item];
	hash_probe_insert(&probe, table->name_count);
	name = arena_strdup(&table->arena, name);
	*ARRAY_PUSH(table->names, table->name_count) = name;
	return name;
}

const struct stack_node *stack_push(struct stack_table *table, const struct stack_node *parent,
				    const char *symbol, const char *object,
				    enum stack_frame_kind kind)
{
	struct stack_node wanted = { parent, symbol ? symbol : "", object ? object : "", kind };
	struct stack_node *node;
	struct hash_probe probe;

	if (parent && parent->depth == STACK_MAX_DEPTH)
		return parent;
	wanted.depth = parent ? parent->depth + 1 : 1;
	wanted.hash = hash_word(parent ? parent->hash : 1, kind);
	wanted.hash = hash_text(hash_text(wanted.hash, wanted.symbol), wanted.object);
	probe = hash_index_probe(&table->node_index, wanted.hash);
	while (hash_probe_next(&probe)) {
		node = table->nodes[probe.item];
		if (node->parent == parent && node->hash == wanted.hash &&
		    strcmp(node->symbol, wanted.symbol) == 0)
			return node;
	}
	hash_probe_insert(&probe, table->node_count);
	node = arena_alloc(&table->arena, 1, sizeof(*node));
	*node = wanted;
	node->symbol = intern_name(table, wanted.symbol);
	node->object = intern_name(table, wanted.object);
	node->index = (uint32_t)table->node_count;
	*ARRAY_PUSH(table->nodes, table->node_count) = node;
	return node;
}

static const struct stack_node *find_equal(struct stack_table *table,
					   const struct stack_node *stack)
{
	struct hash_probe probe;

	if (stack->index < table->node_count && table->nodes[stack->index] == stack)
		return stack;
	probe = hash_index_probe(&table->node_index, stack->hash);
	while (hash_probe_next(&probe))
		if (table->nodes[probe.item]->hash == stack->hash)
			return table->nodes[probe.item];
	return NULL;
}

const struct stack_node *stack_intern(struct stack_table *table, const struct stack_node *stack)
{
	const struct stack_node **missing = NULL, *known = NULL;
	size_t count = 0;

	for (; stack && !(known = find_equal(table, stack)); stack = stack->parent)
		*ARRAY_PUSH(missing, count) = stack;
	while (count--)
		known = stack_push(table, known, missing[count]->symbol, missing[count]->object,
				   missing[count]->kind);
	free(missing);
	return known;
}

size_t stack_table_count(const struct stack_table *table)
{
	return table ? table->node_count : 0;
}

const struct stack_node *stack_table_at(const struct stack_table *table, size_t index)
{
	return table->nodes[index];
}

const struct stack_node **stack_frames(const struct stack_node *stack)
{
	const struct stack_node **frames = xcalloc(stack ? stack->depth : 0, sizeof(void *));

	for (; stack; stack = stack->parent)
		frames[stack->depth - 1] = stack;
	return frames;
}

char *stack_fold(const struct stack_node *stack)
{
	size_t size = !stack;
	char *text, *end;

	for (const struct stack_node *node = stack; node; node = node->parent)
		size += strlen(node->symbol) + 1;
	text = xcalloc(size, 1);
	for (end = text + size - 1; stack; stack = stack->parent) {
		for (size_t i = strlen(stack->symbol); i-- > 0;)
			*--end = (char)(stack->symbol[i] == ';' ? ':' : stack->symbol[i]);
		if (stack->parent)
			*--end = ';';
	}
	return text;
}
