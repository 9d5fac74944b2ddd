#include "collect/pauses.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "sys/clock.h"

#define SHORTEST_GAP_NS (30 * NS_PER_MS)
#define LONGEST_GAP_NS (70 * NS_PER_MS)
/* With one group fewer the others keep another beat, and two rounds show each a second task. */
#define ROUNDS_IN_PAUSE 2

static uint64_t random_ns(struct pauses *pauses, uint64_t least_ns, uint64_t most_ns)
{
	return least_ns + (uint64_t)((double)(most_ns - least_ns) * erand48(pauses->random));
}

static void resume(struct pauses *pauses)
{
	for (size_t i = 0; i < pauses->count; i++)
		if (pauses->items[i].group->paused_since_ns)
			group_pause(pauses->items[i].group, false, clock_now_ns());
	pauses->pausing = false;
	pauses->due_ns = clock_now_ns() + random_ns(pauses, SHORTEST_GAP_NS, LONGEST_GAP_NS);
}

void pauses_clear(struct pauses *pauses)
{
	if (pauses->pausing)
		resume(pauses);
	pauses->count = pauses->turns = 0;
}

void pauses_add(struct pauses *pauses, struct open_group *groups, size_t count)
{
	size_t before = pauses->count;

	for (size_t i = 0; i < count; i++)
		if (groups[i].counter_count && groups[i].rotating)
			*ARRAY_PUSH(pauses->items, pauses->count) =
				(struct pausable){ &groups[i], i };
	if (pauses->count - before > pauses->turns)
		pauses->turns = pauses->count - before;
	if (!pauses->due_ns) {
		uint64_t seed = clock_now_ns();

		for (int i = 0; i < 3; i++)
			pauses->random[i] = (unsigned short)(seed >> 16 * i);
		resume(pauses);
	}
}

uint64_t pauses_deadline_ns(const struct pauses *pauses)
{
	return pauses->count ? pauses->due_ns : CLOCK_NEVER;
}

/* The next of the plan's groups that rotates anywhere. */
static size_t next_planned(const struct pauses *pauses)
{
	size_t next = pauses->items[0].planned;

	/* The differences wrap round, which puts the last one chosen last. */
	for (size_t i = 1; i < pauses->count; i++)
		if (pauses->items[i].planned - pauses->chosen - 1 < next - pauses->chosen - 1)
			next = pauses->items[i].planned;
	return next;
}

void pauses_service(struct pauses *pauses)
{
	uint64_t least_ns;

	if (clock_now_ns() < pauses_deadline_ns(pauses))
		return;
	if (pauses->pausing) {
		resume(pauses);
		return;
	}
	pauses->chosen = next_planned(pauses);
	for (size_t i = 0; i < pauses->count; i++)
		if (pauses->items[i].planned == pauses->chosen)
			group_pause(pauses->items[i].group, true, clock_now_ns());
	pauses->pausing = true;
	least_ns = ROUNDS_IN_PAUSE * (pauses->turns - 1) * clock_tick_ns();
	pauses->due_ns = clock_now_ns() + random_ns(pauses, least_ns, least_ns + clock_tick_ns());
}

void pauses_free(struct pauses *pauses)
{
	free(pauses->items);
}
