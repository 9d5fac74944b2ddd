#include "tui/path.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

static void narrow_to_cpus(struct place *place, const struct pane *from, const struct row_key *key)
{
	const struct machine *machine = from->material->setup->machine;
	char name[ROLLUP_PLACE_SIZE];

	place->by_cpus = true;
	if (!key->place)
		cpuset_add(&place->cpus, key->cpu);
	for (size_t i = 0; key->place && i < machine->cpu_count; i++)
		if (text_equal(key->place,
			       rollup_place(machine, from->rollup, machine->cpus[i].cpu, name)))
			cpuset_add(&place->cpus, machine->cpus[i].cpu);
}

static void narrow(struct place *place, const struct pane *from, const struct frame_row *row)
{
	const struct row_key *key = &row->key;
	bool is_total = from->selected == LINE_TOTAL;

	*place = from->place;
	place->cgroup =
		xstrdup(from->kind == PANE_CGROUP && !is_total ? key->cgroup : from->place.cgroup);
	pane_row_name(from, row, place->name, sizeof(place->name));
	if (is_total || from->kind == PANE_CGROUP)
		return;
	if (from->kind == PANE_CPU) {
		narrow_to_cpus(place, from, key);
		return;
	}
	place->pid = key->pid;
	place->tid = from->threads ? key->tid : 0;
	snprintf(place->name, sizeof(place->name), "%s %d", row_key_name(from->kind, key),
		 place->tid > 0 ? place->tid : place->pid);
}

static bool open_below(struct tui *tui, enum pane_kind kind, const struct pane *like)
{
	struct pane *from = tui_current(tui), *pane;

	if (!like || tui->pane_count - tui->view_pane_count == PATH_MAX_DEPTH)
		return false;
	pane_select(from, from->selected);
	pane = pane_new(&tui->material, kind, like->columns_kind);
	narrow(&pane->place, from, pane_line(from, from->selected).row);
	if (like->sort >= 0)
		pane->sort = like->sort;
	pane->cursor = like->cursor;
	pane_rederive(pane);
	tui->panes[tui->pane_count++] = pane;
	return true;
}

/* [idle] and its like are no task, and an exited task will never be sampled again. */
static bool leads_anywhere(const struct pane *pane)
{
	struct line line = pane_line(pane, pane->selected);
	bool of_tasks = pane->kind == PANE_TASK || pane->kind == PANE_GPU_TASK;

	if (!line.row || pane->kind == PANE_FUNCTION ||
	    (!of_tasks && !row_kind_is(pane->kind, ROW_CORE)))
		return false;
	if (pane->selected == LINE_TOTAL || pane->kind == PANE_CPU)
		return true;
	if (pane->kind == PANE_CGROUP)
		return line.row->key.cgroup && line.row->key.cgroup[0] == '/';
	return line.row->key.pid > 0 && line.kind != LINE_LINGERING &&
	       (!line.row->key.exited || pane->material->setup->replay);
}

bool path_descend_to_functions(struct tui *tui)
{
	const struct pane *pane = tui_current(tui), *like = pane;
	const struct material *material = &tui->material;

	if (!leads_anywhere(pane))
		return false;
	if (material->setup->replay && !material->snapshot->tables[PANE_FUNCTION].row_count) {
		tui_say(tui, "No functions were sampled in this interval of the recording.");
		return false;
	}
	if (pane->kind == PANE_GPU_TASK)
		like = tui_find_pane(tui, PANE_TASK) ? tui_find_pane(tui, PANE_TASK)
						     : tui_find_pane(tui, PANE_CPU);
	return open_below(tui, PANE_FUNCTION, like);
}

static bool focus_on(struct tui *tui, enum pane_kind kind)
{
	for (int i = 0; i < tui->view_pane_count; i++) {
		if (tui->panes[i]->kind == kind && tui->panes[i]->line_count) {
			tui->focus = i;
			return true;
		}
	}
	return false;
}

bool path_descend(struct tui *tui)
{
	const struct pane *pane = tui_current(tui), *tasks = tui_find_pane(tui, PANE_TASK);

	if (pane->kind == PANE_GPU || pane->kind == PANE_ENGINE)
		return focus_on(tui, PANE_GPU_TASK);
	if (!leads_anywhere(pane))
		return false;
	if (pane->kind == PANE_CPU || pane->kind == PANE_CGROUP)
		return open_below(tui, PANE_TASK, tasks ? tasks : pane);
	if (pane->kind == PANE_TASK && !pane->threads && pane->selected != LINE_TOTAL &&
	    pane_line(pane, pane->selected).row->thread_count > 1)
		return open_below(tui, PANE_TASK, pane);
	return path_descend_to_functions(tui);
}

bool path_ascend(struct tui *tui)
{
	if (tui->pane_count == tui->view_pane_count)
		return false;
	pane_free(tui->panes[--tui->pane_count]);
	return true;
}

static const char *title_of(const struct pane *pane)
{
	static const char *const titles[PANE_KIND_COUNT] = {
		[PANE_CPU] = "CPUs",	       [PANE_TASK] = "Processes",
		[PANE_CGROUP] = "Cgroups",     [PANE_FUNCTION] = "Functions",
		[PANE_UNCORE] = "Uncore",      [PANE_GPU] = "GPUs",
		[PANE_ENGINE] = "GPU engines", [PANE_GPU_TASK] = "GPU processes",
	};
	static const char *const rollups[] = {
		[ROLLUP_CORE] = "Cores",
		[ROLLUP_PACKAGE] = "Packages",
		[ROLLUP_NODE] = "NUMA nodes",
		[ROLLUP_KIND] = "Core kinds",
	};

	if (pane->rollup)
		return rollups[pane->rollup];
	return pane->threads ? "Threads" : titles[pane->kind];
}

char *path_describe(const struct tui *tui, const struct pane *pane, char *out, size_t size)
{
	bool drilled = pane == tui_current(tui) && tui->pane_count > tui->view_pane_count;

	snprintf(out, size, "%s", title_of(drilled ? tui->panes[tui->focus] : pane));
	for (int i = tui->view_pane_count; drilled && i <= tui->pane_count; i++) {
		size_t used = strlen(out);

		snprintf(out + used, size - used, " › %s",
			 i < tui->pane_count ? tui->panes[i]->place.name : title_of(pane));
	}
	return out;
}
