#include "collect/count/run_queues.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "sys/clock.h"

/* No thread waits this long for a CPU that has time to spare, unless its cgroup is throttled. */
#define LONG_WAIT_NS (10 * NS_PER_MS)

/* The threads that were runnable when they were last seen. */
struct runnable {
	struct known_thread {
		int tid;
		const struct tracer_slice *newest; /* NULL if it did not run */
	} * threads;
	size_t count;
	struct hash_index index;
	struct cpuset with_spare_time;
};

static struct known_thread *find_thread(struct runnable *runnable, int tid, bool add)
{
	struct hash_probe probe = hash_index_probe(&runnable->index, hash_word(0, (uint64_t)tid));

	while (hash_probe_next(&probe))
		if (runnable->threads[probe.item].tid == tid)
			return &runnable->threads[probe.item];
	if (!add)
		return NULL;
	hash_probe_insert(&probe, runnable->count);
	ARRAY_PUSH(runnable->threads, runnable->count)->tid = tid;
	return &runnable->threads[runnable->count - 1];
}

static void add_slice(struct runnable *runnable, const struct tracer_slice *slice, bool add)
{
	struct known_thread *thread = find_thread(runnable, slice->counts->tid, add);

	if (thread &&
	    (!thread->newest || slice->counts->latest_ns > thread->newest->counts->latest_ns))
		thread->newest = slice;
}

/* A thread that was preempted on one CPU may have gone to sleep on another. */
static void add_slices(struct runnable *runnable, const struct tracer_batch *batch,
		       uint64_t interval_ns)
{
	const struct tracer_slice *slice, *end = batch->slices + batch->count;

	for (slice = batch->slices; slice < end; slice++) {
		if (slice->counts->state == 'R' && slice->counts->tid > 0)
			add_slice(runnable, slice, true);
		if (!slice->counts->pid && slice->counts->on_ns > interval_ns / 2)
			cpuset_add(&runnable->with_spare_time, slice->key->cpu);
	}
	for (slice = batch->slices; slice < end; slice++)
		if (slice->counts->state != 'R')
			add_slice(runnable, slice, false);
}

static bool may_hide_threads(const struct runnable *runnable, const struct tracer_batch *batch)
{
	bool throttled = false, any_long_wait = false;
	size_t explained = 0;

	for (size_t i = 0; i < runnable->count; i++) {
		const struct tracer_slice *newest = runnable->threads[i].newest;

		if (newest && newest->counts->state != 'R')
			continue;
		explained++;
		if (newest && newest->counts->latest_ns + LONG_WAIT_NS > batch->flushed_ns)
			continue;
		any_long_wait = true;
		throttled |= newest && cpuset_has(&runnable->with_spare_time, newest->key->cpu);
	}
	/* The kernel's count leaves out a throttled cgroup's threads. */
	if (cpuset_equal(&runnable->with_spare_time, &batch->flushed))
		return any_long_wait;
	return throttled || batch->runnable_count != explained;
}

void run_queues_find_waiters(const struct tracer *tracer, const struct tracer_batch *batch,
			     uint64_t interval_ns, struct task_table *table, int **pending,
			     size_t *pending_count)
{
	struct slice_runnable *queued = NULL;
	struct runnable runnable = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < *pending_count; i++) {
		const struct task *task = task_table_find(table, (*pending)[i]);

		if (task && task->waits.waiting & 1U << SLICE_WAIT_RUNQ)
			find_thread(&runnable, task->tid, true);
	}
	add_slices(&runnable, batch, interval_ns);
	if (may_hide_threads(&runnable, batch))
		count = tracer_list_runnable(tracer, &queued);
	for (const struct slice_runnable *thread = queued; thread < queued + count; thread++) {
		const struct known_thread *known = find_thread(&runnable, thread->tid, false);
		struct task *task;

		/* A short wait may have begun after the interval's end. */
		if (thread->tid <= 0 || thread->waited_ns < LONG_WAIT_NS ||
		    (known && (!known->newest || known->newest->counts->state == 'R')))
			continue;
		task = task_table_put(table, thread->pid, thread->tid, thread->process_born,
				      thread->born);
		task->waits.queued_ns = thread->waited_ns;
		*ARRAY_PUSH(*pending, *pending_count) = thread->tid;
	}
	hash_index_free(&runnable.index);
	free(runnable.threads);
	free(queued);
}
