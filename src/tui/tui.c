#include "tui/tui.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "tui/state.h"

struct tui *tui_new(const struct tui_options *options)
{
	struct tui *tui = xcalloc(1, sizeof(*tui));

	tui->material = (struct material){ .threads = options->threads,
					   .cmdlines = options->cmdlines,
					   .off_cpu = options->off_cpu,
					   .group_by = options->group_by,
					   .source_line = options->source_line };
	tui->starts_off_cpu = options->off_cpu;
	tui->speed = 1;
	return tui;
}

/* The baseline is a snapshot that was shown, and may still be. */
static void replace_snapshot(struct snapshot **slot, struct snapshot *snapshot,
			     const struct snapshot *still_used)
{
	if (*slot && *slot != still_used)
		snapshot_free(*slot);
	*slot = snapshot;
}

static void forget_snapshots(struct tui *tui)
{
	for (int i = 0; i < tui->pane_count; i++)
		pane_forget(tui->panes[i]);
	replace_snapshot(&tui->material.baseline, NULL, tui->material.snapshot);
	replace_snapshot(&tui->material.snapshot, NULL, NULL);
}

void tui_free(struct tui *tui)
{
	forget_snapshots(tui);
	for (int i = 0; i < tui->pane_count; i++)
		pane_free(tui->panes[i]);
	dialog_close(&tui->dialog);
	free(tui->view_name);
	free(tui);
}

struct pane *tui_current(const struct tui *tui)
{
	if (tui->pane_count > tui->view_pane_count + 1 &&
	    tui->panes[tui->pane_count - 2]->has_keys &&
	    !tui->panes[tui->pane_count - 1]->place.symbol)
		return tui->panes[tui->pane_count - 2];
	if (tui->pane_count > tui->view_pane_count)
		return tui->panes[tui->pane_count - 1];
	return tui->pane_count ? tui->panes[tui->focus] : NULL;
}

struct pane *tui_find_pane(const struct tui *tui, enum pane_kind kind)
{
	for (int i = 0; i < tui->view_pane_count; i++)
		if (tui->panes[i]->kind == kind)
			return tui->panes[i];
	return NULL;
}

static bool has_same_panes(const struct tui *tui, const struct query *query)
{
	if (query->pane_count != (size_t)tui->view_pane_count)
		return false;
	for (int i = 0; i < tui->view_pane_count; i++)
		if (tui->panes[i]->kind != query->panes[i].kind)
			return false;
	return true;
}

static int first_focus(const struct tui *tui)
{
	static const unsigned preferred[] = { ROW_HAS_STACK, ROW_OF_TASKS | ROW_MACHINE_WIDE,
					      ROW_GROUPS, ROW_SAMPLED, ROW_HAS_PID };

	for (size_t i = 0; i < ARRAY_SIZE(preferred); i++)
		for (int pane = 0; pane < tui->view_pane_count; pane++)
			if (pane_is(tui->panes[pane], preferred[i]))
				return pane;
	return 0;
}

/* A pane that the last view had too keeps its selection, filter and roll-up. */
static void replace_panes(struct tui *tui, const struct query *query)
{
	struct pane *old[PANE_KIND_COUNT] = { 0 };

	while (tui->pane_count > tui->view_pane_count)
		pane_free(tui->panes[--tui->pane_count]);
	for (int i = 0; i < tui->pane_count; i++)
		old[tui->panes[i]->kind] = tui->panes[i];
	for (size_t i = 0; i < query->pane_count; i++) {
		enum pane_kind kind = query->panes[i].kind;

		tui->panes[i] = old[kind] ? old[kind] : pane_new(&tui->material, kind, kind);
		if (!old[kind] && row_kind_is(kind, ROW_GROUPS))
			tui->panes[i]->group_by = tui->material.group_by;
		old[kind] = NULL;
	}
	for (int kind = 0; kind < PANE_KIND_COUNT; kind++)
		if (old[kind])
			pane_free(old[kind]);
	tui->pane_count = tui->view_pane_count = (int)query->pane_count;
	tui->focus = first_focus(tui);
}

void tui_use(struct tui *tui, const struct setup *setup)
{
	bool same_view =
		text_equal(tui->view_name, setup->view->name) && has_same_panes(tui, setup->query);

	forget_snapshots(tui);
	tui->material.setup = setup;
	if (!same_view) {
		/* --off-cpu gave its columns to the first view only. */
		tui->starts_off_cpu &= !tui->view_name;
		tui->material.off_cpu = tui->starts_off_cpu;
		replace_panes(tui, setup->query);
	}
	for (int i = 0; i < tui->pane_count; i++) {
		pane_bind(tui->panes[i], same_view);
		pane_rederive(tui->panes[i]);
	}
	free(tui->view_name);
	tui->view_name = xstrdup(setup->view->name);
}

void tui_show(struct tui *tui, struct snapshot *snapshot, const struct tui_source *source)
{
	struct material *material = &tui->material;
	bool replay = material->setup->replay || source->past;
	bool jumped = (replay || tui->source.past) && source->index != tui->shown_index + 1;
	bool passed = tui->source.passing;

	tui->source = *source;
	if (tui->paused && material->snapshot && !replay) {
		snapshot_free(snapshot);
		return;
	}
	tui->shown_index = source->index;
	replace_snapshot(&material->snapshot, snapshot, material->baseline);
	for (int i = 0; i < tui->pane_count; i++) {
		if (passed)
			pane_clear_samples(tui->panes[i]);
		if (jumped)
			pane_rederive(tui->panes[i]);
		else
			pane_advance(tui->panes[i]);
	}
}

void tui_set_source(struct tui *tui, const struct tui_source *source)
{
	tui->source = *source;
}

void tui_clear_samples(struct tui *tui)
{
	struct snapshot *snapshot = tui->material.snapshot;

	for (int i = 0; i < tui->pane_count; i++) {
		if (!pane_is(tui->panes[i], ROW_SAMPLED))
			continue;
		/* The interval on the screen has the old kind of samples too. */
		tui->material.snapshot = tui->material.setup->replay ? snapshot : NULL;
		pane_rederive(tui->panes[i]);
	}
	tui->material.snapshot = snapshot;
}

void tui_set_baseline(struct tui *tui, struct snapshot *snapshot)
{
	replace_snapshot(&tui->material.baseline, snapshot, tui->material.snapshot);
	for (int i = 0; i < tui->pane_count; i++)
		pane_rebase(tui->panes[i]);
}

/* The query's event that would lead sampling for this column, or -1 for the default. */
static int leading_event(const struct setup *setup, const struct query_column *column)
{
	for (size_t i = 0; i < column->event_count; i++) {
		const struct plan_event *event = setup_find_event(setup, column->events[i]);

		if (event && setup->plan->counters[event->counters[0]].class != PMU_BUILTIN)
			return (int)column->events[i];
	}
	return -1;
}

static void need_functions(const struct pane *pane, struct tui_needs *needs)
{
	needs->sampled = pane->query;
	if (pane->leader >= 0)
		needs->leader =
			leading_event(pane->material->setup, &pane->query->columns[pane->leader]);
	needs->pid = pane->place.pid;
	needs->tid = pane->place.tid;
	needs->cpus = pane->place.by_cpus ? &pane->place.cpus : NULL;
	needs->cgroup = pane->place.cgroup;
}

static bool shows_only_busiest(const struct pane *pane, int count)
{
	return pane->sort >= 0 &&
	       text_equal(pane->query->columns[pane->sort].look->name, "cpu_pct") &&
	       !pane->reverse && !pane->chosen && !pane->scroll && pane->body.height <= count &&
	       !pane->filter[0] && !pane->group_by && !pane->material->baseline;
}

struct tui_needs tui_needs(const struct tui *tui, int few)
{
	struct tui_needs needs = {
		.speed = tui->paused ? 0 : tui->speed,
		.few_threads = true,
		.idle_tasks = tui->idle_tasks,
		.cmdlines = tui->material.cmdlines,
		.leader = -1,
	};
	bool drilled = tui->pane_count > tui->view_pane_count;

	/* Panes further up the path stay measured, so that Esc finds them current. */
	for (int i = 0; i < tui->pane_count; i++) {
		const struct pane *pane = tui->panes[i];

		if (pane_is(pane, ROW_SAMPLED) && drilled && i < tui->view_pane_count)
			continue;
		if (pane_is(pane, ROW_SAMPLED))
			need_functions(pane, &needs);
		needs.kinds |= 1U << pane->kind;
		needs.threads |= pane->threads;
		if (pane->threads && pane_is(pane, ROW_GROUPS))
			needs.few_threads &=
				i < tui->view_pane_count && shows_only_busiest(pane, few);
		needs.idle_tasks |=
			pane->tree ||
			query_column_is_memory(tui->material.setup->query, pane->query,
					       pane_is(pane, ROW_OF_TASKS) ? pane->sort : -1);
		/* A task is found by any part of its command line. */
		needs.cmdlines |= pane->filter[0] && pane_is(pane, ROW_GROUPS);
	}
	needs.off_cpu = tui->material.off_cpu && needs.sampled;
	return needs;
}

void tui_offer(struct tui *tui, enum tui_action action, const char *name, const char *tag,
	       const char *about)
{
	const struct setup *setup = tui->material.setup;
	struct dialog *dialog = &tui->dialog;

	if ((action == TUI_VIEW && text_equal(name, setup->view->name)) ||
	    (action == TUI_PROFILE && text_equal(name, setup->profile->name)))
		dialog->selected = (int)dialog->entry_count;
	dialog_add_choice(dialog, &(struct entry){ name, tag, about, action });
}

void tui_say(struct tui *tui, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(tui->message, sizeof(tui->message), format, args);
	va_end(args);
	tui->message_is_complaint = false;
}

void tui_complain(struct tui *tui, const char *text)
{
	tui_say(tui, "%s", text);
	tui->message_is_complaint = true;
}

const char *tui_sort_name(const struct tui *tui, enum pane_kind kind)
{
	const struct pane *pane = tui_find_pane(tui, kind);

	return pane && pane->sort >= 0 ? pane->query->columns[pane->sort].look->name : NULL;
}
