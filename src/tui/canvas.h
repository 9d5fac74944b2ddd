#ifndef PMTOP_TUI_CANVAS_H
#define PMTOP_TUI_CANVAS_H

#include <stdbool.h>
#include <stdint.h>

#define SERIES_COUNT 6
#define HEAT_COUNT 6

/* A style is one ink, one paper and any flags, ORed. The terminal decides how each looks. */
enum ink {
	INK_PLAIN,
	INK_DIM,
	INK_RULE,
	INK_ACCENT,
	INK_GOOD,
	INK_WARN,
	INK_BAD,
	INK_SERIES,
	INK_HEAT = INK_SERIES + SERIES_COUNT,
	INK_COUNT = INK_HEAT + HEAT_COUNT,
	INK_MASK = 0x1f,
};

enum paper {
	PAPER_STEP = INK_MASK + 1,
	PAPER_BAR = 1 * PAPER_STEP,
	PAPER_SELECTED = 2 * PAPER_STEP,
	PAPER_CURSOR = 3 * PAPER_STEP,
	PAPER_BRAND = 4 * PAPER_STEP,
	PAPER_ALERT = 5 * PAPER_STEP,
	PAPER_HEAT = 6 * PAPER_STEP,
	PAPER_FLAME_ORANGE = (6 + HEAT_COUNT) * PAPER_STEP,
	PAPER_FLAME_YELLOW = (7 + HEAT_COUNT) * PAPER_STEP,
	PAPER_FLAME_RED = (8 + HEAT_COUNT) * PAPER_STEP,
	PAPER_FLAME_BLUE = (9 + HEAT_COUNT) * PAPER_STEP,
	PAPER_COUNT = 10 + HEAT_COUNT,
	PAPER_MASK = 0xf * PAPER_STEP,
};

#define TEXT_BOLD 0x200

struct cell {
	uint32_t code;	 /* 0 in the right half of a wide character */
	uint32_t accent; /* a combining character, or 0 */
	uint32_t style;
};

struct rect {
	int x, y, width, height;
};

bool rect_holds(struct rect rect, int x, int y);
struct rect rect_inset(struct rect rect, int x, int y);

/* A screen's worth of cells. Whatever is drawn outside it is dropped. */
struct canvas {
	int width, height;
	bool unicode;  /* else every character is replaced by an ASCII one */
	bool coloured; /* richly enough that colour alone tells things apart, on any paper */
	struct cell *cells;
};

/* Leaves it blank. */
void canvas_reset(struct canvas *canvas, int width, int height);
void canvas_release(struct canvas *canvas);

void canvas_fill(struct canvas *canvas, struct rect rect, unsigned style);
void canvas_box(struct canvas *canvas, struct rect rect, unsigned style);

/* In cells. Like everything below, it takes untrusted bytes. */
int canvas_measure(const struct canvas *canvas, const char *text);

/* Writes along one line and stops at `end`. */
struct pen {
	struct canvas *canvas;
	int x, y, end;
	unsigned paper; /* for styles without one */
	bool faded;	/* every ink is dim */
};

/* On one line of `rect`; outside it, the pen writes nothing. */
struct pen pen_at(struct canvas *canvas, struct rect rect, int line);
int pen_room(const struct pen *pen);

/* Moves past the next `width` cells and returns a pen for them alone. */
struct pen pen_take(struct pen *pen, int width);

void pen_repeat(struct pen *pen, unsigned style, uint32_t code, int count);

/* Text that does not fit ends in an ellipsis. */
void pen_text(struct pen *pen, unsigned style, const char *text);
void pen_printf(struct pen *pen, unsigned style, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Text that does not fit loses its start. */
void pen_tail(struct pen *pen, unsigned style, const char *text);

/* Writes at the right end, and moves `end` to before the text. */
void pen_right(struct pen *pen, unsigned style, const char *text);

/* Writes as many whole words as fit, and returns the rest. */
const char *pen_words(struct pen *pen, unsigned style, const char *text);

/* How many lines pen_words() needs. */
int canvas_count_lines(struct canvas *canvas, const char *text, int width);

#endif
