#include "tui/table.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "tui/picture.h"

static void paint_paper(struct pen *pen, unsigned paper)
{
	struct pen whole = *pen;

	pen->paper = paper;
	pen_repeat(&whole, paper, ' ', pen_room(pen));
}

static const char *identity_heading(const struct pane *pane, enum slot_kind slot)
{
	if (slot == SLOT_NAME && pane->group_by)
		return pane->group_by == GROUP_BY_USER	   ? "USER"
		       : pane->group_by == GROUP_BY_PARENT ? "PARENT"
							   : "COMMAND";
	if (slot == SLOT_NAME && pane_is(pane, ROW_SAMPLED))
		return pane_is(pane, ROW_HAS_LINE) ? "LINE" : "FUNCTION";
	if (slot == SLOT_NAME)
		return pane_is(pane, ROW_OF_CPUS) ? "" : row_kinds[pane->kind].name_field->heading;
	if (slot == SLOT_ID)
		return pane_is(pane, ROW_GROUPS) ? "PID" : "GPU";
	return pane_is(pane, ROW_GROUPS) ? "TID" : "PID";
}

static void paint_part_key(struct pen *pen, const struct pane *pane, int column)
{
	pen_repeat(pen, picture_part_ink(pane, column),
		   picture_part_code(pane, pen->canvas, column), 1);
}

/* The parts whose own columns are hidden are named above the bar. */
static void paint_stack_legend(struct pen *pen, const struct pane *pane, const struct slot *slot)
{
	int end = slot->column + slot->column_count, count = 0;

	for (int i = slot->column; i < end; i++)
		count += !pane->columns[i].left_out && !slots_show_value(&pane->slots, i);
	for (int i = slot->column; i < end && count; i++) {
		const char *label = pane->query->columns[i].label;
		struct pen part;

		if (pane->columns[i].left_out || slots_show_value(&pane->slots, i))
			continue;
		part = pen_take(pen, MIN(pen_room(pen) / count, (int)strlen(label) + 2));
		count--;
		paint_part_key(&part, pane, i);
		pen_printf(&part, INK_DIM, "%.*s", MAX(pen_room(&part) - 1, 1), label);
	}
}

static void paint_value_heading(struct pen *pen, const struct pane *pane, int column, bool focused)
{
	bool sorted = column == pane->sort && !pane->mapped;
	bool marked = column == pane->cursor && (focused || pane->mapped);
	unsigned style = TEXT_BOLD | (sorted ? INK_ACCENT : INK_PLAIN);
	char heading[HEADING_SIZE];

	if (marked)
		paint_paper(pen, PAPER_CURSOR);
	pen_right(pen, style, !sorted ? " " : pane->reverse ? "▲" : "▼");
	pen_right(pen, style, columns_heading(pane, column, heading));
	if (pane->query->columns[column].look->style == STYLE_STACK && pen_room(pen)) {
		pen->x = pen->end - 1;
		paint_part_key(pen, pane, column);
	}
}

/* The order of ids is that of CPUs and devices by nature, and gets no arrow there. */
static void paint_identity_heading(struct pen *pen, const struct pane *pane,
				   const struct slot *slot)
{
	bool sorted = slot == pane->slots.items && pane->sort < 0 &&
		      (pane->reverse || pane_is_list(pane));
	unsigned style = TEXT_BOLD | (sorted ? INK_ACCENT : INK_PLAIN);
	char text[HEADING_SIZE];

	snprintf(text, sizeof(text), "%s%s", identity_heading(pane, slot->kind),
		 !sorted	 ? ""
		 : pane->reverse ? "▼"
				 : "▲");
	if (slot->kind == SLOT_NAME)
		pen_text(pen, style, text);
	else
		pen_right(pen, style, text);
}

static void paint_slot_heading(struct pen *pen, const struct pane *pane, const struct slot *slot,
			       bool focused)
{
	char heading[HEADING_SIZE];

	switch (slot->kind) {
	case SLOT_ID:
	case SLOT_SUB_ID:
	case SLOT_NAME:
		paint_identity_heading(pen, pane, slot);
		break;
	case SLOT_KEY:
		(slot->field->type == ROW_FIELD_WORD ? pen_text : pen_right)(pen, TEXT_BOLD,
									     slot->field->heading);
		break;
	case SLOT_OBJECT:
		pen_text(pen, TEXT_BOLD, pane_is(pane, ROW_HAS_LINE) ? "FUNCTION" : "OBJECT");
		break;
	case SLOT_SOURCE:
	case SLOT_VERDICT:
		pen_text(pen, TEXT_BOLD, slot->kind == SLOT_SOURCE ? " SOURCE" : " VERDICT");
		break;
	case SLOT_SAMPLES:
		pen_right(pen, TEXT_BOLD, pane->group_by ? "TASKS" : "SAMPLES");
		break;
	case SLOT_VALUE:
		pen->end++;
		paint_value_heading(pen, pane, slot->column, focused);
		break;
	case SLOT_STACK:
		paint_stack_legend(pen, pane, slot);
		break;
	case SLOT_SPARK:
		pen_right(pen, INK_DIM, "history");
		if (slot > pane->slots.items && slot[-1].column != slot->column) {
			pen->end--;
			pen_right(pen, INK_DIM, columns_heading(pane, slot->column, heading));
		}
		break;
	case SLOT_BAR:
		break;
	}
}

/* A pen for the slot, without its gap. A picture keeps clear of the mark before it. */
static struct pen take_slot(struct pen *pen, const struct slot *slot)
{
	struct pen part = pen_take(pen, slot->width);

	part.x += slot_is_picture(slot);
	part.end -= !slot_is_picture(slot) || slot->width > 12;
	return part;
}

/* A pane too narrow for a pointer gives that cell to the table. */
static void paint_pointer(struct pen *pen, bool selected)
{
	if (pen_room(pen) > VALUE_TEXT_WIDTH + 1)
		pen_text(pen, INK_ACCENT, selected ? "▸" : " ");
}

void table_paint_heading(struct pen pen, const struct pane *pane, bool focused)
{
	paint_paper(&pen, PAPER_BAR);
	paint_pointer(&pen, false);
	for (size_t i = 0; i < pane->slots.count; i++) {
		struct pen part = take_slot(&pen, &pane->slots.items[i]);

		paint_slot_heading(&part, pane, &pane->slots.items[i], focused);
	}
}

/* After a baseline: the change, with its sign. A row or value that is new has none. */
static bool find_change(const struct pane *pane, const struct frame_row *row, int column,
			struct value *value)
{
	const struct frame_row *base = pane->baseline ? pane_baseline_row(pane, row) : NULL;

	if (!base || !value_has_number(value) || !value_has_number(&base->values[column]))
		return false;
	value->number -= base->values[column].number;
	value_merge_quality(value, &base->values[column]);
	return true;
}

static void paint_value(struct pen *pen, const struct pane *pane, const struct frame_row *row,
			int column, unsigned emphasis)
{
	const struct query_column *query = &pane->query->columns[column];
	struct value value = row->values[column];
	bool changed = find_change(pane, row, column, &value);
	char number[VALUE_TEXT_SIZE], text[VALUE_TEXT_SIZE + 1];
	unsigned ink = INK_DIM;

	if (value.absent)
		return;
	if (value_has_number(&value) && value.number != 0)
		ink = changed ? (value.number > 0 ? INK_WARN : INK_ACCENT)
			      : picture_ink(query->look, value.number, INK_PLAIN);
	columns_format(pane, column, &value, number);
	snprintf(text, sizeof(text), "%s%s", changed && value.number >= 0 ? "+" : "", number);
	pen_right(pen, INK_DIM, value_state_mark(value.state));
	/* Part of a number would be a false one. */
	pen_right(pen, ink | emphasis, (int)strlen(text) <= pen_room(pen) ? text : "…");
}

/* A short form is used where the long one would push the name out. */
static const char *tag_of(const struct pane *pane, struct line line, bool brief)
{
	if (line.kind == LINE_HELD && pane_is(pane, ROW_GROUPS) && !line.row->key.exited)
		return brief ? "" : " (idle)";
	if (line.row->key.group)
		return "";
	if (line.row->key.exited)
		return brief ? "†" : " (exited)";
	if (line.row->key.includes == INCLUDES_CHILDREN)
		return brief ? "+" : " +children";
	if (line.row->key.includes == INCLUDES_THREADS && pane->threads)
		return brief ? "+" : " +threads";
	return "";
}

static void paint_name(struct pen *pen, const struct pane *pane, struct line line, unsigned style)
{
	const char *cmdline = pane->material->cmdlines ? line.row->key.cmdline : NULL;
	const char *tag = tag_of(pane, line, false);
	char name[ERROR_TEXT_SIZE];
	int tag_width;

	if (cmdline && *cmdline)
		snprintf(name, sizeof(name), "%s", cmdline);
	else
		pane_row_name(pane, line.row, name, sizeof(name));
	if (line.depth) {
		pen_take(pen, MIN(2 * (line.depth - 1), pen_room(pen) / 2));
		pen_text(pen, INK_DIM, "└ ");
	}
	if (line.row->verdict)
		style = INK_WARN;
	if (*tag && canvas_measure(pen->canvas, name) + (int)strlen(tag) > pen_room(pen))
		tag = tag_of(pane, line, true);
	tag_width = canvas_measure(pen->canvas, tag);
	pen->end -= tag_width;
	if (name[0] == '[' && !cmdline)
		style = INK_DIM;
	if (pane_is(pane, ROW_OF_TASKS | ROW_MACHINE_WIDE))
		pen_tail(pen, style, name);
	else
		pen_text(pen, style, name);
	pen->end += tag_width;
	pen_text(pen, INK_DIM, tag);
}

static void paint_id(struct pen *pen, const struct pane *pane, const struct row_key *key,
		     enum slot_kind slot)
{
	int id = slot == SLOT_ID ? key->gpu : key->pid;
	char text[ROW_ID_SIZE];

	if (pane_is(pane, ROW_GROUPS))
		id = key->group	       ? key->ppid
		     : key->pid <= 0   ? -1
		     : slot == SLOT_ID ? key->pid
				       : key->tid;
	snprintf(text, sizeof(text), "%d", id);
	if (id >= 0)
		pen_right(pen, INK_DIM, text);
}

static void paint_key(struct pen *pen, const struct row_field *field, const struct row_key *key)
{
	struct row_field_value cell = row_field_get(field, key);
	struct value seconds = value_exact(cell.number);
	char text[ROW_ID_SIZE];

	if (!cell.known)
		return;
	snprintf(text, sizeof(text), "%.0f", cell.number);
	if (cell.text)
		pen_text(pen, INK_DIM, cell.text);
	else
		pen_right(pen, INK_DIM,
			  field->type == ROW_FIELD_SECONDS ? value_format(&seconds, "s", text)
							   : text);
}

static void paint_measured(struct pen *pen, const struct pane *pane, const struct slot *slot,
			   const struct frame_row *row, unsigned emphasis)
{
	struct value samples =
		value_exact((double)(pane->group_by ? row->key.tasks : row->key.samples));
	char text[VALUE_TEXT_SIZE];

	switch (slot->kind) {
	case SLOT_SAMPLES:
		if (!pane->group_by || row->key.tasks)
			pen_right(pen, emphasis, value_format(&samples, "", text));
		break;
	case SLOT_KEY:
		paint_key(pen, slot->field, &row->key);
		break;
	case SLOT_SOURCE:
		if (row->key.file && pane->material->source_line)
			pen_printf(pen, INK_PLAIN, " %s",
				   pane->material->source_line(row->key.file, row->key.line,
							       row->key.object)
					   ?: "");
		break;
	case SLOT_VALUE:
		pen->end++;
		paint_value(pen, pane, row, slot->column, emphasis);
		break;
	case SLOT_BAR:
		picture_bar(pen, pane, row, slot->column);
		break;
	case SLOT_STACK:
		picture_stack(pen, pane, row, slot);
		break;
	case SLOT_VERDICT:
		if (row->verdict)
			pen_printf(pen, INK_WARN, " %s", row->verdict->label);
		break;
	default:
		break;
	}
}

static void paint_slot(struct pen *pen, const struct pane *pane, const struct slot *slot, int index)
{
	struct line line = pane_line(pane, index);
	unsigned emphasis = index == LINE_TOTAL ? TEXT_BOLD : 0;
	const char *object =
		pane_is(pane, ROW_HAS_LINE) ? line.row->key.symbol : line.row->key.object;

	if (slot->kind == SLOT_NAME) {
		paint_name(pen, pane, line, emphasis);
	} else if (slot->kind == SLOT_ID || slot->kind == SLOT_SUB_ID) {
		if (index != LINE_TOTAL)
			paint_id(pen, pane, &line.row->key, slot->kind);
	} else if (slot->kind == SLOT_OBJECT) {
		if (object)
			pen_text(pen, INK_DIM,
				 strrchr(object, '/') ? strrchr(object, '/') + 1 : object);
	} else if (slot->kind == SLOT_SPARK) {
		picture_spark(pen, pane, line.row, slot->column);
	} else if (line.kind != LINE_HELD) {
		paint_measured(pen, pane, slot, line.row, emphasis);
	}
}

void table_paint_line(struct pen pen, const struct pane *pane, int index, bool focused)
{
	struct line line = pane_line(pane, index);
	bool selected = focused && index == pane->selected;

	if (!line.row)
		return;
	if (selected)
		paint_paper(&pen, PAPER_SELECTED);
	paint_pointer(&pen, selected);
	pen.faded = line.kind != LINE_MEASURED || line.row->key.exited;
	for (size_t i = 0; i < pane->slots.count; i++) {
		const struct slot *slot = &pane->slots.items[i];
		struct pen part = take_slot(&pen, slot);

		if (selected && slot->kind == SLOT_VALUE && slot->column == pane->cursor) {
			part.end++;
			paint_paper(&part, PAPER_CURSOR);
			part.end--;
		}
		paint_slot(&part, pane, slot, index);
	}
}

void table_paint_labelled_line(struct pen pen, const struct pane *pane, int index, bool focused)
{
	const struct frame_row *row = pane->lines[index].row;
	bool selected = focused && index == pane->selected;
	char text[TUI_TEXT_SIZE];
	struct pen part;

	if (selected)
		paint_paper(&pen, PAPER_SELECTED);
	paint_pointer(&pen, selected);
	pen_printf(&pen, TEXT_BOLD, "GPU %d ", row->key.gpu);
	part = pen_take(&pen, MIN(pen_room(&pen) / 5, 32));
	part.end--;
	pen_text(&part, INK_DIM, pane_row_name(pane, row, text, sizeof(text)));
	for (int i = 0; i < pane->column_count; i++) {
		int width = canvas_measure(pen.canvas, columns_heading(pane, i, text));

		if (pane->columns[i].left_out || width + VALUE_TEXT_WIDTH + 2 > pen_room(&pen))
			continue;
		part = pen_take(&pen, VALUE_TEXT_WIDTH + 1);
		if (selected && i == pane->cursor)
			paint_paper(&part, PAPER_CURSOR);
		paint_value(&part, pane, row, i, 0);
		part = pen_take(&pen, width + 1);
		if (!row->values[i].absent)
			pen_right(&part, INK_DIM, text);
		if (pane->query->columns[i].look->style == STYLE_BAR) {
			part = pen_take(&pen, pen_room(&pen) / 4);
			part.x++;
			picture_bar(&part, pane, row, i);
		}
	}
}

static struct rect below_first_line(struct rect rect)
{
	return (struct rect){ rect.x, rect.y + 1, rect.width, rect.height - 1 };
}

struct rect table_paint_top(struct canvas *canvas, struct rect rect, struct pane *pane,
			    bool focused)
{
	columns_fit(&pane->slots, pane, canvas, rect.width - (rect.width > VALUE_TEXT_WIDTH + 1));
	if (rect.height > 1) {
		table_paint_heading(pen_at(canvas, rect, 0), pane, focused);
		pane->heading_y = rect.y;
		rect = below_first_line(rect);
	}
	if (pane_has_total(pane) && (rect.height > 1 || pane->selected == LINE_TOTAL)) {
		table_paint_line(pen_at(canvas, rect, 0), pane, LINE_TOTAL, focused);
		pane->total_y = rect.y;
		rect = below_first_line(rect);
	}
	return rect;
}

void table_paint(struct canvas *canvas, struct rect rect, struct pane *pane, bool focused)
{
	pane->body = rect = table_paint_top(canvas, rect, pane, focused);
	pane->scroll = MAX(MIN(pane->scroll, pane->selected), pane->selected - rect.height + 1);
	pane->scroll = MAX(MIN(pane->scroll, pane->line_count - rect.height), 0);
	for (int line = 0; line < rect.height; line++)
		table_paint_line(pen_at(canvas, rect, line), pane, pane->scroll + line, focused);
}
