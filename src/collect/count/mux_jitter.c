#include "collect/count/mux_jitter.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sys/clock.h"

#define SHORTEST_GAP_NS (30 * NS_PER_MS)
#define LONGEST_GAP_NS (70 * NS_PER_MS)
/* With one group fewer the others shift their phase, and two rounds show each a second task. */
#define ROUNDS_IN_PAUSE 2
/*
 * A spell of several time slices sees the tasks that share a CPU in their true proportion, and most
 * nearly so if it holds whole rounds of them. A slice is about a tick, and at least this.
 */
#define SHORTEST_SLICE_NS (4 * NS_PER_MS)
#define SPELL_SLICES ((const int[]){ 4, 6, 8 })

static void wait_between(struct mux_jitter *jitter, uint64_t least_ns, uint64_t most_ns)
{
	jitter->due_ns = clock_now_ns() + least_ns +
			 (uint64_t)((double)(most_ns - least_ns) * erand48(jitter->random));
}

/* Disables first, so that the kernel never has two groups to rotate. */
static void apply(struct mux_jitter *jitter)
{
	for (int pause = 1; pause >= 0; pause--) {
		for (size_t i = 0; i < jitter->count; i++) {
			const struct rotating_group *item = &jitter->items[i];
			bool chosen = jitter->turn % item->rivals == item->rank;
			bool alone = jitter->one_at_a_time && item->rivals > 1;

			item->group->taking_turns = alone;
			if ((alone ? !chosen : chosen && jitter->pausing) == pause)
				group_pause(item->group, pause, clock_now_ns());
		}
	}
}

static void count_pause_so_far(struct open_group *group, uint64_t now_ns)
{
	if (group->paused_since_ns) {
		group->paused_ns += now_ns - group->paused_since_ns;
		group->paused_since_ns = now_ns;
	}
}

void mux_jitter_clear(struct mux_jitter *jitter)
{
	uint64_t now_ns = clock_now_ns();

	if (jitter->pausing) {
		jitter->pausing = false;
		apply(jitter);
		wait_between(jitter, SHORTEST_GAP_NS, LONGEST_GAP_NS);
	}
	for (size_t i = 0; i < jitter->count; i++)
		count_pause_so_far(jitter->items[i].group, now_ns);
	for (size_t i = 0; i < jitter->pinned_count; i++)
		count_pause_so_far(jitter->pinned[i], now_ns);
	jitter->count = jitter->pinned_count = jitter->most_rivals = 0;
}

static bool are_rivals(const struct open_group *a, const struct open_group *b)
{
	return b->counter_count && b->rotating && text_equal(a->counters->pmu, b->counters->pmu);
}

void mux_jitter_add(struct mux_jitter *jitter, struct open_group *groups, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct rotating_group item = { &groups[i] };

		if (groups[i].counter_count && groups[i].counters->class == PMU_CORE &&
		    groups[i].counters->encoding.flags & ENCODING_PINNED) {
			*ARRAY_PUSH(jitter->pinned, jitter->pinned_count) = &groups[i];
			continue;
		}
		if (!groups[i].counter_count || !groups[i].rotating)
			continue;
		for (size_t j = 0; j < count; j++) {
			item.rivals += are_rivals(&groups[i], &groups[j]);
			item.rank += j < i && are_rivals(&groups[i], &groups[j]);
		}
		if (item.rivals > jitter->most_rivals)
			jitter->most_rivals = item.rivals;
		*ARRAY_PUSH(jitter->items, jitter->count) = item;
	}
	if (!jitter->due_ns) {
		uint64_t seed = clock_now_ns();

		for (int i = 0; i < 3; i++)
			jitter->random[i] = (unsigned short)(seed >> 16 * i);
		/* The kernel's own quick turns give a short command some of every group. */
		wait_between(jitter, SHORTEST_GAP_NS,
			     jitter->one_at_a_time ? SHORTEST_GAP_NS : LONGEST_GAP_NS);
	}
}

void mux_jitter_pause_pinned(struct mux_jitter *jitter, bool pause)
{
	for (size_t i = 0; i < jitter->pinned_count; i++)
		group_pause(jitter->pinned[i], pause, clock_now_ns());
}

uint64_t mux_jitter_deadline_ns(const struct mux_jitter *jitter)
{
	return jitter->count ? jitter->due_ns : CLOCK_NEVER;
}

void mux_jitter_service(struct mux_jitter *jitter)
{
	uint64_t least_ns = ROUNDS_IN_PAUSE * (jitter->most_rivals - 1) * clock_tick_ns();

	if (clock_now_ns() < mux_jitter_deadline_ns(jitter))
		return;
	jitter->pausing = !jitter->one_at_a_time && !jitter->pausing;
	jitter->turn += jitter->one_at_a_time || jitter->pausing;
	apply(jitter);
	if (jitter->one_at_a_time)
		jitter->due_ns = clock_now_ns() +
				 SPELL_SLICES[nrand48(jitter->random) % ARRAY_SIZE(SPELL_SLICES)] *
					 MAX(clock_tick_ns(), SHORTEST_SLICE_NS);
	else if (jitter->pausing)
		wait_between(jitter, least_ns, least_ns + clock_tick_ns());
	else
		wait_between(jitter, SHORTEST_GAP_NS, LONGEST_GAP_NS);
}

void mux_jitter_free(struct mux_jitter *jitter)
{
	free(jitter->items);
	free(jitter->pinned);
}
