#include "model/aggregate.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/rescale.h"

static const char without_sleepers[] = "leaves out processes that slept throughout";
static const char with_children[] = "includes any children of the command, whatever their group; "
				    "with root, BPF tells them apart";
static const char apportioned[] =
	"without BPF, quiet threads' faults are taken from their process's "
	"total, until the threads are looked at one by one";

struct aggregation {
	const struct setup *setup;
	const struct snapshot *snapshot;
	const struct focus *focus;
	struct row_map *map;
	struct frame_row total;
	bool has_process_counters;
	/* Pairs of a row and a thread, and of a row and a process, that have been added. */
	struct hash_index threads, processes;
};

static double seconds(uint64_t ns)
{
	return (double)ns / 1e9;
}

static enum counter_owner owner_of(const struct plan *plan, size_t counter)
{
	return builtins[plan->counters[counter].builtin].owner;
}

/* Adds the readings whose owner's bit is set in `owners`. */
static void add_readings(const struct aggregation *aggregation, struct frame_row *sum,
			 const struct snapshot_row *row, enum count_part part, unsigned owners)
{
	const struct plan *plan = aggregation->setup->plan;

	for (size_t i = 0; i < plan->counter_count; i++) {
		enum counter_kind kind = plan->counters[i].kind;
		struct reading reading = row->readings[i];

		if (!reading.present || !(owners & 1U << owner_of(plan, i)))
			continue;
		if (row->apportioned && aggregation->focus->threads)
			readings_mark_estimated(&reading, 1, apportioned);
		/* A level's times then tell how many rows a mean is over. */
		if (kind != COUNTER_INCREASE && reading.state <= VALUE_ESTIMATED)
			reading.enabled_ns = reading.running_ns =
				aggregation->snapshot->interval_ns;
		count_add_reading(&sum->counts[i], &reading,
				  kind == COUNTER_MAXIMUM    ? PART_MAXIMUM
				  : kind == COUNTER_INCREASE ? part
							     : PART_PLAIN);
	}
}

static uint64_t hash_process(size_t row, const struct row_key *key)
{
	return hash_word(hash_word(hash_word(1, row), (uint64_t)key->pid), key->process_born);
}

/* The total is row number SIZE_MAX. */
static void add_process_once(struct aggregation *aggregation, struct frame_row *sum, size_t number,
			     const struct snapshot_row *part)
{
	const struct plan *plan = aggregation->setup->plan;
	bool present = false;

	for (size_t i = 0; i < plan->counter_count; i++)
		present |= part->readings[i].present && owner_of(plan, i) == OWNER_PROCESS;
	if (present && hash_index_add(&aggregation->processes, hash_process(number, &part->key)))
		add_readings(aggregation, sum, part, PART_PLAIN, 1U << OWNER_PROCESS);
}

/* A process is in the state of its most active thread. */
static void merge_activity(struct row_key *sum, const struct row_key *part, bool first)
{
	static const char most_active_first[] = "RDtTSIZX";
	const char *old = strchr(most_active_first, sum->state[0]);
	const char *new = strchr(most_active_first, part->state[0]);

	if (new && (!old || new < old))
		sum->state[0] = part->state[0];
	if (first || (part->tid != -1 && part->idle_ns < sum->idle_ns))
		sum->idle_ns = part->idle_ns;
	sum->threads = MAX(sum->threads, part->threads);
}

/* Tasks, cgroups, functions and samples: parts of the interval. */
static void add_slice(struct aggregation *aggregation, const struct snapshot_row *part)
{
	struct row_map *map = aggregation->map;
	bool of_tasks = row_kind_is(map->kind, ROW_OF_TASKS);
	size_t count_before = map->row_count, number;
	struct row_key key = part->key;
	struct frame_row *row;

	if (row_kinds[map->kind].project)
		row_kinds[map->kind].project(&key, aggregation->focus);
	row = row_map_get(map, &key);
	number = (size_t)(row - map->rows);
	row->key.exited |= key.exited;
	row->key.joined_scope |= key.joined_scope;
	row->key.left_scope |= key.left_scope;
	row->key.samples += part->key.samples;
	row->cpu_bits |= part->key.cpu < 0 ? 0 : 1ULL << part->key.cpu % 64;
	if (row_kind_is(map->kind, ROW_GROUPS))
		merge_activity(&row->key, &part->key, map->row_count > count_before);
	frame_row_add_time(row, seconds(part->span_ns), (double)part->skew_ns / 1e9);
	add_readings(aggregation, row, part, of_tasks ? count_part_of_task(part) : PART_PLAIN,
		     ~(1U << OWNER_PROCESS));
	if (aggregation->has_process_counters) {
		add_process_once(aggregation, row, number, part);
		add_process_once(aggregation, &aggregation->total, SIZE_MAX, part);
	}
	if (part->key.tid <= 0 && part->key.tid != ROW_TID_QUIET)
		return;
	if (row->key.tid == part->key.tid)
		row->thread_count = 1;
	else if (part->key.tid == ROW_TID_QUIET)
		row->thread_count += 2;
	else
		row->thread_count += hash_index_add(&aggregation->threads,
						    hash_word(hash_word(1, number), part->key.tid));
}

static void add_slices(struct aggregation *aggregation, const struct snapshot_table *table)
{
	bool by_thread =
		aggregation->focus->threads && row_kind_is(aggregation->map->kind, ROW_GROUPS);

	for (const struct snapshot_row *row = table->rows; row < table->rows + table->row_count;
	     row++)
		if (focus_holds(aggregation->focus, &row->key) &&
		    !(row->key.pid == ROW_PID_IDLE &&
		      row_kind_is(aggregation->map->kind, ROW_HAS_STACK)) &&
		    !(by_thread && row->key.pid > 0 && row->key.tid == -1))
			add_slice(aggregation, row);
}

/* What was really watched and has no row has counted an exact nothing, unless it is sampled. */
static void add_nothing(const struct aggregation *aggregation, struct frame_row *sum)
{
	const struct plan *plan = aggregation->setup->plan;

	for (size_t i = 0; i < plan->counter_count; i++) {
		const struct plan_counter *counter = &plan->counters[i];
		struct reading reading = reading_missing(counter->state, counter->reason);

		if (row_kind_is(aggregation->map->kind, ROW_SAMPLED) &&
		    counter->state == VALUE_EXACT)
			reading = reading_missing(VALUE_NOT_COUNTED, "there are no samples");
		if (counter->class == PMU_BUILTIN ? counter->builtin == BUILTIN_OS_CPU_NS
						  : counter->class != PMU_DEVICE)
			count_add_reading(&sum->counts[i], &reading, PART_PLAIN);
	}
}

/* A cgroup's own figures go to its row, and to the row of each task in it. */
static void add_cgroups(struct aggregation *aggregation)
{
	const struct snapshot_table *table = &aggregation->snapshot->tables[PANE_CGROUP];
	struct row_map *map = aggregation->map;
	struct hash_index index = { 0 };

	for (size_t i = 0; i < table->row_count; i++) {
		struct hash_probe probe =
			hash_index_probe(&index, hash_text(0, table->rows[i].key.cgroup));
		size_t count_before = map->row_count;

		while (hash_probe_next(&probe))
			continue;
		hash_probe_insert(&probe, i);
		if (map->kind != PANE_CGROUP ||
		    !focus_holds(aggregation->focus, &table->rows[i].key))
			continue;
		row_map_get(map, &table->rows[i].key);
		if (map->row_count > count_before)
			add_nothing(aggregation, &map->rows[count_before]);
	}
	for (size_t i = 0; table->row_count && i < map->row_count; i++) {
		const char *cgroup = map->rows[i].key.cgroup;
		struct hash_probe probe = hash_index_probe(&index, hash_text(0, cgroup));

		while (cgroup && hash_probe_next(&probe))
			if (text_equal(table->rows[probe.item].key.cgroup, cgroup))
				add_readings(aggregation, &map->rows[i], &table->rows[probe.item],
					     PART_PLAIN, 1U << OWNER_CGROUP);
	}
	hash_index_free(&index);
}

static void add_devices(struct aggregation *aggregation, const struct snapshot_table *table)
{
	bool of_cpus = row_kind_is(aggregation->map->kind, ROW_OF_CPUS);

	for (size_t i = 0; i < table->row_count; i++) {
		const struct snapshot_row *part = &table->rows[i];
		struct frame_row *row = of_cpus && part->key.cpu < 0
						? &aggregation->total
						: row_map_get(aggregation->map, &part->key);

		/* Parts of one row, such as a package's memory channels, run side by side. */
		if (seconds(part->span_ns) > row->times[FORMULA_SECONDS])
			for (int time = 0; time < FORMULA_TIME_COUNT; time++)
				row->times[time] = seconds(part->span_ns);
		add_readings(aggregation, row, part, PART_PLAIN, ~0U);
	}
}

static void rescale_if_multiplexed(const struct aggregation *aggregation)
{
	const struct row_map *map = aggregation->map;
	struct rescale rescale = { 0 };
	bool multiplexed = false;

	for (size_t i = 0; i < map->row_count; i++)
		for (size_t j = 0; j < map->plan->counter_count; j++)
			multiplexed |= map->rows[i].counts[j].running_ns <
				       map->rows[i].counts[j].enabled_ns;
	if (!multiplexed)
		return;
	rescale_add(&rescale, aggregation->snapshot);
	rescale_cpus(&rescale, map->rows, map->row_count);
	rescale_free(&rescale);
}

static void roll_up(struct aggregation *aggregation)
{
	struct row_key key = row_key_blank();
	char place[ROLLUP_PLACE_SIZE];
	struct frame_pane cpus;

	row_map_finish(aggregation->map, &cpus);
	for (size_t i = 0; i < cpus.row_count; i++) {
		struct frame_row *row;

		key.place = rollup_place(aggregation->setup->machine, aggregation->focus->rollup,
					 cpus.rows[i].key.cpu, place);
		row = row_map_get(aggregation->map, &key);
		row->times[FORMULA_SECONDS] = seconds(aggregation->snapshot->interval_ns);
		row_map_merge(aggregation->map, row, &cpus.rows[i], true);
	}
	free(cpus.rows);
}

/* Marks the sums that would be higher if processes that never ran had rows. */
static void mark_without_sleepers(const struct plan *plan, struct frame_row *sum)
{
	for (size_t i = 0; i < plan->counter_count; i++)
		if (plan->counters[i].builtin == BUILTIN_OS_SLEEP_NS ||
		    (owner_of(plan, i) == OWNER_PROCESS &&
		     plan->counters[i].kind != COUNTER_INCREASE))
			count_mark_estimated(&sum->counts[i], without_sleepers);
}

/* For a row that stands for all the tasks of some set. */
static void mark_missing_tasks(const struct aggregation *aggregation, struct frame_row *sum)
{
	struct reading missed = reading_missing(VALUE_NOT_COUNTED, "tasks may have run unseen");
	const struct plan *plan = aggregation->setup->plan;

	for (size_t i = 0; aggregation->snapshot->tasks_missed && i < plan->counter_count; i++)
		if (sum->counts[i].has_number && owner_of(plan, i) != OWNER_CGROUP)
			count_add_reading(&sum->counts[i], &missed, PART_PLAIN);
	if (!aggregation->snapshot->sleepers_listed)
		mark_without_sleepers(plan, sum);
}

static void mark_without_brief_clients(const struct plan *plan, struct frame_row *sum)
{
	for (size_t i = 0; i < plan->counter_count; i++)
		if (sum->counts[i].has_number)
			count_mark_estimated(&sum->counts[i],
					     "a GPU client may have come and gone unseen");
}

static double mean_span(const struct snapshot *snapshot, const struct snapshot_table *cpus)
{
	uint64_t sum_ns = 0, count = 0;

	for (size_t i = 0; i < cpus->row_count; i++) {
		sum_ns += cpus->rows[i].span_ns;
		count += cpus->rows[i].span_ns != 0;
	}
	return seconds(count ? sum_ns / count : snapshot->interval_ns);
}

static void sum_rows(struct aggregation *aggregation, const struct snapshot_table *table)
{
	struct row_map *map = aggregation->map;
	struct frame_row *total = &aggregation->total;
	bool own_span = row_kind_is(map->kind, ROW_OWN_SPAN);
	double interval_s = seconds(aggregation->snapshot->interval_ns);

	for (struct frame_row *row = map->rows; row < map->rows + map->row_count; row++) {
		if (!own_span)
			frame_row_set_interval(row, interval_s);
		row_map_merge(map, total, row, false);
	}
	/* They are read one by one, so their spans fit their counts better than the clock does. */
	if (own_span)
		total->times[FORMULA_SECONDS] = mean_span(aggregation->snapshot, table);
	else
		frame_row_set_interval(total, interval_s);
	if (!map->row_count && (row_kind_is(map->kind, ROW_SAMPLED) ||
				(row_kind_is(map->kind, ROW_OF_TASKS) &&
				 aggregation->snapshot->task_source != TASKS_NONE)))
		add_nothing(aggregation, total);
}

void aggregate_pane(const struct setup *setup, const struct snapshot *snapshot,
		    const struct pane_request *request, struct row_map *map,
		    struct frame_pane *pane)
{
	enum pane_kind kind = request->kind;
	const struct snapshot_table *table = &snapshot->tables[row_kinds[kind].table];
	bool of_tasks = row_kind_is(kind, ROW_OF_TASKS);
	struct aggregation aggregation = {
		.setup = setup,
		.snapshot = snapshot,
		.focus = &request->focus,
		.map = map,
		.total = row_map_blank_row(map),
		.has_process_counters = of_tasks && plan_has_owner(setup->plan, OWNER_PROCESS),
	};

	if (row_kind_is(kind, ROW_OWN_SPAN))
		add_devices(&aggregation, table);
	else
		add_slices(&aggregation, table);
	if (row_kind_is(kind, ROW_OF_CPUS))
		rescale_if_multiplexed(&aggregation);
	if (row_kind_is(kind, ROW_OF_CPUS) && request->focus.rollup)
		roll_up(&aggregation);
	if (of_tasks)
		add_cgroups(&aggregation);
	for (size_t i = 0; kind == PANE_CGROUP && i < map->row_count; i++)
		mark_missing_tasks(&aggregation, &map->rows[i]);
	sum_rows(&aggregation, table);
	if (of_tasks && request->focus.pid <= 0)
		mark_missing_tasks(&aggregation, &aggregation.total);
	if (row_kind_is(kind, ROW_OF_GPUS) && row_kind_is(kind, ROW_HAS_PID))
		mark_without_brief_clients(setup->plan, &aggregation.total);
	*pane = frame_pane_of_request(request);
	pane->total = aggregation.total;
	row_map_finish(map, pane);
	hash_index_free(&aggregation.threads);
	hash_index_free(&aggregation.processes);
}

static struct row_key group_key(const struct frame_pane *pane, const struct row_key *task)
{
	struct row_key key = row_key_blank();

	key.group = focus_group_of(&(struct focus){ .group_by = pane->group_by }, task);
	key.pid = task->pid > 0 ? ROW_PID_FOLDED : task->pid;
	if (pane->group_by == GROUP_BY_PARENT)
		key.ppid = task->ppid;
	return key;
}

/* A group shows its cgroup's figures only while all its tasks are in the same one. */
static void merge_cgroup(const struct row_map *map, struct frame_row *sum,
			 const struct frame_row *task)
{
	if (!sum->key.tasks || !text_equal(sum->key.cgroup, task->key.cgroup))
		sum->key.cgroup = sum->key.tasks ? NULL : task->key.cgroup;
	for (size_t i = 0; i < map->plan->counter_count; i++)
		if (owner_of(map->plan, i) == OWNER_CGROUP && (!sum->key.tasks || !sum->key.cgroup))
			sum->counts[i] = sum->key.cgroup ? task->counts[i] : (struct count){ 0 };
}

static void group_tasks(struct row_map *map, bool sleepers_listed, const struct frame_pane *pane)
{
	struct hash_index processes = { 0 };

	for (const struct frame_row *task = pane->rows; task < pane->rows + pane->row_count;
	     task++) {
		struct row_key key = group_key(pane, &task->key);
		struct frame_row *sum = row_map_get(map, &key);
		uint64_t process = hash_process((size_t)(sum - map->rows), &task->key);

		merge_cgroup(map, sum, task);
		row_map_merge(map, sum, task,
			      task->key.pid <= 0 || hash_index_add(&processes, process));
		sum->key.tasks += MAX(task->key.tasks, task->key.pid > 0);
		for (size_t i = 0;
		     task->key.includes == INCLUDES_CHILDREN && i < map->plan->counter_count; i++)
			count_mark_estimated(&sum->counts[i], with_children);
	}
	for (size_t i = 0; !sleepers_listed && i < map->row_count; i++)
		mark_without_sleepers(map->plan, &map->rows[i]);
	hash_index_free(&processes);
}

static bool merge_wakers(struct row_map *map, const struct frame_pane *pane)
{
	struct waker {
		const char *name;
		double wait_s;
	} * longest;
	bool any = false;

	for (size_t i = 0; i < pane->row_count; i++)
		any |= pane->rows[i].key.waker != NULL;
	if (!any)
		return false;
	longest = xcalloc(pane->row_count, sizeof(*longest));
	for (const struct frame_row *row = pane->rows; row < pane->rows + pane->row_count; row++) {
		struct row_key key = row->key;
		struct frame_row *sum;

		key.waker = NULL;
		sum = row_map_get(map, &key);
		row_map_merge(map, sum, row, true);
		if (row->times[FORMULA_COUNTED_SECONDS] > longest[sum - map->rows].wait_s)
			longest[sum - map->rows] =
				(struct waker){ row->key.waker,
						row->times[FORMULA_COUNTED_SECONDS] };
	}
	for (size_t i = 0; i < map->row_count; i++)
		map->rows[i].key.waker = longest[i].name;
	free(longest);
	return true;
}

void aggregate_groups(struct row_map *map, bool sleepers_listed, struct frame_pane *pane)
{
	if (pane->group_by)
		group_tasks(map, sleepers_listed, pane);
	else if (!row_kind_is(pane->kind, ROW_HAS_STACK) || !merge_wakers(map, pane))
		return;
	for (struct frame_row *row = map->rows; row < map->rows + map->row_count; row++)
		frame_row_set_interval(row,
				       pane->total.times[FORMULA_SECONDS] - pane->total.skew_s);
	free(pane->rows);
	row_map_finish(map, pane);
}
