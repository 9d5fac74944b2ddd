#include "model/pane.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

struct frame_pane frame_pane_of_request(const struct pane_request *request)
{
	bool groups = row_kind_is(request->kind, ROW_GROUPS);

	return (struct frame_pane){
		.kind = request->kind,
		.query = request->columns,
		.threads = request->focus.threads &&
			   (groups || row_kind_is(request->kind, ROW_HAS_STACK)),
		.group_by = groups ? request->focus.group_by : GROUP_BY_NOTHING,
	};
}

size_t frame_pane_fields(const struct frame_pane *pane, const struct row_field *out[ROW_FIELDS_MAX])
{
	return row_kind_fields(
		pane->kind, &(struct focus){ .threads = pane->threads, .group_by = pane->group_by },
		out);
}

bool frame_pane_is_off_cpu(const struct frame_pane *pane)
{
	for (size_t i = 0; i < pane->row_count; i++)
		if (pane->rows[i].key.wait)
			return true;
	return false;
}

/* Sorting these is several times faster than sorting whole rows. */
struct rank {
	int tier;
	double number;
	int64_t ids[2]; /* they settle most ties */
	const struct frame_row *row;
};

struct order {
	enum pane_kind kind;
	int id_direction;
};

static int compare_ranks(const void *first, const void *second, void *context)
{
	const struct rank *a = first, *b = second;
	const struct order *order = context;

	if (a->tier != b->tier)
		return a->tier - b->tier;
	if (a->number != b->number)
		return a->number > b->number ? -1 : 1;
	for (size_t i = 0; i < ARRAY_SIZE(a->ids); i++)
		if (a->ids[i] != b->ids[i])
			return a->ids[i] > b->ids[i] ? order->id_direction : -order->id_direction;
	return order->id_direction * row_key_compare(order->kind, &a->row->key, &b->row->key);
}

void frame_pane_sort(struct frame_pane *pane, int column, bool reverse)
{
	struct order order = { pane->kind, reverse && column < 0 ? -1 : 1 };
	struct rank *ranks = xcalloc(pane->row_count, sizeof(*ranks));
	struct frame_row *sorted = xreallocarray(NULL, pane->row_count, sizeof(*sorted));

	for (size_t i = 0; i < pane->row_count; i++) {
		const struct frame_row *row = &pane->rows[i];

		ranks[i].row = row;
		if (row_key_is_idle(pane->kind, &row->key))
			ranks[i].tier = 2;
		else if (column >= 0 && !value_has_number(&row->values[column]))
			ranks[i] =
				(struct rank){ .row = row, .tier = 1, .number = row->key.samples };
		else if (column >= 0)
			ranks[i].number = row->values[column].number * (reverse ? -1 : 1);
		if (row_kind_is(pane->kind, ROW_HAS_PID))
			memcpy(ranks[i].ids, row_kinds[pane->kind].identify(&row->key).numbers,
			       sizeof(ranks[i].ids));
	}
	qsort_r(ranks, pane->row_count, sizeof(*ranks), compare_ranks, &order);
	for (size_t i = 0; i < pane->row_count; i++)
		sorted[i] = *ranks[i].row;
	free(pane->rows);
	pane->rows = sorted;
	free(ranks);
}

bool frame_column_is_unsupported(const struct frame_pane *pane, size_t column)
{
	bool any = false;

	for (size_t i = 0; i < pane->row_count; i++) {
		enum value_state state = pane->rows[i].values[column].state;

		/* A task that is gone has no number in any column, whatever that could measure. */
		if (state != VALUE_UNSUPPORTED &&
		    !(state == VALUE_NOT_COUNTED && pane->rows[i].key.exited))
			return false;
		any |= state == VALUE_UNSUPPORTED;
	}
	return pane->row_count ? any : !pane->query->columns[column].formula;
}
