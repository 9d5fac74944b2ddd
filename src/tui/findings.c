#include "tui/findings.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "model/evaluate.h"
#include "tui/notes.h"
#include "tui/picture.h"

#define MAX_FINDINGS 8
#define TALL_SCREEN_HEIGHT 48

#define EVIDENCE_WIDTH 16

/* One verdict: the first row that has it, and how many more do in that pane. */
struct finding {
	const struct pane *pane;
	const struct frame_row *row;
	int others;
};

struct findings {
	struct finding items[MAX_FINDINGS];
	int count;
	bool possible; /* some pane has rules */
};

static void add(struct findings *findings, const struct pane *pane, const struct frame_row *row)
{
	for (int i = 0; i < findings->count; i++) {
		struct finding *known = &findings->items[i];

		if (text_equal(known->row->verdict->label, row->verdict->label)) {
			known->others += known->pane == pane;
			return;
		}
	}
	if (findings->count < MAX_FINDINGS)
		findings->items[findings->count++] = (struct finding){ pane, row };
}

static bool is_drilled(const struct tui *tui)
{
	return tui->pane_count > tui->view_pane_count;
}

/* From the last pane up, so that a task is named rather than the CPU that it ran on. */
static struct findings gather(const struct tui *tui)
{
	struct findings findings = { 0 };

	for (int i = tui->pane_count - 1; i >= 0; i--) {
		const struct pane *pane = tui->panes[i];
		const struct frame_pane *table = pane->frame ? &pane->frame->panes[0] : NULL;

		if (is_drilled(tui) ? pane != tui_current(tui) : !notes_pane_is_shown(tui, pane))
			continue;
		for (size_t rule = 0; rule < pane->query->verdict_count; rule++)
			findings.possible |= pane_can_judge(pane, &pane->query->verdicts[rule]);
		for (size_t row = 0; table && row < table->row_count; row++)
			if (table->rows[row].verdict &&
			    !pane_row_is_nobody(pane, &table->rows[row]))
				add(&findings, pane, &table->rows[row]);
	}
	return findings;
}

static void paint_subject(struct pen *pen, const struct finding *finding, bool with_id)
{
	const struct row_key *key = &finding->row->key;
	const struct pane *pane = finding->pane;
	char name[TUI_TEXT_SIZE];

	pen_printf(pen, INK_WARN | TEXT_BOLD, "● %s: ", finding->row->verdict->label);
	pen_text(pen, TEXT_BOLD, pane_row_name(pane, finding->row, name, sizeof(name)));
	if (with_id && pane->kind == PANE_TASK && key->pid > 0)
		pen_printf(pen, INK_DIM, " %d", pane->threads ? key->tid : key->pid);
	if (finding->others)
		pen_printf(pen, INK_DIM, " +%d more", finding->others);
}

/* A rule ends with what sets it apart, so this is the last of its metrics that has a column. */
static void paint_evidence(struct pen *pen, const struct finding *finding)
{
	const struct profile_verdict *rule = finding->row->verdict;
	const struct pane *pane = finding->pane;
	char heading[HEADING_SIZE], number[VALUE_TEXT_SIZE];

	for (size_t i = rule->condition_count; i-- > 0;) {
		for (int c = 0; c < pane->column_count; c++) {
			const struct query_column *column = &pane->query->columns[c];
			const struct value *value = &finding->row->values[c];
			struct pen label;

			if (!text_equal(column->look->text, rule->conditions[i].metric))
				continue;
			label = pen_take(pen, pen_room(pen) - VALUE_TEXT_WIDTH - 1);
			pen_text(&label, INK_DIM, columns_heading(pane, c, heading));
			pen_right(pen, INK_DIM, value_state_mark(value->state));
			pen_right(pen, INK_PLAIN, columns_format(pane, c, value, number));
			return;
		}
	}
}

static const char *advice_of(const struct finding *finding)
{
	return finding->row->verdict->about ? finding->row->verdict->about : "";
}

/* `margin` is where the longest subject ends. */
static void paint_in_full(struct pen pen, const struct finding *finding, int margin)
{
	paint_subject(&pen, finding, true);
	pen.x = margin + 2;
	if (pen_room(&pen) > 4 * EVIDENCE_WIDTH) {
		struct pen part = pen_take(&pen, EVIDENCE_WIDTH);

		paint_evidence(&part, finding);
		pen_take(&pen, 1);
	}
	pen_text(&pen, INK_PLAIN, advice_of(finding));
}

static int find_margin(struct canvas *canvas, struct rect rect, const struct findings *findings)
{
	int margin = rect.x + rect.width / 4;

	for (int i = 0; i < MIN(findings->count, rect.height); i++) {
		struct pen unseen = { canvas, rect.x, -1, rect.x + rect.width };

		paint_subject(&unseen, &findings->items[i], true);
		margin = MAX(margin, unseen.x);
	}
	return margin;
}

static void paint_in_brief(struct pen pen, const struct finding *findings, int count)
{
	for (int i = 0; i < count; i++) {
		paint_subject(&pen, &findings[i], false);
		pen_take(&pen, 2);
	}
	if (count == 1)
		pen_text(&pen, INK_PLAIN, advice_of(findings));
}

/* A machine can be short of something though no row has a verdict: all CPUs busy, say. */
static bool paint_extreme(struct pen *pen, const struct pane *cpus)
{
	const struct frame_row *total = cpus ? pane_line(cpus, LINE_TOTAL).row : NULL;
	char heading[HEADING_SIZE], number[VALUE_TEXT_SIZE];

	for (int c = 0; total && c < cpus->column_count; c++) {
		const struct view_column *look = cpus->query->columns[c].look;
		const struct value *value = &total->values[c];

		/* Only shares: a sum over CPUs grows with the machine, and thresholds do not. */
		if (!value_has_number(value) || value->coverage < VERDICT_MIN_COVERAGE ||
		    strcmp(cpus->query->columns[c].unit, "%") ||
		    picture_ink(look, value->number, INK_PLAIN) != INK_BAD)
			continue;
		pen_printf(pen, INK_WARN | TEXT_BOLD,
			   "● %s %s: ", look->crit < look->warn ? "low" : "high",
			   columns_heading(cpus, c, heading));
		pen_printf(pen, INK_PLAIN, "%s%s over all CPUs.",
			   columns_format(cpus, c, value, number),
			   value->state ? value_state_mark(value->state) : "");
		return true;
	}
	return false;
}

static void paint_no_verdict(const struct tui *tui, struct canvas *canvas, struct rect rect)
{
	struct pen pen = pen_at(canvas, rect, 0);

	if (is_drilled(tui) || !paint_extreme(&pen, tui_find_pane(tui, PANE_CPU))) {
		pen_text(&pen, INK_GOOD, "● ");
		pen_text(&pen, INK_PLAIN, "Nothing stands out in these numbers.");
	}
	pen = pen_at(canvas, rect, 1);
	pen_text(&pen, INK_DIM, "  Enter shows where a row's time goes; v has other views.");
}

void findings_paint(const struct tui *tui, struct canvas *canvas, struct rect *rect, bool boxed)
{
	struct findings findings = gather(tui);
	struct rect area = *rect, inside;

	if (!findings.possible)
		return;
	area.height = !boxed ? 1 : canvas->height < TALL_SCREEN_HEIGHT ? 4 : 5;
	inside = rect_inset(area, 1 + boxed, boxed);
	rect->y += area.height;
	rect->height -= area.height;
	if (boxed) {
		struct pen title = pen_at(canvas, rect_inset(area, 2, 0), 0);

		canvas_box(canvas, area, INK_RULE);
		pen_text(&title, TEXT_BOLD, " Findings ");
	}
	if (!findings.count && tui->material.snapshot)
		paint_no_verdict(tui, canvas, inside);
	for (int line = 0; line < MIN(inside.height, findings.count); line++) {
		int left = findings.count - line;

		if (boxed && (left == 1 || line < inside.height - 1))
			paint_in_full(pen_at(canvas, inside, line), &findings.items[line],
				      find_margin(canvas, inside, &findings));
		else
			paint_in_brief(pen_at(canvas, inside, line), &findings.items[line], left);
	}
}
