/* Samples, in the layout that pmtop asks for. A task is always at one address, made of its pid. */
#include <stdio.h>

#include <math.h>
#include <stdlib.h>

#include "sim/sim.h"

#define KERNEL_TEXT UINT64_C(0xffffffff81000000)
#define USER_TEXT 0x400000
#define FIELDS                                                                                     \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |                    \
	 PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_READ)
#define HEAD_WORDS 10
/* Its multiples spread evenly between 0 and 1. */
#define GOLDEN_RATIO 1.618033988749895

/* Each task gets its share of the samples. NULL is the idle task. */
static const struct sim_stint *pick_stint(const struct sim_member *member)
{
	const struct sim_group *group = member->group;
	const struct sim_place *place = group->place;
	double left = fmod((double)member->sample_count * GOLDEN_RATIO, 1);

	for (size_t i = 0; i < place->stint_count; i++) {
		const struct sim_stint *stint = &sim.stints[place->stints[i]];

		if (group->tid < 0 ? (left -= stint->share) < 0
				   : sim_pmu_covers(group->hardware, stint->cpu) &&
					     (group->cpu < 0 || group->cpu == stint->cpu))
			return stint;
	}
	return NULL;
}

static uint64_t between(uint64_t before, double after, double part)
{
	return before + (uint64_t)((after - (double)before) * part);
}

/* `part` says how far into the elapsed time. */
static void write_sample(const struct sim_member *member, const struct perf_group_values *before,
			 double elapsed_ns, double part)
{
	const struct sim_group *group = member->group;
	const struct sim_stint *stint = pick_stint(member);
	struct perf_event_mmap_page *ring = member->ring;
	uint64_t pid = stint ? (uint64_t)stint->pid : 0, size = 8 * (HEAD_WORDS + group->count);
	uint64_t mode =
		member->attr.exclude_kernel ? PERF_RECORD_MISC_USER : PERF_RECORD_MISC_KERNEL;
	uint64_t words[HEAD_WORDS + PERF_GROUP_MAX] = {
		PERF_RECORD_SAMPLE | mode << 32 | size << 48,
		(member->attr.exclude_kernel ? USER_TEXT : KERNEL_TEXT) + 256 * pid,
		pid | pid << 32,
		sim.now_ns - (uint64_t)(elapsed_ns * (1 - part)),
		member->id,
		member->id,
		(uint64_t)(stint ? stint->cpu : group->cpu),
		group->count,
		between(before->enabled_ns, group->enabled_ns, part),
		between(before->running_ns, group->running_ns, part),
	};
	uint64_t *data = (void *)((char *)ring + ring->data_offset), head = ring->data_head;

	if (member->attr.sample_type != FIELDS ||
	    head + size - __atomic_load_n(&ring->data_tail, __ATOMIC_ACQUIRE) > ring->data_size) {
		fputs("the scripted kernel has no stacks and loses no sample: lower -F\n", stderr);
		abort();
	}
	for (size_t i = 0; i < group->count; i++)
		words[HEAD_WORDS + i] = between(before->values[i], group->members[i]->count, part);
	for (size_t i = 0; i < size / 8; i++)
		data[(head / 8 + i) % (ring->data_size / 8)] = words[i];
	__atomic_store_n(&ring->data_head, head + size, __ATOMIC_RELEASE);
}

void sim_take_samples(const struct sim_group *group, const struct perf_group_values *before,
		      double elapsed_ns)
{
	for (size_t i = 0; i < group->count; i++) {
		struct sim_member *member = group->members[i];
		const struct perf_event_attr *attr = &member->attr;
		double from = (double)(attr->freq ? before->running_ns : before->values[i]);
		double to = attr->freq ? group->running_ns : member->count;
		double step =
			attr->freq ? 1e9 / (double)attr->sample_freq : (double)attr->sample_period;

		if (!attr->sample_period || !member->ring || !member->rule->per_ns)
			continue;
		if (!member->next_sample)
			member->next_sample = from + step;
		for (; member->next_sample <= to; member->sample_count++) {
			write_sample(member, before, elapsed_ns,
				     (member->next_sample - from) / (to - from));
			member->next_sample += step;
		}
	}
}
