#include "pmu/encoding.h"

#include <string.h>

#include "sys/perf.h"

bool encoding_equal(const struct encoding *a, const struct encoding *b)
{
	return a->type == b->type && a->flags == b->flags && a->precise == b->precise &&
	       memcmp(a->config, b->config, sizeof(a->config)) == 0;
}

bool encoding_is_clock(const struct encoding *encoding)
{
	return encoding->type == PERF_TYPE_SOFTWARE &&
	       (encoding->config[0] == PERF_COUNT_SW_CPU_CLOCK ||
		encoding->config[0] == PERF_COUNT_SW_TASK_CLOCK);
}

struct perf_event_attr encoding_to_attr(const struct encoding *encoding)
{
	uint32_t flags = encoding->flags;

	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = encoding->type,
		.config = encoding->config[0],
		.config1 = encoding->config[1],
		.config2 = encoding->config[2],
		.read_format = PERF_GROUP_READ_FORMAT,
		.precise_ip = encoding->precise & 3,
		.pinned = !!(flags & ENCODING_PINNED),
		.exclusive = !!(flags & ENCODING_EXCLUSIVE),
		.exclude_user = !!(flags & ENCODING_EXCLUDE_USER),
		.exclude_kernel = !!(flags & ENCODING_EXCLUDE_KERNEL),
		.exclude_hv = !!(flags & ENCODING_EXCLUDE_HV),
		.exclude_idle = !!(flags & ENCODING_EXCLUDE_IDLE),
		.exclude_host = !!(flags & ENCODING_EXCLUDE_HOST),
		.exclude_guest = !!(flags & ENCODING_EXCLUDE_GUEST),
	};
}
