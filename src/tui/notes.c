#include "tui/notes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

static bool is_optional(const struct tui *tui, const struct pane *pane)
{
	return view_find_pane(tui->material.setup->view, pane->columns_kind)->optional;
}

bool notes_pane_is_shown(const struct tui *tui, const struct pane *pane)
{
	const struct pane *gpus = tui_find_pane(tui, PANE_GPU);

	if (pane == tui_current(tui))
		return true;
	if (tui->pane_count > tui->view_pane_count)
		return pane->kind == PANE_CPU;
	/* Without a GPU, the one line of the GPUs' pane says it all. */
	if ((pane->kind == PANE_ENGINE || pane->kind == PANE_GPU_TASK) && gpus && gpus->frame &&
	    !gpus->frame->panes[0].row_count && !is_optional(tui, gpus))
		return false;
	return pane->line_count || !is_optional(tui, pane);
}

static const char *first_note_about(const struct snapshot *snapshot, enum pane_kind kind)
{
	for (size_t i = 0; i < snapshot->note_count; i++)
		if (snapshot->notes[i].kind == (int)kind)
			return snapshot->notes[i].text;
	return NULL;
}

const char *notes_excuse(const struct tui *tui, const struct pane *pane)
{
	const struct material *material = &tui->material;
	const char *note;

	if (!material->snapshot)
		return tui->source.ended ? "The recording has no more intervals." : "Measuring…";
	if (pane->filter[0])
		return pane->kind == PANE_TASK && !tui->idle_tasks
			       ? "No task that ran matches. Esc clears the filter; i adds idle "
				 "tasks."
			       : "Nothing matches. Esc clears the filter.";
	note = first_note_about(material->snapshot, pane->kind);
	if (note)
		return note;
	if (pane->kind == PANE_FUNCTION && tui->paused && !material->setup->replay)
		return "Paused: Z resumes, and shows the samples.";
	if (pane->kind == PANE_FUNCTION)
		return "No samples in this interval.";
	return pane_is_list(pane) ? "Nothing ran here in this interval." : "Nothing to show.";
}

static void add(struct notes *notes, const char *text, unsigned ink)
{
	for (size_t i = 0; i < notes->count; i++)
		if (strcmp(notes->items[i].text, text) == 0)
			return;
	*ARRAY_PUSH(notes->items, notes->count) = (struct note){ text, ink };
}

/* A note is left out if it is about a hidden pane, or stands in an empty one already. */
static bool belongs_below(const struct tui *tui, const struct snapshot_note *note)
{
	bool wanted = note->kind < 0;

	for (int i = 0; i < tui->pane_count; i++) {
		const struct pane *pane = tui->panes[i];
		bool of_tasks = note->kind == PANE_TASK && pane->kind == PANE_CGROUP;

		if (!notes_pane_is_shown(tui, pane) || ((int)pane->kind != note->kind && !of_tasks))
			continue;
		if (!pane->line_count && notes_excuse(tui, pane) == note->text)
			return false;
		wanted = true;
	}
	return wanted;
}

static bool lists_label(const char *labels, const char *label)
{
	size_t length = strlen(label);

	for (const char *at = labels; length && (at = strstr(at, label)); at++)
		if ((at == labels || at[-1] == ' ') && (!at[length] || at[length] == ','))
			return true;
	return false;
}

/* One note names all the columns, of any pane, that share a reason. */
static void add_reason(struct notes *notes, const struct tui *tui, const struct pane_column *like)
{
	const char *labels = "";

	for (int i = 0; i < tui->pane_count; i++) {
		const struct pane *pane = tui->panes[i];

		for (int c = 0; c < pane->column_count && notes_pane_is_shown(tui, pane); c++) {
			const char *label = pane->query->columns[c].label;

			if (pane->columns[c].reason == like->reason &&
			    pane->columns[c].left_out == like->left_out &&
			    !lists_label(labels, label))
				labels = arena_printf(&notes->arena, "%s%s%s", labels,
						      *labels ? ", " : "", label);
		}
	}
	add(notes,
	    arena_printf(&notes->arena, "%s%s: %s", like->left_out ? "No " : "", labels,
			 like->reason),
	    like->left_out ? INK_DIM : INK_WARN);
}

static void add_reasons(struct notes *notes, const struct tui *tui, bool left_out)
{
	for (int i = 0; i < tui->pane_count; i++) {
		const struct pane *pane = tui->panes[i];

		for (int c = 0; c < pane->column_count && notes_pane_is_shown(tui, pane); c++)
			if (pane->columns[c].reason && pane->columns[c].left_out == left_out)
				add_reason(notes, tui, &pane->columns[c]);
	}
}

struct notes notes_gather(const struct tui *tui)
{
	const struct snapshot *snapshot = tui->material.snapshot;
	struct notes notes = { 0 };

	if (!snapshot)
		return notes;
	for (size_t i = 0; i < snapshot->note_count; i++)
		if (belongs_below(tui, &snapshot->notes[i]))
			add(&notes, snapshot->notes[i].text, INK_WARN);
	add_reasons(&notes, tui, false);
	add_reasons(&notes, tui, true);
	return notes;
}

void notes_release(struct notes *notes)
{
	free(notes->items);
	arena_free(&notes->arena);
}
