#include "tui/canvas.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "base/alloc.h"
#include "base/text.h"

#define LINE_SIZE 2048

bool rect_holds(struct rect rect, int x, int y)
{
	return x >= rect.x && x < rect.x + rect.width && y >= rect.y && y < rect.y + rect.height;
}

struct rect rect_inset(struct rect rect, int x, int y)
{
	return (struct rect){ rect.x + x, rect.y + y, MAX(rect.width - 2 * x, 0),
			      MAX(rect.height - 2 * y, 0) };
}

void canvas_reset(struct canvas *canvas, int width, int height)
{
	size_t count = (size_t)width * height;

	if (width != canvas->width || height != canvas->height)
		canvas->cells = xreallocarray(canvas->cells, count, sizeof(struct cell));
	canvas->width = width;
	canvas->height = height;
	for (size_t i = 0; i < count; i++)
		canvas->cells[i] = (struct cell){ .code = ' ' };
}

void canvas_release(struct canvas *canvas)
{
	free(canvas->cells);
	*canvas = (struct canvas){ 0 };
}

static uint32_t to_ascii(uint32_t code)
{
	static const wchar_t drawn[] = L"─━│╭╮╰╯■·▁▂▃▄▅▆▇█▓▒░▚▞▸›▼▲…●×←→↑↓†┃└";
	static const char plain[] = "-=|++++#._.,:-=*#=+:%o>>v^~*x<>^v!#`";
	const wchar_t *found = wcschr(drawn, (wchar_t)code);

	return found ? (uint32_t)plain[found - drawn] : '?';
}

/* The character as this canvas shows it. Returns its width. */
static int adapt(const struct canvas *canvas, uint32_t *code)
{
	int width;

	if (*code < 0x80)
		return 1;
	if (!canvas->unicode) {
		*code = to_ascii(*code);
		return 1;
	}
	/* Lines, blocks and braille fill most of a screen, and the locale's table is slow to reach.
	 */
	if ((*code >= 0x2500 && *code < 0x25a0) || (*code >= 0x2800 && *code < 0x2900))
		return 1;
	width = wcwidth((wchar_t)*code);
	if (width < 0)
		*code = '?';
	return width < 0 ? 1 : width;
}

/* Steps over one character of printable text. Returns its width. */
static int next_character(const struct canvas *canvas, const char **text, uint32_t *code)
{
	*text += text_decode(*text, code);
	return adapt(canvas, code);
}

static int measure_printable(const struct canvas *canvas, const char *text)
{
	uint32_t code;
	int width = 0;

	while (*text)
		width += next_character(canvas, &text, &code);
	return width;
}

/* The length of text that is all printable ASCII, as nearly all is; else -1. */
static int plain_length(const char *text)
{
	int length = 0;

	while (text[length] >= ' ' && text[length] <= '~')
		length++;
	return text[length] ? -1 : length;
}

int canvas_measure(const struct canvas *canvas, const char *text)
{
	int length = plain_length(text);
	char safe[LINE_SIZE];

	return length >= 0 ? length
			   : measure_printable(canvas, text_printable(text, safe, sizeof(safe)));
}

static void put(struct pen *pen, unsigned style, uint32_t code, int width)
{
	struct canvas *canvas = pen->canvas;
	int x = pen->x;
	struct cell *line;

	pen->x += width;
	if (pen->y < 0 || pen->y >= canvas->height || x < 0 || pen->x > canvas->width)
		return;
	line = &canvas->cells[pen->y * canvas->width];
	if (!width) {
		if (x > 0 && line[x - 1].code > ' ')
			line[x - 1].accent = code;
		return;
	}
	if (pen->faded)
		style = (style & PAPER_MASK) | INK_DIM;
	if (!(style & PAPER_MASK))
		style |= pen->paper;
	/* Half of a wide character cannot stay. */
	if (!line[x].code)
		line[x - 1].code = ' ';
	if (pen->x < canvas->width && !line[pen->x].code)
		line[pen->x].code = ' ';
	line[x] = (struct cell){ .code = code, .style = style };
	if (width == 2)
		line[x + 1] = (struct cell){ .style = style };
}

struct pen pen_at(struct canvas *canvas, struct rect rect, int line)
{
	bool inside = line >= 0 && line < rect.height;

	return (struct pen){ canvas, rect.x, rect.y + line, rect.x + (inside ? rect.width : 0) };
}

int pen_room(const struct pen *pen)
{
	return MAX(pen->end - pen->x, 0);
}

struct pen pen_take(struct pen *pen, int width)
{
	struct pen part = *pen;

	pen->x += MIN(MAX(width, 0), pen_room(pen));
	part.end = pen->x;
	return part;
}

void pen_repeat(struct pen *pen, unsigned style, uint32_t code, int count)
{
	adapt(pen->canvas, &code);
	for (; count > 0 && pen->x < pen->end; count--)
		put(pen, style, code, 1);
}

static void write_printable(struct pen *pen, unsigned style, const char *text)
{
	bool fits = measure_printable(pen->canvas, text) <= pen_room(pen);
	int end = fits ? pen->end : pen->end - 1;

	while (*text) {
		uint32_t code;
		int width = next_character(pen->canvas, &text, &code);

		if (pen->x + width > end)
			break;
		put(pen, style, code, width);
	}
	if (!fits) {
		pen_repeat(pen, style, L'…', 1);
		pen->x = MAX(pen->x, pen->end);
	}
}

void pen_text(struct pen *pen, unsigned style, const char *text)
{
	int length = plain_length(text);
	char safe[LINE_SIZE];

	if (length < 0 || length > pen_room(pen))
		write_printable(pen, style, text_printable(text, safe, sizeof(safe)));
	else
		while (*text)
			put(pen, style, (uint32_t)*text++, 1);
}

void pen_printf(struct pen *pen, unsigned style, const char *format, ...)
{
	char text[LINE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	pen_text(pen, style, text);
}

void pen_tail(struct pen *pen, unsigned style, const char *text)
{
	char safe[LINE_SIZE];
	const char *rest = text_printable(text, safe, sizeof(safe));
	int width = measure_printable(pen->canvas, rest);
	uint32_t code;

	if (width > pen_room(pen))
		pen_repeat(pen, style, L'…', 1);
	while (width > pen_room(pen))
		width -= next_character(pen->canvas, &rest, &code);
	write_printable(pen, style, rest);
}

void pen_right(struct pen *pen, unsigned style, const char *text)
{
	struct pen part = *pen;

	part.x = MAX(pen->end - canvas_measure(pen->canvas, text), pen->x);
	pen->end = part.x;
	pen_text(&part, style, text);
}

const char *pen_words(struct pen *pen, unsigned style, const char *text)
{
	char line[LINE_SIZE];
	size_t length = 0, last_space = 0;

	for (int width = 0; length < sizeof(line) - 8 && text[length];) {
		uint32_t code;
		size_t size = text_decode(text + length, &code);

		if (code == ' ')
			last_space = length;
		width += size ? adapt(pen->canvas, &code) : 1;
		if (width > pen_room(pen) && length) {
			length = last_space ? last_space : length;
			break;
		}
		length += size ? size : 1;
	}
	memcpy(line, text, length);
	line[length] = '\0';
	pen_text(pen, style, line);
	return text + length + strspn(text + length, " ");
}

int canvas_count_lines(struct canvas *canvas, const char *text, int width)
{
	int count = 0;

	do {
		struct pen unseen = { canvas, 0, -1, width };

		text = pen_words(&unseen, 0, text);
		count++;
	} while (*text);
	return count;
}

void canvas_fill(struct canvas *canvas, struct rect rect, unsigned style)
{
	for (int line = 0; line < rect.height; line++) {
		struct pen pen = pen_at(canvas, rect, line);

		pen_repeat(&pen, style, ' ', rect.width);
	}
}

void canvas_box(struct canvas *canvas, struct rect rect, unsigned style)
{
	for (int line = 0; line < rect.height; line++) {
		const wchar_t *parts = line == 0		 ? L"╭─╮"
				       : line == rect.height - 1 ? L"╰─╯"
								 : L"│ │";
		struct pen pen = pen_at(canvas, rect, line);

		pen_repeat(&pen, style, parts[0], 1);
		if (parts[1] == ' ')
			pen_take(&pen, rect.width - 2);
		else
			pen_repeat(&pen, style, parts[1], rect.width - 2);
		pen_repeat(&pen, style, parts[2], 1);
	}
}
