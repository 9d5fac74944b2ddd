#include "collect/task/waits.h"

#include <sys/param.h>

#include "sys/clock.h"

#define MOST_OWED_NS (10 * NS_PER_MS)

void task_waits_begin(struct task *task, unsigned waiting, uint64_t off_ns)
{
	task->waits.waiting = waiting;
	for (int wait = 0; wait < SLICE_WAIT_COUNT; wait++)
		task->waits.open_ns[wait] = 0;
	task_waits_go_on(task, off_ns);
}

void task_waits_go_on(struct task *task, uint64_t ns)
{
	struct task_waits *waits = &task->waits;

	for (int wait = 0; wait < SLICE_WAIT_COUNT; wait++)
		if (waits->waiting & 1U << wait)
			waits->open_ns[wait] += ns - MIN(ns, waits->queued_ns);
	if (!waits->queued_ns)
		return;
	waits->waiting = 1U << SLICE_WAIT_RUNQ;
	waits->open_ns[SLICE_WAIT_RUNQ] = waits->queued_ns;
	waits->queued_ns = 0;
}

static uint64_t less(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

static uint64_t settle(struct task_waits *waits, enum slice_wait wait, uint64_t room_ns,
		       uint64_t *figure)
{
	uint64_t ended_ns = *figure;

	*figure = MIN(less(ended_ns + waits->open_ns[wait], waits->shown_ns[wait]), room_ns);
	waits->shown_ns[wait] = waits->open_ns[wait];
	return *figure;
}

/* A short wait that began with a wake-up near the last interval's end passed for sleep there. */
static uint64_t settle_runq(struct task_waits *waits, uint64_t room_ns, uint64_t *figure)
{
	uint64_t due_ns;

	*figure += waits->owed_ns;
	due_ns = settle(waits, SLICE_WAIT_RUNQ, UINT64_MAX, figure);
	waits->owed_ns = MIN(less(due_ns, room_ns), MOST_OWED_NS);
	return *figure = MIN(due_ns, room_ns);
}

void task_waits_settle(struct task *task, uint64_t life_ns, struct task_usage *usage)
{
	struct task_waits *waits = &task->waits;
	uint64_t *figures = usage->figures, room_ns = less(life_ns, figures[TASK_CPU_NS]);

	figures[TASK_RUNQ_MAX_NS] = MAX(figures[TASK_RUNQ_MAX_NS], waits->open_ns[SLICE_WAIT_RUNQ]);
	room_ns -= settle_runq(waits, room_ns, &figures[TASK_RUNQ_NS]);
	settle(waits, SLICE_WAIT_DISK, room_ns, &figures[TASK_DISK_WAIT_NS]);
	room_ns -= settle(waits, SLICE_WAIT_BLOCKED, room_ns, &figures[TASK_BLOCKED_NS]);
	settle(waits, SLICE_WAIT_LOCK, room_ns, &figures[TASK_LOCK_WAIT_NS]);
	if (waits->waiting & 1U << SLICE_WAIT_MAYBE_LOCK)
		usage->rough |= 1U << TASK_LOCK_WAIT_NS;
	figures[TASK_SLEEP_NS] = room_ns;
}
