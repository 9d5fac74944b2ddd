#include "model/shares.h"

#include <stdlib.h>
#include <uthash.h>

#include "base/alloc.h"

/* Beyond this many, threads are settled and start afresh. */
#define MAX_THREADS 4096

struct share_key {
	int64_t cpu, tid;
	uint64_t born;
};

struct share {
	struct share_key key;
	UT_hash_handle hh;
	struct count counts[];
};

static struct count *counts_of(struct share **table, struct share_key key, size_t counter_count)
{
	struct share *share;

	HASH_FIND(hh, *table, &key, sizeof(key), share);
	if (!share) {
		share = xcalloc(1, sizeof(*share) + counter_count * sizeof(struct count));
		share->key = key;
		HASH_ADD(hh, *table, key, sizeof(key), share);
	}
	return share->counts;
}

static struct count *cpu_counts(struct shares *shares, int64_t cpu)
{
	return counts_of(&shares->cpus, (struct share_key){ .cpu = cpu }, shares->counter_count);
}

static void free_table(struct share **table)
{
	struct share *share = *table, *next;

	HASH_CLEAR(hh, *table);
	for (; share; share = next) {
		next = share->hh.next;
		free(share);
	}
}

static void settle(struct shares *shares)
{
	for (const struct share *thread = shares->threads; thread; thread = thread->hh.next) {
		struct count *sums = cpu_counts(shares, thread->key.cpu);

		for (size_t i = 0; i < shares->counter_count; i++)
			count_add_filled(&sums[i], &thread->counts[i]);
	}
	free_table(&shares->threads);
}

void shares_add(struct shares *shares, const struct snapshot *snapshot)
{
	const struct snapshot_table *tasks = &snapshot->tables[PANE_TASK];

	shares->counter_count = snapshot->counter_count;
	shares->incomplete |= !snapshot->tasks_cover_cpus;
	for (size_t i = 0; !shares->incomplete && i < tasks->row_count; i++) {
		const struct snapshot_row *row = &tasks->rows[i];
		struct share_key key = { row->key.cpu, row->key.tid, row->key.thread_born };
		struct count *counts;

		if (HASH_COUNT(shares->threads) >= MAX_THREADS)
			settle(shares);
		/* Tasks without an id have nothing in common but their CPU. */
		counts = key.tid < 0 ? cpu_counts(shares, key.cpu)
				     : counts_of(&shares->threads, key, shares->counter_count);
		for (size_t j = 0; j < shares->counter_count; j++)
			count_add_reading(&counts[j], &row->readings[j], count_part_of_task(row));
	}
}

void shares_rebuild(struct shares *shares, struct frame_row *cpus, size_t cpu_count)
{
	settle(shares);
	for (struct frame_row *row = cpus; !shares->incomplete && row < cpus + cpu_count; row++) {
		const struct count *sums = cpu_counts(shares, row->key.cpu);

		for (size_t i = 0; i < shares->counter_count; i++) {
			struct count *count = &row->counts[i];

			if (count->running_ns < count->enabled_ns && sums[i].has_number)
				count_take_number(count, &sums[i]);
		}
	}
}

void shares_free(struct shares *shares)
{
	free_table(&shares->threads);
	free_table(&shares->cpus);
}
