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
	if (counter->class != PMU_SOFTWARE || encoding->type != PERF_TYPE_SOFTWARE)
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
