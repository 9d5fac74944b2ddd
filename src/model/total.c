#include "model/total.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/evaluate.h"
#include "model/gather.h"
#include "model/run_notes.h"
#include "model/shares.h"
#include "model/tally.h"

struct total_pane {
	struct frame_pane pane; /* what it is, and its total row */
	struct tally tally;
	struct arena arena;
	size_t additions; /* rows added or renamed since the last folding */
};

struct total {
	const struct setup *setup;
	int64_t time_ns;
	enum task_source task_source;
	struct run_notes notes;
	double seconds, own_cpu_s;
	uint64_t lost_samples, throttled_samples;
	struct total_pane panes[PANE_KIND_COUNT];
	size_t pane_count;
	struct shares shares;
};

struct total *total_new(void)
{
	return xcalloc(1, sizeof(struct total));
}

void total_free(struct total *total)
{
	if (!total)
		return;
	for (size_t i = 0; i < total->pane_count; i++) {
		struct total_pane *sum = &total->panes[i];

		tally_finish(&sum->tally, &sum->pane);
		free(sum->pane.rows);
		free(sum->pane.total.counts);
		arena_free(&sum->arena);
	}
	shares_free(&total->shares);
	run_notes_free(&total->notes);
	free(total);
}

/* Levels are summed over time, to be divided by the run's length at the end. */
static void add_row(const struct plan *plan, struct frame_row *sum, const struct frame_row *part,
		    double interval_s)
{
	sum->key.samples += part->key.samples;
	if (part->thread_count > sum->thread_count)
		sum->thread_count = part->thread_count;
	for (int time = 0; time < FORMULA_TIME_COUNT; time++)
		sum->times[time] += part->times[time];
	for (size_t i = 0; i < plan->counter_count; i++) {
		struct count count = part->counts[i];

		if (plan->counters[i].kind != COUNTER_INCREASE)
			count.scaled *= interval_s;
		count_add(&sum->counts[i], &count);
	}
}

static bool can_fold(enum pane_kind kind, const struct row_key *key)
{
	return kind == PANE_TASK ? key->exited && key->pid > 0 : !gather_has_own_span(kind);
}

static struct row_key folded_key(enum pane_kind kind, const struct row_key *key, bool by_name)
{
	struct row_key folded = row_key_blank();

	if (kind == PANE_CGROUP) {
		folded.cgroup = ROW_OTHER;
	} else if (kind == PANE_FUNCTION) {
		folded.symbol = folded.object = ROW_OTHER;
	} else {
		folded.pid = ROW_PID_FOLDED;
		folded.tid = key->tid < 0 ? -1 : ROW_PID_FOLDED;
		folded.gpu = key->gpu;
		folded.comm = by_name && kind == PANE_TASK ? key->comm : ROW_OTHER;
		folded.exited = kind == PANE_TASK;
	}
	return folded;
}

/* Folded rows first, so that they keep their names; then the busiest. */
static int compare_for_folding(const void *first, const void *second)
{
	const struct frame_row *a = first, *b = second;
	double a_s = a->times[FORMULA_COUNTED_SECONDS], b_s = b->times[FORMULA_COUNTED_SECONDS];
	int folded = (b->key.pid == ROW_PID_FOLDED) - (a->key.pid == ROW_PID_FOLDED);

	return folded ? folded : (a_s < b_s) - (a_s > b_s);
}

static bool has_name(const char *const *names, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (text_equal(names[i], name))
			return true;
	return false;
}

/* Copies the rows into a fresh arena, folding those beyond the limit. */
static void fold(struct total_pane *sum)
{
	enum pane_kind kind = sum->pane.kind;
	size_t room = kind == PANE_TASK ? TOTAL_MAX_EXITED : TOTAL_MAX_ROWS, name_count = 0;
	const char *names[TOTAL_MAX_NAMES];
	struct arena old_arena = sum->arena;
	struct frame_pane old;

	tally_finish(&sum->tally, &old);
	sum->arena = (struct arena){ 0 };
	sum->additions = 0;
	if (old.row_count)
		qsort(old.rows, old.row_count, sizeof(*old.rows), compare_for_folding);
	for (size_t i = 0; i < old.row_count; i++) {
		struct row_key key = old.rows[i].key;
		bool folds = can_fold(kind, &key) && !room;
		struct frame_row *row;

		room -= can_fold(kind, &key) && room;
		if ((folds || key.pid == ROW_PID_FOLDED) && name_count < TOTAL_MAX_NAMES &&
		    !has_name(names, name_count, key.comm))
			names[name_count++] = key.comm;
		if (folds)
			key = folded_key(kind, &key, has_name(names, name_count, key.comm));
		row = tally_row(&sum->tally, &key);
		tally_merge(&sum->tally, row, &old.rows[i]);
		row->times[FORMULA_SECONDS] = old.rows[i].times[FORMULA_SECONDS];
		row->thread_count += old.rows[i].thread_count;
	}
	free(old.rows);
	arena_free(&old_arena);
}

static void add_pane(const struct frame *frame, struct total_pane *sum,
		     const struct frame_pane *pane)
{
	const struct plan *plan = frame->setup->plan;
	size_t patience = pane->kind == PANE_TASK ? TOTAL_MAX_EXITED : TOTAL_MAX_ROWS;

	add_row(plan, &sum->pane.total, &pane->total, frame->interval_s);
	for (size_t i = 0; i < pane->row_count; i++) {
		const struct row_key *key = &pane->rows[i].key;
		size_t before = sum->tally.row_count;
		struct frame_row *row = tally_row(&sum->tally, key);
		bool renamed = !text_equal(row->key.comm, key->comm);

		if (renamed)
			row->key.comm = arena_strdup(&sum->arena, key->comm);
		row->key.exited |= key->exited;
		add_row(plan, row, &pane->rows[i], frame->interval_s);
		sum->additions += renamed || sum->tally.row_count > before;
	}
	/* Waiting for a share of the rows keeps the cost of folding constant for each. */
	if (sum->additions > patience && sum->additions > sum->tally.row_count / 4)
		fold(sum);
}

static void start(struct total *total, const struct frame *frame)
{
	size_t counter_count = frame->setup->plan->counter_count;

	total->setup = frame->setup;
	for (size_t i = 0; i < frame->pane_count; i++) {
		const struct frame_pane *pane = &frame->panes[i];
		struct total_pane *sum = &total->panes[total->pane_count];

		if (pane->kind == PANE_SAMPLE)
			continue;
		total->pane_count++;
		sum->pane = (struct frame_pane){ pane->kind, pane->query, pane->threads };
		sum->pane.total.key = row_key_blank();
		sum->pane.total.counts = xcalloc(counter_count, sizeof(struct count));
		sum->tally = tally_start(pane->kind, counter_count, &sum->arena);
	}
}

void total_add(struct total *total, const struct snapshot *snapshot, const struct frame *frame)
{
	struct total_pane *sum = total->panes;

	if (!total->setup)
		start(total, frame);
	shares_add(&total->shares, snapshot);
	total->time_ns = frame->time_ns;
	total->task_source = frame->task_source;
	for (size_t i = 0; i < frame->note_count; i++)
		run_notes_add(&total->notes, &frame->notes[i]);
	total->seconds += frame->interval_s;
	total->own_cpu_s += frame->own_cpu_pct / 100 * frame->interval_s;
	total->lost_samples += frame->lost_samples;
	total->throttled_samples += frame->throttled_samples;
	for (size_t i = 0; i < frame->pane_count; i++)
		if (frame->panes[i].kind != PANE_SAMPLE)
			add_pane(frame, sum++, &frame->panes[i]);
}

static struct frame_row finish_row(struct frame *frame, enum pane_kind kind,
				   const struct frame_row *sum)
{
	const struct plan *plan = frame->setup->plan;
	struct frame_row row = *sum;

	row.counts = arena_alloc(&frame->arena, plan->counter_count, sizeof(*row.counts));
	for (size_t i = 0; i < plan->counter_count; i++) {
		row.counts[i] = sum->counts[i];
		if (plan->counters[i].kind != COUNTER_INCREASE && frame->interval_s > 0)
			row.counts[i].scaled /= frame->interval_s;
	}
	/* A task has rows only for the intervals in which it ran, but its rates are the run's. */
	if (!gather_has_own_span(kind))
		row.times[FORMULA_SECONDS] = row.times[FORMULA_CAPACITY_SECONDS] =
			frame->interval_s;
	return row;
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

struct frame *total_frame(struct total *total)
{
	struct frame *frame;

	if (!total->setup)
		return NULL;
	frame = xcalloc(1, sizeof(*frame));
	frame->setup = total->setup;
	frame->is_total = true;
	frame->time_ns = total->time_ns;
	frame->task_source = total->task_source;
	frame_set_notes(frame, total->notes.items, total->notes.count);
	frame->interval_s = total->seconds;
	frame->own_cpu_pct = total->seconds > 0 ? 100 * total->own_cpu_s / total->seconds : 0;
	frame->lost_samples = total->lost_samples;
	frame->throttled_samples = total->throttled_samples;
	frame->pane_count = total->pane_count;
	for (size_t i = 0; i < total->pane_count; i++) {
		struct total_pane *sum = &total->panes[i];
		struct frame_pane *pane = &frame->panes[i];

		fold(sum);
		*pane = sum->pane;
		pane->total = finish_row(frame, pane->kind, &sum->pane.total);
		pane->row_count = sum->tally.row_count;
		pane->rows = xcalloc(pane->row_count, sizeof(*pane->rows));
		for (size_t j = 0; j < pane->row_count; j++)
			pane->rows[j] = finish_row(frame, pane->kind, &sum->tally.rows[j]);
		if (pane->kind == PANE_CPU)
			shares_rebuild(&total->shares, pane->rows, pane->row_count);
		sum_rows_again(pane, total->setup->plan->counter_count);
		evaluate_pane(frame, pane);
	}
	return frame;
}
