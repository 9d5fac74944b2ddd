#include "model/rescale.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/hash_table.h"

/* Beyond this many, threads are added to their CPUs and start afresh. */
#define MAX_THREADS 4096

struct slice_key {
	int64_t cpu, tid;
	uint64_t born;
};

struct slice_sum {
	struct slice_key key;
	UT_hash_handle hh;
	struct count counts[];
};

static struct count *counts_of(struct slice_sum **table, struct slice_key key, size_t counter_count)
{
	struct slice_sum *sum;

	HASH_FIND(hh, *table, &key, sizeof(key), sum);
	if (!sum) {
		sum = xcalloc(1, sizeof(*sum) + counter_count * sizeof(struct count));
		sum->key = key;
		HASH_ADD(hh, *table, key, sizeof(key), sum);
	}
	return sum->counts;
}

static struct count *cpu_counts(struct rescale *rescale, int64_t cpu)
{
	return counts_of(&rescale->cpus, (struct slice_key){ .cpu = cpu }, rescale->counter_count);
}

static void free_table(struct slice_sum **table)
{
	struct slice_sum *sum = *table, *next;

	HASH_CLEAR(hh, *table);
	for (; sum; sum = next) {
		next = sum->hh.next;
		free(sum);
	}
}

static void add_threads_to_cpus(struct rescale *rescale)
{
	for (const struct slice_sum *thread = rescale->threads; thread; thread = thread->hh.next) {
		struct count *sums = cpu_counts(rescale, thread->key.cpu);

		for (size_t i = 0; i < rescale->counter_count; i++)
			count_add_filled(&sums[i], &thread->counts[i]);
	}
	free_table(&rescale->threads);
}

void rescale_add(struct rescale *rescale, const struct snapshot *snapshot)
{
	const struct snapshot_table *tasks = &snapshot->tables[row_kind_with(ROW_OF_TASKS, 0)];

	rescale->counter_count = snapshot->counter_count;
	rescale->incomplete |= !snapshot->tasks_cover_cpus;
	for (size_t i = 0; !rescale->incomplete && i < tasks->row_count; i++) {
		const struct snapshot_row *row = &tasks->rows[i];
		struct slice_key key = { row->key.cpu, row->key.tid, row->key.thread_born };
		struct count *counts;

		if (key.cpu < 0)
			continue;
		if (HASH_COUNT(rescale->threads) >= MAX_THREADS)
			add_threads_to_cpus(rescale);
		/* Tasks without an id have nothing in common but their CPU. */
		counts = key.tid < 0 ? cpu_counts(rescale, key.cpu)
				     : counts_of(&rescale->threads, key, rescale->counter_count);
		for (size_t j = 0; j < rescale->counter_count; j++)
			count_add_reading(&counts[j], &row->readings[j], count_part_of_task(row));
	}
}

void rescale_cpus(struct rescale *rescale, struct frame_row *cpus, size_t cpu_count)
{
	add_threads_to_cpus(rescale);
	for (struct frame_row *row = cpus; !rescale->incomplete && row < cpus + cpu_count; row++) {
		const struct count *sums = cpu_counts(rescale, row->key.cpu);

		for (size_t i = 0; i < rescale->counter_count; i++) {
			struct count *count = &row->counts[i];

			if (count->running_ns < count->enabled_ns && sums[i].has_number)
				count_take_number(count, &sums[i]);
		}
	}
}

void rescale_free(struct rescale *rescale)
{
	free_table(&rescale->threads);
	free_table(&rescale->cpus);
}
