#include "tui/columns.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "tui/pane.h"

#define ID_WIDTH 8
#define VALUE_WIDTH (VALUE_TEXT_WIDTH + 1)
#define VALUE_MAX_WIDTH 24
#define PICTURE_MIN_WIDTH 9
#define STACK_PART_WIDTH 5 /* in the legend: a key and three letters */
#define VERDICT_MAX_WIDTH 22
#define LONG_HISTORY_ROOM 32

/* So many columns of numbers are worth more than the first picture and the verdict. */
#define ESSENTIAL_VALUES 4
#define ESSENTIAL_PRIORITY 9
#define SOURCE_WIDTH 34

static bool is_bytes(const char *unit)
{
	return strcmp(unit, "B") == 0 || strcmp(unit, "B/s") == 0;
}

char *columns_heading(const struct pane *pane, int column, char out[HEADING_SIZE])
{
	const struct query_column *query = &pane->query->columns[column];
	const char *unit = setup_column_unit(pane->material->setup, query);
	/* Times and bytes carry their unit in each cell, and a long unit is left to the
	 * explanation. */
	bool needed = *unit && strlen(unit) <= 5 && strcmp(unit, "s") && strcmp(unit, "ns") &&
		      !is_bytes(unit) && !strcasestr(query->label, unit);

	snprintf(out, HEADING_SIZE, "%s%s%s", query->label,
		 needed && *unit != '%' && *unit != '/' ? " " : "", needed ? unit : "");
	return out;
}

char *columns_format(const struct pane *pane, int column, const struct value *value,
		     char out[VALUE_TEXT_SIZE])
{
	const char *unit = setup_column_unit(pane->material->setup, &pane->query->columns[column]);
	size_t length = strlen(value_format(value, unit, out));

	if (is_bytes(unit) && value_has_number(value) && value->number != 0)
		snprintf(out + length, VALUE_TEXT_SIZE - length, "B");
	return out;
}

static void add(struct slots *slots, enum slot_kind kind, int column, int width)
{
	*ARRAY_PUSH(slots->items, slots->count) = (struct slot){ kind, column, 1, width };
}

static bool has_long_names(const struct pane *pane)
{
	return (pane_is(pane, ROW_SAMPLED) && !pane_is(pane, ROW_HAS_LINE)) ||
	       pane_is(pane, ROW_OF_TASKS | ROW_MACHINE_WIDE) ||
	       (pane_is(pane, ROW_GROUPS) && (pane->material->cmdlines || pane->tree));
}

static bool is_of_devices(const struct pane *pane)
{
	return pane->kind == row_kind_with(ROW_OF_GPUS, 0);
}

static void add_keys(struct slots *slots, const struct pane *pane)
{
	const struct view_pane *look = pane->query->look;

	for (size_t i = 0; i < look->key_count && !pane->group_by; i++) {
		const struct row_field *field =
			row_kind_find_detail(pane->kind, look->keys[i].text);

		if (!field || field->type == ROW_FIELD_TEXT)
			continue;
		add(slots, SLOT_KEY, -1,
		    field->size == sizeof(((struct row_key *)0)->state) ? 2
		    : field->type == ROW_FIELD_WORD			? 9
									: ID_WIDTH);
		slots->items[slots->count - 1].field = field;
		slots->items[slots->count - 1].priority = look->keys[i].priority;
	}
}

static void add_identity(struct slots *slots, const struct pane *pane)
{
	bool of_tasks = pane_is(pane, ROW_GROUPS);
	int width = pane_is_list(pane) ? 16 : 10;

	if ((of_tasks && pane->place.pid <= 0 &&
	     (!pane->group_by || pane->group_by == GROUP_BY_PARENT)) ||
	    pane_is(pane, ROW_OF_GPUS))
		add(slots, SLOT_ID, -1, of_tasks ? ID_WIDTH : 4);
	if (pane->threads || pane_is(pane, ROW_OF_GPUS | ROW_HAS_PID))
		add(slots, SLOT_SUB_ID, -1, ID_WIDTH);
	add_keys(slots, pane);
	if (pane_is(pane, ROW_OF_CPUS))
		width = pane->rollup ? 12 : 9;
	else if (of_tasks && has_long_names(pane))
		width = pane->material->cmdlines ? 36 : 28;
	else if (has_long_names(pane) || pane_is(pane, ROW_PARTS_ADD_UP))
		width = 24;
	else if (is_of_devices(pane) || pane_is(pane, ROW_HAS_LINE))
		width = 18;
	add(slots, SLOT_NAME, -1, width);
	if (pane_is(pane, ROW_SAMPLED) && !pane->place.symbol)
		add(slots, SLOT_OBJECT, -1, 12);
	if (pane_is(pane, ROW_SAMPLED) || pane->group_by)
		add(slots, SLOT_SAMPLES, -1, VALUE_WIDTH);
}

static enum column_style style_of(const struct pane *pane, int column)
{
	return column >= 0 && column < pane->column_count ? pane->query->columns[column].look->style
							  : STYLE_NUMBER;
}

/* `last` ends a run of stacked columns. */
static void add_stack(struct slots *slots, const struct pane *pane, int last)
{
	int first = last + 1, parts = 0;

	while (style_of(pane, first - 1) == STYLE_STACK)
		parts += !pane->columns[--first].left_out;
	if (parts) {
		add(slots, SLOT_STACK, first, MAX(parts, 3) * STACK_PART_WIDTH + 2);
		slots->items[slots->count - 1].column_count = last - first + 1;
	}
}

static void add_columns(struct slots *slots, const struct pane *pane, const struct canvas *canvas)
{
	for (int i = 0; i < pane->column_count; i++) {
		enum column_style style = style_of(pane, i);
		char heading[HEADING_SIZE];
		int width = canvas_measure(canvas, columns_heading(pane, i, heading)) + 2;

		if (!pane->columns[i].left_out) {
			width += style == STYLE_STACK;
			add(slots, SLOT_VALUE, i, MIN(MAX(width, VALUE_WIDTH), VALUE_MAX_WIDTH));
			if (style == STYLE_BAR || style == STYLE_SPARK)
				add(slots, style == STYLE_BAR ? SLOT_BAR : SLOT_SPARK, i,
				    PICTURE_MIN_WIDTH);
		}
		if (style == STYLE_STACK && style_of(pane, i + 1) != STYLE_STACK)
			add_stack(slots, pane, i);
	}
}

static void add_verdict(struct slots *slots, const struct pane *pane, const struct canvas *canvas)
{
	int width = 0;

	for (size_t i = 0; i < pane->query->verdict_count; i++)
		if (pane_can_judge(pane, &pane->query->verdicts[i]))
			width = MAX(width,
				    canvas_measure(canvas, pane->query->verdicts[i].rule->label));
	if (width)
		add(slots, SLOT_VERDICT, -1, MIN(MAX(width, 7) + 2, VERDICT_MAX_WIDTH));
}

static int total_width(const struct slots *slots)
{
	int width = 0;

	for (size_t i = 0; i < slots->count; i++)
		width += slots->items[i].width;
	return width;
}

bool slot_is_picture(const struct slot *slot)
{
	return slot->kind == SLOT_BAR || slot->kind == SLOT_SPARK || slot->kind == SLOT_STACK;
}

bool slots_show_value(const struct slots *slots, int column)
{
	for (size_t i = 0; i < slots->count; i++)
		if (slots->items[i].kind == SLOT_VALUE && slots->items[i].column == column)
			return true;
	return false;
}

static int count_kind(const struct slots *slots, enum slot_kind kind)
{
	int count = 0;

	for (size_t i = 0; i < slots->count; i++)
		count += slots->items[i].kind == kind;
	return count;
}

/* What goes first on a narrow screen comes first here. */
enum worth {
	WORTH_DENIED,
	WORTH_FURTHER_PICTURE,
	WORTH_STACKED_VALUE,
	WORTH_FURTHER_VALUE,
	WORTH_SECOND_ID,
	WORTH_PICTURE,
	WORTH_VERDICT,
	WORTH_VALUE,
	WORTH_ID,
	WORTH_CURSOR,
	WORTH_NAME,
	WORTH_SORTED,
};

static enum worth worth_of(const struct slots *slots, const struct pane *pane,
			   const struct slot *slot)
{
	int stacks = count_kind(slots, SLOT_STACK);
	int others = count_kind(slots, SLOT_BAR) + count_kind(slots, SLOT_SPARK);

	switch (slot->kind) {
	case SLOT_VALUE:
		if (slot->column == pane->sort || slot->column == pane->cursor)
			return slot->column == pane->sort ? WORTH_SORTED : WORTH_CURSOR;
		if (pane->columns[slot->column].denied)
			return WORTH_DENIED;
		if (stacks && style_of(pane, slot->column) == STYLE_STACK)
			return WORTH_STACKED_VALUE;
		return count_kind(slots, SLOT_VALUE) > ESSENTIAL_VALUES - stacks
			       ? WORTH_FURTHER_VALUE
			       : WORTH_VALUE;
	case SLOT_STACK:
		return stacks > 1 ? WORTH_FURTHER_PICTURE : WORTH_VERDICT;
	case SLOT_BAR:
	case SLOT_SPARK:
		return stacks + others > 1 ? WORTH_FURTHER_PICTURE : WORTH_PICTURE;
	case SLOT_ID:
		return pane->threads ? WORTH_SECOND_ID : WORTH_ID;
	case SLOT_KEY:
		return slot->priority >= ESSENTIAL_PRIORITY && !pane->material->cmdlines
			       ? WORTH_VALUE
			       : WORTH_FURTHER_VALUE;
	case SLOT_VERDICT:
	case SLOT_OBJECT:
		return WORTH_VERDICT;
	case SLOT_NAME:
		return WORTH_NAME;
	default:
		return WORTH_ID;
	}
}

static struct slot *least_wanted(struct slots *slots, const struct pane *pane)
{
	struct slot *least = NULL;
	int64_t lowest = 0;

	for (size_t i = 0; i < slots->count; i++) {
		struct slot *slot = &slots->items[i];
		int64_t rank = (int64_t)worth_of(slots, pane, slot) << 33;

		rank += slot->column >= 0 ? pane->query->columns[slot->column].look->priority
					  : slot->priority;
		if (!least || rank <= lowest) {
			least = slot;
			lowest = rank;
		}
	}
	return least;
}

static void remove_slot(struct slots *slots, struct slot *slot)
{
	memmove(slot, slot + 1, (--slots->count - (slot - slots->items)) * sizeof(*slot));
}

static void shrink(struct slots *slots, const struct pane *pane, int width)
{
	for (int excess; (excess = total_width(slots) - width) > 0 && slots->count;) {
		struct slot *slot = least_wanted(slots, pane), *next = slot + 1;
		bool is_last = next == slots->items + slots->count;

		if (slots->count == 1 || (slot->kind == SLOT_NAME && slot->width - excess >= 4)) {
			slot->width -= excess;
			return;
		}
		if (slot->kind == SLOT_VALUE) {
			slots->hidden_columns++;
			if (!is_last && (next->kind == SLOT_BAR || next->kind == SLOT_SPARK))
				remove_slot(slots, next);
		}
		remove_slot(slots, slot);
	}
}

static bool is_long_name(const struct pane *pane, const struct slot *slot)
{
	return slot->kind == SLOT_SOURCE || (slot->kind == SLOT_NAME && has_long_names(pane));
}

static int widest(const struct pane *pane, const struct slot *slot, int table_width)
{
	static const int widths[SLOT_VERDICT + 1] = {
		[SLOT_NAME] = 26, [SLOT_OBJECT] = 22, [SLOT_VALUE] = VALUE_WIDTH + 2,
		[SLOT_BAR] = 26,  [SLOT_STACK] = 52,  [SLOT_SPARK] = HISTORY_LENGTH + 2,
	};

	if (is_long_name(pane, slot))
		return table_width * 2 / 5;
	if (slot->kind == SLOT_NAME && (pane_is(pane, ROW_OF_CPUS) || is_of_devices(pane)))
		return is_of_devices(pane) ? 36 : 0;
	return widths[slot->kind];
}

/* A table without any picture gets a bar beside its first value. */
static void add_first_bar(struct slots *slots)
{
	size_t first = slots->count;

	for (size_t i = slots->count; i-- > 0;) {
		if (slot_is_picture(&slots->items[i]))
			return;
		if (slots->items[i].kind == SLOT_VALUE)
			first = i;
	}
	if (first == slots->count)
		return;
	add(slots, SLOT_BAR, slots->items[first].column, PICTURE_MIN_WIDTH);
	for (size_t i = slots->count - 1; i > first + 1; i--) {
		struct slot bar = slots->items[i];

		slots->items[i] = slots->items[i - 1];
		slots->items[i - 1] = bar;
	}
}

/*
 * A long history goes to the right edge, so that it does not part the numbers: the first
 * sparkline, which leaves a bar in its place, or else that of the first column.
 */
static void add_long_history(struct slots *slots, const struct pane *pane)
{
	int column = pane_next_column(pane, -1, 1);

	for (size_t i = 0; i < slots->count; i++) {
		if (slots->items[i].kind == SLOT_SPARK) {
			slots->items[i].kind = SLOT_BAR;
			column = slots->items[i].column;
			break;
		}
	}
	add(slots, SLOT_SPARK, column, 2 * PICTURE_MIN_WIDTH);
}

/* By at most `step`. Returns by how much. */
static int widen(struct slot *slot, const struct pane *pane, int table_width, int step)
{
	step = MAX(MIN(step, widest(pane, slot, table_width) - slot->width), 0);
	slot->width += step;
	return step;
}

static void grow(struct slots *slots, const struct pane *pane, int width)
{
	int spare, before = 0;

	for (size_t i = 0; i < slots->count; i++)
		if (is_long_name(pane, &slots->items[i]))
			widen(&slots->items[i], pane, width, (width - total_width(slots)) / 2);
	if (width - total_width(slots) >= 2 * PICTURE_MIN_WIDTH)
		add_first_bar(slots);
	if (width - total_width(slots) >= LONG_HISTORY_ROOM && pane->column_count)
		add_long_history(slots, pane);
	spare = width - total_width(slots);
	while (spare > 0 && spare != before) {
		before = spare;
		for (size_t i = 0; i < slots->count && spare > 0; i++) {
			struct slot *slot = &slots->items[i];

			spare -= widen(slot, pane, width,
				       MIN(slot->kind == SLOT_VALUE ? 1 : 4, spare));
		}
	}
}

void columns_fit(struct slots *slots, const struct pane *pane, const struct canvas *canvas,
		 int width)
{
	slots->count = 0;
	slots->hidden_columns = 0;
	add_identity(slots, pane);
	add_columns(slots, pane, canvas);
	if (pane_is(pane, ROW_HAS_LINE))
		add(slots, SLOT_SOURCE, -1, SOURCE_WIDTH);
	else
		add_verdict(slots, pane, canvas);
	shrink(slots, pane, MAX(width, 0));
	grow(slots, pane, width);
}
