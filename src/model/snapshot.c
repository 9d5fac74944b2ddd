#include "model/snapshot.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/error.h"

#define SKEW_DIVISOR 200

struct reading reading_exact(uint64_t count, uint64_t span_ns)
{
	return (struct reading){
		.count = count, .enabled_ns = span_ns, .running_ns = span_ns, .present = true
	};
}

struct reading reading_missing(enum value_state state, const char *reason)
{
	return (struct reading){ .state = state, .reason = reason, .present = true };
}

void readings_mark_estimated(struct reading *readings, size_t count, const char *reason)
{
	for (size_t i = 0; i < count; i++) {
		if (readings[i].present && readings[i].state == VALUE_EXACT) {
			readings[i].state = VALUE_ESTIMATED;
			readings[i].reason = reason;
		}
	}
}

const char *task_source_name(enum task_source source)
{
	static const char *const names[] = {
		[TASKS_NONE] = "none",
		[TASKS_BPF] = "bpf",
		[TASKS_DESCRIPTORS] = "descriptors",
		[TASKS_PROC] = "proc",
	};

	return names[source];
}

struct snapshot *snapshot_new(size_t counter_count)
{
	struct snapshot *snapshot = xcalloc(1, sizeof(*snapshot));

	snapshot->counter_count = counter_count;
	return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	for (int kind = 0; kind < PANE_KIND_COUNT; kind++)
		free(snapshot->tables[kind].rows);
	free(snapshot->notes);
	stack_table_unref(snapshot->stacks);
	arena_free(&snapshot->arena);
	free(snapshot);
}

struct stack_table *snapshot_stacks(struct snapshot *snapshot)
{
	if (!snapshot->stacks)
		snapshot->stacks = stack_table_new();
	return snapshot->stacks;
}

struct snapshot_row *snapshot_add_row(struct snapshot *snapshot, enum pane_kind kind,
				      const struct row_key *key, uint64_t span_ns)
{
	struct snapshot_table *table = &snapshot->tables[kind];
	struct snapshot_row row = { .key = *key, .span_ns = span_ns };

	row_key_keep(&row.key, &snapshot->arena, key->stack ? snapshot_stacks(snapshot) : NULL);
	row.readings =
		arena_alloc(&snapshot->arena, snapshot->counter_count, sizeof(*row.readings));
	*ARRAY_PUSH(table->rows, table->row_count) = row;
	return &table->rows[table->row_count - 1];
}

void snapshot_mark_estimated(struct snapshot *snapshot, enum pane_kind kind, const char *reason)
{
	const struct snapshot_table *table = &snapshot->tables[kind];

	for (size_t i = 0; i < table->row_count; i++)
		readings_mark_estimated(table->rows[i].readings, snapshot->counter_count, reason);
}

int64_t snapshot_skew_ns(const struct snapshot *snapshot, uint64_t span_ns)
{
	int64_t skew_ns = (int64_t)(span_ns - snapshot->interval_ns);

	return (uint64_t)llabs(skew_ns) > snapshot->interval_ns / SKEW_DIVISOR ? skew_ns : 0;
}

void snapshot_add_note(struct snapshot *snapshot, int kind, const char *format, ...)
{
	char text[ERROR_TEXT_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	*ARRAY_PUSH(snapshot->notes, snapshot->note_count) =
		(struct snapshot_note){ kind, arena_strdup(&snapshot->arena, text) };
}
