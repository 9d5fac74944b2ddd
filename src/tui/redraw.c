/*
 * ncurses would compare the screen a second time, price every way to move the cursor and interpret
 * a terminfo string at each change of colour, which came to a quarter of a refresh.
 */

#include "tui/redraw.h"

#include <curses.h>
#include <limits.h>
#include <string.h>
#include <term.h>
#include <wchar.h>

#include "base/alloc.h"
#include "tui/palette.h"

#define NOWHERE (-1)
#define KEPT_PARAMETERS 256

/* What a terminfo string expands to, by its one parameter. */
struct expansions {
	struct wire_buffer of[KEPT_PARAMETERS];
};

struct cursor {
	int x, y;
	unsigned style;
	struct look look;
};

static struct expansions steps_right, text_colours, background_colours;

/* tputs() gives its callback no context. */
static struct wire_buffer *tputs_output;

static int append_byte(int byte)
{
	wire_append(tputs_output, &(char){ (char)byte }, 1);
	return byte;
}

/* `capability` is NULL on a terminal that lacks it. */
static void put_capability(struct wire_buffer *out, const char *capability)
{
	tputs_output = out;
	if (capability)
		tputs(capability, 1, append_byte);
}

static void put_expansion(struct wire_buffer *out, struct expansions *kept, const char *capability,
			  int parameter)
{
	struct wire_buffer *expansion = &kept->of[parameter];

	if (!expansion->size)
		put_capability(expansion, tiparm(capability, parameter));
	wire_append(out, expansion->data, expansion->size);
}

static void move_to(struct cursor *cursor, int x, int y, struct wire_buffer *out)
{
	if (cursor->y == y && cursor->x == x)
		return;
	if (cursor->y == y && parm_right_cursor && x - cursor->x < KEPT_PARAMETERS)
		put_expansion(out, &steps_right, parm_right_cursor, x - cursor->x);
	else
		put_capability(out, tiparm(cursor_address, y, x));
	cursor->x = x;
	cursor->y = y;
}

/* Only a reset turns an attribute off, or brings back the terminal's own colours. */
static bool needs_reset(struct look from, struct look to)
{
	return from.attributes & ~to.attributes ||
	       (to.text == PALETTE_OWN && from.text != PALETTE_OWN) ||
	       (to.background == PALETTE_OWN && from.background != PALETTE_OWN);
}

static void set_style(struct cursor *cursor, unsigned style, struct wire_buffer *out)
{
	const struct {
		attr_t attribute;
		const char *capability;
	} modes[] = { { A_BOLD, enter_bold_mode },
		      { A_DIM, enter_dim_mode },
		      { A_REVERSE, enter_reverse_mode },
		      { A_UNDERLINE, enter_underline_mode } };
	struct look from = cursor->look, to = palette_look(style);

	if (needs_reset(from, to)) {
		put_capability(out, exit_attribute_mode);
		from = PALETTE_PLAIN;
	}
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++)
		if (exit_attribute_mode && to.attributes & ~from.attributes & modes[i].attribute)
			put_capability(out, modes[i].capability);
	if (to.text != from.text)
		put_expansion(out, &text_colours, set_a_foreground, to.text);
	if (to.background != from.background)
		put_expansion(out, &background_colours, set_a_background, to.background);
	cursor->style = style;
	cursor->look = to;
}

static void put_character(struct wire_buffer *out, uint32_t code)
{
	char *bytes = (char *)wire_reserve(out, MB_LEN_MAX);
	size_t size = code < 0x80 ? 0 : wcrtomb(bytes, (wchar_t)code, &(mbstate_t){ 0 });

	if (size - 1 >= MB_LEN_MAX) {
		*bytes = (char)(code < 0x80 ? code : '?');
		size = 1;
	}
	out->size += size;
}

static void redraw_line(struct cursor *cursor, int y, const struct cell *next, struct cell *shown,
			int width, struct wire_buffer *out)
{
	for (int x = 0; x < width; x++) {
		if (!memcmp(&next[x], &shown[x], sizeof(*next)))
			continue;
		shown[x] = next[x];
		if (!next[x].code)
			continue;
		move_to(cursor, x, y, out);
		if (next[x].style != cursor->style)
			set_style(cursor, next[x].style, out);
		put_character(out, next[x].code);
		if (next[x].accent)
			put_character(out, next[x].accent);
		cursor->x++;
		/* Terminals disagree about how far these move the cursor. */
		if (next[x].accent || (x + 1 < width && !next[x + 1].code))
			cursor->y = NOWHERE;
	}
}

void redraw_changes(const struct canvas *next, struct canvas *shown, struct wire_buffer *out)
{
	struct cursor cursor = { NOWHERE, NOWHERE, INK_PLAIN, PALETTE_PLAIN };
	/* Such a terminal scrolls when its last cell is written. */
	bool spares_last_cell = auto_right_margin && !eat_newline_glitch;

	for (int y = 0; y < next->height; y++) {
		size_t first = (size_t)y * (size_t)next->width;
		int width = next->width - (spares_last_cell && y + 1 == next->height);

		if (memcmp(&next->cells[first], &shown->cells[first],
			   (size_t)width * sizeof(struct cell)) != 0)
			redraw_line(&cursor, y, &next->cells[first], &shown->cells[first], width,
				    out);
	}
	set_style(&cursor, INK_PLAIN, out);
}
