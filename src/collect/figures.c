#include "collect/figures.h"

#include <linux/perf_event.h>

int figure_of_counter(const struct plan_counter *counter)
{
	const struct encoding *encoding = &counter->encoding;
	/* A mode that pmtop left out for lack of privilege comes with a reason; the user's does
	 * not. */
	bool one_mode = encoding->flags & ENCODING_EXCLUDE_USER ||
			(encoding->flags & ENCODING_EXCLUDE_KERNEL && !counter->reason);

	if (counter->builtin == BUILTIN_OS_CPU_NS)
		return TASK_CPU_NS;
	if (counter->foreign || counter->class != PMU_SOFTWARE ||
	    encoding->type != PERF_TYPE_SOFTWARE)
		return -1;
	switch (encoding->config[0]) {
	case PERF_COUNT_SW_CPU_CLOCK:
	case PERF_COUNT_SW_TASK_CLOCK:
		return TASK_CPU_NS;
	case PERF_COUNT_SW_PAGE_FAULTS:
		return one_mode ? -1 : TASK_FAULTS;
	case PERF_COUNT_SW_PAGE_FAULTS_MIN:
		return one_mode ? -1 : TASK_MINOR_FAULTS;
	case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
		return one_mode ? -1 : TASK_MAJOR_FAULTS;
	case PERF_COUNT_SW_CONTEXT_SWITCHES:
		return one_mode ? -1 : TASK_SWITCHES;
	default:
		return -1;
	}
}

struct task_usage figures_advance(struct task_usage *last, const struct task_usage *now)
{
	struct task_usage increase = { 0 };

	for (int i = 0; i < TASK_FIGURE_COUNT; i++) {
		if (now->figures[i] > last->figures[i]) {
			increase.figures[i] = now->figures[i] - last->figures[i];
			last->figures[i] = now->figures[i];
		}
	}
	return increase;
}

static int wanted_figure(const struct plan_counter *counter, bool refused_only)
{
	return refused_only && counter->state == VALUE_EXACT ? -1 : figure_of_counter(counter);
}

void figures_fill(const struct plan *plan, const struct task_usage *usage, bool refused_only,
		  struct reading *readings)
{
	for (size_t i = 0; i < plan->counter_count; i++) {
		int figure = wanted_figure(&plan->counters[i], refused_only);

		if (figure >= 0)
			readings[i] =
				reading_exact(usage->figures[figure], usage->figures[TASK_CPU_NS]);
	}
}

bool figures_needed(const struct plan *plan, int figure, bool refused_only)
{
	for (size_t i = 0; i < plan->counter_count; i++) {
		int own = wanted_figure(&plan->counters[i], refused_only);

		if (own >= 0 && (figure < 0 || own == figure))
			return true;
	}
	return false;
}
