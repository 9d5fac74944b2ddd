#include "model/setup.h"

#include <stdlib.h>

#include "base/text.h"

void setup_free(struct setup *setup)
{
	if (!setup)
		return;
	plan_free(setup->plan);
	query_free(setup->query);
	view_free(setup->view);
	profile_free(setup->profile);
	machine_free(setup->machine);
	free(setup);
}

#define PERFECT_MATCH 7

static int match(const struct plan_event *event, const struct query_event *wanted)
{
	bool same_spec = text_equal(event->spec, wanted->def.spec);
	bool same_name = text_equal(event->name, wanted->def.name);
	/* A bare name may be what was recorded under it; a different definition is another event.
	 */
	bool by_name = same_name && text_equal(wanted->def.name, wanted->def.spec);

	if (!same_spec && !by_name)
		return 0;
	return 4 * same_spec + 2 * same_name + (event->group == wanted->group);
}

const struct plan_event *setup_find_event(const struct setup *setup, size_t query_event)
{
	const struct query_event *wanted = &setup->query->events[query_event];
	const struct plan *plan = setup->plan;
	const struct plan_event *best = NULL;
	int best_score = 0;

	if (query_event < plan->event_count &&
	    match(&plan->events[query_event], wanted) == PERFECT_MATCH)
		return &plan->events[query_event];
	for (size_t i = 0; i < plan->event_count; i++) {
		int score = match(&plan->events[i], wanted);

		if (score > best_score) {
			best = &plan->events[i];
			best_score = score;
		}
	}
	return best;
}

const char *setup_column_unit(const struct setup *setup, const struct query_column *column)
{
	const struct plan_event *event;

	if (*column->unit || column->look->source != COLUMN_EVENT || !column->event_count)
		return column->unit;
	event = setup_find_event(setup, column->events[0]);
	if (!event || !event->counter_count || !setup->plan->counters[event->counters[0]].unit)
		return "";
	return setup->plan->counters[event->counters[0]].unit;
}
