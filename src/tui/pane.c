#include "tui/pane.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "tui/lines.h"

/* How many of the first lines get a history, and are searched for peaks and reasons. */
#define WATCHED_LINES 64

struct pane *pane_new(const struct material *material, enum pane_kind kind,
		      enum pane_kind columns_kind)
{
	struct pane *pane = xcalloc(1, sizeof(*pane));

	pane->material = material;
	pane->kind = kind;
	pane->columns_kind = columns_kind;
	pane_bind(pane, false);
	return pane;
}

static void drop_frame(struct frame **frame)
{
	frame_free(*frame);
	*frame = NULL;
}

void pane_forget(struct pane *pane)
{
	drop_frame(&pane->frame);
	drop_frame(&pane->baseline);
	lines_forget(pane);
	history_clear(&pane->history);
}

void pane_free(struct pane *pane)
{
	pane_forget(pane);
	pane_unselect(pane);
	free(pane->lines);
	free(pane->columns);
	free(pane->slots.items);
	free(pane->place.cgroup);
	free(pane);
}

bool pane_is_list(const struct pane *pane)
{
	return pane->kind == PANE_TASK || pane->kind == PANE_CGROUP ||
	       pane->kind == PANE_FUNCTION || pane->kind == PANE_GPU_TASK;
}

bool pane_can_judge(const struct pane *pane, const struct query_verdict *verdict)
{
	const struct query_event *events = pane->material->setup->query->events;

	for (size_t i = 0; i < verdict->rule->condition_count; i++)
		for (size_t e = 0; e < verdict->operands[i].event_count; e++)
			if (!row_kind_is(pane->kind, ROW_CORE) &&
			    !(events[verdict->operands[i].events[e]].kinds & 1U << pane->kind))
				return false;
	return true;
}

bool pane_has_total(const struct pane *pane)
{
	if (!pane->frame)
		return false;
	if (row_kind_is(pane->kind, ROW_CORE))
		return pane->frame->panes[0].row_count > 0;
	return pane->kind == PANE_UNCORE && pane->frame->panes[0].row_count > 1;
}

int pane_next_column(const struct pane *pane, int from, int step)
{
	for (int column = from + step; column >= 0 && column < pane->column_count; column += step)
		if (!pane->columns[column].left_out)
			return column;
	return from;
}

/* With nothing else to show, the unsupported columns themselves are the answer. */
static void settle_columns(struct pane *pane)
{
	int first = pane_next_column(pane, -1, 1);

	if (first < 0) {
		for (int column = 0; column < pane->column_count; column++)
			pane->columns[column].left_out = false;
		return;
	}
	if (pane->sort >= 0 && pane->columns[pane->sort].left_out)
		pane->sort = first;
	if (pane->columns[pane->cursor].left_out)
		pane->cursor = MAX(pane->sort, first);
}

void pane_bind(struct pane *pane, bool same_view)
{
	int old_count = pane->column_count;

	pane->query = query_find_pane(pane->material->setup->query, pane->columns_kind);
	pane->column_count = (int)pane->query->column_count;
	free(pane->columns);
	pane->columns = xcalloc(pane->column_count + 1, sizeof(*pane->columns));
	for (int i = 0; i < pane->column_count; i++) {
		pane->columns[i].reason = pane->query->columns[i].unsupported;
		pane->columns[i].left_out = pane->columns[i].reason != NULL;
	}
	if (!same_view || pane->column_count < old_count) {
		pane->sort = pane->query->sort;
		if (pane->sort < 0 && pane->kind != pane->columns_kind && pane->column_count)
			pane->sort = 0;
		pane->reverse = false;
		pane->leader = -1;
		pane->cursor = MAX(pane->sort, 0);
	} else if (pane->column_count > old_count) {
		pane->cursor = pane->column_count - 1;
	}
	settle_columns(pane);
}

static void survey_value(struct pane_column *column, const struct value *value)
{
	column->denied &= value->state == VALUE_DENIED;
	if (!value_has_number(value))
		return;
	column->peak = MAX(column->peak, value->number);
	/* An estimate has its mark. Its reason is worth a note only if privilege limits it too. */
	if (value->reason &&
	    (value->state != VALUE_ESTIMATED || strstr(value->reason, "user mode")))
		column->reason = value->reason;
}

static void survey_columns(struct pane *pane)
{
	const struct frame_pane *table = &pane->frame->panes[0];

	for (int i = 0; i < pane->column_count && table->row_count; i++) {
		struct pane_column *column = &pane->columns[i];

		*column = (struct pane_column){ frame_column_is_unsupported(table, i), true };
		if (column->left_out && !table->rows[0].values[i].absent)
			column->reason = table->rows[0].values[i].reason;
		for (size_t row = 0; row < table->row_count; row++) {
			if (row == WATCHED_LINES && pane_is_list(pane))
				break;
			if (!row_key_is_idle(table->kind, &table->rows[row].key))
				survey_value(column, &table->rows[row].values[i]);
		}
	}
	settle_columns(pane);
}

static struct frame *derive(const struct pane *pane, const struct snapshot *snapshot)
{
	struct pane_request request = {
		.columns = pane->query,
		.kind = pane->kind,
		.focus = {
			.threads = pane->threads,
			.rollup = pane->rollup,
			.cpus = pane->place.by_cpus ? &pane->place.cpus : NULL,
			.cgroup = pane->place.cgroup,
			.pid = pane->place.pid,
			.tid = pane->place.tid,
		},
	};

	return snapshot ? frame_derive(pane->material->setup, snapshot, &request, 1) : NULL;
}

uint64_t pane_history_id(const struct pane *pane, const struct frame_row *row)
{
	if (row == &pane->frame->panes[0].total)
		return TOTAL_HISTORY_ID;
	return row_key_hash(pane->kind, &row->key) + 1;
}

static void remember_lines(struct pane *pane, int first, int count)
{
	for (int i = first; i < first + count && i < pane->line_count; i++) {
		struct line line = pane_line(pane, i);

		if (line.row && line.kind == LINE_MEASURED)
			history_record(&pane->history, pane_history_id(pane, line.row),
				       line.row->values, pane->column_count);
	}
}

static void sort_rows(struct pane *pane)
{
	if (pane->mapped)
		frame_pane_sort(&pane->frame->panes[0], -1, false);
	else
		frame_pane_sort(&pane->frame->panes[0], pane->sort, pane->reverse);
}

static void rebuild(struct pane *pane)
{
	drop_frame(&pane->frame);
	pane->frame = derive(pane, pane->material->snapshot);
	if (!pane->frame)
		return;
	survey_columns(pane);
	/* A frame comes in the view's order. */
	if (pane->sort != pane->query->sort || pane->reverse || pane->mapped)
		sort_rows(pane);
	lines_build(pane);

	history_advance(&pane->history);
	remember_lines(pane, LINE_TOTAL, 1 + WATCHED_LINES);
	remember_lines(pane, pane->selected, 1);
	if (!pane->mapped)
		remember_lines(pane, pane->scroll, pane->body.height);
}

void pane_advance(struct pane *pane)
{
	lines_keep_exited(pane);
	rebuild(pane);
}

void pane_rederive(struct pane *pane)
{
	pane_forget(pane);
	pane->threads = pane->kind == PANE_TASK && (pane->material->threads || pane->place.pid > 0);
	rebuild(pane);
	pane_rebase(pane);
}

void pane_arrange(struct pane *pane)
{
	if (!pane->frame)
		return;
	sort_rows(pane);
	lines_build(pane);
}

void pane_rebase(struct pane *pane)
{
	drop_frame(&pane->baseline);
	pane->baseline = derive(pane, pane->material->baseline);
	if (pane->baseline)
		frame_pane_sort(&pane->baseline->panes[0], -1, false);
}

const struct frame_row *pane_baseline_row(const struct pane *pane, const struct frame_row *row)
{
	const struct frame_pane *table = &pane->baseline->panes[0];
	size_t low = 0, high = table->row_count;

	if (row == &pane->frame->panes[0].total)
		return table->row_count ? &table->total : NULL;
	/* [idle] is last whatever its id. */
	if (high && row_key_is_idle(table->kind, &table->rows[high - 1].key)) {
		high--;
		if (row_key_is_idle(table->kind, &row->key))
			return &table->rows[high];
	}
	while (low < high) {
		size_t middle = (low + high) / 2;
		int order = row_key_compare(pane->kind, &table->rows[middle].key, &row->key);

		if (!order)
			return &table->rows[middle];
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

struct line pane_line(const struct pane *pane, int index)
{
	if (index == LINE_TOTAL && pane_has_total(pane))
		return (struct line){ &pane->frame->panes[0].total };
	return index >= 0 && index < pane->line_count ? pane->lines[index] : (struct line){ 0 };
}

bool pane_row_is_nobody(const struct pane *pane, const struct frame_row *row)
{
	return pane->kind == PANE_TASK && row->key.pid <= 0;
}

char *pane_row_name(const struct pane *pane, const struct frame_row *row, char *out, size_t size)
{
	const struct row_key *key = &row->key;

	if (pane->frame && row == &pane->frame->panes[0].total)
		snprintf(out, size, "all");
	else if (pane->kind == PANE_CPU && key->place)
		snprintf(out, size, "%s", key->place);
	else if (pane->kind == PANE_CPU)
		snprintf(out, size, "CPU %d", key->cpu);
	else if (pane->kind == PANE_UNCORE && key->package >= 0)
		snprintf(out, size, "%s, package %d", row_key_name(pane->kind, key), key->package);
	else if (pane->kind == PANE_GPU && key->device)
		snprintf(out, size, "%s %s", key->driver ? key->driver : "", key->device);
	else
		snprintf(out, size, "%s", row_key_name(pane->kind, key));
	return out;
}
