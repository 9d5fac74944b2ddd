#include "tui/palette.h"

#include <curses.h>
#include <stdlib.h>

#include "tui/canvas.h"

#define OWN PALETTE_OWN

/*
 * The background is never painted or asked for. Instead every ink is of middle brightness, and so
 * readable on black and on white, and every paper brings its own text colour.
 */
static const struct ink_look {
	short rich, basic;
	attr_t plain; /* without colours */
} inks[INK_COUNT] = {
	[INK_PLAIN] = { OWN, OWN },
	[INK_DIM] = { 244, OWN, A_DIM },
	[INK_RULE] = { 242, OWN, A_DIM },
	[INK_ACCENT] = { 32, COLOR_CYAN },
	[INK_GOOD] = { 35, COLOR_GREEN },
	[INK_WARN] = { 172, COLOR_YELLOW, A_BOLD },
	[INK_BAD] = { 203, COLOR_RED, A_BOLD | A_UNDERLINE },
	[INK_SERIES] = { 35, COLOR_GREEN },
	{ 167, COLOR_RED },
	{ 33, COLOR_BLUE },
	{ 172, COLOR_YELLOW },
	{ 134, COLOR_MAGENTA },
	{ 37, COLOR_CYAN },
	[INK_HEAT] = { 67, COLOR_BLUE },
	{ 37, COLOR_CYAN },
	{ 35, COLOR_GREEN },
	{ 142, COLOR_YELLOW },
	{ 172, COLOR_YELLOW },
	{ 197, COLOR_RED },
};

static const struct paper_look {
	short rich, rich_text, basic, basic_text;
	attr_t plain;
	bool takes_ink; /* with 256 colours */
} papers[PAPER_COUNT] = {
	{ OWN, OWN, OWN, OWN, A_NORMAL, true },
	[PAPER_BAR / PAPER_STEP] = { 235, 253, COLOR_BLUE, COLOR_WHITE, A_REVERSE, true },
	[PAPER_SELECTED / PAPER_STEP] = { 237, 231, COLOR_CYAN, COLOR_BLACK, A_REVERSE, true },
	[PAPER_CURSOR /
		PAPER_STEP] = { 25, 231, COLOR_WHITE, COLOR_BLACK, A_REVERSE | A_UNDERLINE },
	[PAPER_BRAND / PAPER_STEP] = { 25, 231, COLOR_CYAN, COLOR_BLACK, A_BOLD },
	[PAPER_ALERT / PAPER_STEP] = { 214, 16, COLOR_YELLOW, COLOR_BLACK, A_BOLD },
	[PAPER_HEAT / PAPER_STEP] = { 236, 248, OWN, OWN, A_DIM },
	{ 24, 253, COLOR_BLUE, COLOR_WHITE },
	{ 29, 231, COLOR_GREEN, COLOR_BLACK },
	{ 142, 16, COLOR_YELLOW, COLOR_BLACK },
	{ 208, 16, COLOR_YELLOW, COLOR_BLACK, A_BOLD },
	{ 161, 231, COLOR_RED, COLOR_WHITE, A_BOLD },
	[PAPER_FLAME_ORANGE / PAPER_STEP] = { 215, 16, COLOR_YELLOW, COLOR_BLACK },
	{ 222, 16, COLOR_YELLOW, COLOR_BLACK },
	{ 210, 16, COLOR_RED, COLOR_WHITE },
	{ 153, 16, COLOR_BLUE, COLOR_WHITE },
};

static int colour_count;

bool palette_start(void)
{
	const char *no_colour = getenv("NO_COLOR");

	colour_count = 0;
	if (!(no_colour && *no_colour) && tigetstr("setaf") && tigetstr("setab") &&
	    tigetstr("sgr0"))
		colour_count = tigetnum("colors");
	/* Direct-colour terminals number only their first eight colours. */
	if (colour_count > 256)
		colour_count = 8;
	return colour_count == 256;
}

struct look palette_look(unsigned style)
{
	const struct ink_look *ink = &inks[style & INK_MASK];
	const struct paper_look *paper = &papers[(style & PAPER_MASK) / PAPER_STEP];
	struct look look = { style & TEXT_BOLD ? A_BOLD : A_NORMAL, OWN, OWN };
	bool on_paper = style & PAPER_MASK;

	if (colour_count == 256) {
		bool inked = paper->takes_ink && ink->rich != OWN;

		look.text = (short)(inked ? ink->rich : paper->rich_text);
		look.background = paper->rich;
	} else if (colour_count < 8) {
		look.attributes |= on_paper ? paper->plain : ink->plain;
	} else if (on_paper) {
		/* Bold black is grey on many terminals. */
		if (paper->basic_text == COLOR_BLACK)
			look.attributes = A_NORMAL;
		look.text = paper->basic_text;
		look.background = paper->basic;
	} else {
		look.attributes |= ink->plain & A_DIM;
		look.text = ink->basic;
	}
	return look;
}
