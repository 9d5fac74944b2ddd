#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "tui/pages.h"
#include "tui/path.h"
#include "tui/state.h"

#define WHEEL_LINES 3
#define SPEED_LIMIT 1024.0

static const struct tui_request nothing;

static struct tui_request seek_to(struct tui *tui, int64_t index)
{
	if (!tui->source.can_seek && index != (int64_t)tui->source.index + 1) {
		tui_say(tui, "A pipe can only pause and step forward.");
		return nothing;
	}
	if (tui->source.count)
		index = MIN(index, (int64_t)tui->source.count - 1);
	return (struct tui_request){ TUI_SEEK, .number = (uint64_t)MAX(index, 0) };
}

static struct tui_request press_in_replay(struct tui *tui, int key)
{
	int64_t index = (int64_t)tui->source.index, count = (int64_t)tui->source.count;

	switch (key) {
	case ',':
	case '.':
		tui->paused |= tui->source.can_seek || key == '.';
		return seek_to(tui, key == '.' ? index + 1 : index - 1);
	case '[':
	case ']':
		return seek_to(tui, index + (key == ']' ? 1 : -1) * MAX(count / 10, 1));
	case '{':
	case '}':
		return seek_to(tui, key == '}' ? count - 1 : 0);
	case 'g':
		dialog_open(&tui->dialog, DIALOG_PROMPT, "Go to interval", TUI_SEEK);
		break;
	case '+':
	case '=':
		tui->speed = MIN(tui->speed * 2, SPEED_LIMIT);
		break;
	case '-':
		tui->speed = MAX(tui->speed / 2, 1.0 / 8);
		break;
	case 'd':
		tui_say(tui, "A recording has its own interval; + and - change the speed.");
		break;
	}
	return nothing;
}

static void sort_by(struct pane *pane, int column)
{
	pane->sort = column;
	if (column >= 0)
		pane->cursor = column;
	pane_arrange(pane);
}

static void step_sort(struct pane *pane, int step)
{
	int next = pane_next_column(pane, pane->sort, step);

	if (pane->mapped)
		pane->cursor = pane_next_column(pane, pane->cursor, step);
	else
		sort_by(pane, next == pane->sort && step < 0 ? -1 : next);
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

static void leave_path(struct tui *tui)
{
	while (path_ascend(tui))
		;
}

/* Panes without rows are passed over. */
static void step_focus(struct tui *tui, int step)
{
	int count = tui->view_pane_count;

	leave_path(tui);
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
		if (tui->panes[i]->kind == PANE_TASK && tui->panes[i]->place.pid <= 0)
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
	struct pane *pane = tui_find_pane(tui, PANE_CPU);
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

	if (tui->material.setup->replay) {
		tui_say(tui, "A recording keeps the leader that it was sampled with.");
		return;
	}
	if (!pane->column_count || pane->kind == PANE_GPU_TASK ||
	    (pane->kind != PANE_FUNCTION && !path_descend_to_functions(tui))) {
		tui_say(tui, "Select a CPU, a cgroup or a living task to sample.");
		return;
	}
	tui_current(tui)->leader = pane->cursor;
	sort_by(tui_current(tui), pane->cursor);
}

static void press_in_pane(struct tui *tui, struct pane *pane, int key)
{
	switch (key) {
	case INPUT_ENTER:
		if (!path_descend(tui))
			page_explain(tui);
		break;
	case 'f':
		if (!path_descend_to_functions(tui) && !tui->message[0])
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
		sort_by(pane, pane->column_count ? pane->cursor : -1);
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
		move(pane, key);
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

static struct tui_request press_key(struct tui *tui, int key)
{
	if (key >= '1' && key <= '9')
		return (struct tui_request){ TUI_VIEW_NUMBER, .number = (uint64_t)(key - '1') };
	if (tui->material.setup->replay && key && key < 0x80 && strchr(",.[]{}g+=-d", key))
		return press_in_replay(tui, key);
	switch (key) {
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
		sort_by(pane, column);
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
	struct rect timeline = tui->timeline;

	for (int i = 0; input.key == INPUT_CLICK && i < tui->button_count; i++)
		if (rect_holds(tui->buttons[i].rect, input.x, input.y))
			return press_key(tui, tui->buttons[i].key);
	if (input.key == INPUT_CLICK && rect_holds(timeline, input.x, input.y))
		return seek_to(tui, (input.x - timeline.x) * ((int64_t)tui->source.count - 1) /
					    MAX(timeline.width - 1, 1));
	for (int i = 0; i < tui->pane_count; i++) {
		struct pane *pane = tui->panes[i];
		bool had_focus = pane == tui_current(tui);
		int lines = input.key == INPUT_WHEEL_UP ? -WHEEL_LINES : WHEEL_LINES;

		if (!rect_holds(pane->area, input.x, input.y))
			continue;
		if (input.key != INPUT_CLICK) {
			pane_select(pane, MAX(pane->selected + lines * stride_of(pane), 0));
			break;
		}
		if (!had_focus && i < tui->view_pane_count) {
			leave_path(tui);
			tui->focus = i;
		}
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
	uint64_t number;

	if (filtering && pane && input.key != INPUT_ENTER) {
		memcpy(pane->filter, tui->dialog.typed, sizeof(pane->filter));
		pane_arrange(pane);
	}
	/* NAME=FORMULA is a metric; in cpu/event=0x3c/ the slash comes first. */
	if (request.action == TUI_ADD_EVENT && request.text[strcspn(request.text, "=/:")] == '=')
		request.action = TUI_ADD_METRIC;
	if (request.action != TUI_SEEK)
		return request;
	if (text_to_u64(request.text, &number) && number <= INT64_MAX)
		return seek_to(tui, (int64_t)number - 1);
	tui_complain(tui, "Give the number of an interval.");
	return nothing;
}

struct tui_request tui_press(struct tui *tui, struct input input)
{
	tui->message[0] = '\0';
	if (input.key == INPUT_F10)
		return (struct tui_request){ TUI_QUIT };
	if (tui->dialog.kind != DIALOG_CLOSED)
		return press_in_dialog(tui, input);
	if (input.key >= INPUT_CLICK)
		return press_mouse(tui, input);
	return press_key(tui, input.key);
}
