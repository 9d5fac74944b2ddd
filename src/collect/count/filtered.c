#include "collect/count/filtered.h"

#include "base/text.h"

static void visit(struct snapshot *snapshot, size_t counter, bool *moved, const char *reason)
{
	for (const struct snapshot_table *table = snapshot->tables;
	     table < snapshot->tables + PANE_KIND_COUNT; table++) {
		for (size_t i = 0; i < table->row_count; i++) {
			struct reading *reading = &table->rows[i].readings[counter];

			*moved |= reading->count != 0;
			if (reason && reading->running_ns && reading->state == VALUE_EXACT) {
				reading->state = VALUE_ESTIMATED;
				reading->reason = reason;
			}
		}
	}
}

void filtered_events_mark(const struct plan *plan, bool *moved, struct snapshot *snapshot)
{
	for (size_t i = 0; i < plan->counter_count; i++) {
		if (moved[i] || plan->counters[i].class != PMU_CORE || plan->counters[i].state)
			continue;
		visit(snapshot, i, &moved[i], NULL);
		if (!moved[i])
			visit(snapshot, i, &moved[i],
			      text_intern("it has not counted once so far, and the hypervisor may "
					  "be filtering it"));
	}
}
