#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "tui/findings.h"
#include "tui/pages.h"
#include "tui/path.h"
#include "tui/seeking.h"
#include "tui/stacks.h"
#include "tui/state.h"
#include "tui/task_keys.h"
#include "tui/topdown.h"

#define WHEEL_LINES 3
#define TOPDOWN_VIEW "topdown"

static const struct tui_request nothing;

static void step_sort(struct pane *pane, int step)
{
	int next = pane_next_column(pane, pane->sort, step);

	if (pane->mapped)
		pane->cursor = pane_next_column(pane, pane->cursor, step);
	else
		pane_sort_by(pane, next == pane->sort && step < 0 ? -1 : next);
}

/* How far up or down one line of the screen is, in rows. */
static int stride_of(const struct pane *pane)
{
	return pane->mapped && pane->selected != LINE_TOTAL ? MAX(pane->map_columns, 1) : 1;
}

static bool move(struct pane *pane, int key)
{
	int step = key == INPUT_UP || key == INPUT_LEFT || key == INPUT_PAGE_UP ? -1 : 1;

	switch (key) {
	case INPUT_UP:
	case INPUT_DOWN:
		pane_select(pane, pane->selected + step * stride_of(pane));
		return true;
	case INPUT_PAGE_UP:
	case INPUT_PAGE_DOWN:
		step *= MAX(pane->body.height, 1);
		pane->scroll += step;
		pane_select(pane, MAX(pane->selected + step * stride_of(pane), 0));
		return true;
	case INPUT_LEFT:
	case INPUT_RIGHT:
		if (pane->mapped)
			pane_select(pane, pane->selected + step);
		else
			pane->cursor = pane_next_column(pane, pane->cursor, step);
		return true;
	case INPUT_HOME:
		pane_unselect(pane);
		pane->scroll = 0;
		return true;
	case INPUT_END:
		pane_select(pane, pane->line_count - 1);
		return true;
	default:
		return false;
	}
}

/* Panes without rows are passed over. */
static void step_focus(struct tui *tui, int step)
{
	int count = tui->view_pane_count;

	struct pane *flame = path_find_flame(tui);

	if (flame && !tui->material.off_cpu) {
		flame->has_keys = !flame->has_keys;
		return;
	}
	path_focus(tui, NULL);
	for (int i = 0; i < count; i++) {
		tui->focus = (tui->focus + count + step) % count;
		if (tui->panes[tui->focus]->line_count || pane_is_list(tui->panes[tui->focus]))
			break;
	}
}

static void toggle_threads(struct tui *tui)
{
	tui->material.threads = !tui->material.threads;
	for (int i = 0; i < tui->pane_count; i++)
		if (pane_is(tui->panes[i], ROW_GROUPS) && tui->panes[i]->place.pid <= 0)
			pane_rederive(tui->panes[i]);
}

static bool has_core_kinds(const struct machine *machine)
{
	for (size_t i = 0; i < machine->cpu_count; i++)
		if (machine->cpus[i].kind[0])
			return true;
	return false;
}

static void change_cpu_pane(struct tui *tui, int key)
{
	struct pane *pane = tui_find_pane(tui, row_kind_with(ROW_OF_CPUS, 0));
	enum rollup last = has_core_kinds(tui->material.setup->machine) ? ROLLUP_KIND : ROLLUP_NODE;

	if (!pane) {
		tui_say(tui, "This view has no CPU pane.");
	} else if (key == 'm') {
		pane->map_choice = pane->mapped ? MAP_NEVER : MAP_ALWAYS;
	} else {
		pane->rollup = pane->rollup >= last ? ROLLUP_NONE : pane->rollup + 1;
		pane_unselect(pane);
		pane_rederive(pane);
	}
}

static void lead_sampling(struct tui *tui)
{
	struct pane *pane = tui_current(tui);

	if (seeking_is_replaying(tui)) {
		tui_say(tui, "A recording keeps the leader that it was sampled with.");
		return;
	}
	if (!pane->column_count || pane_is(pane, ROW_OF_GPUS | ROW_HAS_PID) ||
	    (!pane_is(pane, ROW_SAMPLED) && !path_descend_to_functions(tui))) {
		tui_say(tui, "Select a CPU, a cgroup or a living task to sample.");
		return;
	}
	tui_current(tui)->leader = pane->cursor;
	pane_sort_by(tui_current(tui), pane->cursor);
	tui_clear_samples(tui);
}

/* Returns whether a flame graph now has the keys. */
static bool go_to_flame(struct tui *tui)
{
	if (pane_is(tui_current(tui), ROW_HAS_STACK))
		return true;
	if (tui_current(tui)->place.symbol)
		path_ascend(tui);
	if (!path_find_flame(tui) && !pane_is(tui_current(tui), ROW_HAS_STACK) &&
	    !path_descend_to_functions(tui)) {
		if (!tui->message[0])
			tui_say(tui, "Select a CPU, a cgroup or a living task to see its stacks.");
		return false;
	}
	if (path_find_flame(tui))
		path_find_flame(tui)->has_keys = true;
	return true;
}

static void press_for_samples(struct tui *tui, int key)
{
	struct material *material = &tui->material;
	struct pane *flame = path_find_flame(tui);

	if (key == 'F' && flame && flame->has_keys && !material->off_cpu) {
		flame->has_keys = false;
	} else if (key == 'o' && seeking_is_replaying(tui)) {
		tui_say(tui,
			"A recording holds the samples that it holds; --off-cpu records waits.");
	} else if (key == 'w' && !material->off_cpu && !material->setup->replay) {
		tui_say(tui, "w chooses a kind of wait, after o.");
	} else if (key == 'z' && !pane_is(tui_current(tui), ROW_SAMPLED)) {
		tui_say(tui, "z clears the samples of functions, stacks and lines.");
	} else if (key == 'z') {
		tui_clear_samples(tui);
	} else if (go_to_flame(tui) && key != 'F') {
		material->off_cpu ^= key == 'o';
		material->wait = key == 'o' ? WAIT_NONE : (material->wait + 1) % (WAIT_SLEEP + 1);
		tui_clear_samples(tui);
		if (key == 'w')
			pane_rederive(tui_current(tui));
	}
}

static void offer_sort(struct tui *tui, const struct pane *pane)
{
	dialog_open(&tui->dialog, DIALOG_LIST, "Sort by", TUI_NOTHING);
	for (int i = 0; i < pane->column_count; i++) {
		if (i == pane->sort)
			tui->dialog.selected = (int)tui->dialog.entry_count;
		if (!pane->columns[i].left_out)
			tui_offer(tui, TUI_SORT, pane->query->columns[i].look->name,
				  pane->query->columns[i].label, pane->query->columns[i].about);
	}
}

static void press_in_pane(struct tui *tui, struct pane *pane, int key)
{
	bool clears_filter = pane->filter[0] && (key == INPUT_ESCAPE || key == INPUT_BACKSPACE);

	if (pane_is(pane, ROW_HAS_STACK) && !clears_filter &&
	    stacks_press(pane, (struct input){ key }))
		return;
	switch (key) {
	case 'F':
	case 'o':
	case 'w':
	case 'z':
		press_for_samples(tui, key);
		break;
	case 'l':
		if (!path_descend_to_lines(tui))
			tui_say(tui, "Select a function to see its lines.");
		break;
	case INPUT_F6:
		offer_sort(tui, pane);
		break;
	case INPUT_ENTER:
		if (!path_descend(tui))
			page_explain(tui);
		break;
	case 'f':
		if (path_find_flame(tui) && !tui->material.off_cpu)
			path_find_flame(tui)->has_keys = false;
		else if (!path_descend_to_functions(tui) && !tui->message[0])
			tui_say(tui,
				"Select a CPU, a cgroup or a living task to see its functions.");
		break;
	case INPUT_ESCAPE:
	case INPUT_BACKSPACE:
		if (pane->filter[0]) {
			pane->filter[0] = '\0';
			pane_arrange(pane);
		} else if (!path_ascend(tui)) {
			pane_unselect(pane);
		}
		break;
	case '\t':
	case INPUT_BACK_TAB:
		step_focus(tui, key == '\t' ? 1 : -1);
		break;
	case '<':
	case '>':
		step_sort(pane, key == '>' ? 1 : -1);
		break;
	case 's':
		pane_sort_by(pane, pane->column_count ? pane->cursor : -1);
		break;
	case 'R':
		pane->reverse = !pane->reverse;
		pane_arrange(pane);
		break;
	case '/':
		dialog_open(&tui->dialog, DIALOG_FILTER, "Filter", TUI_NOTHING);
		memcpy(tui->dialog.typed, pane->filter, sizeof(pane->filter));
		break;
	case 'x':
		page_explain(tui);
		break;
	case 'L':
		lead_sampling(tui);
		break;
	default:
		if (key == INPUT_UP && pane->selected <= (pane_has_total(pane) ? LINE_TOTAL : 0) &&
		    findings_count(tui)) {
			tui->keys_at = KEYS_AT_FINDINGS;
			tui->finding_line = findings_count(tui) - 1;
		} else if (!move(pane, key) && key >= ' ') {
			tui_say(tui, "That key does nothing here; ? lists the keys.");
		}
	}
}

static void press_toggle(struct tui *tui, int key)
{
	switch (key) {
	case 'H':
		toggle_threads(tui);
		break;
	case 'i':
		tui->idle_tasks = !tui->idle_tasks;
		tui_say(tui, tui->material.setup->replay
				     ? "A recording holds the tasks that it holds."
			     : tui->idle_tasks ? "Showing idle tasks too."
					       : "Showing only tasks that ran.");
		break;
	case 'c':
		tui->material.cmdlines = !tui->material.cmdlines;
		break;
	case 'Z':
	case ' ':
		tui->paused = !tui->paused;
		break;
	case 'b':
		tui_set_baseline(tui, tui->material.baseline ? NULL : tui->material.snapshot);
		break;
	case 'r':
	case 'm':
		change_cpu_pane(tui, key);
		break;
	default:
		if (tui_current(tui))
			press_in_pane(tui, tui_current(tui), key);
	}
}

/* False for a key that is not the findings'; it then goes to the pane. */
static bool press_in_findings(struct tui *tui, int key)
{
	tui->finding_line = MAX(tui->finding_line + (key == INPUT_DOWN) - (key == INPUT_UP), 0);
	if (key == INPUT_ENTER)
		findings_open(tui, tui->finding_line);
	if ((key != INPUT_UP && key != INPUT_DOWN) || tui->finding_line >= findings_count(tui))
		tui->keys_at = KEYS_AT_PANE;
	return key == INPUT_UP || key == INPUT_DOWN || key == INPUT_ENTER || key == INPUT_ESCAPE;
}

static struct tui_request press_key(struct tui *tui, int key)
{
	struct tui_request request = nothing;

	key = key == INPUT_F3 || key == INPUT_F4 ? '/'
	      : key == INPUT_F5			 ? 't'
	      : key == INPUT_F9			 ? 'k'
						 : key;
	if (tui->keys_at == KEYS_AT_TOPDOWN && !topdown_applies(tui_current(tui)))
		tui->keys_at = KEYS_AT_PANE;
	if (tui->keys_at == KEYS_AT_FINDINGS
		    ? press_in_findings(tui, key)
		    : tui->keys_at == KEYS_AT_TOPDOWN && topdown_press(tui, key, &request))
		return request;
	if (key >= '1' && key <= '9')
		return (struct tui_request){ TUI_VIEW_NUMBER, .number = (uint64_t)(key - '1') };
	if (seeking_press(tui, key, &request) || task_keys_press(tui, key, &request))
		return request;
	switch (key) {
	case '!':
		findings_open(tui, 0);
		break;
	case 'T':
		tui->keys_at = KEYS_AT_TOPDOWN;
		if (text_equal(tui->view_name, TOPDOWN_VIEW) && !topdown_applies(tui_current(tui)))
			tui_say(tui, "This profile has no top-down tree; --import-perf makes one "
				     "from perf's tables.");
		else if (!topdown_applies(tui_current(tui)))
			return (struct tui_request){ TUI_VIEW, TOPDOWN_VIEW };
		break;
	case 'q':
		return (struct tui_request){ TUI_QUIT };
	case 'v':
		dialog_open(&tui->dialog, DIALOG_LIST, "Views", TUI_VIEW);
		return (struct tui_request){ TUI_LIST_VIEWS };
	case 'P':
		dialog_open(&tui->dialog, DIALOG_LIST, "Profiles", TUI_PROFILE);
		return (struct tui_request){ TUI_LIST_PROFILES };
	case 'e':
		dialog_open(&tui->dialog, DIALOG_LIST, "Add a metric or an event", TUI_ADD_EVENT);
		return (struct tui_request){ TUI_LIST_COLUMNS };
	case 'W':
		dialog_open(&tui->dialog, DIALOG_PROMPT, "Save the view as", TUI_SAVE_VIEW);
		break;
	case 'd':
		dialog_open(&tui->dialog, DIALOG_PROMPT, "Interval in seconds", TUI_INTERVAL);
		break;
	case 'h':
	case '?':
	case INPUT_F1:
		page_help(tui);
		break;
	case 'n':
		page_notes(tui);
		break;
	default:
		press_toggle(tui, key);
	}
	return nothing;
}

/* The column under x; -1 for the ids and names. */
static int column_at(const struct pane *pane, int x)
{
	int left = pane->area.x + 1;

	for (size_t i = 0; i < pane->slots.count; i++) {
		left += pane->slots.items[i].width;
		if (x < left)
			return pane->slots.items[i].column;
	}
	return -1;
}

static void click_in_pane(struct tui *tui, struct pane *pane, struct input input, bool had_focus)
{
	int column = column_at(pane, input.x), line = pane->scroll + input.y - pane->body.y;
	bool in_body = rect_holds(pane->body, input.x, input.y);

	if (input.y == pane->heading_y && !pane->mapped) {
		pane->reverse = column == pane->sort && !pane->reverse;
		pane_sort_by(pane, column);
		return;
	}
	if (in_body && pane->mapped) {
		line = line * pane->map_columns + (input.x - pane->body.x) / pane->map_cell_width;
		column = -1;
	}
	if (input.y == pane->total_y)
		line = LINE_TOTAL;
	else if (!in_body || line >= pane->line_count)
		line = pane->selected, had_focus = false;
	if (had_focus && line == pane->selected && (column < 0 || column == pane->cursor)) {
		press_in_pane(tui, pane, INPUT_ENTER);
		return;
	}
	pane_select(pane, line);
	if (column >= 0 && !pane->columns[column].left_out)
		pane->cursor = column;
}

static struct tui_request press_mouse(struct tui *tui, struct input input)
{
	struct rect timeline =
		rect_holds(tui->chart, input.x, input.y) ? tui->chart : tui->timeline;
	int64_t first = (int64_t)tui->source.first;

	for (int i = 0; input.key == INPUT_CLICK && i < tui->button_count; i++)
		if (rect_holds(tui->buttons[i].rect, input.x, input.y))
			return press_key(tui, tui->buttons[i].key);
	if (input.key == INPUT_CLICK && rect_holds(timeline, input.x, input.y))
		return seeking_go_to(tui, first + (input.x - timeline.x) *
							  ((int64_t)tui->source.count - first - 1) /
							  MAX(timeline.width - 1, 1));
	if (input.key == INPUT_CLICK && rect_holds(tui->findings, input.x, input.y))
		findings_open(tui, input.y - tui->findings.y);
	for (int i = 0; i < tui->pane_count; i++) {
		struct pane *pane = tui->panes[i];
		bool had_focus = pane == tui_current(tui);
		int lines = input.key == INPUT_WHEEL_UP ? -WHEEL_LINES : WHEEL_LINES;

		if (!rect_holds(pane->area, input.x, input.y))
			continue;
		if (pane_is(pane, ROW_HAS_STACK)) {
			pane->has_keys |= pane->above_next;
			stacks_press(pane, input);
			break;
		}
		if (input.key != INPUT_CLICK) {
			pane_select(pane, MAX(pane->selected + lines * stride_of(pane), 0));
			break;
		}
		if (!had_focus && i < tui->view_pane_count)
			path_focus(tui, pane);
		click_in_pane(tui, pane, input, had_focus);
		break;
	}
	return nothing;
}

static struct tui_request press_in_dialog(struct tui *tui, struct input input)
{
	bool filtering = tui->dialog.kind == DIALOG_FILTER;
	struct tui_request request = dialog_press(&tui->dialog, input);
	struct pane *pane = tui_current(tui);

	if (filtering && pane && input.key != INPUT_ENTER) {
		memcpy(pane->filter, tui->dialog.typed, sizeof(pane->filter));
		pane_arrange(pane);
	}
	/* NAME=FORMULA is a metric; in cpu/event=0x3c/ the slash comes first. */
	if (request.action == TUI_ADD_EVENT && request.text[strcspn(request.text, "=/:")] == '=')
		request.action = TUI_ADD_METRIC;
	if (request.action == TUI_SORT)
		return pane_sort_by_name(pane, request.text), nothing;
	return request.action == TUI_SEEK ? seeking_go_to_text(tui, request)
					  : task_keys_take_choice(tui, request);
}

struct tui_request tui_press(struct tui *tui, struct input input)
{
	tui->message[0] = '\0';
	if (input.key == INPUT_F10)
		return (struct tui_request){ TUI_QUIT };
	if (tui->dialog.kind == DIALOG_QUESTION)
		return task_keys_confirm(tui, input.key);
	if (tui->dialog.kind != DIALOG_CLOSED)
		return press_in_dialog(tui, input);
	if (input.key >= INPUT_CLICK)
		return press_mouse(tui, input);
	return press_key(tui, input.key);
}
