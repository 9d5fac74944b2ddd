#include "model/timeline.h"

#include "base/text.h"
#include "model/finding.h"
#include "model/frame.h"

static void merge(struct timeline_point *point, const struct timeline_point *later)
{
	struct timeline_point first = *point;

	if (later->load > point->load)
		*point = *later;
	if (!point->verdict) {
		point->verdict = first.verdict ? first.verdict : later->verdict;
		point->verdict_index = first.verdict ? first.verdict_index : later->verdict_index;
	}
}

static float load_of(struct timeline *timeline, const struct frame *frame)
{
	const struct value *value = NULL;

	for (size_t i = frame->pane_count; i-- > 0;)
		for (size_t j = 0; j < frame->panes[i].query->column_count; j++) {
			const struct query_column *column = &frame->panes[i].query->columns[j];

			if (text_equal(column->look->text, "cpu_pct") || (!value && !i)) {
				value = &frame->panes[i].total.values[j];
				timeline->label = text_intern(column->label);
			}
		}
	return value && value_has_number(value) ? (float)value->number : 0;
}

void timeline_add(struct timeline *timeline, uint64_t index, const struct setup *setup,
		  const struct snapshot *snapshot)
{
	struct pane_request requests[PANE_KIND_COUNT];
	size_t count = frame_requests_of_view(setup, &(struct focus){ 0 }, requests);
	struct frame *frame = frame_derive(setup, snapshot, requests, count);
	struct timeline_point point = { index, snapshot->time_ns, load_of(timeline, frame), NULL,
					index };
	struct findings findings;

	frame_findings(frame, &findings);
	if (findings.count)
		point.verdict = text_intern(findings.items[0].label);
	frame_free(frame);
	timeline->next_index = index + 1;
	if (timeline->added >> timeline->halvings == TIMELINE_MAX_POINTS) {
		for (size_t i = 0; i < TIMELINE_MAX_POINTS / 2; i++) {
			timeline->points[i] = timeline->points[2 * i];
			merge(&timeline->points[i], &timeline->points[2 * i + 1]);
		}
		timeline->count /= 2;
		timeline->halvings++;
	}
	if (timeline->added++ >> timeline->halvings == timeline->count)
		timeline->points[timeline->count++] = point;
	else
		merge(&timeline->points[timeline->count - 1], &point);
}
