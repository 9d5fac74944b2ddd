#include "pmu/encoding.h"

#include <errno.h>
#include <string.h>

#include "sys/perf.h"

/* For an event that is only counted, on a PMU that insists on a period: its interrupts are rare. */
#define COUNTING_PERIOD (1 << 20)

const struct encoding encoding_dummy = {
	.type = PERF_TYPE_SOFTWARE,
	.config = { PERF_COUNT_SW_DUMMY },
	.flags = ENCODING_EXCLUDE_KERNEL | ENCODING_EXCLUDE_HV,
};

bool encoding_equal(const struct encoding *a, const struct encoding *b)
{
	return a->type == b->type && a->flags == b->flags && a->precise == b->precise &&
	       a->bp_type == b->bp_type && a->period == b->period &&
	       a->frequency_hz == b->frequency_hz && a->probed == b->probed &&
	       a->filter == b->filter && memcmp(a->config, b->config, sizeof(a->config)) == 0;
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
		.config1 = encoding->probed ? (uintptr_t)encoding->probed : encoding->config[1],
		.config2 = encoding->config[2],
		.read_format = PERF_GROUP_READ_FORMAT,
		.bp_type = encoding->bp_type,
		.sample_period = flags & ENCODING_NEEDS_PERIOD ? COUNTING_PERIOD : 0,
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

void encoding_set_sampling(const struct encoding *encoding, struct perf_event_attr *attr,
			   uint64_t period, uint64_t frequency_hz)
{
	attr->freq = !period;
	attr->sample_period = period ? period : frequency_hz;
	/* x86 refuses it on an event that takes no samples. */
	attr->precise_ip = encoding->precise & 3;
}

int encoding_open(const struct encoding *encoding, const struct perf_event_attr *attr, pid_t tid,
		  int cpu, int leader_fd)
{
	int fd;

	/* A fork would look for the probe's name at our address in the target's memory, and fail.
	 */
	if (encoding->probed && attr->inherit)
		return -EXDEV;
	fd = perf_open(attr, encoding->config[3], tid, cpu, leader_fd);
	if (fd >= 0 && encoding->filter && perf_set_filter(fd, encoding->filter)) {
		perf_close(fd);
		return -EBADMSG;
	}
	return fd;
}
