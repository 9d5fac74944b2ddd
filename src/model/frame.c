#include "model/frame.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/aggregate.h"
#include "model/evaluate.h"
#include "model/operand.h"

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
	frame->load = snapshot->load;
	frame->stacks = stack_table_ref(snapshot->stacks);
	frame_set_notes(frame, snapshot->notes, snapshot->note_count);
	frame->pane_count = request_count;
	for (size_t i = 0; i < request_count; i++) {
		struct row_map map = { requests[i].kind, setup->plan, &frame->arena,
				       frame->stacks };

		aggregate_pane(setup, snapshot, &requests[i], &map, &frame->panes[i]);
		aggregate_groups(&map, snapshot->sleepers_listed, &frame->panes[i]);
		evaluate_pane(setup, frame->interval_s, &frame->arena, &frame->panes[i]);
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
	stack_table_unref(frame->stacks);
	arena_free(&frame->arena);
	free(frame);
}

struct event_detail frame_event(const struct frame *frame, const struct frame_row *row,
				const struct query_column *column, size_t query_event)
{
	struct arena scratch = { 0 };
	struct operand operand = operand_bind(frame->setup, column, query_event, &scratch);
	struct event_detail detail = {
		.value = operand_value(frame->setup->plan, frame->interval_s, row, &operand),
		.unit = "",
	};

	for (size_t i = 0; i < operand.counter_count; i++) {
		const struct plan_counter *counter =
			&frame->setup->plan->counters[operand.counters[i]];
		const struct count *count = &row->counts[operand.counters[i]];

		detail.count += count->raw;
		detail.enabled_ns += count->enabled_ns;
		detail.running_ns += count->running_ns;
		detail.unit = counter->unit ? counter->unit : "";
		detail.kind = counter->kind;
	}
	arena_free(&scratch);
	return detail;
}

const struct frame_pane *frame_find_pane(const struct frame *frame, unsigned traits)
{
	for (size_t i = 0; i < frame->pane_count; i++)
		if (row_kind_is(frame->panes[i].kind, traits))
			return &frame->panes[i];
	return NULL;
}

const struct value *frame_find_total(const struct frame *frame, const char *column)
{
	const struct value *best = NULL;
	int best_rank = -1;

	for (const struct frame_pane *pane = frame->panes; pane < frame->panes + frame->pane_count;
	     pane++)
		for (size_t i = 0; i < pane->query->column_count; i++) {
			const struct value *value = &pane->total.values[i];
			int rank =
				2 * value_has_number(value) + row_kind_is(pane->kind, ROW_GROUPS);

			if (rank > best_rank &&
			    text_equal(pane->query->columns[i].look->name, column)) {
				best = value;
				best_rank = rank;
			}
		}
	return best;
}

void frame_findings(const struct frame *frame, struct findings *out)
{
	const struct frame_pane *panes[PANE_KIND_COUNT];

	for (size_t i = 0; i < frame->pane_count; i++)
		panes[i] = &frame->panes[i];
	findings_collect(panes, frame->pane_count, out);
}
