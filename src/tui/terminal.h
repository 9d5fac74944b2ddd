#ifndef PMTOP_TUI_TERMINAL_H
#define PMTOP_TUI_TERMINAL_H

#include <stdbool.h>

#include "base/error.h"
#include "tui/canvas.h"
#include "tui/input.h"

/*
 * Takes over the terminal on standard output, until terminal_close(), exit() or a fatal signal.
 * Fails with -ENOTTY when it cannot show a screen. After success `err` is "" or a warning.
 */
int terminal_open(struct error *err);
void terminal_close(void);

/* Readable after a key, a resize, Ctrl-Z or a hang-up. */
int terminal_fd(void);

/* Never waits. Returns 1 with a key, 0 when there is no more, or -EIO after a hang-up. */
int terminal_read(struct input *input);

/* A blank canvas of the terminal's size, to draw on before terminal_show(). */
struct canvas *terminal_canvas(void);

/* Sends what differs from the last canvas. */
void terminal_show(void);

#endif
