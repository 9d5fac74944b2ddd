#include "tui/pages.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "tui/notes.h"

struct help_line {
	const char *label, *text; /* without a label, a heading */
};

static const struct help_line help[] = {
	{ NULL, "Find out" },
	{ "↑ ↓ ← →", "select a row, a column" },
	{ "Tab", "next pane" },
	{ "Enter", "open: task, function, line" },
	{ "Esc", "go back" },
	{ "!", "evidence for the finding" },
	{ "f F", "functions, flame graph" },
	{ "o", "off the CPU, or on it" },
	{ "T", "top-down tree" },
	{ "L", "sample on this column" },
	{ "x", "explain this value" },
	{ "n", "notes in full" },
	{ "b", "show changes from now" },
	{ "Z", "pause" },
	{ "k F9", "send a signal" },
	{ "q F10", "quit" },
	{ NULL, "Measure" },
	{ "v 1-9", "choose a view" },
	{ "P", "choose a profile" },
	{ "e", "add an event or a metric" },
	{ "W", "save as a view" },
	{ "d", "set the interval" },
	{ NULL, "Flame graph" },
	{ "Enter", "zoom" },
	{ "C D l", "callers, callees, lines" },
	{ "< > w", "width, kind of wait" },
	{ "z", "clear the samples" },
	{ NULL, "Arrange" },
	{ "< > s", "sort: left, right, this one" },
	{ "F6 M", "sort: from a list, by memory" },
	{ "R", "reverse the order" },
	{ "/ F3 F4", "filter" },
	{ "t F5", "tree of processes" },
	{ "G u", "group by, one user" },
	{ "H", "threads" },
	{ "i", "idle tasks" },
	{ "c", "command lines" },
	{ "r", "roll up: core, package, node" },
	{ "m", "heat map of the CPUs" },
	{ NULL, "Replay and rewind" },
	{ ", .", "one interval back, forward" },
	{ "[ ]", "a tenth back, forward" },
	{ "{ } g", "first, last, number or time" },
	{ "j J", "next, last peak or verdict" },
	{ "- +", "slower, faster" },
	{ "S", "save the last minutes" },
};

static const struct help_line marks_help[] = {
	{ NULL, "Marks" },
	{ "~", "scaled up from part time" },
	{ "?", "estimated, as from samples" },
	{ "+", "with children or threads" },
	{ "†", "exited" },
	{ "undef", "divides by zero" },
	{ "missed", "counted too briefly" },
	{ "offline", "the CPU or device is away" },
	{ "denied", "needs more privilege" },
	{ "n/a", "cannot be measured here" },
};

static void add_help(struct dialog *page, const struct help_line *lines, size_t count)
{
	for (size_t i = 0; i < count; i++)
		dialog_add_text(page, lines[i].label, lines[i].label ? INK_PLAIN : TEXT_BOLD, "%s",
				lines[i].text);
}

static const char *const state_meanings[VALUE_STATE_COUNT] = {
	[VALUE_EXACT] = "counted the whole time",
	[VALUE_SCALED] = "counted for part of the time, and scaled up",
	[VALUE_ESTIMATED] = "from samples, or from counters that took turns",
	[VALUE_UNDEFINED] = "the formula divides by zero",
	[VALUE_NOT_COUNTED] = "on the PMU too briefly to scale up",
	[VALUE_OFFLINE] = "the CPU or device is away",
	[VALUE_DENIED] = "needs more privilege",
	[VALUE_UNSUPPORTED] = "cannot be measured here",
};

void page_help(struct tui *tui)
{
	struct dialog *page = &tui->dialog;

	dialog_open(page, DIALOG_PAGE, "Help", TUI_NOTHING);
	page->two_columns = true;
	add_help(page, help, ARRAY_SIZE(help));
	add_help(page, marks_help, ARRAY_SIZE(marks_help));
}

void page_notes(struct tui *tui)
{
	const struct snapshot *snapshot = tui->material.snapshot;
	struct notes notes = notes_gather(tui, false);
	struct dialog *page = &tui->dialog;

	dialog_open(page, DIALOG_PAGE, "Notes", TUI_NOTHING);
	for (size_t i = 0; snapshot && i < snapshot->note_count; i++)
		dialog_add_text(page, "·", INK_PLAIN, "%s", snapshot->notes[i].text);
	for (size_t i = 0; i < notes.count; i++) {
		size_t same = 0;

		while (same < page->entry_count &&
		       strcmp(page->entries[same].text, notes.items[i].text))
			same++;
		if (same == page->entry_count)
			dialog_add_text(page, "·", INK_PLAIN, "%s", notes.items[i].text);
	}
	if (!page->entry_count)
		dialog_add_text(page, NULL, INK_PLAIN,
				"Nothing limits the numbers on this screen.");
	notes_release(&notes);
}

static void add_number(struct dialog *page, const char *label, const struct value *value,
		       const char *unit)
{
	if (!value_has_number(value))
		dialog_add_text(page, label, TEXT_BOLD, "none");
	else if (fabs(value->number) >= 1e5 && fabs(value->number) < 1e20)
		dialog_add_text(page, label, TEXT_BOLD, "%.0f %s", value->number, unit);
	else
		dialog_add_text(page, label, TEXT_BOLD, "%.6g %s", value->number, unit);
}

static void add_quality(struct dialog *page, const struct value *value)
{
	dialog_add_text(page, "State", value->state ? INK_WARN : INK_GOOD, "%s: %s",
			value_state_name(value->state), state_meanings[value->state]);
	if (value_has_number(value) || value->state == VALUE_NOT_COUNTED)
		dialog_add_text(page, "Coverage", INK_PLAIN, "%.4g%% of the time",
				value->coverage * 100);
	if (value->reason)
		dialog_add_text(page, "Reason", INK_WARN, "%s", value->reason);
}

static void add_event(struct dialog *page, const struct pane *pane, const struct frame_row *row,
		      size_t index)
{
	const struct query_column *column = &pane->query->columns[pane->cursor];
	const struct profile_event *event = &pane->material->setup->query->events[index].def;
	const char *about = event->about ? event->about : builtins[builtin_find(event->spec)].about;
	struct event_detail detail = frame_event(pane->frame, row, column, index);
	bool renamed = strcmp(event->name, event->spec) != 0;

	dialog_add_text(page, "Event", TEXT_BOLD, "%s%s%s", event->name, renamed ? " = " : "",
			renamed ? event->spec : "");
	if (about && *about)
		dialog_add_text(page, "", INK_DIM, "%s", about);
	if (value_has_number(&detail.value) || detail.value.state == VALUE_NOT_COUNTED)
		dialog_add_text(page, "", INK_PLAIN,
				"raw count %" PRIu64 ", running %.6g of %.6g ms enabled",
				detail.count, (double)detail.running_ns / 1e6,
				(double)detail.enabled_ns / 1e6);
	if (value_has_number(&detail.value) && detail.value.number != (double)detail.count)
		dialog_add_text(page, "", INK_PLAIN, "taken as %.10g %s", detail.value.number,
				detail.unit ? detail.unit : "");
	if (detail.value.state != VALUE_EXACT || detail.value.reason)
		dialog_add_text(page, "", INK_WARN, "%s%s%s", value_state_name(detail.value.state),
				detail.value.reason ? ": " : "",
				detail.value.reason ? detail.value.reason : "");
}

static void add_identity(struct dialog *page, const struct pane *pane, struct line line)
{
	static const char *const includes[] = {
		[INCLUDES_THREADS] = "the threads that it has started since pmtop attached",
		[INCLUDES_CHILDREN] = "its children and their descendants",
	};
	const struct row_key *key = &line.row->key;

	if (pane_is(pane, ROW_SAMPLED))
		dialog_add_text(page, "Samples", INK_PLAIN, "%" PRIu64, key->samples);
	if (pane->selected == LINE_TOTAL)
		return;
	if (pane_is(pane, ROW_SAMPLED))
		dialog_add_text(page, "Function", INK_PLAIN, "%s in %s", key->symbol, key->object);
	if (pane_is(pane, ROW_GROUPS) && key->pid == ROW_PID_IDLE)
		dialog_add_text(page, "Row", INK_PLAIN, "What CPUs count while they have no task.");
	if (pane_is(pane, ROW_GROUPS) && key->pid == ROW_PID_UNATTRIBUTED)
		dialog_add_text(page, "Row", INK_PLAIN, "Counts that belong to no known task.");
	if (key->file)
		dialog_add_text(page, "Line", INK_PLAIN, "%s:%d", key->file, key->line);
	if (key->user && key->ppid >= 0 && !key->group)
		dialog_add_text(page, "Task", INK_PLAIN, "of %s, state %s, child of %s %d",
				key->user, key->state, key->parent_comm ? key->parent_comm : "pid",
				key->ppid);
	if (key->cmdline && *key->cmdline)
		dialog_add_text(page, "Command", INK_PLAIN, "%s", key->cmdline);
	if (key->cgroup && !pane_is(pane, ROW_SAMPLED))
		dialog_add_text(page, "Cgroup", INK_PLAIN, "%s", key->cgroup);
	if (key->includes)
		dialog_add_text(page, "Includes", INK_PLAIN, "%s", includes[key->includes]);
	if (key->exited)
		dialog_add_text(page, "Exited", INK_PLAIN, "%s",
				line.kind == LINE_LINGERING
					? "earlier: these are the values of its last interval"
					: "in this interval");
}

static void add_times(struct dialog *page, const struct formula *formula,
		      const struct frame_row *row)
{
	static const char *const names[FORMULA_TIME_COUNT] = { "seconds", "capacity_seconds",
							       "counted_seconds" };
	bool used[FORMULA_TIME_COUNT] = { false };

	for (size_t i = 0; i < formula->step_count; i++)
		if (formula->steps[i].op == FORMULA_TIME)
			used[formula->steps[i].index] = true;
	for (int i = 0; i < FORMULA_TIME_COUNT; i++)
		if (used[i])
			dialog_add_text(page, "Time", INK_PLAIN, "%s = %.6g", names[i],
					row->times[i]);
}

static void add_verdict(struct dialog *page, const struct profile_verdict *rule)
{
	dialog_add_text(page, "Verdict", INK_WARN, "%s: %s", rule->label,
			rule->about ? rule->about : "");
	for (size_t i = 0; i < rule->condition_count; i++)
		dialog_add_text(page, "", INK_DIM, "%s %s %c %g", i ? "and" : "because",
				rule->conditions[i].metric, rule->conditions[i].above ? '>' : '<',
				rule->conditions[i].limit);
}

static void add_measurement(struct dialog *page, const struct pane *pane,
			    const struct frame_row *row)
{
	const struct query_column *column = &pane->query->columns[pane->cursor];
	const struct frame_row *base = pane->baseline ? pane_baseline_row(pane, row) : NULL;
	const char *unit = setup_column_unit(pane->material->setup, column);

	add_number(page, "Value", &row->values[pane->cursor], unit);
	if (base)
		add_number(page, "Baseline", &base->values[pane->cursor], unit);
	add_quality(page, &row->values[pane->cursor]);
	for (size_t i = 0; i < column->event_count; i++)
		add_event(page, pane, row, column->events[i]);
	if (column->formula)
		add_times(page, column->formula, row);
	if (row->verdict)
		add_verdict(page, row->verdict);
}

void page_explain(struct tui *tui)
{
	const struct pane *pane = tui_current(tui);
	struct line line = pane_line(pane, pane->selected);
	const struct query_column *column = &pane->query->columns[pane->cursor];
	char name[TUI_TEXT_SIZE] = "", title[2 * TUI_TEXT_SIZE];
	struct dialog *page = &tui->dialog;

	if (!pane->column_count)
		return;
	if (line.row)
		pane_row_name(pane, line.row, name, sizeof(name));
	snprintf(title, sizeof(title), "%s%s%s", column->look->name, line.row ? " of " : "", name);
	dialog_open(page, DIALOG_PAGE, title, TUI_NOTHING);
	if (*column->about)
		dialog_add_text(page, "Meaning", INK_PLAIN, "%s", column->about);
	if (column->text)
		dialog_add_text(page, "Formula", INK_PLAIN, "%s", column->text);
	if (line.row && line.kind != LINE_HELD)
		add_measurement(page, pane, line.row);
	else
		dialog_add_text(page, "Value", TEXT_BOLD, "none: no such row in this interval");
	if (line.row)
		add_identity(page, pane, line);
}
