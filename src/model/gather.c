#include "model/gather.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/shares.h"
#include "model/tally.h"

#define PLACE_SIZE 40

struct gathering {
	const struct setup *setup;
	const struct snapshot *snapshot;
	const struct focus *focus;
	struct tally tally;
};

bool gather_has_own_span(enum pane_kind kind)
{
	return kind == PANE_CPU || kind == PANE_UNCORE || kind == PANE_GPU || kind == PANE_ENGINE;
}

static double seconds(uint64_t ns)
{
	return (double)ns / 1e9;
}

static void add_readings(const struct gathering *gathering, struct frame_row *sum,
			 const struct snapshot_row *row, enum count_part part)
{
	const struct plan *plan = gathering->setup->plan;

	for (size_t i = 0; i < gathering->tally.counter_count; i++) {
		struct reading reading = row->readings[i];

		/* A level's times then tell how many rows a mean is over. */
		if (plan->counters[i].kind != COUNTER_INCREASE && reading.state <= VALUE_ESTIMATED)
			reading.enabled_ns = reading.running_ns = gathering->snapshot->interval_ns;
		count_add_reading(&sum->counts[i], &reading, part);
	}
}

static bool in_focus(const struct focus *focus, const struct row_key *key)
{
	/* Functions are sampled within the cgroup, and need not name it. */
	bool cgroup_known = key->cgroup || !key->symbol;

	return key->pid != ROW_PID_OUTSIDE && (focus->pid <= 0 || key->pid == focus->pid) &&
	       (focus->tid <= 0 || key->tid == focus->tid) &&
	       (!focus->cpus || key->cpu < 0 || cpuset_has(focus->cpus, key->cpu)) &&
	       (!focus->cgroup || !cgroup_known || text_equal(focus->cgroup, key->cgroup));
}

/* The key of the pane's row that a snapshot's row is part of. */
static struct row_key share_key(const struct gathering *gathering, const struct row_key *part)
{
	struct row_key key = row_key_blank();

	switch (gathering->tally.kind) {
	case PANE_CGROUP:
		key.cgroup = part->cgroup		 ? part->cgroup
			     : part->pid == ROW_PID_IDLE ? ROW_IDLE
							 : ROW_UNATTRIBUTED;
		return key;
	case PANE_FUNCTION:
		key.symbol = part->symbol;
		key.object = part->object;
		return key;
	case PANE_TASK:
		key = *part;
		key.cpu = -1;
		key.process_comm = NULL;
		key.process_exited = false;
		if (gathering->focus->threads)
			return key;
		key.tid = -1;
		key.thread_born = 0;
		key.exited = part->process_exited;
		key.comm = part->process_comm ? part->process_comm : part->comm;
		if (key.includes == INCLUDES_THREADS)
			key.includes = INCLUDES_NOTHING;
		return key;
	default:
		return *part;
	}
}

/* Tasks, cgroups, functions and samples: shares of the interval. */
static void gather_shares(struct gathering *gathering, const struct snapshot_table *table)
{
	bool of_tasks = gathering->tally.kind == PANE_TASK || gathering->tally.kind == PANE_CGROUP;
	size_t mask = 63;
	int *seen_tids;

	while (mask < 2 * table->row_count)
		mask = 2 * mask + 1;
	seen_tids = xcalloc(mask + 1, sizeof(*seen_tids));
	for (size_t i = 0; i < table->row_count; i++) {
		const struct snapshot_row *part = &table->rows[i];
		size_t at = (uint32_t)part->key.tid * UINT32_C(2654435761) & mask;
		struct frame_row *row;
		struct row_key key;

		if (!in_focus(gathering->focus, &part->key))
			continue;
		key = share_key(gathering, &part->key);
		row = tally_row(&gathering->tally, &key);
		row->key.exited |= key.exited;
		row->key.samples += part->key.samples;
		row->times[FORMULA_COUNTED_SECONDS] += seconds(part->span_ns);
		add_readings(gathering, row, part,
			     of_tasks ? count_part_of_task(part) : PART_PLAIN);
		while (seen_tids[at] && seen_tids[at] != part->key.tid)
			at = (at + 1) & mask;
		if (part->key.tid > 0 && !seen_tids[at]) {
			seen_tids[at] = part->key.tid;
			row->thread_count++;
		}
	}
	free(seen_tids);
}

static void gather_devices(struct gathering *gathering, const struct snapshot_table *table)
{
	for (size_t i = 0; i < table->row_count; i++) {
		const struct snapshot_row *part = &table->rows[i];
		struct frame_row *row = tally_row(&gathering->tally, &part->key);

		/* Parts of one row, such as a package's memory channels, run side by side. */
		if (seconds(part->span_ns) > row->times[FORMULA_SECONDS])
			for (int time = 0; time < FORMULA_TIME_COUNT; time++)
				row->times[time] = seconds(part->span_ns);
		add_readings(gathering, row, part, PART_PLAIN);
	}
}

static void rebuild_from_tasks(struct gathering *gathering)
{
	struct shares shares = { 0 };

	shares_add(&shares, gathering->snapshot);
	shares_rebuild(&shares, gathering->tally.rows, gathering->tally.row_count);
	shares_free(&shares);
}

static bool any_multiplexed(const struct tally *tally)
{
	for (size_t i = 0; i < tally->row_count; i++)
		for (size_t j = 0; j < tally->counter_count; j++)
			if (tally->rows[i].counts[j].running_ns <
			    tally->rows[i].counts[j].enabled_ns)
				return true;
	return false;
}

static void name_place(const struct cpu_place *place, enum rollup rollup, char out[PLACE_SIZE])
{
	const char *word = rollup == ROLLUP_CORE   ? "core"
			   : rollup == ROLLUP_NODE ? "node"
						   : "package";
	int id = -1;

	if (place)
		id = rollup == ROLLUP_CORE   ? place->core
		     : rollup == ROLLUP_NODE ? place->node
					     : place->package;
	if (rollup == ROLLUP_KIND)
		snprintf(out, PLACE_SIZE, "%s", place && place->kind[0] ? place->kind : "cpu");
	else if (id < 0)
		snprintf(out, PLACE_SIZE, "%s ?", word);
	else
		snprintf(out, PLACE_SIZE, "%s %d", word, id);
}

bool rollup_holds(const struct machine *machine, enum rollup rollup, const char *place, int cpu)
{
	char name[PLACE_SIZE];

	name_place(machine_find_cpu(machine, cpu), rollup, name);
	return text_equal(name, place);
}

static void roll_up(struct gathering *gathering)
{
	struct row_key key = row_key_blank();
	char place[PLACE_SIZE];
	struct frame_pane cpus;

	tally_finish(&gathering->tally, &cpus);
	key.place = place;
	for (size_t i = 0; i < cpus.row_count; i++) {
		struct frame_row *row;

		name_place(machine_find_cpu(gathering->setup->machine, cpus.rows[i].key.cpu),
			   gathering->focus->rollup, place);
		row = tally_row(&gathering->tally, &key);
		row->times[FORMULA_SECONDS] = seconds(gathering->snapshot->interval_ns);
		tally_merge(&gathering->tally, row, &cpus.rows[i]);
	}
	free(cpus.rows);
}

/* An empty pane that was really watched has counted an exact nothing, unless it samples. */
static void total_nothing(const struct gathering *gathering, struct frame_row *total)
{
	const struct plan *plan = gathering->setup->plan;

	for (size_t i = 0; i < gathering->tally.counter_count; i++) {
		const struct plan_counter *counter = &plan->counters[i];
		struct reading reading = reading_missing(counter->state, counter->reason);

		if (gathering->tally.kind == PANE_FUNCTION && counter->state == VALUE_EXACT)
			reading = reading_missing(VALUE_NOT_COUNTED, "there are no samples");
		if (counter->class == PMU_BUILTIN ? counter->builtin == BUILTIN_OS_CPU_NS
						  : counter->class != PMU_DEVICE)
			count_add_reading(&total->counts[i], &reading, PART_PLAIN);
	}
}

static void add_missed_tasks(const struct gathering *gathering, struct frame_row *sum)
{
	struct reading missed = reading_missing(VALUE_NOT_COUNTED, "tasks may have run unseen");

	for (size_t i = 0; gathering->snapshot->tasks_missed && i < gathering->tally.counter_count;
	     i++)
		if (sum->counts[i].has_number)
			count_add_reading(&sum->counts[i], &missed, PART_PLAIN);
}

static double mean_span(const struct gathering *gathering)
{
	const struct snapshot_table *cpus = &gathering->snapshot->tables[PANE_CPU];
	uint64_t sum_ns = 0, count = 0;

	for (size_t i = 0; i < cpus->row_count; i++) {
		sum_ns += cpus->rows[i].span_ns;
		count += cpus->rows[i].span_ns != 0;
	}
	return seconds(count ? sum_ns / count : gathering->snapshot->interval_ns);
}

static struct frame_row make_total(struct gathering *gathering)
{
	struct tally *tally = &gathering->tally;
	struct frame_row total = tally_blank_row(tally);
	double interval_s = seconds(gathering->snapshot->interval_ns);

	for (size_t i = 0; i < tally->row_count; i++) {
		struct frame_row *row = &tally->rows[i];

		if (!gather_has_own_span(tally->kind))
			row->times[FORMULA_SECONDS] = row->times[FORMULA_CAPACITY_SECONDS] =
				interval_s;
		tally_merge(tally, &total, row);
		total.thread_count += row->thread_count;
	}
	/* CPUs are read one after another, so their spans fit their counts better than the clock.
	 */
	total.times[FORMULA_SECONDS] = tally->kind == PANE_CPU ? mean_span(gathering) : interval_s;
	if (!gather_has_own_span(tally->kind))
		total.times[FORMULA_CAPACITY_SECONDS] = interval_s;
	if (!tally->row_count && (tally->kind == PANE_FUNCTION ||
				  ((tally->kind == PANE_TASK || tally->kind == PANE_CGROUP) &&
				   gathering->snapshot->task_source != TASKS_NONE)))
		total_nothing(gathering, &total);
	return total;
}

void gather_pane(struct frame *frame, const struct snapshot *snapshot,
		 const struct pane_request *request, struct frame_pane *pane)
{
	enum pane_kind kind = request->kind;
	const struct snapshot_table *table =
		&snapshot->tables[kind == PANE_CGROUP ? PANE_TASK : kind];
	struct gathering gathering = {
		.setup = frame->setup,
		.snapshot = snapshot,
		.focus = &request->focus,
		.tally = tally_start(kind, frame->setup->plan->counter_count, &frame->arena),
	};

	if (gather_has_own_span(kind))
		gather_devices(&gathering, table);
	else
		gather_shares(&gathering, table);
	if (kind == PANE_CPU && any_multiplexed(&gathering.tally))
		rebuild_from_tasks(&gathering);
	if (kind == PANE_CPU && request->focus.rollup)
		roll_up(&gathering);
	for (size_t i = 0; kind == PANE_CGROUP && i < gathering.tally.row_count; i++)
		add_missed_tasks(&gathering, &gathering.tally.rows[i]);
	pane->total = make_total(&gathering);
	if (table == &snapshot->tables[PANE_TASK] && request->focus.pid <= 0)
		add_missed_tasks(&gathering, &pane->total);
	tally_finish(&gathering.tally, pane);
}
