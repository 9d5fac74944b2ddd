#include "tui/findings.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/text.h"
#include "model/finding.h"
#include "tui/notes.h"
#include "tui/pages.h"
#include "tui/path.h"

#define TALL_SCREEN_HEIGHT 48

static bool is_judged(const struct tui *tui, const struct pane *pane)
{
	return tui->pane_count > tui->view_pane_count ? pane == tui_current(tui)
						      : notes_pane_is_shown(tui, pane);
}

/* Returns whether some pane has rules at all. */
static bool gather(const struct tui *tui, struct findings *findings)
{
	const struct frame_pane *tables[PANE_KIND_COUNT];
	bool possible = false;
	size_t count = 0;

	for (int i = 0; i < tui->pane_count; i++) {
		const struct pane *pane = tui->panes[i];

		if (!is_judged(tui, pane) || pane_is(pane, ROW_HAS_STACK))
			continue;
		for (size_t rule = 0; rule < pane->query->verdict_count; rule++)
			possible |= pane_can_judge(pane, &pane->query->verdicts[rule]);
		if (pane->frame)
			tables[count++] = &pane->frame->panes[0];
	}
	findings_collect(tables, count, findings);
	return possible;
}

int findings_count(const struct tui *tui)
{
	struct findings findings;

	gather(tui, &findings);
	return MIN((int)findings.count, tui->findings.height);
}

void findings_open(struct tui *tui, int index)
{
	struct findings findings;
	const struct finding *finding = &findings.items[index];
	struct pane *pane = NULL;

	gather(tui, &findings);
	tui->keys_at = KEYS_AT_PANE;
	for (int i = 0; index < (int)findings.count && i < tui->pane_count; i++)
		if (tui->panes[i]->frame && tui->panes[i]->frame->panes == finding->pane)
			pane = tui->panes[i];
	if (!pane) {
		tui_say(tui, "There is no finding now.");
		return;
	}
	if (pane != tui_current(tui))
		path_focus(tui, pane);
	pane_reveal(pane, finding->row);
	if (finding->column >= 0)
		pane->cursor = finding->column;
	page_explain(tui);
}

static void paint_finding(struct pen pen, const struct finding *finding, size_t more, bool selected)
{
	struct pen whole = pen;
	char count[32];

	if (selected)
		pen_repeat(&whole, pen.paper = PAPER_SELECTED, ' ', pen_room(&pen));
	snprintf(count, sizeof(count), " +%zu", more);
	if (more)
		pen_right(&pen, INK_DIM, count);
	pen_printf(&pen, INK_WARN | TEXT_BOLD, "%s %s: ", selected ? "▸" : "●", finding->label);
	pen_text(&pen, TEXT_BOLD, finding->text);
	if (*finding->advice && pen_room(&pen) > 12)
		pen_printf(&pen, INK_PLAIN, ". %s", finding->advice);
}

static void paint_none(struct canvas *canvas, struct rect rect, bool checked, bool of_functions)
{
	struct pen pen = pen_at(canvas, rect, 0);

	pen_text(&pen, checked ? INK_GOOD : INK_DIM, "● ");
	pen_text(&pen, INK_PLAIN,
		 !checked	? "No verdict: what they rest on was not measured here."
		 : of_functions ? "Nothing stands out while it runs; its waits are not judged here."
				: "Nothing stands out in these numbers.");
	pen = pen_at(canvas, rect, 1);
	pen_text(&pen, INK_DIM, "  Enter shows where a row's time goes; v has other views.");
}

void findings_paint(struct tui *tui, struct canvas *canvas, struct rect *rect, bool boxed)
{
	struct rect area = *rect, inside;
	struct findings findings;

	if (!gather(tui, &findings))
		return;
	area.height = !boxed ? 1 : canvas->height < TALL_SCREEN_HEIGHT ? 4 : 5;
	tui->findings = inside = rect_inset(area, 1 + boxed, boxed);
	rect->y += area.height;
	rect->height -= area.height;
	if (boxed) {
		struct pen title = pen_at(canvas, rect_inset(area, 2, 0), 0);

		canvas_box(canvas, area, INK_RULE);
		pen_text(&title, TEXT_BOLD, " Findings ");
	}
	if (!findings.count && tui->material.snapshot)
		paint_none(canvas, inside, findings.checked,
			   tui->pane_count > tui->view_pane_count &&
				   pane_is(tui_current(tui), ROW_SAMPLED));
	for (int line = 0; line < MIN(inside.height, (int)findings.count); line++)
		paint_finding(pen_at(canvas, inside, line), &findings.items[line],
			      line + 1 == inside.height ? findings.count - (size_t)inside.height
							: 0,
			      tui->keys_at == KEYS_AT_FINDINGS && line == tui->finding_line);
}
