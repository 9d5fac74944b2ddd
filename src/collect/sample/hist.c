#include "collect/sample/hist.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sys/clock.h"

/* In one interval. Further functions are unattributed; further samples are summed, not listed. */
#define MAX_ENTRIES 200000
#define MAX_LINES 1000000

/* An increase, in as many words as its group plan has members. */
struct amount {
	uint64_t span_ns, busy_ns;
	uint64_t leader_only_ns; /* the part of the span that the other members lack */
	uint64_t *values;
};

struct hist_entry {
	struct hist_key owner;
	struct amount sum;
	uint64_t samples;
};

struct hist_sample {
	size_t entry;
	struct amount amount;
	uint64_t ip, time_ns, samples;
};

static void add_amount(struct hist *hist, struct amount *amount, const struct hist_delta *charge)
{
	size_t count = charge->owner.group_plan->member_count;

	if (!amount->values)
		amount->values = arena_alloc(&hist->arena, count, sizeof(*amount->values));
	amount->span_ns += charge->increase->running_ns;
	amount->leader_only_ns += charge->leader_only ? charge->increase->running_ns : 0;
	amount->busy_ns += charge->busy_ns;
	for (size_t i = 0; i < count; i++)
		amount->values[i] += charge->increase->values[i];
}

static size_t find_entry(struct hist *hist, const struct hist_key *owner)
{
	uint64_t hash = hash_word(hash_word(owner->where.offset, owner->stack),
				  (uint64_t)owner->tid << 16 ^ (uint64_t)owner->cpu);
	struct hash_probe probe = hash_index_probe(&hist->index, hash_word(hash, owner->kind));

	while (hash_probe_next(&probe))
		/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison) */
		if (memcmp(&hist->entries[probe.item].owner, owner, sizeof(*owner)) == 0)
			return probe.item;
	if (hist->entry_count >= MAX_ENTRIES && owner->pid != ROW_PID_UNATTRIBUTED)
		return find_entry(hist, &(struct hist_key){ owner->group_plan,
							    .pid = ROW_PID_UNATTRIBUTED, .tid = -1,
							    .cpu = owner->cpu,
							    .kind = HIST_UNATTRIBUTED });
	hash_probe_insert(&probe, hist->entry_count);
	ARRAY_PUSH(hist->entries, hist->entry_count)->owner = *owner;
	return hist->entry_count - 1;
}

void hist_add(struct hist *hist, const struct hist_delta *charge)
{
	size_t entry = find_entry(hist, &charge->owner);
	struct hist_sample *line;

	add_amount(hist, &hist->entries[entry].sum, charge);
	hist->entries[entry].samples += charge->samples;
	if (!hist->keep_samples)
		return;
	if (hist->line_count == MAX_LINES) {
		hist->unlisted_count++;
		return;
	}
	line = ARRAY_PUSH(hist->lines, hist->line_count);
	*line = (struct hist_sample){ entry, .ip = charge->ip, .time_ns = charge->time_ns,
				      .samples = charge->samples };
	add_amount(hist, &line->amount, charge);
}

void hist_need_names(const struct hist *hist, bool lines)
{
	for (size_t i = 0; i < hist->entry_count; i++)
		if (hist->entries[i].owner.kind == HIST_FUNCTION)
			symbols_need(hist->entries[i].owner.where,
				     lines ? DETAIL_LINE : DETAIL_FUNCTION);
	call_tree_need(&hist->tree);
}

static struct reading read_slot(const struct group_plan *group_plan,
				const struct group_plan_slot *slot, const struct amount *amount,
				uint64_t span_ns)
{
	struct reading reading = { .enabled_ns = span_ns,
				   .running_ns = amount->span_ns,
				   .reason = slot->reason,
				   .state = VALUE_ESTIMATED,
				   .present = slot->source != SLOT_ABSENT };

	if (slot->source == SLOT_MISSING)
		return reading_missing(slot->state, slot->reason);
	if (slot->source == SLOT_MEMBER)
		reading.count = amount->values[slot->member];
	if (slot->source == SLOT_MEMBER && group_plan_member_is_steady(group_plan, slot->member))
		reading.running_ns -= amount->leader_only_ns;
	if (slot->source == SLOT_BUSY_TIME)
		reading.count = amount->busy_ns;
	if (slot->source == SLOT_WAIT_TIME)
		reading.count = amount->span_ns;
	if (slot->source == SLOT_UNSEEN)
		reading.running_ns = 0;
	return reading;
}

static void add_row(struct snapshot *snapshot, enum pane_kind kind, const struct row_key *key,
		    const struct group_plan *group_plan, const struct amount *amount,
		    double coverage)
{
	/* The coverage is that of the groups that sample. */
	uint64_t span_ns =
		llround((double)amount->span_ns / (group_plan->sampler < 0 ? 1 : coverage));
	struct snapshot_row *row = snapshot_add_row(snapshot, kind, key, span_ns);

	for (size_t i = 0; i < snapshot->counter_count; i++)
		row->readings[i] = read_slot(group_plan, &group_plan->slots[i], amount, span_ns);
}

static void name_task(const struct hist_key *owner, const struct hist_naming *naming,
		      struct row_key *key)
{
	struct task *process = naming->stacks && owner->pid > 0
				       ? task_table_get(naming->tasks, owner->pid, owner->pid)
				       : NULL;

	if (process) {
		struct row_key known =
			task_table_key(naming->tasks, process, naming->cmdlines ? TASK_CMDLINE : 0);

		key->process_born = known.process_born;
		key->ppid = known.ppid;
		key->user = known.user;
		key->uid = known.uid;
		key->cmdline = known.cmdline;
	}
	key->pid = owner->pid;
	key->tid = owner->tid;
	key->comm = owner->comm[0] ? owner->comm : owner->pid > 0 ? ROW_UNKNOWN : key->symbol;
	key->process_comm = owner->process_comm[0] ? owner->process_comm : NULL;
}

static struct row_key name_entry(struct hist *hist, const struct hist_entry *entry,
				 struct hist_naming *naming, struct snapshot *snapshot,
				 char symbol[SYMBOL_NAME_SIZE])
{
	static const char *const names[] = { NULL, ROW_IDLE, SYMBOL_KERNEL, ROW_UNATTRIBUTED };
	const struct hist_key *owner = &entry->owner;
	struct row_key key = row_key_blank();

	key.symbol = owner->kind == HIST_FUNCTION ? symbol : names[owner->kind];
	key.object = owner->kind == HIST_FUNCTION	? symbols_name(owner->where, symbol)
		     : owner->kind == HIST_UNATTRIBUTED ? ""
							: SYMBOL_KERNEL;
	if (owner->kind == HIST_FUNCTION && naming->lines) {
		struct source_place source = symbols_source(owner->where);

		key.file = source.file;
		key.line = source.line;
	}
	name_task(owner, naming, &key);
	if (text_equal(key.symbol, SYMBOL_JIT))
		naming->unmapped_jit = key.process_comm ? key.process_comm : key.comm;
	key.cpu = owner->cpu;
	key.cgroup = naming->cgroup;
	key.samples = entry->samples;
	key.wait = owner->wait;
	key.waker = owner->waker[0] ? owner->waker : NULL;
	if (owner->stack) {
		call_tree_name(&hist->tree, owner->stack, owner->unwind, snapshot, &key);
	} else if (naming->stacks) {
		key.stack = stack_push(snapshot_stacks(snapshot), NULL, key.symbol, key.object,
				       *key.object ? STACK_FRAME_KERNEL : STACK_FRAME_NATIVE);
		key.unwind = UNWIND_CUT;
	}
	return key;
}

void hist_flush(struct hist *hist, struct snapshot *snapshot, struct hist_naming *naming)
{
	int64_t epoch_offset_ns = clock_unix_ns() - (int64_t)clock_now_ns();
	const struct snapshot_table *functions = &snapshot->tables[PANE_FUNCTION];
	size_t first = functions->row_count;
	char symbol[SYMBOL_NAME_SIZE];

	for (size_t i = 0; i < hist->entry_count; i++) {
		const struct hist_entry *entry = &hist->entries[i];
		struct row_key key = name_entry(hist, entry, naming, snapshot, symbol);

		add_row(snapshot, PANE_FUNCTION, &key, entry->owner.group_plan, &entry->sum,
			naming->coverage);
	}
	for (size_t i = 0; i < hist->line_count; i++) {
		const struct hist_sample *line = &hist->lines[i];
		struct row_key key = functions->rows[first + line->entry].key;

		key.samples = line->samples;
		key.ip = naming->hide_kernel_addresses && text_equal(key.object, SYMBOL_KERNEL)
				 ? 0
				 : line->ip;
		key.time_ns = (int64_t)line->time_ns + epoch_offset_ns;
		add_row(snapshot, PANE_SAMPLE, &key, hist->entries[line->entry].owner.group_plan,
			&line->amount, naming->coverage);
	}
}

void hist_clear(struct hist *hist)
{
	call_tree_clear(&hist->tree);
	hash_index_free(&hist->index);
	free(hist->entries);
	free(hist->lines);
	arena_free(&hist->arena);
	*hist = (struct hist){ .keep_samples = hist->keep_samples };
}
