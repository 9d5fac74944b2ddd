#include "tui/seeking.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <time.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/statistics.h"
#include "tui/picture.h"

#define SPEED_LIMIT 1024.0
/* A peak is this far from the usual load to the highest, and half as high again as the usual. */
#define PEAK_SHARE 0.5

bool seeking_is_replaying(const struct tui *tui)
{
	return tui->material.setup->replay || tui->source.past;
}

struct tui_request seeking_go_to(struct tui *tui, int64_t index)
{
	const struct tui_source *source = &tui->source;
	bool live = !tui->material.setup->replay;

	if (!source->can_seek && (live || index != (int64_t)source->index + 1)) {
		tui_say(tui, live ? "Nothing has been counted yet."
				  : "A pipe can only pause and step forward.");
		return (struct tui_request){ 0 };
	}
	if (live)
		tui->paused = index < (int64_t)source->count && (tui->paused || !source->past);
	/* The source may have counted more since it said how many it has. */
	if (live && index >= (int64_t)source->count)
		index = INT64_MAX;
	else if (source->count)
		index = MIN(index, (int64_t)source->count - 1);
	return (struct tui_request){ TUI_SEEK,
				     .number = (uint64_t)MAX(index, (int64_t)source->first) };
}

struct tui_request seeking_go_to_text(struct tui *tui, struct tui_request typed)
{
	uint64_t number;

	if (text_to_u64(typed.text, &number) && number <= INT64_MAX)
		return seeking_go_to(tui, (int64_t)number - 1);
	if (!tui->source.can_seek)
		return seeking_go_to(tui, -1);
	tui->paused = true;
	typed.action = TUI_SEEK_TIME;
	return typed;
}

static struct summary summarize_load(const struct timeline *timeline)
{
	double loads[TIMELINE_MAX_POINTS];

	for (size_t i = 0; i < timeline->count; i++)
		loads[i] = timeline->points[i].load;
	return statistics_summarize(loads, timeline->count);
}

static bool is_peak(const struct timeline_point *point, const struct summary *load)
{
	return point->load > load->median + PEAK_SHARE * (load->max - load->median) &&
	       point->load > 1.5 * load->median;
}

/* A mark is where a verdict begins, or the top of a stretch of peaks. Returns its interval, or -1.
 */
static int64_t mark_at(const struct timeline *timeline, size_t at, const struct summary *load)
{
	const struct timeline_point *points = timeline->points, *top = &points[at];

	if (top->verdict && (!at || points[at - 1].verdict != top->verdict))
		return (int64_t)top->verdict_index;
	if (!is_peak(top, load) || (at && is_peak(top - 1, load)))
		return -1;
	for (; at < timeline->count && is_peak(&points[at], load); at++)
		top = points[at].load > top->load ? &points[at] : top;
	return (int64_t)top->index;
}

static struct tui_request jump(struct tui *tui, int direction)
{
	const struct timeline *timeline = tui->source.timeline;
	int64_t here = (int64_t)tui->shown_index, best = -1;
	struct summary load =
		timeline && timeline->count ? summarize_load(timeline) : (struct summary){ 0 };

	for (size_t i = 0; i < load.count; i++) {
		int64_t mark = mark_at(timeline, i, &load);

		if (mark >= 0 && (mark - here) * direction > 0 &&
		    (best < 0 || (best - mark) * direction > 0))
			best = mark;
	}
	if (best < 0) {
		tui_say(tui,
			timeline && timeline->next_index >= tui->source.count
				? "There is no %s peak or verdict."
				: "No %s peak or verdict has been charted so far.",
			direction > 0 ? "later" : "earlier");
		return (struct tui_request){ 0 };
	}
	tui->paused = true;
	return seeking_go_to(tui, best);
}

bool seeking_press(struct tui *tui, int key, struct tui_request *request)
{
	int64_t index = (int64_t)tui->shown_index, count = (int64_t)tui->source.count;
	bool replay = tui->material.setup->replay;

	if (key == ',' || key == '.') {
		tui->paused |= replay ? tui->source.can_seek || key == '.' : tui->source.past;
		*request = seeking_go_to(tui, key == '.' ? index + 1 : index - 1);
	} else if (key == '[' || key == ']') {
		*request = seeking_go_to(
			tui, index + (key == ']' ? 1 : -1) *
					     MAX((count - (int64_t)tui->source.first) / 10, 1));
	} else if (key == '{' || key == '}') {
		*request = seeking_go_to(tui, key == '}' ? count - replay : 0);
	} else if (key == 'j' || key == 'J') {
		*request = jump(tui, key == 'j' ? 1 : -1);
	} else if (key == 'g') {
		dialog_open(&tui->dialog, DIALOG_PROMPT, "Go to interval, or time (03:10, -15m)",
			    TUI_SEEK);
	} else if ((key == '+' || key == '=' || key == '-') && seeking_is_replaying(tui)) {
		tui->speed = key == '-' ? MAX(tui->speed / 2, 1.0 / 8)
					: MIN(tui->speed * 2, SPEED_LIMIT);
	} else if (key == 'd' && replay) {
		tui_say(tui, "A recording has its own interval; + and - change the speed.");
	} else if (key == 'S' && !replay) {
		dialog_open(&tui->dialog, DIALOG_PROMPT, "Save the last minutes as the recording",
			    TUI_SAVE_PAST);
	} else {
		return false;
	}
	return true;
}

static int cell_of(const struct tui_source *source, uint64_t index, int width)
{
	uint64_t last = MAX(source->count - 1, source->first);

	return (int)((uint64_t)(width - 1) *
		     (MIN(MAX(index, source->first), last) - source->first) /
		     MAX(last - source->first, 1));
}

void seeking_paint_position(struct pen pen, struct tui *tui)
{
	const struct tui_source *source = &tui->source;
	time_t seconds = tui->material.snapshot ? tui->material.snapshot->time_ns / 1000000000 : 0;
	char time[32] = "", place[64];
	struct tm local;
	int width;

	pen_text(&pen, PAPER_ALERT | TEXT_BOLD, source->past ? " REWOUND " : " REPLAY ");
	pen_printf(&pen, TEXT_BOLD, " %-7s ",
		   tui->paused	   ? "paused"
		   : source->ended ? "ended"
				   : "playing");
	pen_printf(&pen, INK_PLAIN, "%5g× ", tui->speed);
	if (tui->material.snapshot && localtime_r(&seconds, &local))
		strftime(time, sizeof(time), " %F %T  ", &local);
	pen_text(&pen, INK_PLAIN, time);
	if (source->count)
		snprintf(place, sizeof(place), " %*" PRIu64 "/%" PRIu64 " ",
			 snprintf(NULL, 0, "%" PRIu64, source->count), source->index + 1,
			 source->count);
	else
		snprintf(place, sizeof(place), " interval %" PRIu64 " ", source->index + 1);
	pen_right(&pen, TEXT_BOLD, place);
	width = pen_room(&pen);
	if (!source->count || width < 4)
		return;
	tui->timeline = (struct rect){ pen.x, pen.y, width, 1 };
	pen_repeat(&pen, INK_WARN, L'━', cell_of(source, source->index, width));
	pen_repeat(&pen, INK_WARN, L'●', 1);
	pen_repeat(&pen, INK_RULE, L'─', width);
}

void seeking_paint_chart(struct pen pen, struct tui *tui)
{
	const struct timeline *timeline = tui->source.timeline;
	const struct timeline_point *point, *end;
	struct summary load;
	int width;

	if (!timeline || !timeline->count || !tui->source.count)
		return;
	load = summarize_load(timeline);
	pen_printf(&pen, INK_DIM, " %.8s ", timeline->label ? timeline->label : "");
	pen_right(&pen, INK_DIM, " j J jump ");
	width = pen_room(&pen);
	tui->chart = (struct rect){ pen.x, pen.y, width, 1 };
	point = timeline->points;
	end = point + timeline->count;
	for (int x = 0; x < width && point < end; x++) {
		const struct timeline_point *top = point;
		bool begins = false;
		unsigned ink = INK_ACCENT;

		for (; point < end && cell_of(&tui->source, point->index, width) <= x; point++) {
			top = point->load > top->load ? point : top;
			begins |= point->verdict && (point == timeline->points ||
						     point[-1].verdict != point->verdict);
			ink = point->verdict ? INK_WARN : ink;
		}
		ink = is_peak(top, &load) ? INK_BAD : top->verdict ? INK_WARN : ink;
		pen_repeat(&pen,
			   ink | (x == cell_of(&tui->source, tui->source.index, width)
					  ? PAPER_CURSOR
					  : 0),
			   begins && ink != INK_BAD ? '!' : picture_level(top->load, load.max), 1);
	}
}
