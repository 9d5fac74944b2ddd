#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "record/codec.h"
#include "record/stack_codec.h"
#include "record/words.h"

/* The fields that no table describes. */
enum {
	SNAPSHOT_TABLE = 14,
	SNAPSHOT_QUALITY = 15, /* 16 and 17 are the stacks */
	TABLE_ROW = 2,
	ROW_READING = 1,
	ROW_STACK = 27,
	READING_SKIPPED = 1, /* absent counters since the last reading */
	READING_COUNT = 2,
	READING_DISABLED = 3, /* the row's span less the time enabled */
	READING_WAITING = 4,  /* the time enabled less the time running */
	READING_QUALITY = 5,  /* from 1; 0 is plainly exact */
	READING_BASE = 6,     /* what stands for the row's span in READING_DISABLED */
};

/* A choice compresses to nothing, where the difference would repeat the span's random digits. */
enum time_base {
	BASE_SPAN,
	BASE_ZERO,
	BASE_INTERVAL,
	BASE_COUNT,
};

static const struct member note_members[] = {
	{ MEMBER(1, ENUM, snapshot_note, kind), .vocabulary = &pane_kind_words },
	{ MEMBER(2, NAME, snapshot_note, text) },
	{ 0 },
};

static const struct member load_members[] = {
	{ MEMBER(1, UNSIGNED, machine_load, memory_bytes) },
	{ MEMBER(2, UNSIGNED, machine_load, memory_available_bytes) },
	{ MEMBER(3, UNSIGNED, machine_load, swap_bytes) },
	{ MEMBER(4, UNSIGNED, machine_load, swap_free_bytes) },
	{ MEMBER(5, DOUBLE, machine_load, load[0]) },
	{ MEMBER(6, DOUBLE, machine_load, load[1]) },
	{ MEMBER(7, DOUBLE, machine_load, load[2]) },
	{ MEMBER(8, UNSIGNED, machine_load, runnable) },
	{ MEMBER(9, UNSIGNED, machine_load, threads) },
	{ MEMBER(10, BOOL, machine_load, has_pressure) },
	{ MEMBER(11, DOUBLE, machine_load, cpu_pressure_pct) },
	{ MEMBER(12, DOUBLE, machine_load, io_pressure_pct) },
	{ MEMBER(13, DOUBLE, machine_load, memory_pressure_pct) },
	{ 0 },
};

static const struct member snapshot_members[] = {
	{ MEMBER(1, SIGNED, snapshot, time_ns) },
	{ MEMBER(2, UNSIGNED, snapshot, interval_ns) },
	{ MEMBER(3, UNSIGNED, snapshot, own_cpu_ns) },
	{ MEMBER(4, ENUM, snapshot, task_source), .vocabulary = &task_source_words },
	{ MEMBER(5, BOOL, snapshot, tasks_cover_cpus) },
	{ MEMBER(6, UNSIGNED, snapshot, lost_samples) },
	{ MEMBER(7, UNSIGNED, snapshot, throttled_samples) },
	{ MEMBER_LIST(8, STRUCT, snapshot, notes, note_count, LIST_HEAP), .members = note_members },
	{ MEMBER(9, BOOL, snapshot, tasks_missed) },
	{ MEMBER(10, UNSIGNED, snapshot, uptime_ns) },
	{ MEMBER(11, BOOL, snapshot, sleepers_listed) },
	{ MEMBER(12, STRUCT, snapshot, load), .members = load_members },
	{ 0 },
};

struct table_head {
	int kind;
};

static const struct member table_members[] = {
	{ MEMBER(1, ENUM, table_head, kind), .vocabulary = &pane_kind_words },
	{ 0 },
};

static const struct member row_members[] = {
	{ MEMBER(2, UNSIGNED, snapshot_row, span_ns) },
	{ MEMBER(3, ID, snapshot_row, key.cpu) },
	{ MEMBER(4, SIGNED, snapshot_row, key.pid) },
	{ MEMBER(5, ID, snapshot_row, key.tid) },
	{ MEMBER(6, UNSIGNED, snapshot_row, key.process_born) },
	{ MEMBER(7, UNSIGNED, snapshot_row, key.thread_born) },
	{ MEMBER(8, TEXT, snapshot_row, key.comm) },
	{ MEMBER(9, TEXT, snapshot_row, key.process_comm) },
	{ MEMBER(10, TEXT, snapshot_row, key.cgroup) },
	{ MEMBER(11, BOOL, snapshot_row, key.exited) },
	{ MEMBER(12, BOOL, snapshot_row, key.process_exited) },
	{ MEMBER(13, TEXT, snapshot_row, key.symbol) },
	{ MEMBER(14, TEXT, snapshot_row, key.object) },
	{ MEMBER(15, UNSIGNED, snapshot_row, key.samples) },
	{ MEMBER(16, UNSIGNED, snapshot_row, key.ip) },
	{ MEMBER(17, SIGNED, snapshot_row, key.time_ns) },
	{ MEMBER(18, TEXT, snapshot_row, key.cmdline) },
	{ MEMBER(19, ENUM, snapshot_row, key.includes), .vocabulary = &includes_words },
	{ MEMBER(20, TEXT, snapshot_row, key.pmu) },
	{ MEMBER(21, ID, snapshot_row, key.package) },
	{ MEMBER(22, ID, snapshot_row, key.gpu) },
	{ MEMBER(23, TEXT, snapshot_row, key.driver) },
	{ MEMBER(24, TEXT, snapshot_row, key.device) },
	{ MEMBER(25, TEXT, snapshot_row, key.engine) },
	{ MEMBER(26, BOOL, snapshot_row, passing) },
	{ MEMBER(28, TEXT, snapshot_row, key.user) },
	{ MEMBER(29, TEXT, snapshot_row, key.parent_comm) },
	{ MEMBER(30, ID, snapshot_row, key.ppid) },
	{ MEMBER(31, ID, snapshot_row, key.uid) },
	{ MEMBER(32, UNSIGNED, snapshot_row, key.threads) },
	{ MEMBER(33, UNSIGNED, snapshot_row, key.tasks) },
	{ MEMBER(34, UNSIGNED, snapshot_row, key.idle_ns) },
	{ MEMBER(35, CHARS, snapshot_row, key.state) },
	{ MEMBER(36, TEXT, snapshot_row, key.file) },
	{ MEMBER(37, SIGNED, snapshot_row, key.line) },
	{ MEMBER(38, ENUM, snapshot_row, key.unwind), .vocabulary = &unwind_words },
	{ MEMBER(39, ENUM, snapshot_row, key.wait), .vocabulary = &wait_words },
	{ MEMBER(40, TEXT, snapshot_row, key.waker) },
	{ MEMBER(41, SIGNED, snapshot_row, skew_ns) },
	{ MEMBER(42, BOOL, snapshot_row, key.joined_scope) },
	{ MEMBER(43, BOOL, snapshot_row, key.left_scope) },
	{ MEMBER(44, BOOL, snapshot_row, apportioned) },
	{ 0 },
};

/* A state and its reason are written once a snapshot, however many readings share them. */
struct quality {
	enum value_state state;
	const char *reason;
};

struct qualities {
	struct quality *items;
	size_t count;
};

static const struct member quality_members[] = {
	{ MEMBER(1, ENUM, quality, state), .vocabulary = &state_words },
	{ MEMBER(2, INTERNED, quality, reason) },
	{ 0 },
};

static const struct member qualities_members[] = {
	{ MEMBER_LIST(SNAPSHOT_QUALITY, STRUCT, qualities, items, count, LIST_HEAP),
	  .members = quality_members },
	{ 0 },
};

static int check_size(size_t row_count, size_t counter_count, struct error *err)
{
	if (row_count <= CODEC_MAX_ROWS && row_count * counter_count <= CODEC_MAX_READINGS)
		return 0;
	return error_set(err, EFBIG,
			 "an interval of %zu rows by %zu counters, past the limit of %zu rows and "
			 "%zu readings",
			 row_count, counter_count, CODEC_MAX_ROWS, CODEC_MAX_READINGS);
}

static size_t quality_number(struct qualities *qualities, const struct reading *reading)
{
	if (reading->state == VALUE_EXACT && !reading->reason)
		return 0;
	for (size_t i = 0; i < qualities->count; i++)
		if (qualities->items[i].state == reading->state &&
		    qualities->items[i].reason == reading->reason)
			return i + 1;
	*ARRAY_PUSH(qualities->items, qualities->count) =
		(struct quality){ reading->state, reading->reason };
	return qualities->count;
}

static void put_unless_zero(struct wire_buffer *buffer, unsigned field, uint64_t number)
{
	if (number)
		wire_put_varint(buffer, field, number);
}

static uint64_t base_ns(enum time_base base, const struct snapshot *snapshot,
			const struct snapshot_row *row)
{
	return base == BASE_SPAN ? row->span_ns : base == BASE_INTERVAL ? snapshot->interval_ns : 0;
}

/* Only where a reader that knows no bases, and takes the span, still derives the same values. */
static enum time_base choose_base(const struct reading *reading, const struct snapshot *snapshot,
				  const struct snapshot_row *row)
{
	if (reading->enabled_ns == row->span_ns || reading->running_ns != reading->enabled_ns ||
	    reading->state == VALUE_OFFLINE)
		return BASE_SPAN;
	if (reading->enabled_ns == snapshot->interval_ns)
		return BASE_INTERVAL;
	return reading->state > VALUE_ESTIMATED && !reading->enabled_ns ? BASE_ZERO : BASE_SPAN;
}

static void put_row(struct wire_buffer *buffer, const struct snapshot *snapshot,
		    const struct snapshot_row *row, struct qualities *qualities)
{
	size_t row_begun = wire_begin(buffer, TABLE_ROW), next = 0;

	message_put(buffer, row_members, row);
	if (row->key.stack)
		wire_put_varint(buffer, ROW_STACK, row->key.stack->index + 1);
	for (size_t i = 0; i < snapshot->counter_count; i++) {
		const struct reading *reading = &row->readings[i];
		enum time_base base = choose_base(reading, snapshot, row);
		size_t begun;

		if (!reading->present)
			continue;
		begun = wire_begin(buffer, ROW_READING);
		put_unless_zero(buffer, READING_SKIPPED, i - next);
		put_unless_zero(buffer, READING_COUNT, reading->count);
		put_unless_zero(
			buffer, READING_DISABLED,
			wire_from_signed(base_ns(base, snapshot, row) - reading->enabled_ns));
		put_unless_zero(buffer, READING_WAITING,
				wire_from_signed(reading->enabled_ns - reading->running_ns));
		put_unless_zero(buffer, READING_QUALITY, quality_number(qualities, reading));
		put_unless_zero(buffer, READING_BASE, base);
		wire_end(buffer, begun);
		next = i + 1;
	}
	wire_end(buffer, row_begun);
}

int codec_put_snapshot(struct wire_buffer *buffer, const struct snapshot *snapshot, bool cmdlines,
		       struct error *err)
{
	struct qualities qualities = { 0 };
	size_t row_count = 0;

	message_put(buffer, snapshot_members, snapshot);
	codec_put_stacks(buffer, snapshot->stacks);
	for (int kind = 0; kind < PANE_KIND_COUNT; kind++) {
		const struct snapshot_table *table = &snapshot->tables[kind];
		size_t begun;

		if (!table->row_count)
			continue;
		begun = wire_begin(buffer, SNAPSHOT_TABLE);
		message_put(buffer, table_members, &(struct table_head){ kind });
		for (size_t i = 0; i < table->row_count; i++) {
			struct snapshot_row row = table->rows[i];

			row.key.cmdline = cmdlines ? row.key.cmdline : NULL;
			put_row(buffer, snapshot, &row, &qualities);
		}
		wire_end(buffer, begun);
		row_count += table->row_count;
	}
	message_put(buffer, qualities_members, &qualities);
	free(qualities.items);
	return check_size(row_count, snapshot->counter_count, err);
}

struct decoder {
	struct snapshot *snapshot;
	struct qualities qualities;
	struct stack_nodes nodes;
};

static bool get_reading(const struct decoder *decoder, struct wire_span span,
			struct snapshot_row *row, size_t *next)
{
	uint64_t fields[READING_BASE + 1] = { 0 };
	struct reading *reading;
	struct wire_item item;

	while (wire_next(&span, &item))
		if (item.field < ARRAY_SIZE(fields))
			fields[item.field] = item.number;
	if (span.size || fields[READING_SKIPPED] >= decoder->snapshot->counter_count - *next ||
	    fields[READING_QUALITY] > decoder->qualities.count ||
	    fields[READING_BASE] >= BASE_COUNT)
		return false;
	*next += fields[READING_SKIPPED];
	reading = &row->readings[(*next)++];
	reading->present = true;
	reading->count = fields[READING_COUNT];
	reading->enabled_ns = base_ns(fields[READING_BASE], decoder->snapshot, row) -
			      wire_to_signed(fields[READING_DISABLED]);
	reading->running_ns = reading->enabled_ns - wire_to_signed(fields[READING_WAITING]);
	if (fields[READING_QUALITY]) {
		reading->state = decoder->qualities.items[fields[READING_QUALITY] - 1].state;
		reading->reason = decoder->qualities.items[fields[READING_QUALITY] - 1].reason;
	}
	return true;
}

static bool get_row(const struct decoder *decoder, struct wire_span span, enum pane_kind kind)
{
	struct row_key blank = row_key_blank();
	struct snapshot_row *row = snapshot_add_row(decoder->snapshot, kind, &blank, 0);
	struct wire_item item;
	size_t next = 0;

	if (!message_get(span, row_members, row, &decoder->snapshot->arena) || row->key.cpu < -1 ||
	    row->key.cpu >= CPUSET_MAX)
		return false;
	while (wire_next(&span, &item)) {
		if (item.field == ROW_READING && !get_reading(decoder, item.bytes, row, &next))
			return false;
		if (item.field != ROW_STACK)
			continue;
		if (item.number - 1 >= decoder->nodes.count)
			return false;
		row->key.stack = decoder->nodes.items[item.number - 1];
	}
	return true;
}

static bool get_table(const struct decoder *decoder, struct wire_span span)
{
	struct table_head head = { 0 };
	struct wire_item item;

	if (!message_get(span, table_members, &head, &decoder->snapshot->arena))
		return false;
	while (head.kind != WORD_UNKNOWN && wire_next(&span, &item))
		if (item.field == TABLE_ROW && !get_row(decoder, item.bytes, head.kind))
			return false;
	return true;
}

static bool get_contents(struct decoder *decoder, struct wire_span span)
{
	struct arena *arena = &decoder->snapshot->arena;
	struct wire_item item;

	if (!message_get(span, snapshot_members, decoder->snapshot, arena) ||
	    !message_get(span, qualities_members, &decoder->qualities, arena) ||
	    !codec_get_stacks(span, decoder->snapshot, &decoder->nodes))
		return false;
	while (wire_next(&span, &item))
		if (item.field == SNAPSHOT_TABLE && !get_table(decoder, item.bytes))
			return false;
	return true;
}

static size_t count_rows(struct wire_span span)
{
	struct wire_item item;
	size_t count = 0;

	while (wire_next(&span, &item))
		if (item.field == SNAPSHOT_TABLE)
			count += wire_count(item.bytes, TABLE_ROW);
	return count;
}

int codec_get_snapshot(struct wire_span span, size_t counter_count, struct snapshot **out,
		       struct error *err)
{
	int result = check_size(count_rows(span), counter_count, err);
	struct decoder decoder = { 0 };

	if (result)
		return result;
	decoder.snapshot = snapshot_new(counter_count);
	if (get_contents(&decoder, span)) {
		*out = decoder.snapshot;
	} else {
		snapshot_free(decoder.snapshot);
		result = error_set(err, EBADMSG, "a malformed interval");
	}
	free(decoder.qualities.items);
	free(decoder.nodes.items);
	return result;
}
