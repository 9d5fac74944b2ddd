#include "collect/sampling/events.h"

#include <errno.h>
#include <time.h>

#include "pmu/encoding.h"

/* Without PERF_SAMPLE_PERIOD, which makes software events ignore their period. */
#define SAMPLE_ID_FIELDS                                                                           \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |             \
	 PERF_SAMPLE_CPU)

/* PERF_FORMAT_LOST, which headers before Linux 6.0 lack. */
#define FORMAT_LOST (1U << 4)

const struct encoding encoding_dummy = {
	.type = PERF_TYPE_SOFTWARE,
	.config = { PERF_COUNT_SW_DUMMY },
	.flags = ENCODING_EXCLUDE_KERNEL | ENCODING_EXCLUDE_HV,
};

static struct perf_event_attr site_attr(const struct encoding *encoding, struct site site,
					bool first)
{
	struct perf_event_attr attr = encoding_to_attr(encoding);

	attr.inherit = site.heirs != HEIRS_NONE;
	attr.inherit_thread = site.heirs == HEIRS_THREADS;
	attr.disabled = first;
	attr.enable_on_exec = first && site.from_exec;
	attr.use_clockid = true;
	attr.clockid = CLOCK_MONOTONIC;
	return attr;
}

static struct perf_event_attr member_attr(const struct recipe *recipe, size_t index,
					  struct site site)
{
	struct perf_event_attr attr = site_attr(&recipe->members[index].encoding, site, index == 0);

	attr.pinned = index == 0 && recipe->pinned;
	attr.exclusive = false;
	if (recipe->counts_lost)
		attr.read_format |= FORMAT_LOST;
	if ((int)index != recipe->sampler) {
		attr.precise_ip = 0;
		return attr;
	}
	attr.sample_type = PERF_SAMPLE_IP | SAMPLE_ID_FIELDS | PERF_SAMPLE_READ;
	attr.sample_id_all = true;
	attr.freq = recipe->period == 0;
	attr.sample_period = recipe->period ? recipe->period : recipe->frequency_hz;
	return attr;
}

static void close_members(struct sample_group *group, size_t count)
{
	while (count > 0)
		perf_close(group->fds[--count]);
}

int sample_group_open(struct sample_group *group, const struct recipe *recipe, struct site site)
{
	group->recipe = recipe;
	for (size_t i = 0; i < recipe->member_count; i++) {
		struct perf_event_attr attr = member_attr(recipe, i, site);
		int fd = perf_open(&attr, recipe->members[i].encoding.config[3], site.tid, site.cpu,
				   i ? group->fds[0] : -1);

		if (fd < 0) {
			close_members(group, i);
			return fd;
		}
		group->fds[i] = fd;
	}
	return 0;
}

void sample_group_close(struct sample_group *group)
{
	close_members(group, group->recipe->member_count);
}

static void take_values(const struct recipe *recipe, const uint64_t *words, struct counts *counts)
{
	for (size_t i = 0; i < recipe->member_count; i++)
		counts->values[i] = words[i << recipe->counts_lost];
}

int sample_group_read(const struct sample_group *group, struct counts *counts, uint64_t *lost)
{
	const struct recipe *recipe = group->recipe;
	struct perf_group_values read;
	int result = perf_read_group(group->fds[0], &read);

	if (result < 0)
		return result;
	/* A CPU that goes offline dissolves its groups. */
	if (read.count != recipe->member_count)
		return -ENODEV;
	counts->enabled_ns = read.enabled_ns;
	counts->running_ns = read.running_ns;
	take_values(recipe, read.values, counts);
	*lost = recipe->counts_lost && recipe->sampler >= 0 ? read.values[2 * recipe->sampler + 1]
							    : 0;
	return 0;
}

bool sample_parse(const struct recipe *recipe, const struct sample_record *sample,
		  struct counts *counts)
{
	if (sample->member_count != recipe->member_count)
		return false;
	counts->enabled_ns = sample->enabled_ns;
	counts->running_ns = sample->running_ns;
	take_values(recipe, sample->values, counts);
	return true;
}

int tracker_event_open(struct site site)
{
	struct perf_event_attr attr = site_attr(&encoding_dummy, site, true);

	attr.sample_type = SAMPLE_ID_FIELDS;
	attr.sample_id_all = true;
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = true;
	return perf_open(&attr, 0, site.tid, site.cpu, -1);
}

int ring_event_open(struct site site, size_t watermark)
{
	struct perf_event_attr attr = site_attr(&encoding_dummy, site, true);

	attr.watermark = true;
	attr.wakeup_watermark = watermark;
	return perf_open(&attr, 0, site.tid, site.cpu, -1);
}

static uint64_t since(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

struct counts counts_since(const struct counts *a, const struct counts *b, size_t member_count)
{
	struct counts increase = { since(a->enabled_ns, b->enabled_ns),
				   since(a->running_ns, b->running_ns) };

	for (size_t i = 0; i < member_count; i++)
		increase.values[i] = since(a->values[i], b->values[i]);
	return increase;
}

void counts_add(struct counts *sum, const struct counts *part, size_t member_count)
{
	sum->enabled_ns += part->enabled_ns;
	sum->running_ns += part->running_ns;
	for (size_t i = 0; i < member_count; i++)
		sum->values[i] += part->values[i];
}
