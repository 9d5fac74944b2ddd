#include "model/presence.h"

#include <sys/param.h>

/* Start times are rounded down by up to this much. */
#define CLOCK_TICK_S 0.01

static const char carried[] = "it was not read in the intervals in which this row's tasks slept";

bool counter_is_level(const struct plan_counter *counter)
{
	return counter->kind == COUNTER_LEVEL_SUM || counter->kind == COUNTER_LEVEL_MEAN;
}

static bool is_owners_level(const struct plan_counter *counter)
{
	enum counter_owner owner = builtins[counter->builtin].owner;

	return counter_is_level(counter) && (owner == OWNER_PROCESS || owner == OWNER_CGROUP);
}

double presence_gap_s(const struct presence *presence, bool is_new, const struct row_key *key,
		      const struct snapshot *snapshot, double began_s)
{
	uint64_t born_ns = key->tid < 0 ? key->process_born : key->thread_born;
	double age_s =
		((double)snapshot->uptime_ns - (double)snapshot->interval_ns - (double)born_ns) /
		1e9;

	if (key->joined_scope || presence->outside)
		return 0;
	if (!is_new)
		return began_s - presence->seen_until_s;
	return snapshot->uptime_ns && key->pid > 0 && age_s > CLOCK_TICK_S ? MIN(age_s, began_s)
									   : 0;
}

/* Memory stands still while its whole process sleeps, at what it was when that began. */
static bool may_have_moved(const struct plan_counter *counter, const struct row_key *key,
			   bool before_first_row)
{
	return counter->builtin == BUILTIN_CGROUP_MEMORY_BYTES ||
	       (counter->builtin == BUILTIN_OS_RSS_BYTES &&
		(before_first_row || (key->tid >= 0 && key->threads > 1)));
}

void presence_fill_gap(struct presence *presence, const struct plan *plan, struct frame_row *row,
		       struct frame_row *total, double gap_s, bool before_first_row)
{
	double sleep_ns = gap_s * 1e9 * (row->key.tid < 0 ? MAX(row->key.threads, 1) : 1);
	size_t level = 0;

	for (size_t i = 0; gap_s > 0 && i < plan->counter_count; i++) {
		const struct plan_counter *counter = &plan->counters[i];
		struct count *count = &row->counts[i];

		if (counter->builtin == BUILTIN_OS_SLEEP_NS && count->has_number && total &&
		    row->key.tid != ROW_TID_QUIET) {
			count->scaled += sleep_ns;
			total->counts[i].scaled += sleep_ns;
		}
		if (!is_owners_level(counter) || level == PRESENCE_LEVELS)
			continue;
		count->scaled += presence->levels[level++] * gap_s;
		if (may_have_moved(counter, &row->key, before_first_row))
			count_mark_estimated(count, carried);
	}
	presence->listed_s += MAX(gap_s, 0);
	presence->alive_s += MAX(gap_s, 0);
}

void presence_add(struct presence *presence, const struct plan *plan, const struct frame_row *part,
		  double began_s, double interval_s)
{
	for (size_t i = 0, level = 0; i < plan->counter_count && level < PRESENCE_LEVELS; i++)
		if (is_owners_level(&plan->counters[i]))
			presence->levels[level++] = part->counts[i].scaled;
	presence->listed_s += interval_s;
	presence->alive_s += interval_s;
	presence->seen_until_s = began_s + interval_s;
	presence->outside = part->key.left_scope;
}

void presence_stretch_levels(const struct presence *presence, const struct plan *plan,
			     struct frame_row *row, double span_s)
{
	for (size_t i = 0; presence->listed_s > 0 && i < plan->counter_count; i++)
		if (is_owners_level(&plan->counters[i]))
			row->counts[i].scaled *= span_s / presence->listed_s;
}
