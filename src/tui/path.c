#include "tui/path.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "tui/seeking.h"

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

static void narrow_to_group(struct place *place, enum group_by by, const struct row_key *key)
{
	if (by == GROUP_BY_PARENT)
		place->ppid = key->ppid;
	else
		snprintf(by == GROUP_BY_USER ? place->user : place->comm, TUI_TEXT_SIZE, "%s",
			 key->group);
}

/* Without a row it stands for all that `from` has. */
static void narrow(struct place *place, const struct pane *from, const struct frame_row *row)
{
	bool of_cgroup = row && pane_is(from, ROW_OF_TASKS | ROW_MACHINE_WIDE);

	*place = from->place;
	place->cgroup = xstrdup(of_cgroup ? row->key.cgroup : from->place.cgroup);
	place->symbol = place->object = NULL;
	snprintf(place->name, sizeof(place->name), "all");
	if (row)
		pane_row_name(from, row, place->name, sizeof(place->name));
	if (!row || of_cgroup)
		return;
	if (pane_is(from, ROW_OF_CPUS)) {
		narrow_to_cpus(place, from, &row->key);
	} else if (row->key.group) {
		narrow_to_group(place, from->group_by, &row->key);
	} else {
		place->pid = row->key.pid;
		place->born = row->key.process_born;
		snprintf(place->process, sizeof(place->process), "%s", row->key.comm);
		place->tid = from->threads ? row->key.tid : 0;
		snprintf(place->name, sizeof(place->name), "%s %d",
			 row_key_name(from->kind, &row->key),
			 place->tid > 0 ? place->tid : place->pid);
	}
}

static struct pane *open_below(struct tui *tui, struct pane *from, enum pane_kind kind,
			       const struct pane *like)
{
	bool whole = from->selected == LINE_TOTAL || pane_is(from, ROW_SAMPLED);
	struct pane *pane;

	if (!like || tui->pane_count - tui->view_pane_count == PATH_MAX_DEPTH)
		return NULL;
	pane_select(from, from->selected);
	pane = pane_new(&tui->material, kind, like->columns_kind);
	narrow(&pane->place, from, whole ? NULL : pane_line(from, from->selected).row);
	if (like->sort >= 0)
		pane->sort = like->sort;
	pane->cursor = like->cursor;
	pane_rederive(pane);
	return tui->panes[tui->pane_count++] = pane;
}

/* [idle] and its like are no task, and an exited task will never be sampled again. */
static bool leads_anywhere(struct tui *tui, const struct pane *pane)
{
	struct line line = pane_line(pane, pane->selected);

	if (!line.row || pane_is(pane, ROW_SAMPLED) ||
	    !(pane_is(pane, ROW_HAS_PID) || pane_is(pane, ROW_CORE)))
		return false;
	if (pane->selected == LINE_TOTAL || pane_is(pane, ROW_OF_CPUS))
		return true;
	if (!pane_is(pane, ROW_HAS_PID))
		return line.row->key.cgroup && line.row->key.cgroup[0] == '/';
	if (line.row->key.group)
		return line.row->key.group[0] != '[' &&
		       (pane->group_by != GROUP_BY_PARENT || line.row->key.ppid > 0);
	/* Its id may be of another pid namespace. */
	if (pane_is(pane, ROW_OF_GPUS) && text_equal(line.row->key.comm, ROW_UNKNOWN))
		return false;
	return line.row->key.pid > 0 && line.kind != LINE_LINGERING &&
	       (!line.row->key.exited || seeking_is_replaying(tui));
}

struct pane *path_find_flame(const struct tui *tui)
{
	struct pane *last =
		tui->pane_count > tui->view_pane_count + 1 ? tui->panes[tui->pane_count - 2] : NULL;

	return last && last->above_next ? last : NULL;
}

bool path_descend_to_functions(struct tui *tui)
{
	enum pane_kind functions = row_kind_with(ROW_SAMPLED, 0);
	struct pane *pane = tui_current(tui), *flame;
	const struct pane *like = pane;

	if (!(pane_is(pane, ROW_SAMPLED) ? tui->pane_count == tui->view_pane_count
					 : leads_anywhere(tui, pane)) ||
	    tui->pane_count - tui->view_pane_count + 2 > PATH_MAX_DEPTH)
		return false;
	if (seeking_is_replaying(tui) &&
	    (!tui->material.snapshot || !tui->material.snapshot->tables[functions].row_count)) {
		tui_say(tui, "No functions were sampled in this interval of the recording.");
		return false;
	}
	if (!pane_is(pane, ROW_CORE))
		like = tui_find_pane(tui, row_kind_with(ROW_GROUPS, 0))
			       ?: tui_find_pane(tui, row_kind_with(ROW_OF_CPUS, 0));
	if (!(flame = open_below(tui, pane, row_kind_with(ROW_HAS_STACK, 0), like)))
		return false;
	flame->above_next = true;
	return open_below(tui, pane, functions, like);
}

bool path_descend_to_lines(struct tui *tui)
{
	struct pane *from = tui_current(tui), *pane;
	const struct flame_node *node = from->flame.view.selected;
	const struct frame_row *row =
		from->selected == LINE_TOTAL ? NULL : pane_line(from, from->selected).row;
	const char *symbol = row ? row->key.symbol : NULL, *object = row ? row->key.object : NULL;

	/* Lines are kept under the function that holds the code, not under an inlined one. */
	while (node && node->kind == STACK_FRAME_INLINED && !from->flame.pivot)
		node = node->parent;
	if (pane_is(from, ROW_HAS_STACK)) {
		symbol = node && node->parent && !node->is_command ? node->symbol : NULL;
		object = symbol ? node->object : NULL;
	}
	if (!symbol || !pane_is(from, ROW_SAMPLED) || pane_is(from, ROW_HAS_LINE) ||
	    !(pane = open_below(tui, from, row_kind_with(ROW_HAS_LINE, 0), from)))
		return false;
	pane->place.symbol = xstrdup(symbol);
	pane->place.object = xstrdup(object);
	snprintf(pane->place.name, sizeof(pane->place.name), "%s", symbol);
	pane_rederive(pane);
	return true;
}

/* Without a row, any GPU's. */
static bool select_gpu_process(struct tui *tui, const struct frame_row *gpu)
{
	struct pane *pane = tui_find_pane(tui, row_kind_with(ROW_OF_GPUS | ROW_HAS_PID, 0));

	for (int i = 0; pane && i < pane->line_count; i++) {
		const struct frame_row *row = pane_line(pane, i).row;

		if (row && (!gpu || row->key.gpu == gpu->key.gpu)) {
			path_focus(tui, pane);
			pane_select(pane, i);
			return true;
		}
	}
	return false;
}

bool path_descend(struct tui *tui)
{
	struct pane *pane = tui_current(tui),
		    *tasks = tui_find_pane(tui, row_kind_with(ROW_GROUPS, 0));
	const struct frame_row *row =
		pane->selected == LINE_TOTAL ? NULL : pane_line(pane, pane->selected).row;

	if (pane_is(pane, ROW_OF_GPUS | ROW_OWN_SPAN))
		return select_gpu_process(tui, row);
	if (pane_is(pane, ROW_SAMPLED))
		return path_descend_to_lines(tui);
	if (!leads_anywhere(tui, pane))
		return false;
	if (row_kind_is(row_kinds[pane->kind].drills_to, ROW_GROUPS))
		return open_below(tui, pane, row_kinds[pane->kind].drills_to, tasks ? tasks : pane);
	if (row && pane_is(pane, ROW_GROUPS) &&
	    (row->key.group || (!pane->threads && row->thread_count > 1)))
		return open_below(tui, pane, pane->kind, pane);
	return path_descend_to_functions(tui);
}

bool path_ascend(struct tui *tui)
{
	if (tui->pane_count == tui->view_pane_count)
		return false;
	/* Waits are shown only in a flame graph, so they end with it. */
	if (path_find_flame(tui) && !pane_is(tui->panes[tui->focus], ROW_HAS_STACK)) {
		tui->material.off_cpu = tui->starts_off_cpu;
		tui->material.wait = WAIT_NONE;
	}
	for (int count = path_find_flame(tui) ? 2 : 1; count > 0; count--)
		pane_free(tui->panes[--tui->pane_count]);
	return true;
}

void path_focus(struct tui *tui, const struct pane *pane)
{
	while (path_ascend(tui))
		continue;
	for (int i = 0; i < tui->view_pane_count; i++)
		if (tui->panes[i] == pane)
			tui->focus = i;
}

static const char *title_of(const struct pane *pane)
{
	static const char *const rollups[] = {
		[ROLLUP_CORE] = "Cores",
		[ROLLUP_PACKAGE] = "Packages",
		[ROLLUP_NODE] = "NUMA nodes",
		[ROLLUP_KIND] = "Core kinds",
	};
	static const char *const groups[] = { [GROUP_BY_COMM] = "Programs",
					      [GROUP_BY_USER] = "Users",
					      [GROUP_BY_PARENT] = "Parents" };

	if (pane->rollup || pane->group_by)
		return pane->rollup ? rollups[pane->rollup] : groups[pane->group_by];
	if (pane_is(pane, ROW_HAS_STACK))
		return pane->material->off_cpu ? "Off-CPU flame graph" : "Flame graph";
	return pane->threads ? "Threads" : row_kinds[pane->kind].title;
}

char *path_describe(const struct tui *tui, const struct pane *pane, char *out, size_t size)
{
	bool drilled = pane == tui_current(tui) && tui->pane_count > tui->view_pane_count;

	snprintf(out, size, "%s", title_of(drilled ? tui->panes[tui->focus] : pane));
	for (int i = tui->view_pane_count; drilled && i <= tui->pane_count; i++) {
		size_t used = strlen(out);

		if (i == tui->pane_count || !tui->panes[i]->above_next)
			snprintf(out + used, size - used, " › %s",
				 i < tui->pane_count ? tui->panes[i]->place.name : title_of(pane));
	}
	return out;
}
