#include "model/total.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/aggregate.h"
#include "model/evaluate.h"
#include "model/presence.h"
#include "model/rescale.h"
#include "model/run_notes.h"

struct total_pane {
	struct pane_request request;
	struct frame_row total;
	struct row_map map;
	struct presence *presence; /* one for each of the map's rows */
	struct arena arena;
	size_t additions; /* rows added or renamed since the last folding */
};

struct total {
	const struct setup *setup;
	int64_t time_ns;
	enum task_source task_source;
	struct machine_load load;
	struct run_notes notes;
	const char *incomplete;
	bool any_snapshot, sleepers_listed;
	double seconds, own_cpu_s;
	uint64_t lost_samples, throttled_samples;
	struct total_pane panes[PANE_KIND_COUNT];
	size_t pane_count;
	struct rescale rescale;
};

struct total *total_new(const struct setup *setup, const struct pane_request *requests,
			size_t request_count)
{
	struct total *total = xcalloc(1, sizeof(*total));

	total->setup = setup;
	total->sleepers_listed = true;
	for (size_t i = 0; i < request_count; i++) {
		struct total_pane *sum = &total->panes[total->pane_count];

		if (row_kind_is(requests[i].kind, ROW_STREAM))
			continue;
		total->pane_count++;
		sum->request = requests[i];
		sum->total.key = row_key_blank();
		sum->total.counts = xcalloc(setup->plan->counter_count, sizeof(struct count));
		sum->map = (struct row_map){ requests[i].kind, setup->plan, &sum->arena,
					     stack_table_new() };
	}
	return total;
}

void total_free(struct total *total)
{
	if (!total)
		return;
	for (struct total_pane *sum = total->panes; sum < total->panes + total->pane_count; sum++) {
		struct frame_pane rows;

		row_map_finish(&sum->map, &rows);
		free(rows.rows);
		free(sum->presence);
		free(sum->total.counts);
		stack_table_unref(sum->map.stacks);
		arena_free(&sum->arena);
	}
	rescale_free(&total->rescale);
	run_notes_free(&total->notes);
	free(total);
}

/* Levels are summed over time, to be divided by a length of time at the end. */
static void add_row(const struct plan *plan, struct frame_row *sum, const struct frame_row *part,
		    double interval_s)
{
	sum->key.samples += part->key.samples;
	sum->thread_count = MAX(sum->thread_count, part->thread_count);
	sum->cpu_bits |= part->cpu_bits;
	for (int time = 0; time < FORMULA_TIME_COUNT; time++)
		sum->times[time] += part->times[time];
	sum->skew_s += part->skew_s;
	for (size_t i = 0; i < plan->counter_count; i++) {
		struct count count = part->counts[i];

		if (counter_is_level(&plan->counters[i]))
			count.scaled *= interval_s;
		count_add(&sum->counts[i], &count);
	}
}

static bool can_fold(enum pane_kind kind, const struct row_key *key)
{
	if (row_kind_is(kind, ROW_GROUPS))
		return key->exited && key->pid > 0;
	return row_kinds[kind].fold;
}

/* Rows that fold by name keep that name while there is room for it. */
static void fold_key(const struct total_pane *sum, struct row_key *key, struct hash_index *names)
{
	const char *name = focus_group_of(&sum->request.focus, key);
	struct hash_probe probe = hash_index_probe(names, hash_text(0, name));

	if (key->pid != ROW_PID_FOLDED || !row_kind_is(sum->map.kind, ROW_GROUPS))
		row_kinds[sum->map.kind].fold(key);
	if (!row_kind_is(sum->map.kind, ROW_GROUPS))
		return;
	if (names->used >= TOTAL_MAX_NAMES && !hash_probe_next(&probe))
		name = ROW_OTHER;
	else
		hash_index_add(names, hash_text(0, name));
	key->comm = name;
	key->group = sum->request.focus.group_by ? name : NULL;
}

/* Folded tasks first, so that they keep their names; then the busiest. */
static int compare_for_folding(const void *first, const void *second)
{
	const struct frame_row *a = *(const void *const *)first, *b = *(const void *const *)second;
	double a_s = a->times[FORMULA_COUNTED_SECONDS], b_s = b->times[FORMULA_COUNTED_SECONDS];
	int folded = (b->key.pid == ROW_PID_FOLDED && !b->key.stack) -
		     (a->key.pid == ROW_PID_FOLDED && !a->key.stack);

	return folded ? folded : (a_s < b_s) - (a_s > b_s);
}

static struct presence *presence_of(struct total_pane *sum, const struct frame_row *row,
				    size_t count_before)
{
	if (sum->map.row_count > count_before)
		(void)ARRAY_PUSH(sum->presence, count_before);
	return &sum->presence[row - sum->map.rows];
}

/* Copies the rows into a fresh arena, folding those beyond the limit. */
static void fold(struct total_pane *sum)
{
	enum pane_kind kind = sum->map.kind;
	size_t room = row_kind_is(kind, ROW_GROUPS) ? TOTAL_MAX_EXITED : TOTAL_MAX_ROWS;
	struct frame_row **order = xcalloc(sum->map.row_count, sizeof(void *));
	struct hash_index names = { 0 };
	struct total_pane old = *sum;
	struct frame_pane rows;

	row_map_finish(&sum->map, &rows);
	sum->arena = (struct arena){ 0 };
	sum->map.stacks = stack_table_new();
	sum->presence = NULL;
	sum->additions = 0;
	for (size_t i = 0; i < rows.row_count; i++)
		order[i] = &rows.rows[i];
	qsort(order, rows.row_count, sizeof(void *), compare_for_folding);
	for (size_t i = 0; i < rows.row_count; i++) {
		struct frame_row *part = order[i], *row;
		struct presence *presence, was = old.presence[part - rows.rows];
		bool was_folded = row_kind_is(kind, ROW_GROUPS) && part->key.pid == ROW_PID_FOLDED;
		bool folds = was_folded || (can_fold(kind, &part->key) && !room);
		size_t count_before = sum->map.row_count;
		struct row_key key = part->key;

		room -= !folds && can_fold(kind, &key);
		if (folds) {
			fold_key(sum, &key, &names);
			presence_stretch_levels(&was, sum->map.plan, part, was.alive_s);
		}
		row = row_map_get(&sum->map, &key);
		presence = presence_of(sum, row, count_before);
		if (!folds && sum->map.row_count > count_before) {
			*presence = was;
			memcpy(row->counts, part->counts,
			       sum->map.plan->counter_count * sizeof(*row->counts));
			memcpy(row->times, part->times, sizeof(row->times));
			row->skew_s = part->skew_s;
			row->key.samples = part->key.samples;
			row->thread_count = part->thread_count;
			row->cpu_bits = part->cpu_bits;
			continue;
		}
		row_map_merge(&sum->map, row, part, true);
		row->key.tasks += MAX(part->key.tasks, 1);
	}
	free(order);
	free(rows.rows);
	free(old.presence);
	hash_index_free(&names);
	stack_table_unref(old.map.stacks);
	arena_free(&old.arena);
}

/* A row shows what its task was last known to be. Returns whether that took new memory. */
static bool update_details(struct total_pane *sum, struct row_key *kept, const struct row_key *key)
{
	const char **texts[] = { &kept->comm, &kept->cmdline, &kept->cgroup, &kept->user,
				 &kept->parent_comm };
	const char *news[] = { key->comm, key->cmdline, key->cgroup, key->user, key->parent_comm };
	bool copied = false;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		if (!news[i] || text_equal(*texts[i], news[i]))
			continue;
		*texts[i] = arena_strdup(&sum->arena, news[i]);
		copied = true;
	}
	kept->exited |= key->exited;
	kept->ppid = key->ppid < 0 ? kept->ppid : key->ppid;
	kept->uid = key->uid == ROW_NO_UID ? kept->uid : key->uid;
	kept->threads = key->threads;
	kept->state[0] = key->state[0];
	kept->idle_ns = 0;
	return copied;
}

/* What a task did under its old name, user or parent stays in that group, as a row of its own. */
static struct frame_row *leave_group(struct total_pane *sum, struct frame_row *row)
{
	size_t index = (size_t)(row - sum->map.rows), count_before = sum->map.row_count;
	struct row_key key = row->key;
	struct presence *presence;
	struct frame_row *past;

	key.group = focus_group_of(&sum->request.focus, &key);
	key.exited = true;
	past = row_map_get(&sum->map, &key);
	presence = presence_of(sum, past, count_before);
	row = &sum->map.rows[index];
	row_map_merge(&sum->map, past, row, true);
	past->thread_count = row->thread_count;
	presence->listed_s += sum->presence[index].listed_s;
	presence->alive_s += sum->presence[index].alive_s;
	sum->presence[index].listed_s = sum->presence[index].alive_s = 0;
	memset(row->counts, 0, sum->map.plan->counter_count * sizeof(*row->counts));
	*row = (struct frame_row){ .key = row->key, .counts = row->counts };
	return row;
}

static bool changes_group(const struct focus *focus, const struct row_key *kept,
			  const struct row_key *key)
{
	const char *before = focus_group_of(focus, kept), *now = focus_group_of(focus, key);

	return focus->group_by && !text_equal(before, now) && !text_equal(before, ROW_UNKNOWN) &&
	       !text_equal(now, ROW_UNKNOWN);
}

static void add_pane(struct total *total, struct total_pane *sum, const struct snapshot *snapshot)
{
	const struct plan *plan = total->setup->plan;
	double interval_s = (double)snapshot->interval_ns / 1e9;
	bool of_tasks = row_kind_is(sum->map.kind, ROW_GROUPS);
	struct arena scratch = { 0 };
	struct row_map map = { sum->map.kind, plan, &scratch, snapshot->stacks };
	struct frame_pane pane;

	aggregate_pane(total->setup, snapshot, &sum->request, &map, &pane);
	add_row(plan, &sum->total, &pane.total, interval_s);
	for (const struct frame_row *part = pane.rows; part < pane.rows + pane.row_count; part++) {
		size_t count_before = sum->map.row_count;
		struct frame_row *row = row_map_get(&sum->map, &part->key);
		struct presence *presence = presence_of(sum, row, count_before);
		bool is_new = sum->map.row_count > count_before;
		double gap_s =
			presence_gap_s(presence, is_new, &part->key, snapshot, total->seconds);
		struct frame_row *sleep_total = of_tasks ? &sum->total : NULL;

		if (!is_new)
			presence_fill_gap(presence, plan, row, sleep_total, gap_s, is_new);
		if (of_tasks && changes_group(&sum->request.focus, &row->key, &part->key)) {
			row = leave_group(sum, row);
			presence = &sum->presence[row - sum->map.rows];
		}
		add_row(plan, row, part, interval_s);
		if (part->key.tid == ROW_TID_QUIET)
			total_mark_incomplete(total, "a thread lacks the intervals in which the "
						     "screen summed it with other quiet ones");
		presence_add(presence, plan, part, total->seconds, interval_s);
		/* Before its first row, only that row's levels are known. */
		if (is_new)
			presence_fill_gap(presence, plan, row, sleep_total, gap_s, is_new);
		sum->additions += update_details(sum, &row->key, &part->key) || is_new;
	}
	free(pane.rows);
	arena_free(&scratch);
	/* Waiting for a share of the rows keeps the cost of folding constant for each. */
	if (sum->additions > (of_tasks ? TOTAL_MAX_EXITED : TOTAL_MAX_ROWS) &&
	    sum->additions > sum->map.row_count / 4)
		fold(sum);
}

void total_add(struct total *total, const struct snapshot *snapshot)
{
	for (size_t i = 0; i < total->pane_count; i++) {
		add_pane(total, &total->panes[i], snapshot);
		if (row_kind_is(total->panes[i].map.kind, ROW_OF_CPUS))
			rescale_add(&total->rescale, snapshot);
	}
	for (size_t i = 0; i < snapshot->note_count; i++)
		run_notes_add(&total->notes, &snapshot->notes[i]);
	total->any_snapshot = true;
	total->sleepers_listed &= snapshot->sleepers_listed;
	total->time_ns = snapshot->time_ns;
	total->task_source = snapshot->task_source;
	total->load = snapshot->load;
	total->seconds += (double)snapshot->interval_ns / 1e9;
	total->own_cpu_s += (double)snapshot->own_cpu_ns / 1e9;
	total->lost_samples += snapshot->lost_samples;
	total->throttled_samples += snapshot->throttled_samples;
}

void total_mark_incomplete(struct total *total, const char *reason)
{
	total->incomplete = text_intern(reason);
	run_notes_add(&total->notes, &(struct snapshot_note){ -1, reason });
}

static struct frame_row copy_row(struct frame *frame, const struct frame_row *sum)
{
	size_t count = frame->setup->plan->counter_count;
	struct frame_row row = *sum;

	row.counts = memcpy(arena_alloc(&frame->arena, count, sizeof(*row.counts)), sum->counts,
			    count * sizeof(*row.counts));
	row_key_keep(&row.key, &frame->arena, frame->stacks);
	return row;
}

static void finish_row(const struct total *total, enum pane_kind kind, struct frame_row *row)
{
	const struct plan *plan = total->setup->plan;

	for (size_t i = 0; i < plan->counter_count; i++) {
		if (counter_is_level(&plan->counters[i]) && total->seconds > 0)
			row->counts[i].scaled /= total->seconds;
		if (total->incomplete)
			count_mark_estimated(&row->counts[i], total->incomplete);
	}
	/* A task has rows only for the intervals in which it ran, but its rates are the run's. */
	if (!row_kind_is(kind, ROW_OWN_SPAN))
		frame_row_set_interval(row, total->seconds);
}

/* Where a group missed a row for an interval, the rest of the run tells that row's rate. */
static void sum_rows_again(struct frame_pane *pane, size_t counter_count)
{
	for (size_t i = 0; pane->row_count && i < counter_count; i++) {
		struct count *total = &pane->total.counts[i], sum = { 0 };

		if (total->running_ns >= total->enabled_ns)
			continue;
		for (size_t j = 0; j < pane->row_count; j++)
			count_add_filled(&sum, &pane->rows[j].counts[i]);
		count_take_number(total, &sum);
	}
}

static void finish_pane(struct total *total, struct total_pane *sum, struct frame *frame,
			struct frame_pane *pane)
{
	const struct plan *plan = total->setup->plan;
	struct row_map map = { sum->map.kind, plan, &frame->arena, frame->stacks };

	if (sum->additions && sum->map.row_count > TOTAL_MAX_EXITED)
		fold(sum);
	*pane = frame_pane_of_request(&sum->request);
	pane->total = copy_row(frame, &sum->total);
	pane->row_count = sum->map.row_count;
	pane->rows = xcalloc(pane->row_count, sizeof(*pane->rows));
	for (size_t i = 0; i < pane->row_count; i++) {
		struct presence presence = sum->presence[i];
		struct frame_row *row = &pane->rows[i];

		*row = copy_row(frame, &sum->map.rows[i]);
		if (row_kind_is(pane->kind, ROW_GROUPS) && row->key.pid > 0 && !row->key.exited &&
		    !presence.outside)
			presence_fill_gap(&presence, plan, row, &pane->total,
					  total->seconds - presence.seen_until_s, false);
		/* One task shows its mean while it lived; a group, its mean over the run. */
		presence_stretch_levels(&presence, plan, row,
					pane->group_by ? presence.alive_s : total->seconds);
		finish_row(total, pane->kind, row);
	}
	finish_row(total, pane->kind, &pane->total);
	if (row_kind_is(pane->kind, ROW_OF_CPUS) && !sum->request.focus.rollup)
		rescale_cpus(&total->rescale, pane->rows, pane->row_count);
	sum_rows_again(pane, plan->counter_count);
	aggregate_groups(&map, total->sleepers_listed, pane);
	evaluate_pane(total->setup, total->seconds, &frame->arena, pane);
}

struct frame *total_frame(struct total *total)
{
	struct frame *frame;

	if (!total->any_snapshot)
		return NULL;
	frame = xcalloc(1, sizeof(*frame));
	frame->setup = total->setup;
	frame->is_total = true;
	frame->time_ns = total->time_ns;
	frame->task_source = total->task_source;
	frame->load = total->load;
	frame->stacks = stack_table_new();
	frame_set_notes(frame, total->notes.items, total->notes.count);
	frame->interval_s = total->seconds;
	frame->own_cpu_pct = total->seconds > 0 ? 100 * total->own_cpu_s / total->seconds : 0;
	frame->lost_samples = total->lost_samples;
	frame->throttled_samples = total->throttled_samples;
	frame->pane_count = total->pane_count;
	for (size_t i = 0; i < total->pane_count; i++)
		finish_pane(total, &total->panes[i], frame, &frame->panes[i]);
	return frame;
}
