#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "base/alloc.h"
#include "tui/chrome.h"
#include "tui/seeking.h"

#define TIME_SIZE 32
#define ROOMY_HEIGHT 20

struct fact {
	const char *label, *text;
};

static char *format_time(const struct snapshot *snapshot, const char *format, char out[TIME_SIZE])
{
	time_t seconds = snapshot ? snapshot->time_ns / 1000000000 : 0;
	struct tm local;

	if (!snapshot || !localtime_r(&seconds, &local) ||
	    !strftime(out, TIME_SIZE, format, &local))
		out[0] = '\0';
	return out;
}

static void paint_badge(struct pen *pen, const char *text)
{
	pen_right(pen, PAPER_ALERT | TEXT_BOLD, text);
	pen->end--;
}

static void paint_badges(struct pen *pen, const struct tui *tui)
{
	const struct material *material = &tui->material;
	char time[TIME_SIZE], text[2 * TIME_SIZE];

	if (tui->paused && !seeking_is_replaying(tui))
		paint_badge(pen, " PAUSED ");
	if (material->baseline) {
		snprintf(text, sizeof(text), " CHANGE FROM %s ",
			 format_time(material->baseline, "%T", time));
		paint_badge(pen, text);
	}
}

static int bare_width(const struct canvas *canvas, const struct fact *facts, size_t count)
{
	int width = 0;

	for (size_t i = 0; i < count; i++)
		width += canvas_measure(canvas, facts[i].text) + 3;
	return width;
}

/* In full where there is room, then without the labels. */
static void paint_facts(struct pen *pen, const struct fact *facts, size_t count)
{
	int bare = bare_width(pen->canvas, facts, count), labels = 0;
	bool labelled;

	for (size_t i = 0; i < count; i++)
		labels += canvas_measure(pen->canvas, facts[i].label);
	labelled = bare + labels <= pen_room(pen);
	for (size_t i = 0; i < count; i++) {
		struct pen part;

		if (!*facts[i].text)
			continue;
		/* Part of a number would be a false one. */
		if (i > 1 && canvas_measure(pen->canvas, facts[i].text) + 3 > pen_room(pen))
			break;
		pen_repeat(pen, INK_PLAIN, ' ', 1);
		if (i)
			pen_text(pen, INK_DIM, labelled ? "  " : "· ");
		if (labelled)
			pen_text(pen, INK_DIM, facts[i].label);
		/* The first, the host, gives way to the others. */
		part = *pen;
		if (!i && bare - 2 > pen_room(pen))
			part = pen_take(pen, MAX(canvas_measure(pen->canvas, facts[0].text) -
							 (bare - 2 - pen_room(pen)),
						 8));
		pen_text(&part, i < 2 ? TEXT_BOLD : INK_PLAIN, facts[i].text);
		pen->x = part.x;
	}
}

static void format_interval(const struct tui *tui, char *out, size_t size)
{
	const struct snapshot *snapshot = tui->material.snapshot;
	double asked = (double)tui->source.interval_ns / 1e9;
	double actual = snapshot ? (double)snapshot->interval_ns / 1e9 : asked;

	if (tui->material.setup->replay)
		snprintf(out, size, actual < 100 ? "%.2gs" : "%.0fs", actual);
	else if (fabs(actual - asked) > asked / 4)
		snprintf(out, size, actual < 100 ? "%gs (%.2gs)" : "%gs (%.0fs)", asked, actual);
	else
		snprintf(out, size, "%gs", asked);
}

static void paint_summary(struct pen pen, const struct tui *tui)
{
	const struct setup *setup = tui->material.setup;
	const struct snapshot *snapshot = tui->material.snapshot;
	enum task_source source = snapshot ? snapshot->task_source : TASKS_NONE;
	char interval[64], own[32] = "", time[TIME_SIZE];
	const struct fact facts[] = {
		{ "", setup->machine->host },
		{ "view ", setup->view->name ? setup->view->name : "" },
		{ "profile ", setup->profile->name },
		{ "source ", source == TASKS_NONE ? "" : task_source_name(source) },
		{ "interval ", interval },
		{ "", own },
	};

	format_interval(tui, interval, sizeof(interval));
	if (snapshot && snapshot->interval_ns)
		snprintf(own, sizeof(own), "self %.2f%%",
			 100.0 * (double)snapshot->own_cpu_ns / (double)snapshot->interval_ns);
	pen.paper = PAPER_BAR;
	pen_text(&pen, PAPER_BRAND | TEXT_BOLD, " pmtop ");
	paint_badges(&pen, tui);
	if (pen_room(&pen) >= bare_width(pen.canvas, facts, ARRAY_SIZE(facts)) + 8 &&
	    !setup->replay)
		pen_right(&pen, INK_PLAIN, format_time(snapshot, " %T ", time));
	paint_facts(&pen, facts, ARRAY_SIZE(facts));
	if (pen.canvas->width > 80 &&
	    pen_room(&pen) > canvas_measure(pen.canvas, setup->machine->processor.name) + 6) {
		pen.end -= 2;
		pen_right(&pen, INK_DIM, setup->machine->processor.name);
	}
}

static void paint_used(struct pen *pen, const char *label, uint64_t size, uint64_t free_size,
		       unsigned ink)
{
	struct value used = value_exact((double)(size - free_size)),
		     all = value_exact((double)size);
	char texts[2][VALUE_TEXT_SIZE];

	pen_text(pen, INK_DIM, label);
	pen_printf(pen, free_size < size / 10 ? ink : INK_PLAIN, "%s/%s",
		   value_format(&used, "B", texts[0]), value_format(&all, "B", texts[1]));
}

static void paint_load(struct pen pen, const struct machine_load *load, size_t cpu_count)
{
	const struct {
		const char *name;
		double pct;
	} pressures[] = { { "  Pressure cpu", load->cpu_pressure_pct },
			  { " io", load->io_pressure_pct },
			  { " mem", load->memory_pressure_pct } };

	if (!load->memory_bytes || pen_room(&pen) < 48)
		return;
	paint_used(&pen, " Mem ", load->memory_bytes, load->memory_available_bytes, INK_BAD);
	paint_used(&pen, "  Swap ", load->swap_bytes, load->swap_free_bytes, INK_WARN);
	pen_text(&pen, INK_DIM, "  Load ");
	pen_printf(&pen, load->load[0] > (double)cpu_count ? INK_WARN : INK_PLAIN, "%.2f",
		   load->load[0]);
	if (pen_room(&pen) >= (load->has_pressure ? 44 : 16))
		pen_printf(&pen, INK_PLAIN, " %.2f %.2f", load->load[1], load->load[2]);
	for (size_t i = 0; load->has_pressure && i < sizeof(pressures) / sizeof(*pressures) &&
			   pen_room(&pen) >= (int)strlen(pressures[i].name) + 4;
	     i++) {
		pen_text(&pen, INK_DIM, pressures[i].name);
		pen_printf(&pen, pressures[i].pct >= 20 ? INK_WARN : INK_PLAIN, " %.0f%%",
			   pressures[i].pct);
	}
}

static struct pen take_top_line(struct canvas *canvas, struct rect *rect, unsigned paper)
{
	struct rect line = { rect->x, rect->y++, rect->width, 1 };

	rect->height--;
	canvas_fill(canvas, line, paper);
	return pen_at(canvas, line, 0);
}

void chrome_paint_header(struct tui *tui, struct canvas *canvas, struct rect *rect)
{
	const struct snapshot *snapshot = tui->material.snapshot;
	bool roomy = rect->height >= ROOMY_HEIGHT;

	tui->timeline = tui->chart = (struct rect){ 0 };
	if (rect->height > 4)
		paint_summary(take_top_line(canvas, rect, PAPER_BAR), tui);
	if (seeking_is_replaying(tui) && rect->height > 2)
		seeking_paint_position(take_top_line(canvas, rect, 0), tui);
	if (seeking_is_replaying(tui) && roomy && tui->source.timeline)
		seeking_paint_chart(take_top_line(canvas, rect, 0), tui);
	if (roomy && snapshot && snapshot->load.memory_bytes)
		paint_load(take_top_line(canvas, rect, 0), &snapshot->load,
			   tui->material.setup->machine->cpu_count);
}
