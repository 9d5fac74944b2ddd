#include "collect/count/cpu_times.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sys/clock.h"
#include "sys/fs.h"

enum tick_field {
	USER,
	NICE,
	SYSTEM,
	IDLE,
	IOWAIT,
	IRQ,
	SOFTIRQ,
	STEAL,
	FIELD_COUNT,
	/* Idle time is measured and the rest sampled, so work that dodges the tick is in no field.
	 */
	UNSAMPLED = FIELD_COUNT
};

#define BIT(field) (1U << (field))
#define ALL_FIELDS (BIT(UNSAMPLED + 1) - 1)
#define ROUNDING_TICKS 3

struct cpu_ticks {
	bool listed;
	uint64_t fields[FIELD_COUNT];
};

static const unsigned fields_of[BUILTIN_COUNT] = {
	[BUILTIN_OS_CPU_NS] = ALL_FIELDS & ~BIT(IDLE) & ~BIT(IOWAIT),
	[BUILTIN_OS_USER_NS] = BIT(USER) | BIT(NICE),
	[BUILTIN_OS_SYSTEM_NS] = BIT(SYSTEM),
	[BUILTIN_OS_IRQ_NS] = BIT(IRQ) | BIT(SOFTIRQ),
	[BUILTIN_OS_IOWAIT_NS] = BIT(IOWAIT),
	[BUILTIN_OS_STEAL_NS] = BIT(STEAL),
};

bool cpu_times_needed(const struct plan *plan)
{
	for (size_t i = 0; i < plan->counter_count; i++)
		if (fields_of[plan->counters[i].builtin])
			return true;
	return false;
}

static struct cpu_ticks *widen(struct cpu_ticks *ticks, size_t from, size_t to)
{
	ticks = xreallocarray(ticks, to, sizeof(*ticks));
	memset(ticks + from, 0, (to - from) * sizeof(*ticks));
	return ticks;
}

static void parse_line(struct cpu_times *times, char *line)
{
	size_t cpu = strtoul(line, &line, 10);

	if (cpu >= CPUSET_MAX)
		return;
	if (cpu >= times->cpu_limit) {
		times->before = widen(times->before, times->cpu_limit, 2 * cpu + 1);
		times->now = widen(times->now, times->cpu_limit, 2 * cpu + 1);
		times->cpu_limit = 2 * cpu + 1;
	}
	times->now[cpu].listed = true;
	for (int field = 0; field < FIELD_COUNT; field++)
		times->now[cpu].fields[field] = strtoull(line, &line, 10);
}

void cpu_times_read(struct cpu_times *times)
{
	uint64_t began_ns = clock_now_ns();
	char *rest = fs_read_kept(FS_KEPT_STAT);

	times->least_ticks =
		(began_ns - times->read_ns) * (uint64_t)sysconf(_SC_CLK_TCK) / NS_PER_S;
	times->read_ns = clock_now_ns();

	for (size_t cpu = 0; cpu < times->cpu_limit; cpu++) {
		times->before[cpu] = times->now[cpu];
		times->now[cpu].listed = false;
	}
	while (rest && text_starts_with(rest, "cpu")) {
		char *line = strsep(&rest, "\n") + 3;

		if (isdigit((unsigned char)*line))
			parse_line(times, line);
	}
}

static uint64_t ticks_in(const struct cpu_times *times, int cpu, unsigned fields)
{
	const uint64_t *now = times->now[cpu].fields, *before = times->before[cpu].fields;
	uint64_t sum = 0, all = 0;

	for (int field = 0; field < FIELD_COUNT; field++) {
		/* iowait can step back. */
		uint64_t ticks = now[field] > before[field] ? now[field] - before[field] : 0;

		all += ticks;
		sum += fields & BIT(field) ? ticks : 0;
	}
	if (fields & BIT(UNSAMPLED) && all && all + ROUNDING_TICKS < times->least_ticks)
		sum += times->least_ticks - all;
	return sum;
}

static struct reading share_of(const struct cpu_times *times, int cpu, unsigned fields,
			       uint64_t span_ns)
{
	struct reading reading;
	uint64_t all;

	if ((size_t)cpu >= times->cpu_limit || !times->now[cpu].listed ||
	    !times->before[cpu].listed)
		return reading_missing(VALUE_UNSUPPORTED, "/proc/stat does not list this CPU");
	all = ticks_in(times, cpu, ALL_FIELDS);
	if (!all)
		return reading_missing(VALUE_NOT_COUNTED,
				       "no tick of /proc/stat fell in the interval");
	reading = reading_exact(
		(uint64_t)((double)span_ns * (double)ticks_in(times, cpu, fields) / (double)all),
		span_ns);
	reading.state = VALUE_ESTIMATED;
	reading.reason = "sampled at the scheduler's tick, from /proc/stat";
	return reading;
}

void cpu_times_fill(const struct cpu_times *times, const struct plan *plan,
		    struct snapshot_row *row)
{
	for (size_t i = 0; i < plan->counter_count; i++)
		if (fields_of[plan->counters[i].builtin])
			row->readings[i] =
				share_of(times, row->key.cpu, fields_of[plan->counters[i].builtin],
					 row->span_ns);
}

void cpu_times_add_unseen(const struct cpu_times *times, int cpu, bool tasks_too,
			  struct reading *busy)
{
	uint64_t span_ns = busy->enabled_ns;
	struct reading idle = share_of(times, cpu, BIT(IDLE) | BIT(IOWAIT) | BIT(STEAL), span_ns);
	struct reading possible = share_of(
		times, cpu, tasks_too ? ALL_FIELDS : BIT(IRQ) | BIT(SOFTIRQ) | BIT(UNSAMPLED),
		span_ns);
	uint64_t unseen_ns = span_ns - idle.count - busy->count;

	if (idle.state != VALUE_ESTIMATED || span_ns < idle.count + busy->count)
		return;
	if (unseen_ns > possible.count)
		unseen_ns = possible.count;
	/* Less is within the rounding of /proc/stat. */
	if (unseen_ns * ticks_in(times, cpu, ALL_FIELDS) < ROUNDING_TICKS * span_ns ||
	    unseen_ns < span_ns / 100)
		return;
	busy->count += unseen_ns;
	busy->state = VALUE_ESTIMATED;
	busy->reason =
		tasks_too ? "a switch was not reported, so the time is from /proc/stat"
			  : "interrupts on the idle CPU are sampled at the tick, from /proc/stat";
}

void cpu_times_free(struct cpu_times *times)
{
	free(times->before);
	free(times->now);
}
