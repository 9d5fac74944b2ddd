#include "collect/sample/events.h"

#include <errno.h>
#include <time.h>

#include <string.h>
#include <sys/param.h>

#include "pmu/encoding.h"

/* Without PERF_SAMPLE_PERIOD, which makes software events ignore their period. */
#define SAMPLE_ID_FIELDS                                                                           \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |             \
	 PERF_SAMPLE_CPU)

/* PERF_FORMAT_LOST, which headers before Linux 6.0 lack. */
#define FORMAT_LOST (1U << 4)
/* The most that a record can hold. The kernel copies only as much as the stack has. */
#define STACK_COPY_BYTES 65528
#define SELF_SAMPLED_MAX_HZ 499

static struct perf_event_attr target_attr(const struct encoding *encoding,
					  struct event_target target, bool first)
{
	struct perf_event_attr attr = encoding_to_attr(encoding);

	attr.inherit = target.inherit != SAMPLE_INHERIT_NONE;
	attr.inherit_thread = target.inherit == SAMPLE_INHERIT_THREADS;
	attr.disabled = first;
	attr.enable_on_exec = first && target.from_exec;
	attr.use_clockid = true;
	attr.clockid = CLOCK_MONOTONIC;
	return attr;
}

static void ask_for_stacks(struct perf_event_attr *attr)
{
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->exclude_callchain_user = true;
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	attr->sample_regs_user = unwind_sample_mask();
	if (!attr->sample_regs_user)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_stack_user = STACK_COPY_BYTES;
}

static struct perf_event_attr member_attr(const struct group_plan *group_plan, size_t index,
					  struct event_target target)
{
	struct perf_event_attr attr =
		target_attr(&group_plan->members[index].encoding, target, index == 0);

	attr.pinned = index == 0 && group_plan->pinned;
	attr.exclusive = false;
	if (group_plan->counts_lost)
		attr.read_format |= FORMAT_LOST;
	if ((int)index == group_plan->sampler)
		encoding_set_sampling(&group_plan->members[index].encoding, &attr,
				      group_plan->period, group_plan->frequency_hz);
	else if (group_plan->members[index].self_sampled)
		encoding_set_sampling(&group_plan->members[index].encoding, &attr, 0,
				      MIN(group_plan->frequency_hz, SELF_SAMPLED_MAX_HZ));
	else
		return attr;
	attr.sample_type = PERF_SAMPLE_IP | SAMPLE_ID_FIELDS | PERF_SAMPLE_READ;
	attr.sample_id_all = true;
	attr.exclude_idle |= (int)index == group_plan->sampler && target.tid == -1 &&
			     group_plan_skips_idle(group_plan);
	if (group_plan->stacks)
		ask_for_stacks(&attr);
	return attr;
}

static void close_members(struct sample_group *group, size_t count)
{
	while (count > 0)
		perf_close(group->fds[--count]);
}

int sample_group_open(struct sample_group *group, const struct group_plan *group_plan,
		      struct event_target target)
{
	group->group_plan = group_plan;
	for (size_t i = 0; i < group_plan->member_count; i++) {
		struct perf_event_attr attr = member_attr(group_plan, i, target);
		int fd = encoding_open(&group_plan->members[i].encoding, &attr, target.tid,
				       target.cpu, i ? group->fds[0] : -1);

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
	close_members(group, group->group_plan->member_count);
}

/* From Linux 6.16 throttling stops a clock's count, but not the time that it is meant to tell. */
static void take_values(const struct group_plan *group_plan, const uint64_t *words,
			struct counts *counts)
{
	for (size_t i = 0; i < group_plan->member_count; i++)
		counts->values[i] = encoding_is_clock(&group_plan->members[i].encoding)
					    ? counts->running_ns
					    : words[i << group_plan->counts_lost];
}

int sample_group_read(const struct sample_group *group, struct counts *counts, uint64_t *lost)
{
	const struct group_plan *group_plan = group->group_plan;
	struct perf_group_values read;
	int result = perf_read_group(group->fds[0], &read);

	if (result < 0)
		return result;
	/* A CPU that goes offline dissolves its groups. */
	if (read.count != group_plan->member_count)
		return -ENODEV;
	counts->enabled_ns = read.enabled_ns;
	counts->running_ns = read.running_ns;
	take_values(group_plan, read.values, counts);
	*lost = group_plan->counts_lost && group_plan->sampler >= 0
			? read.values[2 * group_plan->sampler + 1]
			: 0;
	return 0;
}

bool sample_parse(const struct group_plan *group_plan, const struct sample_record *sample,
		  struct counts *counts)
{
	if (sample->member_count != group_plan->member_count)
		return false;
	counts->enabled_ns = sample->enabled_ns;
	counts->running_ns = sample->running_ns;
	take_values(group_plan, sample->values, counts);
	return true;
}

/* The next `count` words of a record, or NULL if it ends before them. */
static const uint64_t *take_words(const uint64_t **cursor, const uint64_t *end, uint64_t count)
{
	const uint64_t *words = *cursor;

	*cursor = words && count <= (uint64_t)(end - words) ? words + count : NULL;
	return *cursor ? words : NULL;
}

bool sample_parse_stack(const struct group_plan *group_plan, const struct sample_record *sample,
			struct stack_sample *stack, void *raw, size_t raw_size)
{
	const uint64_t *end = (const uint64_t *)sample + sample->header.size / 8, *word, *bytes;
	const uint64_t *cursor =
		group_plan ? sample->values + (group_plan->member_count << group_plan->counts_lost)
			   : &sample->member_count;

	*stack = (struct stack_sample){ { sample->pid, sample->tid }, .time_ns = sample->time_ns };
	if (cursor > end || !(word = take_words(&cursor, end, 1)) ||
	    !(stack->kernel_addresses = take_words(&cursor, end, *word)))
		return false;
	stack->kernel_count = *word;
	/* Raw data is a 32-bit size and the bytes, padded to whole words. */
	if (raw && (word = take_words(&cursor, end, (4 + raw_size + 7) / 8)))
		memcpy(raw, (const char *)word + 4, raw_size);
	stack->foreign_abi = !unwind_sample_mask();
	if (stack->foreign_abi || !(word = take_words(&cursor, end, 1)) ||
	    *word == PERF_SAMPLE_REGS_ABI_NONE)
		return cursor;
	stack->foreign_abi = *word != PERF_SAMPLE_REGS_ABI_64;
	word = take_words(&cursor, end, (uint64_t)__builtin_popcountll(unwind_sample_mask()));
	if (!word || stack->foreign_abi)
		return cursor;
	stack->user.registers = unwind_sample_registers(word);
	word = take_words(&cursor, end, 1);
	if (word && *word && (bytes = take_words(&cursor, end, *word / 8 + 1))) {
		stack->user.bytes = (const uint8_t *)bytes;
		stack->user.size = MIN(*word, bytes[*word / 8]);
	}
	return cursor;
}

int wait_event_open(int cpu)
{
	static const struct encoding output = { PERF_TYPE_SOFTWARE,
						0,
						{ PERF_COUNT_SW_BPF_OUTPUT } };
	struct perf_event_attr attr = target_attr(&output, (struct event_target){ -1, cpu }, false);

	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_IP | SAMPLE_ID_FIELDS | PERF_SAMPLE_RAW;
	attr.sample_id_all = true;
	ask_for_stacks(&attr);
	return perf_open(&attr, 0, -1, cpu, -1);
}

int sideband_event_open(struct event_target target)
{
	struct perf_event_attr attr = target_attr(&encoding_dummy, target, true);

	attr.sample_type = SAMPLE_ID_FIELDS;
	attr.sample_id_all = true;
	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.ksymbol = true;
	return perf_open(&attr, 0, target.tid, target.cpu, -1);
}

int ring_event_open(struct event_target target, size_t watermark)
{
	struct perf_event_attr attr = target_attr(&encoding_dummy, target, true);

	attr.watermark = true;
	attr.wakeup_watermark = watermark;
	return perf_open(&attr, 0, target.tid, target.cpu, -1);
}

static uint64_t since(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

void counts_copy(struct counts *to, const struct counts *from, size_t member_count)
{
	to->enabled_ns = from->enabled_ns;
	to->running_ns = from->running_ns;
	for (size_t i = 0; i < member_count; i++)
		to->values[i] = from->values[i];
}

void counts_subtract(struct counts *counts, const struct counts *part, size_t member_count)
{
	counts->enabled_ns = since(counts->enabled_ns, part->enabled_ns);
	counts->running_ns = since(counts->running_ns, part->running_ns);
	for (size_t i = 0; i < member_count; i++)
		counts->values[i] = since(counts->values[i], part->values[i]);
}

struct counts counts_since(const struct counts *a, const struct counts *b, size_t member_count)
{
	struct counts increase = { 0 };

	counts_copy(&increase, a, member_count);
	counts_subtract(&increase, b, member_count);
	return increase;
}

void counts_add(struct counts *sum, const struct counts *part, size_t member_count)
{
	sum->enabled_ns += part->enabled_ns;
	sum->running_ns += part->running_ns;
	for (size_t i = 0; i < member_count; i++)
		sum->values[i] += part->values[i];
}
