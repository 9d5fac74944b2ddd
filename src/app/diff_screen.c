#include <poll.h>

#include "app/feed.h"
#include "app/signals.h"
#include "base/alloc.h"
#include "sys/clock.h"
#include "tui/diff_view.h"
#include "tui/terminal.h"

void diff_screen_run(const struct comparison *comparison)
{
	struct diff_view view;
	struct input input;
	struct error err;
	int result = 0;

	if (terminal_open(&err))
		return;
	diff_view_open(&view, comparison);
	while (result >= 0 && !signals_ending()) {
		struct pollfd fds[] = { { terminal_fd(), POLLIN }, { signals_fd(), POLLIN } };

		diff_view_paint(&view, terminal_canvas());
		terminal_show();
		clock_wait(fds, ARRAY_SIZE(fds), CLOCK_NEVER);
		signals_drain();
		while ((result = terminal_read(&input)) > 0)
			if (!diff_view_press(&view, input) && (result = -1))
				break;
	}
	diff_view_close(&view);
	terminal_close();
}
