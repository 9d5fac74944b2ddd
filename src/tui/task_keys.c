#include "tui/task_keys.h"

#include <signal.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "tui/path.h"

#define MEMORY_METRIC "rss_bytes"
#define ALL_USERS "[all]"

static const struct {
	const char *name, *about;
	int number;
} signals[] = {
	{ "SIGTERM", "Ask it to end", SIGTERM },
	{ "SIGKILL", "End it at once", SIGKILL },
	{ "SIGINT", "Interrupt it", SIGINT },
	{ "SIGHUP", "Hang up; many servers reload", SIGHUP },
	{ "SIGQUIT", "End it with a core dump", SIGQUIT },
	{ "SIGSTOP", "Stop it", SIGSTOP },
	{ "SIGCONT", "Let it go on", SIGCONT },
	{ "SIGUSR1", "The program's own", SIGUSR1 },
	{ "SIGUSR2", "The program's own", SIGUSR2 },
};

static struct pane *focus_on_tasks(struct tui *tui)
{
	struct pane *pane = tui_current(tui);

	if (pane && pane_is(pane, ROW_GROUPS))
		return pane;
	pane = tui_find_pane(tui, row_kind_with(ROW_GROUPS, 0));
	if (pane)
		path_focus(tui, pane);
	else
		tui_say(tui, "This view has no tasks.");
	return pane;
}

static void offer_users(struct tui *tui)
{
	const struct snapshot *snapshot = tui->material.snapshot;
	const struct snapshot_table *table =
		snapshot ? &snapshot->tables[row_kind_with(ROW_GROUPS, 0)] : NULL;
	struct hash_index seen = { 0 };

	dialog_open(&tui->dialog, DIALOG_LIST, "Show the tasks of", TUI_USER);
	tui_offer(tui, TUI_USER, ALL_USERS, "", "Every user");
	for (size_t i = 0; table && i < table->row_count; i++)
		if (table->rows[i].key.user &&
		    hash_index_add(&seen, hash_text(0, table->rows[i].key.user)))
			tui_offer(tui, TUI_USER, table->rows[i].key.user, "", "");
	hash_index_free(&seen);
}

/* The selected process, or the one that the pane lies within. Its pid is 0 if there is none. */
static struct row_key find_process(const struct pane *pane)
{
	const struct frame_row *row =
		pane->selected == LINE_TOTAL ? NULL : pane_line(pane, pane->selected).row;

	if (row && pane_is(pane, ROW_HAS_PID) && !pane_is(pane, ROW_SAMPLED))
		return row->key;
	return (struct row_key){ .pid = pane->place.pid,
				 .tid = pane->place.tid,
				 .process_born = pane->place.born,
				 .comm = pane->place.process };
}

static void offer_signals(struct tui *tui, const struct pane *pane)
{
	struct row_key key = find_process(pane);
	char title[2 * TUI_TEXT_SIZE];

	if (tui->material.setup->replay || tui->source.past) {
		tui_say(tui, "Only a task of the present can be sent a signal.");
		return;
	}
	if (key.pid <= 0 || key.exited) {
		tui_say(tui, "Select a living process to send it a signal.");
		return;
	}
	tui->signal = (struct tui_request){ TUI_SIGNAL, .pid = key.pid, .born = key.process_born };
	snprintf(tui->signal.text, sizeof(tui->signal.text), "%s%.64s %d",
		 key.tid > 0 && key.tid != key.pid ? "the process of " : "", key.comm, key.pid);
	snprintf(title, sizeof(title), "Signal for %s", tui->signal.text);
	dialog_open(&tui->dialog, DIALOG_LIST, title, TUI_NOTHING);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		tui_offer(tui, TUI_SIGNAL, signals[i].name, text_internf("%d", signals[i].number),
			  signals[i].about);
}

bool task_keys_press(struct tui *tui, int key, struct tui_request *request)
{
	struct pane *pane = tui_current(tui);

	if (key != 't' && key != 'G' && key != 'u' && key != 'k' && key != 'M')
		return false;
	/* Only where no process is in sight does the key turn to the task pane's selection. */
	if (key == 'k' && pane &&
	    (tui->pane_count > tui->view_pane_count || pane_is(pane, ROW_OF_GPUS | ROW_HAS_PID))) {
		offer_signals(tui, pane);
		return true;
	}
	if (!(pane = focus_on_tasks(tui)))
		return true;
	if (key == 'u') {
		offer_users(tui);
	} else if (key == 'k') {
		offer_signals(tui, pane);
	} else if (key == 'M' && !pane_sort_by_name(pane, MEMORY_METRIC)) {
		*request = (struct tui_request){ TUI_ADD_METRIC, MEMORY_METRIC };
		pane->sorts_by_next = true;
	} else if (key != 'M') {
		pane->tree = key == 't' && !pane->tree;
		pane->group_by =
			key == 't' ? GROUP_BY_NOTHING : (pane->group_by + 1) % GROUP_BY_COUNT;
		pane_unselect(pane);
		pane_rederive(pane);
	}
	return true;
}

struct tui_request task_keys_take_choice(struct tui *tui, struct tui_request choice)
{
	struct pane *pane = tui_current(tui);
	char question[2 * TUI_TEXT_SIZE];

	if (choice.action == TUI_USER) {
		snprintf(pane->place.user, sizeof(pane->place.user), "%s",
			 text_equal(choice.text, ALL_USERS) ? "" : choice.text);
		pane_unselect(pane);
		pane_rederive(pane);
		return (struct tui_request){ 0 };
	}
	for (size_t i = 0; choice.action == TUI_SIGNAL && i < ARRAY_SIZE(signals); i++) {
		if (!text_equal(signals[i].name, choice.text))
			continue;
		tui->signal.number = (uint64_t)signals[i].number;
		snprintf(question, sizeof(question), "Send %s to %s? y sends it", signals[i].name,
			 tui->signal.text);
		dialog_open(&tui->dialog, DIALOG_QUESTION, question, TUI_NOTHING);
		return (struct tui_request){ 0 };
	}
	return choice;
}

struct tui_request task_keys_confirm(struct tui *tui, int key)
{
	dialog_close(&tui->dialog);
	if (key == 'y' || key == 'Y')
		return tui->signal;
	tui_say(tui, "No signal was sent.");
	return (struct tui_request){ 0 };
}
