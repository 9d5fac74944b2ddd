#include "model/frame.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/evaluate.h"
#include "model/gather.h"

size_t frame_requests_of_view(const struct setup *setup, const struct focus *focus,
			      struct pane_request requests[PANE_KIND_COUNT])
{
	const struct query *query = setup->query;

	for (size_t i = 0; i < query->pane_count; i++)
		requests[i] =
			(struct pane_request){ &query->panes[i], query->panes[i].kind, *focus };
	return query->pane_count;
}

struct frame *frame_derive(const struct setup *setup, const struct snapshot *snapshot,
			   const struct pane_request *requests, size_t request_count)
{
	struct frame *frame = xcalloc(1, sizeof(*frame));

	frame->setup = setup;
	frame->time_ns = snapshot->time_ns;
	frame->interval_s = (double)snapshot->interval_ns / 1e9;
	if (snapshot->interval_ns)
		frame->own_cpu_pct =
			100 * (double)snapshot->own_cpu_ns / (double)snapshot->interval_ns;
	frame->task_source = snapshot->task_source;
	frame->lost_samples = snapshot->lost_samples;
	frame->throttled_samples = snapshot->throttled_samples;
	frame_set_notes(frame, snapshot->notes, snapshot->note_count);
	frame->pane_count = request_count;
	for (size_t i = 0; i < request_count; i++) {
		struct frame_pane *pane = &frame->panes[i];

		pane->kind = requests[i].kind;
		pane->query = requests[i].columns;
		pane->threads = pane->kind == PANE_TASK && requests[i].focus.threads;
		gather_pane(frame, snapshot, &requests[i], pane);
		evaluate_pane(frame, pane);
	}
	return frame;
}

void frame_set_notes(struct frame *frame, const struct snapshot_note *notes, size_t count)
{
	frame->notes = arena_alloc(&frame->arena, count, sizeof(*notes));
	frame->note_count = count;
	for (size_t i = 0; i < count; i++)
		frame->notes[i] =
			(struct snapshot_note){ notes[i].kind,
						arena_strdup(&frame->arena, notes[i].text) };
}

void frame_free(struct frame *frame)
{
	if (!frame)
		return;
	for (size_t i = 0; i < frame->pane_count; i++)
		free(frame->panes[i].rows);
	arena_free(&frame->arena);
	free(frame);
}

bool frame_row_is_idle(const struct frame_pane *pane, const struct frame_row *row)
{
	if (pane->kind == PANE_CGROUP)
		return text_equal(row->key.cgroup, ROW_IDLE);
	return pane->kind == PANE_TASK && row->key.pid == ROW_PID_IDLE;
}

/* Sorting these is several times faster than sorting whole rows. */
struct rank {
	int tier;
	double number;
	const struct frame_row *row;
};

struct order {
	enum pane_kind kind;
	int id_direction;
};

static int compare_ranks(const void *first, const void *second, void *context)
{
	const struct rank *a = first, *b = second;
	const struct order *order = context;

	if (a->tier != b->tier)
		return a->tier - b->tier;
	if (a->number != b->number)
		return a->number > b->number ? -1 : 1;
	return order->id_direction * row_key_compare(order->kind, &a->row->key, &b->row->key);
}

void frame_pane_sort(struct frame_pane *pane, int column, bool reverse)
{
	struct order order = { pane->kind, reverse && column < 0 ? -1 : 1 };
	struct rank *ranks = xcalloc(pane->row_count, sizeof(*ranks));
	struct frame_row *sorted = xreallocarray(NULL, pane->row_count, sizeof(*sorted));

	for (size_t i = 0; i < pane->row_count; i++) {
		const struct frame_row *row = &pane->rows[i];

		ranks[i].row = row;
		if (frame_row_is_idle(pane, row))
			ranks[i].tier = 2;
		else if (column >= 0 && !value_has_number(&row->values[column]))
			ranks[i] =
				(struct rank){ .row = row, .tier = 1, .number = row->key.samples };
		else if (column >= 0)
			ranks[i].number = row->values[column].number * (reverse ? -1 : 1);
	}
	qsort_r(ranks, pane->row_count, sizeof(*ranks), compare_ranks, &order);
	for (size_t i = 0; i < pane->row_count; i++)
		sorted[i] = *ranks[i].row;
	free(pane->rows);
	pane->rows = sorted;
	free(ranks);
}

bool frame_column_is_unsupported(const struct frame_pane *pane, size_t column)
{
	for (size_t i = 0; i < pane->row_count; i++)
		if (pane->rows[i].values[column].state != VALUE_UNSUPPORTED)
			return false;
	return pane->row_count || !pane->query->columns[column].formula;
}
