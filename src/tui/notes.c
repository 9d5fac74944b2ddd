#include "tui/notes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "tui/path.h"
#include "tui/stacks.h"

/* More would push the reason off a line. */
#define BRIEF_LABELS 3

static bool is_optional(const struct tui *tui, const struct pane *pane)
{
	return view_find_pane(tui->material.setup->view, pane->columns_kind)->optional;
}

bool notes_pane_is_shown(const struct tui *tui, const struct pane *pane)
{
	const struct pane *gpus = tui_find_pane(tui, row_kind_with(ROW_OF_GPUS, 0)),
			  *flame = path_find_flame(tui);

	if (pane == tui_current(tui))
		return true;
	if (flame && (flame->has_keys || stacks_are_sampled(flame)))
		return pane == flame;
	if (tui->pane_count > tui->view_pane_count)
		return pane_is(pane, ROW_OF_CPUS);
	/* Without a GPU, the one line of the GPUs' pane says it all. */
	if (pane_is(pane, ROW_OF_GPUS) && pane != gpus && gpus && gpus->frame &&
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

static bool has_exited(const struct snapshot *snapshot, int pid)
{
	const struct snapshot_table *tasks = &snapshot->tables[row_kind_with(ROW_GROUPS, 0)];

	for (size_t i = 0; i < tasks->row_count; i++)
		if (tasks->rows[i].key.pid == pid && tasks->rows[i].key.process_exited)
			return true;
	return false;
}

const char *notes_excuse(const struct tui *tui, const struct pane *pane)
{
	const struct material *material = &tui->material;
	const char *note;

	if (!material->snapshot)
		return tui->source.ended ? "The recording has no more intervals." : "Measuring…";
	if (pane->filter[0] && !pane_is(pane, ROW_HAS_STACK))
		return pane_is(pane, ROW_GROUPS) && !tui->idle_tasks
			       ? "No task that ran matches. Esc clears the filter; i adds idle "
				 "tasks."
			       : "Nothing matches. Esc clears the filter.";
	note = first_note_about(material->snapshot, pane_is(pane, ROW_SAMPLED)
							    ? row_kinds[pane->kind].table
							    : pane->kind);
	if (pane_is(pane, ROW_SAMPLED) && pane->place.pid > 0 &&
	    tui->pane_count > tui->view_pane_count &&
	    has_exited(material->snapshot, pane->place.pid))
		return "The task has exited, so there is nothing more to sample.";
	if (note)
		return note;
	if (pane_is(pane, ROW_HAS_STACK) && pane->line_count)
		return "No stack has any of this. < and > choose another width; Esc goes back.";
	if (pane_is(pane, ROW_SAMPLED) && !material->off_cpu && pane->leader < 0 &&
	    !material->setup->replay && !tui->paused)
		return "No samples in this interval. If it is waiting, o shows where.";
	if (pane_is(pane, ROW_SAMPLED) && tui->paused && !material->setup->replay)
		return "Paused: Z resumes, and shows the samples.";
	if (pane_is(pane, ROW_SAMPLED))
		return pane->leader < 0 ? "No samples in this interval."
					: "No samples in this interval. L on another column leads "
					  "with that.";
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
		if (!notes_pane_is_shown(tui, pane) ||
		    ((int)pane->kind != note->kind &&
		     (int)row_kinds[pane->kind].table != note->kind))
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

/* A pane without a device says so itself, and its columns need no note. */
static int columns_to_note(const struct tui *tui, const struct pane *pane)
{
	bool is_empty = (!pane->line_count && !pane_is_list(pane)) || pane_is(pane, ROW_HAS_STACK);

	return notes_pane_is_shown(tui, pane) && !is_empty ? pane->column_count : 0;
}

static bool same_note(const struct pane_column *a, const struct pane_column *b)
{
	return a->reason == b->reason && a->left_out == b->left_out;
}

/* The headings of all the columns, of any pane, that share a reason. NULL unless it is the first.
 */
static const char *list_labels(struct notes *notes, const struct tui *tui,
			       const struct pane_column *like)
{
	const char *labels = "", *few = NULL;
	int count = 0;

	for (int i = 0; i < tui->pane_count; i++) {
		const struct pane *pane = tui->panes[i];

		for (int c = 0; c < columns_to_note(tui, pane); c++) {
			const char *label = pane->query->columns[c].label;

			if (!same_note(&pane->columns[c], like) || lists_label(labels, label))
				continue;
			if (!count && &pane->columns[c] != like)
				return NULL;
			labels = arena_printf(&notes->arena, "%s%s%s", labels, count ? ", " : "",
					      label);
			if (++count == BRIEF_LABELS - 1)
				few = labels;
		}
	}
	if (notes->brief && count > BRIEF_LABELS)
		return arena_printf(&notes->arena, "%s, %d more", few, count - BRIEF_LABELS + 1);
	return labels;
}

/* A view serves every processor, so some of its metrics are not even known to this profile. */
static bool is_for_another_processor(const struct pane *pane, int column)
{
	const struct view_column *look = pane->query->columns[column].look;

	return look->source == COLUMN_METRIC &&
	       !profile_find_metric(pane->material->setup->profile, look->text) &&
	       pane_next_column(pane, 0, 1) > 0;
}

static void add_reasons(struct notes *notes, const struct tui *tui, bool left_out)
{
	for (int i = 0; i < tui->pane_count; i++) {
		for (int c = 0; c < columns_to_note(tui, tui->panes[i]); c++) {
			const struct pane_column *column = &tui->panes[i]->columns[c];
			const char *labels;

			/* A task's waits and memory are not missing from its functions. */
			if (notes->brief && left_out &&
			    tui->panes[i]->kind != tui->panes[i]->columns_kind &&
			    pane_is(tui->panes[i], ROW_SAMPLED) &&
			    tui->panes[i]->query->columns[c].formula)
				continue;
			if (!column->reason || column->left_out != left_out ||
			    (notes->brief && is_for_another_processor(tui->panes[i], c)))
				continue;
			labels = list_labels(notes, tui, column);
			if (labels)
				add(notes,
				    arena_printf(&notes->arena, "%s%s: %s", left_out ? "No " : "",
						 labels, column->reason),
				    left_out ? INK_DIM : INK_WARN);
		}
	}
}

struct notes notes_gather(const struct tui *tui, bool brief)
{
	const struct snapshot *snapshot = tui->material.snapshot;
	struct notes notes = { .brief = brief };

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
