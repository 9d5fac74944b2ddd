/* Totals over intervals in which a rotating group missed a task. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "model/total.h"
#include "unit/specimen.h"

#define HALF_NS (SPECIMEN_SECOND_NS / 2)
#define CYCLES_COLUMN 1

static void count_cycles(struct snapshot_row *row, uint64_t count, uint64_t enabled_ns,
			 uint64_t running_ns)
{
	row->readings[SPECIMEN_CYCLES] = reading_exact(count, enabled_ns);
	row->readings[SPECIMEN_CYCLES].running_ns = running_ns;
}

/* Each has half of the CPU: `fast` at 9 cycles a nanosecond, and `slow` at 1. */
static struct snapshot *pair(uint64_t fast_seen_ns)
{
	struct snapshot *snapshot = specimen_snapshot();
	uint64_t slow_seen_ns = HALF_NS - fast_seen_ns;
	struct row_key cpu = row_key_blank();

	cpu.cpu = 0;
	snapshot->tasks_cover_cpus = true;
	count_cycles(specimen_add_row(snapshot, PANE_CPU, &cpu), 9 * fast_seen_ns + slow_seen_ns,
		     2 * HALF_NS, HALF_NS);
	count_cycles(specimen_add_task(snapshot, 10, "fast"), 9 * fast_seen_ns, HALF_NS,
		     fast_seen_ns);
	count_cycles(specimen_add_task(snapshot, 20, "slow"), slow_seen_ns, HALF_NS, slow_seen_ns);
	return snapshot;
}

static void expect(const struct frame_row *row, double cycles, enum value_state state)
{
	assert_int_equal(row->values[CYCLES_COLUMN].state, state);
	assert_true(fabs(row->values[CYCLES_COLUMN].number / cycles - 1) < 1e-9);
}

static void a_missed_interval_is_filled_in_at_the_tasks_own_rate(enum pane_kind kind)
{
	struct setup *setup = specimen_setup();
	struct pane_request request = { setup->query->panes, kind };
	struct total *total = total_new(setup, &request, 1);
	struct frame *frame;

	for (int seen = 0; seen < 2; seen++) {
		struct snapshot *snapshot = pair(seen ? HALF_NS / 10 : 0);

		frame = specimen_frame(setup, snapshot, kind);
		expect(&frame->panes[0].total, seen ? 5e9 : 1e9,
		       seen ? VALUE_SCALED : VALUE_ESTIMATED);
		total_add(total, snapshot);
		frame_free(frame);
		snapshot_free(snapshot);
	}
	frame = total_frame(total);
	expect(&frame->panes[0].total, 10e9, VALUE_ESTIMATED);
	frame_pane_sort(&frame->panes[0], -1, false);
	expect(&frame->panes[0].rows[0], kind == PANE_CPU ? 10e9 : 9e9, VALUE_ESTIMATED);
	frame_free(frame);
	total_free(total);
	setup_free(setup);
}

static void for_cpus(void **state)
{
	(void)state;
	a_missed_interval_is_filled_in_at_the_tasks_own_rate(PANE_CPU);
}

static void for_tasks(void **state)
{
	(void)state;
	a_missed_interval_is_filled_in_at_the_tasks_own_rate(PANE_TASK);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(for_cpus),
					    cmocka_unit_test(for_tasks) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
