#include "collect/sampling/charges.h"

#include <math.h>
#include <stdio.h>

#include "base/alloc.h"
#include "collect/sampling/roster.h"
#include "sys/clock.h"

/* In one interval. Further functions are unattributed; further samples are summed, not listed. */
#define MAX_ENTRIES 200000
#define MAX_LINES 1000000

/* An increase, in as many words as its recipe has members. */
struct amount {
	uint64_t span_ns, busy_ns;
	uint64_t *values;
};

struct charge_sum {
	struct account account;
	struct amount sum;
	uint64_t samples;
	const char *symbol, *object; /* set when flushing */
	UT_hash_handle hh;
};

struct charge_line {
	const struct charge_sum *entry;
	struct amount amount;
	uint64_t ip, time_ns;
	bool sampled;
	char comm[THREAD_COMM_SIZE];
};

static void add_amount(struct charges *charges, struct amount *amount, const struct charge *charge)
{
	size_t count = charge->account.recipe->member_count;

	if (!amount->values)
		amount->values = arena_alloc(&charges->arena, count, sizeof(*amount->values));
	amount->span_ns += charge->increase->running_ns;
	amount->busy_ns += charge->busy_ns;
	for (size_t i = 0; i < count; i++)
		amount->values[i] += charge->increase->values[i];
}

static struct charge_sum *get_entry(struct charges *charges, struct account account)
{
	struct charge_sum *entry;

	HASH_FIND(hh, charges->entries, &account, sizeof(account), entry);
	if (!entry && HASH_COUNT(charges->entries) >= MAX_ENTRIES) {
		account = (struct account){ account.recipe, .pid = ROW_PID_UNATTRIBUTED, .tid = -1,
					    .cpu = account.cpu, .kind = ACCOUNT_UNATTRIBUTED };
		HASH_FIND(hh, charges->entries, &account, sizeof(account), entry);
	}
	if (!entry) {
		entry = arena_alloc(&charges->arena, 1, sizeof(*entry));
		entry->account = account;
		HASH_ADD(hh, charges->entries, account, sizeof(account), entry);
	}
	return entry;
}

void charges_add(struct charges *charges, const struct charge *charge)
{
	struct charge_sum *entry = get_entry(charges, charge->account);
	struct charge_line *line;

	add_amount(charges, &entry->sum, charge);
	entry->samples += charge->sampled;
	charges->sample_count += charge->sampled;
	charges->unattributed_count +=
		charge->sampled && entry->account.kind == ACCOUNT_UNATTRIBUTED;
	if (!charges->keep_samples)
		return;
	if (charges->line_count == MAX_LINES) {
		charges->unlisted_count++;
		return;
	}
	line = arena_alloc(&charges->arena, 1, sizeof(*line));
	*line = (struct charge_line){ entry, .ip = charge->ip, .time_ns = charge->time_ns,
				      .sampled = charge->sampled };
	if (charge->comm)
		memcpy(line->comm, charge->comm, strnlen(charge->comm, sizeof(line->comm) - 1));
	add_amount(charges, &line->amount, charge);
	*ARRAY_PUSH(charges->lines, charges->line_count) = line;
}

static void name_entry(struct charges *charges, struct charge_sum *entry)
{
	const struct account *account = &entry->account;
	char symbol[SYMBOL_NAME_SIZE], before[SYMBOL_NAME_SIZE];
	const char *object;

	entry->symbol = account->kind == ACCOUNT_IDLE ? ROW_IDLE : ROW_UNATTRIBUTED;
	entry->object = account->kind == ACCOUNT_IDLE ? SYMBOL_KERNEL : "";
	if (account->kind != ACCOUNT_FUNCTION)
		return;
	object = symbols_name(account->where, symbol);
	if (account->before.object &&
	    (symbols_name(account->before, before) != object || strcmp(symbol, before) != 0))
		return;
	entry->symbol = arena_strdup(&charges->arena, symbol);
	entry->object = object;
}

static struct reading read_slot(const struct recipe_slot *slot, const struct amount *amount,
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
	if (slot->source == SLOT_BUSY_TIME)
		reading.count = amount->busy_ns;
	if (slot->source == SLOT_UNSEEN)
		reading.running_ns = 0;
	return reading;
}

static void add_row(struct snapshot *snapshot, enum pane_kind kind, const struct row_key *key,
		    const struct recipe *recipe, const struct amount *amount, double coverage)
{
	/* The coverage is that of the groups that sample. */
	uint64_t span_ns = llround((double)amount->span_ns / (recipe->sampler < 0 ? 1 : coverage));
	struct snapshot_row *row = snapshot_add_row(snapshot, kind, key, span_ns);

	for (size_t i = 0; i < snapshot->counter_count; i++)
		row->readings[i] = read_slot(&recipe->slots[i], amount, span_ns);
}

static struct row_key entry_key(const struct charge_sum *entry, const char *cgroup)
{
	struct row_key key = row_key_blank();

	key.pid = entry->account.pid;
	key.tid = entry->account.tid;
	key.cpu = entry->account.cpu;
	key.cgroup = cgroup;
	key.symbol = entry->symbol;
	key.object = entry->object;
	key.samples = entry->samples;
	return key;
}

void charges_flush(struct charges *charges, struct snapshot *snapshot, double coverage,
		   const char *cgroup)
{
	int64_t epoch_offset_ns = clock_unix_ns() - (int64_t)clock_now_ns();

	for (struct charge_sum *entry = charges->entries; entry; entry = entry->hh.next) {
		struct row_key key;

		name_entry(charges, entry);
		key = entry_key(entry, cgroup);
		add_row(snapshot, PANE_FUNCTION, &key, entry->account.recipe, &entry->sum,
			coverage);
	}
	for (size_t i = 0; i < charges->line_count; i++) {
		const struct charge_line *line = charges->lines[i];
		struct row_key key = entry_key(line->entry, cgroup);

		key.samples = line->sampled;
		key.comm = line->comm;
		key.ip = line->ip;
		key.time_ns = (int64_t)line->time_ns + epoch_offset_ns;
		add_row(snapshot, PANE_SAMPLE, &key, line->entry->account.recipe, &line->amount,
			coverage);
	}
	charges_clear(charges);
}

void charges_clear(struct charges *charges)
{
	HASH_CLEAR(hh, charges->entries);
	free(charges->lines);
	arena_free(&charges->arena);
	*charges = (struct charges){ .keep_samples = charges->keep_samples };
}
