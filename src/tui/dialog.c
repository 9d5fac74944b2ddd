#include "tui/dialog.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "base/alloc.h"
#include "base/error.h"
#include "base/text.h"

#define DIALOG_MAX_WIDTH 100
#define TWO_COLUMNS_MIN_WIDTH 76
#define LIST_MAX_LINES 24
#define LIST_ABOUT_LINES 2
#define WHEEL_LINES 3

void dialog_close(struct dialog *dialog)
{
	free(dialog->entries);
	free(dialog->matches);
	arena_free(&dialog->arena);
	*dialog = (struct dialog){ 0 };
}

void dialog_open(struct dialog *dialog, enum dialog_kind kind, const char *title,
		 enum tui_action action)
{
	dialog_close(dialog);
	dialog->kind = kind;
	dialog->title = arena_strdup(&dialog->arena, title);
	dialog->action = action;
}

void dialog_add_choice(struct dialog *dialog, const struct entry *entry)
{
	*ARRAY_PUSH(dialog->entries, dialog->entry_count) = (struct entry){
		.name = arena_strdup(&dialog->arena, entry->name),
		.tag = arena_strdup(&dialog->arena, entry->tag ? entry->tag : ""),
		.text = arena_strdup(&dialog->arena, entry->text ? entry->text : ""),
		.action = entry->action,
	};
	dialog->matches_stale = true;
}

void dialog_add_text(struct dialog *dialog, const char *label, unsigned style, const char *format,
		     ...)
{
	char text[2 * ERROR_TEXT_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	*ARRAY_PUSH(dialog->entries, dialog->entry_count) = (struct entry){
		.name = arena_strdup(&dialog->arena, label),
		.text = arena_strdup(&dialog->arena, text),
		.style = style,
	};
}

enum match {
	MATCH_WHOLE_NAME,
	MATCH_NAME,
	MATCH_TEXT,
	MATCH_NONE
};

static enum match match_entry(const struct entry *entry, const char *typed)
{
	enum match match = MATCH_NAME;
	char words[TUI_TEXT_SIZE], *rest = words;

	if (strcasecmp(entry->name, typed) == 0)
		return MATCH_WHOLE_NAME;
	snprintf(words, sizeof(words), "%s", typed);
	for (const char *word; (word = strsep(&rest, " "));) {
		if (strcasestr(entry->name, word))
			continue;
		if (!strcasestr(entry->text, word) && !strcasestr(entry->tag, word))
			return MATCH_NONE;
		match = MATCH_TEXT;
	}
	return match;
}

static void find_matches(struct dialog *dialog)
{
	if (!dialog->matches_stale)
		return;
	dialog->matches_stale = false;
	dialog->match_count = 0;
	for (enum match match = 0; match < MATCH_NONE; match++)
		for (size_t i = 0; i < dialog->entry_count; i++)
			if (match_entry(&dialog->entries[i], dialog->typed) == match)
				*ARRAY_PUSH(dialog->matches, dialog->match_count) = i;
}

static void edit(struct dialog *dialog, int key)
{
	size_t length = strlen(dialog->typed);
	char bytes[MB_LEN_MAX];
	size_t size;

	if (key == INPUT_BACKSPACE) {
		while (length && (dialog->typed[--length] & 0xc0) == 0x80)
			;
	} else if (key == INPUT_CONTROL('U')) {
		length = 0;
	} else if (key >= ' ' && key < INPUT_UP) {
		size = wcrtomb(bytes, (wchar_t)key, NULL);
		if (size >= sizeof(dialog->typed) - length)
			return;
		memcpy(dialog->typed + length, bytes, size);
		length += size;
	} else {
		return;
	}
	dialog->typed[length] = '\0';
	dialog->matches_stale = true;
	dialog->selected = 0;
}

/* How many lines a key moves by. */
static int distance_of(const struct dialog *dialog, int key)
{
	switch (key) {
	case INPUT_UP:
	case INPUT_DOWN:
		return key == INPUT_UP ? -1 : 1;
	case INPUT_WHEEL_UP:
	case INPUT_WHEEL_DOWN:
		return key == INPUT_WHEEL_UP ? -WHEEL_LINES : WHEEL_LINES;
	case INPUT_PAGE_UP:
	case INPUT_PAGE_DOWN:
		return key == INPUT_PAGE_UP ? -dialog->body.height : dialog->body.height;
	case INPUT_HOME:
	case INPUT_END:
		return key == INPUT_HOME ? -INT32_MAX / 2 : INT32_MAX / 2;
	default:
		return 0;
	}
}

static struct tui_request confirm(struct dialog *dialog)
{
	struct tui_request request = { dialog->typed[0] ? dialog->action : TUI_NOTHING };
	const char *text = dialog->typed;

	if (dialog->match_count) {
		const struct entry *entry = &dialog->entries[dialog->matches[dialog->selected]];

		request.action = entry->action;
		text = entry->name;
	}
	snprintf(request.text, sizeof(request.text), "%s", text);
	dialog_close(dialog);
	return request;
}

struct tui_request dialog_press(struct dialog *dialog, struct input input)
{
	int distance = distance_of(dialog, input.key);

	if (dialog->kind == DIALOG_PAGE) {
		dialog->scroll = MAX(MIN(dialog->scroll, INT16_MAX) + distance, 0);
		if (!distance)
			dialog_close(dialog);
		return (struct tui_request){ 0 };
	}
	edit(dialog, input.key);
	find_matches(dialog);
	dialog->selected = MAX(MIN(dialog->selected + distance, (int)dialog->match_count - 1), 0);
	if (input.key == INPUT_CLICK && dialog->kind == DIALOG_LIST) {
		int clicked = dialog->scroll + input.y - dialog->body.y;

		if (!rect_holds(dialog->body, input.x, input.y)) {
			input.key = INPUT_ESCAPE;
		} else if (clicked < (int)dialog->match_count) {
			dialog->selected = clicked;
			input.key = INPUT_ENTER;
		}
	}
	if (input.key == INPUT_ENTER)
		return confirm(dialog);
	if (input.key == INPUT_ESCAPE)
		dialog_close(dialog);
	return (struct tui_request){ 0 };
}

static int inner_width(struct rect area)
{
	return MAX(MIN(area.width, DIALOG_MAX_WIDTH) - 4, 1);
}

/* Returns the room inside. */
static struct rect paint_frame(const struct dialog *dialog, struct canvas *canvas, struct rect area,
			       int lines, const char *hint)
{
	int width = MIN(area.width, DIALOG_MAX_WIDTH), height = MIN(area.height, lines + 2);
	struct rect box = { area.x + (area.width - width) / 2, area.y + (area.height - height) / 3,
			    width, height };
	struct pen top = pen_at(canvas, rect_inset(box, 2, 0), 0);
	struct pen bottom = pen_at(canvas, rect_inset(box, 2, 0), height - 1);

	canvas_fill(canvas, box, 0);
	canvas_box(canvas, box, INK_ACCENT);
	pen_right(&bottom, INK_DIM, hint);
	pen_printf(&top, TEXT_BOLD, " %s ", dialog->title);
	return rect_inset(box, 2, 1);
}

static int name_width(const struct entry *entry, const struct canvas *canvas)
{
	return entry->name ? canvas_measure(canvas, entry->name) + 2 : 0;
}

/* Draws from `line` on, which may lie above `rect`, and returns the line after the paragraph. */
static int paint_paragraph(struct canvas *canvas, struct rect rect, int line,
			   const struct entry *entry, int margin)
{
	const char *text = entry->text;

	do {
		struct pen pen = pen_at(canvas, rect, line), label;

		if (line < 0 || line >= rect.height)
			pen = (struct pen){ canvas, 0, -1, rect.width };
		label = pen_take(&pen, entry->name ? margin : 0);
		label.end--;
		if (entry->name && text == entry->text)
			pen_text(&label, INK_ACCENT, entry->name);
		text = pen_words(&pen, entry->style, text);
		line++;
	} while (*text);
	return line;
}

/* Returns the page's length in lines. A second column starts at the heading nearest the middle. */
static int paint_paragraphs(const struct dialog *dialog, struct canvas *canvas, struct rect rect)
{
	bool split = dialog->two_columns && rect.width >= TWO_COLUMNS_MIN_WIDTH;
	int margin = 0, line = 0, lines = 0;

	for (size_t i = 0; i < dialog->entry_count; i++)
		margin = MAX(margin, MIN(name_width(&dialog->entries[i], canvas), rect.width / 3));
	rect.width /= 1 + split;
	for (size_t i = 0; i < dialog->entry_count; i++) {
		if (split && !dialog->entries[i].name && 5 * i >= 2 * dialog->entry_count) {
			split = false;
			rect.x += rect.width;
			line = 0;
		}
		line = dialog->scroll + paint_paragraph(canvas, rect, line - dialog->scroll,
							&dialog->entries[i], margin);
		lines = MAX(lines, line);
	}
	return lines;
}

static void paint_page(struct dialog *dialog, struct canvas *canvas, struct rect area)
{
	int lines = paint_paragraphs(dialog, canvas, (struct rect){ .width = inner_width(area) });

	dialog->body =
		paint_frame(dialog, canvas, area, lines,
			    lines + 2 > area.height ? " ↑ ↓ scroll · Esc closes " : " Esc closes ");
	dialog->scroll = MIN(dialog->scroll, MAX(lines - dialog->body.height, 0));
	paint_paragraphs(dialog, canvas, dialog->body);
}

static void paint_typed(const struct dialog *dialog, struct pen *pen)
{
	pen->end--;
	pen_tail(pen, TEXT_BOLD, dialog->typed);
	pen->end++;
	pen_repeat(pen, PAPER_CURSOR, ' ', 1);
}

static void paint_choice(const struct dialog *dialog, struct canvas *canvas, int line, int margin)
{
	int index = dialog->scroll + line;
	const struct entry *entry = &dialog->entries[dialog->matches[index]];
	struct pen pen = pen_at(canvas, dialog->body, line), name;
	struct pen paper = pen;

	if (index == dialog->selected) {
		pen.paper = PAPER_SELECTED;
		pen_repeat(&paper, PAPER_SELECTED, ' ', dialog->body.width);
	}
	pen_text(&pen, INK_ACCENT, index == dialog->selected ? "▸" : " ");
	name = pen_take(&pen, margin);
	name.end--;
	pen_text(&name, TEXT_BOLD, entry->name);
	if (!text_starts_with(entry->name, entry->tag))
		pen_right(&pen, INK_DIM, entry->tag);
	pen.end--;
	pen_text(&pen, INK_PLAIN, entry->text);
}

static void paint_list(struct dialog *dialog, struct canvas *canvas, struct rect area)
{
	int lines = (int)MAX(MIN(dialog->entry_count, LIST_MAX_LINES), 1);
	struct rect inside = paint_frame(dialog, canvas, area, 2 + lines + LIST_ABOUT_LINES,
					 " type to search · Enter chooses · Esc closes ");
	int margin = 0;
	struct pen pen = pen_at(canvas, inside, 0);
	const char *about =
		dialog->action ? "Nothing matches. Enter takes it as typed." : "Nothing matches.";

	find_matches(dialog);
	pen_text(&pen, INK_ACCENT, "› ");
	paint_typed(dialog, &pen);
	lines = MAX(inside.height - 2 - LIST_ABOUT_LINES, MIN(inside.height - 1, 1));
	dialog->body = (struct rect){ inside.x, inside.y + 1, inside.width, lines };
	dialog->scroll = MAX(MIN(dialog->scroll, dialog->selected), dialog->selected - lines + 1);
	for (int i = 0; i < dialog->scroll + lines && i < (int)dialog->match_count; i++)
		margin = MAX(margin, name_width(&dialog->entries[dialog->matches[i]], canvas));
	for (int line = 0; line < lines && dialog->scroll + line < (int)dialog->match_count; line++)
		paint_choice(dialog, canvas, line, MIN(margin, inside.width / 2));

	pen = pen_at(canvas, inside, lines + 1);
	pen_repeat(&pen, INK_RULE, L'─', inside.width);
	if (dialog->match_count) {
		const struct entry *entry = &dialog->entries[dialog->matches[dialog->selected]];

		pen = pen_at(canvas, rect_inset(inside, 1, 0), lines + 1);
		pen_printf(&pen, TEXT_BOLD, " %s ", entry->name);
		about = entry->text;
	}
	for (int line = lines + 2; line < inside.height; line++) {
		pen = pen_at(canvas, inside, line);
		about = pen_words(&pen, INK_PLAIN, about);
	}
}

void dialog_paint(struct dialog *dialog, struct canvas *canvas, struct rect area)
{
	struct rect last = { 0, canvas->height - 1, canvas->width, 1 };
	struct pen pen = pen_at(canvas, last, 0);

	if (dialog->kind == DIALOG_PAGE) {
		paint_page(dialog, canvas, area);
	} else if (dialog->kind == DIALOG_LIST) {
		paint_list(dialog, canvas, area);
	} else if (dialog->kind == DIALOG_QUESTION) {
		canvas_fill(canvas, last, PAPER_ALERT);
		pen_printf(&pen, PAPER_ALERT | TEXT_BOLD, " %s", dialog->title);
	} else if (dialog->kind != DIALOG_CLOSED) {
		canvas_fill(canvas, last, 0);
		pen_printf(&pen, INK_ACCENT | TEXT_BOLD, " %s: ", dialog->title);
		paint_typed(dialog, &pen);
		if (pen_room(&pen) > 32)
			pen_right(&pen, INK_DIM, "Enter confirms · Esc cancels ");
	}
}
