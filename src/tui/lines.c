#include "tui/lines.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/hash.h"

#define CLOCK_TICK_NS 10000000
#define LINGER_NS INT64_C(3000000000)

/* What the kernel keeps of a name. */
#define COMM_BYTES 15

bool pane_is_list(const struct pane *pane)
{
	return !pane_is(pane, ROW_OWN_SPAN);
}

bool pane_has_total(const struct pane *pane)
{
	if (!pane->frame)
		return false;
	if (pane_is(pane, ROW_CORE))
		return pane->frame->panes[0].row_count > 0;
	return pane_is(pane, ROW_PARTS_ADD_UP) && pane->frame->panes[0].row_count > 1;
}

struct line pane_line(const struct pane *pane, int index)
{
	if (index == LINE_TOTAL && pane_has_total(pane))
		return (struct line){ &pane->frame->panes[0].total };
	return index >= 0 && index < pane->line_count ? pane->lines[index] : (struct line){ 0 };
}

bool pane_row_is_nobody(const struct pane *pane, const struct frame_row *row)
{
	return pane_is(pane, ROW_GROUPS) &&
	       (row->key.group ? row->key.group[0] == '[' : row->key.pid <= 0);
}

char *pane_row_name(const struct pane *pane, const struct frame_row *row, char *out, size_t size)
{
	const struct row_key *key = &row->key;

	if (pane->frame && row == &pane->frame->panes[0].total)
		snprintf(out, size, "all");
	else if (pane_is(pane, ROW_OF_CPUS) && !key->place)
		snprintf(out, size, "CPU %d", key->cpu);
	else if (key->pmu && key->package >= 0)
		snprintf(out, size, "%s, package %d", row_key_name(pane->kind, key), key->package);
	else if (key->device && !key->engine && !pane_is(pane, ROW_HAS_PID))
		snprintf(out, size, "%s %s", key->driver ? key->driver : "", key->device);
	else if (key->file && pane_is(pane, ROW_HAS_LINE))
		snprintf(out, size, "%s:%d", basename(key->file), key->line);
	else
		snprintf(out, size, pane_is(pane, ROW_HAS_LINE) ? "[no line] %s" : "%s",
			 row_key_name(pane->kind, key));
	return out;
}

static void *copy_array(struct arena *arena, const void *items, size_t count, size_t size)
{
	return count ? memcpy(arena_alloc(arena, count, size), items, count * size) : NULL;
}

static struct kept_row *keep_key(const struct row_key *key)
{
	struct kept_row *kept = xcalloc(1, sizeof(*kept));

	kept->row.key = *key;
	row_key_keep(&kept->row.key, &kept->arena, NULL);
	return kept;
}

static struct kept_row *keep_row(const struct pane *pane, const struct frame_row *row)
{
	struct kept_row *kept = keep_key(&row->key);
	struct row_key key = kept->row.key;

	kept->row = *row;
	kept->row.key = key;
	kept->row.values =
		copy_array(&kept->arena, row->values, pane->column_count, sizeof(*row->values));
	kept->row.counts =
		copy_array(&kept->arena, row->counts, pane->material->setup->plan->counter_count,
			   sizeof(*row->counts));
	kept->time_ns = pane->frame->time_ns;
	return kept;
}

static void free_kept(struct kept_row *kept)
{
	if (kept)
		arena_free(&kept->arena);
	free(kept);
}

static bool is_chosen(const struct pane *pane, const struct frame_row *row)
{
	return pane->chosen && row_key_same(pane->kind, &pane->chosen->row.key, &row->key);
}

static void expire_lingering(struct pane *pane)
{
	const struct snapshot *snapshot = pane->material->snapshot;
	int64_t span_ns =
		MAX(LINGER_NS, (int64_t)snapshot->interval_ns) + snapshot->interval_ns / 2;
	int count = 0;

	for (int i = 0; i < pane->lingering_count; i++) {
		struct kept_row *kept = pane->lingering[i];

		if (llabs(snapshot->time_ns - kept->time_ns) < span_ns ||
		    is_chosen(pane, &kept->row))
			pane->lingering[count++] = kept;
		else
			free_kept(kept);
	}
	pane->lingering_count = count;
}

static bool ranks_before(const struct pane *pane, const struct frame_row *a,
			 const struct frame_row *b)
{
	const struct value *first, *second;

	if (b->key.pid == ROW_PID_IDLE)
		return true;
	if (pane->sort < 0)
		return (row_key_compare(pane->kind, &a->key, &b->key) < 0) != pane->reverse;
	first = &a->values[pane->sort];
	second = &b->values[pane->sort];
	if (!value_has_number(first) || !value_has_number(second))
		return value_has_number(first);
	return pane->reverse ? first->number < second->number : first->number > second->number;
}

/* The place that a newly exited task may take: a free one, or that of a lower rank. */
static struct kept_row **place_for(struct pane *pane, const struct frame_row *row)
{
	struct kept_row **last = NULL;

	if (pane->lingering_count < PANE_MAX_LINGERING) {
		pane->lingering[pane->lingering_count] = NULL;
		return &pane->lingering[pane->lingering_count++];
	}
	for (int i = 0; i < PANE_MAX_LINGERING; i++) {
		const struct frame_row *kept = &pane->lingering[i]->row;

		if (!is_chosen(pane, kept) && (!last || ranks_before(pane, &(*last)->row, kept)))
			last = &pane->lingering[i];
	}
	return last && (is_chosen(pane, row) || ranks_before(pane, row, &(*last)->row)) ? last
											: NULL;
}

void lines_keep_exited(struct pane *pane)
{
	if (!pane_is(pane, ROW_GROUPS) || pane->group_by || !pane->frame)
		return;
	expire_lingering(pane);
	for (int i = 0; i < pane->line_count; i++) {
		struct line line = pane->lines[i];
		struct kept_row **place;

		if (line.kind != LINE_MEASURED || !line.row->key.exited)
			continue;
		place = place_for(pane, line.row);
		if (place) {
			free_kept(*place);
			*place = keep_row(pane, line.row);
		}
	}
}

void lines_forget(struct pane *pane)
{
	while (pane->lingering_count)
		free_kept(pane->lingering[--pane->lingering_count]);
	pane->line_count = 0;
}

static bool passes_filter(const struct pane *pane, const struct frame_row *row)
{
	const struct row_key *key = &row->key;
	char name[TUI_TEXT_SIZE], ids[ROW_ID_SIZE] = "";
	const char *texts[] = { name, ids, key->object, key->symbol, key->cmdline };

	if (!pane->filter[0] || pane_is(pane, ROW_HAS_STACK))
		return true;
	pane_row_name(pane, row, name, sizeof(name));
	/* Until its command line is known, a name that was cut may be the start of the one typed.
	 */
	if (!key->cmdline && key->comm && strlen(key->comm) == COMM_BYTES &&
	    !strncasecmp(key->comm, pane->filter, COMM_BYTES))
		return true;
	if (key->pid > 0 && pane_is(pane, ROW_HAS_PID))
		snprintf(ids, sizeof(ids), "%d %d", key->pid, key->tid > 0 ? key->tid : key->pid);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (texts[i] && strcasestr(texts[i], pane->filter))
			return true;
	return false;
}

static void insert_line(struct pane *pane, int index, struct line line)
{
	memmove(&pane->lines[index + 1], &pane->lines[index],
		(pane->line_count++ - index) * sizeof(line));
	pane->lines[index] = line;
}

static void insert_lingering(struct pane *pane, const struct frame_row *row)
{
	for (int i = pane->line_count - 1; i >= 0; i--) {
		const struct frame_row *other = pane->lines[i].row;

		if (other->key.pid == row->key.pid &&
		    row_key_same(pane->kind, &other->key, &row->key))
			return;
	}
	/* Its values are not part of this interval's total, so it stays below those that are. */
	insert_line(pane, pane->line_count, (struct line){ row, LINE_LINGERING });
}

/* The line of the process's parent, or for a thread that of its leader; or -1. */
static int find_parent(const struct pane *pane, struct hash_index *leaders,
		       const struct row_key *key)
{
	int pid = key->tid > 0 && key->tid != key->pid ? key->pid : key->ppid;
	struct hash_probe probe = hash_index_probe(leaders, hash_word(0, (uint64_t)pid));

	while (pid > 0 && hash_probe_next(&probe)) {
		const struct row_key *parent = &pane->lines[probe.item].row->key;

		if (parent->pid == pid && parent->process_born <= key->process_born + CLOCK_TICK_NS)
			return (int)probe.item;
	}
	return -1;
}

/* Children follow their parent, in the pane's order. */
static void arrange_tree(struct pane *pane)
{
	struct link {
		int parent, child, next;
		bool placed;
	} *links = xcalloc(pane->line_count, sizeof(*links));
	struct line *ordered = xcalloc(pane->line_count, sizeof(*ordered));
	struct hash_index leaders = { 0 };
	int count = 0;

	for (int i = 0; i < pane->line_count; i++) {
		const struct row_key *key = &pane->lines[i].row->key;
		struct hash_probe probe =
			hash_index_probe(&leaders, hash_word(0, (uint64_t)key->pid));

		while (hash_probe_next(&probe))
			continue;
		if (key->tid <= 0 || key->tid == key->pid)
			hash_probe_insert(&probe, (size_t)i);
		links[i] = (struct link){ -1, -1, -1 };
	}
	for (int i = pane->line_count - 1; i >= 0; i--) {
		int parent = links[i].parent =
			find_parent(pane, &leaders, &pane->lines[i].row->key);

		if (parent >= 0) {
			links[i].next = links[parent].child;
			links[parent].child = i;
		}
	}
	for (int root = 0; root < pane->line_count; root++) {
		for (int at = links[root].parent < 0 ? root : -1, depth = 0; at >= 0;) {
			links[at].placed = true;
			ordered[count++] = (struct line){ pane->lines[at].row, .depth = depth };
			depth++;
			for (int child = links[at].child;
			     child < 0 && at >= 0 && (depth--, links[at].next < 0);)
				at = links[at].parent;
			at = at < 0 ? -1
			     : links[at].child >= 0 && !links[links[at].child].placed
				     ? links[at].child
				     : links[at].next;
		}
	}
	/* A reused pid can make a circle, which no root leads to. */
	for (int i = 0; i < pane->line_count; i++)
		if (!links[i].placed)
			ordered[count++] = pane->lines[i];
	memcpy(pane->lines, ordered, (size_t)count * sizeof(*ordered));
	hash_index_free(&leaders);
	free(ordered);
	free(links);
}

/* Where the selection rests: Enter there leads to something that still runs. */
static int first_living(const struct pane *pane)
{
	for (int i = 0; i < pane->line_count && i <= PANE_MAX_LINGERING + 1; i++) {
		const struct frame_row *row = pane->lines[i].row;

		if (!row->key.exited && !pane_row_is_nobody(pane, row))
			return i;
	}
	return 0;
}

/* Between processes and threads, the selection goes to the first row of the same process. */
static void find_selection(struct pane *pane)
{
	const struct frame_row *chosen = pane->chosen ? &pane->chosen->row : NULL;
	bool by_pid = chosen && pane_is(pane, ROW_GROUPS) && chosen->key.pid > 0 &&
		      (chosen->key.tid > 0) != pane->threads;

	if (!chosen) {
		if (pane->selected != LINE_TOTAL || !pane_has_total(pane))
			pane->selected = first_living(pane);
		return;
	}
	for (int i = 0; i < pane->line_count; i++) {
		const struct frame_row *row = pane->lines[i].row;

		if (row->key.pid == chosen->key.pid && (by_pid || is_chosen(pane, row))) {
			pane_select(pane, i);
			return;
		}
	}
	if (by_pid || !pane_is_list(pane) || !passes_filter(pane, chosen)) {
		pane_unselect(pane);
		return;
	}
	pane->selected = MIN(pane->selected, pane->line_count);
	insert_line(pane, pane->selected, (struct line){ chosen, LINE_HELD });
}

void lines_build(struct pane *pane)
{
	const struct frame_pane *table = &pane->frame->panes[0];

	pane->lines = xreallocarray(pane->lines, table->row_count + PANE_MAX_LINGERING + 1,
				    sizeof(*pane->lines));
	pane->line_count = 0;
	for (size_t i = 0; i < table->row_count; i++)
		if (passes_filter(pane, &table->rows[i]))
			pane->lines[pane->line_count++] = (struct line){ &table->rows[i] };
	if (pane->tree)
		arrange_tree(pane);
	for (int i = pane->lingering_count - 1; i >= 0; i--)
		if (passes_filter(pane, &pane->lingering[i]->row))
			insert_lingering(pane, &pane->lingering[i]->row);
	find_selection(pane);
}

/* A held line lives in `chosen`, so it leaves when the selection does. Returns where it was. */
static int release_choice(struct pane *pane)
{
	int held = pane_line(pane, pane->selected).kind == LINE_HELD ? pane->selected : INT32_MAX;

	if (held < pane->line_count)
		memmove(&pane->lines[held], &pane->lines[held + 1],
			(--pane->line_count - held) * sizeof(*pane->lines));
	free_kept(pane->chosen);
	pane->chosen = NULL;
	return held;
}

void pane_select(struct pane *pane, int index)
{
	index = MAX(MIN(index, pane->line_count - 1), pane_has_total(pane) ? LINE_TOTAL : 0);
	if (pane_line(pane, index).kind == LINE_HELD)
		return;
	if (release_choice(pane) < index)
		index--;
	pane->selected = index;
	if (index != LINE_TOTAL && index < pane->line_count)
		pane->chosen = keep_key(&pane->lines[index].row->key);
}

void pane_unselect(struct pane *pane)
{
	release_choice(pane);
	pane->selected = first_living(pane);
}
