#include "collect/pauses.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "sys/clock.h"

#define LONGEST_PAUSE_MS 8
#define SHORTEST_GAP_MS 50
#define LONGEST_GAP_MS 150

static uint64_t random_ns(struct pauses *pauses, unsigned least_ms, unsigned most_ms)
{
	return (uint64_t)((least_ms + (most_ms - least_ms) * erand48(pauses->random)) * NS_PER_MS);
}

static void resume(struct pauses *pauses)
{
	for (size_t i = 0; i < pauses->count; i++)
		if (pauses->items[i].group->paused_since_ns)
			group_pause(pauses->items[i].group, false, clock_now_ns());
	pauses->pausing = false;
	pauses->due_ns = clock_now_ns() + random_ns(pauses, SHORTEST_GAP_MS, LONGEST_GAP_MS);
}

void pauses_clear(struct pauses *pauses)
{
	if (pauses->pausing)
		resume(pauses);
	pauses->count = 0;
}

void pauses_add(struct pauses *pauses, struct open_group *groups, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (groups[i].counter_count && groups[i].rotating)
			*ARRAY_PUSH(pauses->items, pauses->count) =
				(struct pausable){ &groups[i], i };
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

void pauses_service(struct pauses *pauses)
{
	size_t chosen;

	if (clock_now_ns() < pauses_deadline_ns(pauses))
		return;
	if (pauses->pausing) {
		resume(pauses);
		return;
	}
	chosen = pauses->items[(size_t)nrand48(pauses->random) % pauses->count].planned;
	for (size_t i = 0; i < pauses->count; i++)
		if (pauses->items[i].planned == chosen)
			group_pause(pauses->items[i].group, true, clock_now_ns());
	pauses->pausing = true;
	pauses->due_ns = clock_now_ns() + random_ns(pauses, 0, LONGEST_PAUSE_MS);
}

void pauses_free(struct pauses *pauses)
{
	free(pauses->items);
}
