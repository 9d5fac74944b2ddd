#include "tui/pane.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "tui/lines.h"
#include "tui/stacks.h"

/* How many of the first lines get a history, and are searched for peaks and reasons. */
#define WATCHED_LINES 64

struct pane *pane_new(const struct material *material, enum pane_kind kind,
		      enum pane_kind columns_kind)
{
	struct pane *pane = xcalloc(1, sizeof(*pane));

	pane->material = material;
	pane->kind = kind;
	pane->columns_kind = columns_kind;
	pane->flame.width = -1;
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
	pane_clear_samples(pane);
	stacks_rebuild(pane);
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
	free(pane->place.symbol);
	free(pane->place.object);
	flame_view_reset(&pane->flame.view);
	free(pane->flame.pivot);
	free(pane);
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
	if (!same_view ||
	    MAX(MAX(pane->sort, pane->leader), pane->flame.width) >= pane->column_count) {
		pane->flame.width = -1;
		pane->sort = pane->query->sort;
		if (pane->sort < 0 && pane->kind != pane->columns_kind && pane->column_count)
			pane->sort = 0;
		pane->reverse = false;
		pane->leader = -1;
		pane->cursor = MAX(pane->sort, 0);
	} else if (pane->column_count > old_count || pane->cursor >= pane->column_count) {
		pane->cursor = MAX(pane->column_count - 1, 0);
		pane->sort = pane->sorts_by_next ? pane->cursor : pane->sort;
	}
	pane->sorts_by_next = false;
	settle_columns(pane);
}

/* What limits the counts of a column's events, such as a lack of privilege; or NULL. */
static const char *find_limit(const struct setup *setup, const struct query_column *column)
{
	for (size_t i = 0; i < column->event_count; i++) {
		const struct plan_event *event = setup_find_event(setup, column->events[i]);
		const struct plan_counter *counter =
			event ? &setup->plan->counters[event->counters[0]] : NULL;

		if (counter && counter->state == VALUE_EXACT && counter->reason)
			return counter->reason;
	}
	return NULL;
}

static void survey_value(struct pane_column *column, const struct value *value, const char *limit)
{
	column->denied &= value->state == VALUE_DENIED;
	if (!value_has_number(value))
		return;
	column->peak = MAX(column->peak, value->number);
	/* An estimate has its mark, and needs no note. */
	if (value->reason && (value->state != VALUE_ESTIMATED || limit))
		column->reason = value->state != VALUE_ESTIMATED ? value->reason : limit;
}

static void survey_columns(struct pane *pane)
{
	const struct frame_pane *table = &pane->frame->panes[0];

	for (int i = 0; i < pane->column_count && table->row_count; i++) {
		struct pane_column *column = &pane->columns[i];

		const char *limit = find_limit(pane->material->setup, &pane->query->columns[i]);

		*column = (struct pane_column){ frame_column_is_unsupported(table, i), true };
		if (column->left_out && !table->rows[0].values[i].absent)
			column->reason = table->total.values[i].reason;
		for (size_t row = 0; row < table->row_count; row++) {
			if (row == WATCHED_LINES && pane_is_list(pane))
				break;
			if (!row_key_is_idle(table->kind, &table->rows[row].key))
				survey_value(column, &table->rows[row].values[i], limit);
		}
	}
	settle_columns(pane);
}

static struct pane_request request_of(const struct pane *pane)
{
	const struct place *place = &pane->place;

	return (struct pane_request){
		.columns = pane->query,
		.kind = pane->kind,
		.focus = {
			.threads = pane->threads,
			.rollup = pane->rollup,
			.group_by = pane->group_by,
			.cpus = place->by_cpus ? &place->cpus : NULL,
			.cgroup = place->cgroup,
			.pid = place->pid,
			.tid = place->tid,
			.ppid = place->ppid,
			.comm = place->comm[0] ? place->comm : NULL,
			.user = place->user[0] ? place->user : NULL,
			.symbol = place->symbol,
			.object = place->object,
			.waits = pane->material->wait && pane_is(pane, ROW_SAMPLED) ? 1U << pane->material->wait : 0,
		},
	};
}

static struct frame *derive(const struct pane *pane, const struct snapshot *snapshot)
{
	struct pane_request request = request_of(pane);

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

/* The busiest rows get a history whatever the filter, so that clearing it shows no gap. */
static void remember_rows(struct pane *pane)
{
	const struct frame_pane *table = &pane->frame->panes[0];

	history_advance(&pane->history);
	if (pane_has_total(pane))
		history_record(&pane->history, TOTAL_HISTORY_ID, table->total.values,
			       pane->column_count);
	for (size_t i = 0; i < table->row_count && i < WATCHED_LINES; i++)
		history_record(&pane->history, pane_history_id(pane, &table->rows[i]),
			       table->rows[i].values, pane->column_count);
}

static void add_up_samples(struct pane *pane)
{
	struct pane_request request = request_of(pane);

	if (!pane->samples)
		pane->samples = total_new(pane->material->setup, &request, 1);
	/* An interval from before the sampling began would lower every rate. */
	if (!pane->material->snapshot->tables[row_kinds[pane->kind].table].row_count &&
	    !pane->frame->panes[0].row_count && !pane->sampled)
		return;
	pane->sampled = true;
	total_add(pane->samples, pane->material->snapshot);
	drop_frame(&pane->frame);
	pane->frame = total_frame(pane->samples);
}

static void rebuild(struct pane *pane)
{
	bool summed = pane_is(pane, ROW_SAMPLED);

	drop_frame(&pane->frame);
	pane->frame = derive(pane, pane->material->snapshot);
	if (!pane->frame)
		return;
	if (summed) {
		remember_rows(pane);
		add_up_samples(pane);
	}
	survey_columns(pane);
	/* A frame comes in the view's order. */
	if (pane->sort != pane->query->sort || pane->reverse || pane->mapped)
		sort_rows(pane);
	lines_build(pane);
	if (pane_is(pane, ROW_HAS_STACK))
		stacks_rebuild(pane);
	if (summed)
		return;
	remember_rows(pane);
	remember_lines(pane, pane->selected, 1);
	if (!pane->mapped)
		remember_lines(pane, pane->scroll, pane->body.height);
}

void pane_clear_samples(struct pane *pane)
{
	total_free(pane->samples);
	pane->samples = NULL;
	pane->sampled = false;
}

void pane_sort_by(struct pane *pane, int column)
{
	pane->sort = column;
	if (column >= 0)
		pane->cursor = column;
	pane_arrange(pane);
}

bool pane_sort_by_name(struct pane *pane, const char *name)
{
	for (int i = 0; i < pane->column_count; i++) {
		if (text_equal(pane->query->columns[i].look->name, name)) {
			pane->reverse = false;
			pane_sort_by(pane, i);
			return true;
		}
	}
	return false;
}

void pane_reveal(struct pane *pane, const struct frame_row *row)
{
	pane->filter[0] = '\0';
	lines_build(pane);
	for (int i = LINE_TOTAL; i < pane->line_count; i++)
		if (pane_line(pane, i).row == row)
			pane_select(pane, i);
}

void pane_advance(struct pane *pane)
{
	lines_keep_exited(pane);
	rebuild(pane);
}

void pane_rederive(struct pane *pane)
{
	pane_forget(pane);
	pane->threads = pane_is(pane, ROW_GROUPS) && !pane->group_by &&
			(pane->material->threads || pane->place.pid > 0);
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
