#include "collect/count/filtered.h"

#include "base/text.h"

/* With a reason, readings get the state. */
static void visit(struct snapshot *snapshot, size_t counter, bool *moved, enum value_state state,
		  const char *reason)
{
	for (const struct snapshot_table *table = snapshot->tables;
	     table < snapshot->tables + PANE_KIND_COUNT; table++) {
		for (size_t i = 0; i < table->row_count; i++) {
			struct reading *reading = &table->rows[i].readings[counter];

			*moved |= reading->count != 0;
			if (reason && reading->present && reading->state < state &&
			    (reading->running_ns || state == VALUE_UNSUPPORTED)) {
				reading->state = state;
				reading->reason = text_intern(reason);
			}
		}
	}
}

void filtered_events_mark(const struct plan *plan, bool in_guest, bool *moved,
			  struct snapshot *snapshot)
{
	for (size_t i = 0; i < plan->counter_count; i++) {
		const struct plan_counter *counter = &plan->counters[i];

		if (moved[i] || counter->class != PMU_CORE || counter->state ||
		    !(in_guest || counter->unlisted))
			continue;
		visit(snapshot, i, &moved[i], VALUE_EXACT, NULL);
		if (!moved[i] && counter->unlisted)
			visit(snapshot, i, &moved[i], VALUE_UNSUPPORTED,
			      "this machine's PMU does not list it, and it has not counted once");
		else if (!moved[i])
			visit(snapshot, i, &moved[i], VALUE_ESTIMATED,
			      "it has not counted once so far, and the hypervisor may be filtering "
			      "it");
	}
}
