#include "collect/count/quiet_threads.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "collect/count/busiest.h"

struct thread {
	uint64_t on_ns, active_ns; /* the latter with its waits */
	int tid;
	uint16_t epoch;
	bool needs_row, counted;
};

struct threads {
	struct thread *items;
	size_t count;
	struct hash_index index;
};

/* Returns NULL for a new one, unless `add`. There is room for a thread for each slice. */
static struct thread *find_thread(struct threads *threads, int tid, bool add)
{
	/* Threads tend to run in the order of their ids, so neighbours share a cache line. */
	struct hash_probe probe = hash_index_probe(
		&threads->index, hash_word(0, (uint64_t)tid / 8) * 8 + (uint64_t)tid % 8);

	while (hash_probe_next(&probe))
		if (threads->items[probe.item].tid == tid)
			return &threads->items[probe.item];
	if (!add)
		return NULL;
	hash_probe_insert(&probe, threads->count);
	threads->items[threads->count].tid = tid;
	return &threads->items[threads->count++];
}

static void add_to_thread(struct thread *thread, const struct tracer_slice *from,
			  const struct quiet_limits *limits)
{
	const struct slice *slice = from->counts;

	thread->needs_row |= slice->pid <= 0 || slice->tid <= 0 || slice->tid == slice->pid ||
			     slice->flags & (SLICE_EXITED | SLICE_MOVED | SLICE_SHARED) ||
			     slice->waiting ||
			     (thread->active_ns && thread->epoch != from->key->epoch);
	/* Each thread is scaled by its own times. */
	for (size_t i = 0; i < limits->read_count; i++)
		thread->needs_row |= slice->reads[i].running_ns < slice->reads[i].enabled_ns;
	thread->epoch = from->key->epoch;
	thread->on_ns += slice->on_ns;
	thread->active_ns += slice->on_ns + slice->waits_ns[SLICE_WAIT_RUNQ] +
			     slice->waits_ns[SLICE_WAIT_BLOCKED] +
			     slice->waits_ns[SLICE_WAIT_DISK] + slice->waits_ns[SLICE_WAIT_LOCK];
	thread->needs_row |=
		(double)thread->active_ns >= TASK_BUSY_SHARE * (double)limits->interval_ns;
}

static bool have_same_place(const struct tracer_slice *a, const struct tracer_slice *b)
{
	return a->counts->pid == b->counts->pid && a->key->cpu == b->key->cpu &&
	       a->counts->process_born == b->counts->process_born &&
	       a->counts->uid == b->counts->uid && a->counts->cgroup_id == b->counts->cgroup_id &&
	       a->counts->flags == b->counts->flags;
}

static void add_slice(struct slice *sum, const struct slice *part, size_t read_count)
{
	if (part->latest_ns > sum->latest_ns) {
		sum->latest_ns = part->latest_ns;
		sum->thread_count = part->thread_count;
	}
	sum->on_ns += part->on_ns;
	sum->switches += part->switches;
	sum->longest_runq_ns = MAX(sum->longest_runq_ns, part->longest_runq_ns);
	for (int i = 0; i < SLICE_WAIT_COUNT; i++)
		sum->waits_ns[i] += part->waits_ns[i];
	for (int i = 0; i < SLICE_ACCOUNT_COUNT; i++)
		sum->accounts[i] += part->accounts[i];
	for (size_t i = 0; i < read_count; i++) {
		sum->reads[i].count += part->reads[i].count;
		sum->reads[i].enabled_ns += part->reads[i].enabled_ns;
		sum->reads[i].running_ns += part->reads[i].running_ns;
	}
}

/* The first slice of a place becomes its sum, and the next to be kept. */
static struct tracer_slice *add_to_sum(struct tracer_batch *batch, struct hash_index *sums,
				       struct tracer_slice part, size_t read_count)
{
	struct hash_probe probe = hash_index_probe(
		sums, hash_word(hash_word(0, (uint64_t)part.counts->pid), part.key->cpu));

	while (hash_probe_next(&probe)) {
		if (have_same_place(&batch->slices[probe.item], &part)) {
			add_slice(batch->slices[probe.item].counts, part.counts, read_count);
			return &batch->slices[probe.item];
		}
	}
	hash_probe_insert(&probe, batch->count);
	part.counts->tid = ROW_TID_QUIET;
	part.key->thread_born = 0;
	batch->slices[batch->count] = part;
	return &batch->slices[batch->count++];
}

void quiet_threads_sum(struct task_table *table, const struct quiet_limits *limits,
		       struct tracer_batch *batch)
{
	size_t count = batch->count;
	struct threads threads = { xcalloc(count, sizeof(*threads.items)) };
	uint32_t *thread_of_slice = xcalloc(count, sizeof(*thread_of_slice));
	struct hash_index sums = { 0 };
	struct thread *thread;
	struct busiest busiest = { 0 };

	hash_index_reserve(&threads.index, count);
	for (size_t i = 0; i < count; i++) {
		thread = find_thread(&threads, batch->slices[i].counts->tid, true);
		thread_of_slice[i] = (uint32_t)(thread - threads.items);
		add_to_thread(thread, &batch->slices[i], limits);
	}
	for (size_t i = 0; i < limits->pending_count; i++)
		if ((thread = find_thread(&threads, limits->pending[i], false)))
			thread->needs_row = true;
	for (thread = threads.items; thread < threads.items + threads.count; thread++)
		if (!thread->needs_row)
			busiest_add(&busiest, thread->on_ns);
	batch->count = 0;
	for (size_t i = 0; i < count; i++) {
		struct tracer_slice slice = batch->slices[i], *sum;
		uint64_t born = slice.key->thread_born;

		thread = &threads.items[thread_of_slice[i]];
		if (thread->needs_row || thread->on_ns >= busiest_least_ns(&busiest)) {
			batch->slices[batch->count++] = slice;
			continue;
		}
		sum = add_to_sum(batch, &sums, slice, limits->read_count);
		if (thread->counted)
			continue;
		thread->counted = true;
		sum->threads++;
		sum->unborn_ns += MIN(born - MIN(born, limits->began_boot_ns), limits->interval_ns);
		task_table_drop(table, thread->tid);
	}
	hash_index_free(&sums);
	hash_index_free(&threads.index);
	free(threads.items);
	free(thread_of_slice);
}
