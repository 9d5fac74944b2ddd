#include "tui/terminal.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <termios.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/spool.h"
#include "tui/palette.h"
#include "tui/redraw.h"

#define ESCAPE_DELAY_MS 25
#define MAX_BACKLOG_BYTES 262144

/* A process has one terminal, and signal handlers must reach it. */
static struct {
	SCREEN *screen;
	FILE *keys, *out;
	int capture_fd;
	struct spool *spool;
	struct termios modes; /* as they were found */
	int wake_fd, epoll_fd;
	struct canvas next, shown;
	struct wire_buffer changes;
	bool stale;	/* what the terminal shows is not known */
	bool has_ahead; /* what followed a lone ESC is still to be read */
	int ahead_result;
	wint_t ahead;
	MEVENT mouse[8];
	size_t mouse_count;
	volatile sig_atomic_t suspend, resumed, resized;
} terminal;

static void restore(void)
{
	if (terminal.screen && !isendwin())
		endwin();
}

/* ncurses would wait for a terminal that has stalled. So it writes to memory, for the spool. */
static void send_output_of(int (*draw)(void))
{
	char bytes[16384];
	ssize_t size;

	dup3(terminal.capture_fd, fileno(terminal.out), O_CLOEXEC);
	draw();
	dup3(STDOUT_FILENO, fileno(terminal.out), O_CLOEXEC);
	for (off_t done = 0, end = lseek(terminal.capture_fd, 0, SEEK_CUR); done < end;
	     done += size) {
		size = pread(terminal.capture_fd, bytes,
			     (size_t)MIN(end - done, (off_t)sizeof(bytes)), done);
		if (size <= 0 || spool_write(terminal.spool, bytes, (size_t)size))
			break;
	}
	lseek(terminal.capture_fd, 0, SEEK_SET);
}

static int refresh_screen(void)
{
	return refresh();
}

static void on_fatal_signal(int number)
{
	restore();
	raise(number);
}

static void on_terminal_signal(int number)
{
	int saved = errno;

	if (number == SIGTSTP)
		terminal.suspend = true;
	if (number == SIGCONT)
		terminal.resumed = true;
	terminal.resized = true;
	eventfd_write(terminal.wake_fd, 1);
	errno = saved;
}

/* Leaves alone a signal that is ignored or already caught. */
static void catch_if_default(int number, void (*handler)(int), int flags)
{
	struct sigaction action;

	if (sigaction(number, NULL, &action) || action.sa_handler != SIG_DFL)
		return;
	action = (struct sigaction){ .sa_handler = handler, .sa_flags = flags };
	sigaction(number, &action, NULL);
}

static const int terminal_signals[] = { SIGWINCH, SIGTSTP, SIGCONT };

/* Comes before newterm(), so that ncurses installs no handlers of its own. */
static void catch_signals(void)
{
	static const int fatal[] = { SIGSEGV, SIGBUS,  SIGILL,	SIGFPE,	 SIGABRT, SIGTRAP,
				     SIGSYS,  SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGPWR };

	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		catch_if_default(fatal[i], on_fatal_signal, SA_RESETHAND);
	for (size_t i = 0; i < ARRAY_SIZE(terminal_signals); i++)
		catch_if_default(terminal_signals[i], on_terminal_signal, SA_RESTART);
}

static int open_descriptors(struct error *err)
{
	struct epoll_event readable = { .events = EPOLLIN };

	terminal.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	terminal.epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	terminal.capture_fd = memfd_create("pmtop screen", MFD_CLOEXEC);
	terminal.out = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w");
	terminal.spool = spool_open(STDOUT_FILENO);
	tcgetattr(STDOUT_FILENO, &terminal.modes);
	if (terminal.wake_fd < 0 || terminal.epoll_fd < 0 || terminal.capture_fd < 0 ||
	    !terminal.out)
		return error_from_errno(err, "cannot wait for keys");
	/* Standard input may be a recording. */
	terminal.keys = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	if (!terminal.keys)
		return error_set(err, ENOTTY, "cannot read keys from /dev/tty: %s",
				 strerror(errno));
	if (epoll_ctl(terminal.epoll_fd, EPOLL_CTL_ADD, terminal.wake_fd, &readable) ||
	    epoll_ctl(terminal.epoll_fd, EPOLL_CTL_ADD, fileno(terminal.keys), &readable))
		return error_from_errno(err, "cannot wait for keys");
	return 0;
}

static int start_curses(struct error *err)
{
	const char *name = getenv("TERM") ? getenv("TERM") : "";

	err->text[0] = '\0';
	terminal.screen = newterm(NULL, terminal.out, terminal.keys);
	if (!terminal.screen) {
		terminal.screen = newterm("xterm", terminal.out, terminal.keys);
		error_format(err, "TERM '%s' is unknown here: drawing for xterm", name);
	}
	if (!terminal.screen)
		return error_set(err, ENOTTY, "TERM '%s' is unknown here, and so is xterm", name);
	if (!tigetstr("cup"))
		return error_set(err, ENOTTY, "TERM '%s' cannot move the cursor", name);
	return 0;
}

int terminal_open(struct error *err)
{
	int result = open_descriptors(err);

	if (!result) {
		catch_signals();
		result = start_curses(err);
	}
	if (result) {
		terminal_close();
		return result;
	}
	atexit(restore);
	cbreak();
	noecho();
	nonl();
	curs_set(0);
	leaveok(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	typeahead(-1);
	set_escdelay(ESCAPE_DELAY_MS);
	mouseinterval(0);
	mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
	refresh();
	/* After that, or the first read of a key would write it, and might wait. */
	keypad(stdscr, TRUE);
	terminal.next.coloured = palette_start();
	terminal.next.unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	return 0;
}

void terminal_close(void)
{
	SCREEN *screen = terminal.screen;

	if (screen && !isendwin()) {
		/* Undoes Ctrl-S. */
		tcflow(STDOUT_FILENO, TCOOFF);
		tcflow(STDOUT_FILENO, TCOON);
		send_output_of(endwin);
		spool_drain(terminal.spool);
		tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.modes);
	}
	spool_close(terminal.spool);
	terminal.screen = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(terminal_signals); i++)
		if (signal(terminal_signals[i], SIG_DFL) == SIG_IGN)
			signal(terminal_signals[i], SIG_IGN);
	if (screen)
		delscreen(screen);
	if (terminal.keys && terminal.keys != stdin)
		fclose(terminal.keys);
	if (terminal.out)
		fclose(terminal.out);
	close(terminal.capture_fd);
	close(terminal.wake_fd);
	close(terminal.epoll_fd);
	canvas_release(&terminal.next);
	canvas_release(&terminal.shown);
	free(terminal.changes.data);
	terminal.changes = (struct wire_buffer){ 0 };
}

int terminal_fd(void)
{
	return terminal.epoll_fd;
}

static void repaint(void)
{
	terminal.stale = false;
	erase();
	clearok(curscr, TRUE);
	canvas_reset(&terminal.shown, COLS, LINES);
	if (isendwin())
		refresh();
	else
		send_output_of(refresh_screen);
}

static void obey_signals(void)
{
	struct winsize size;
	eventfd_t count;

	eventfd_read(terminal.wake_fd, &count);
	if (terminal.suspend || terminal.resumed)
		spool_drain(terminal.spool);
	if (terminal.suspend) {
		terminal.suspend = false;
		terminal.resumed = false;
		restore();
		signal(SIGTSTP, SIG_DFL);
		/* If the shell had the terminal by then, that has stopped pmtop already. */
		if (!terminal.resumed)
			raise(SIGTSTP);
		catch_if_default(SIGTSTP, on_terminal_signal, SA_RESTART);
	}
	/* After SIGSTOP the shell has had the terminal; the next refresh takes it back. */
	if (terminal.resumed) {
		terminal.resumed = false;
		restore();
	}
	terminal.resized = false;
	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	repaint();
}

/* Events that arrive together are one KEY_MOUSE, and getmouse() gives the newest first. */
static void collect_mouse(void)
{
	while (terminal.mouse_count < ARRAY_SIZE(terminal.mouse) &&
	       getmouse(&terminal.mouse[terminal.mouse_count]) == OK)
		terminal.mouse_count++;
}

static int translate_mouse(const MEVENT *event, struct input *input)
{
	input->x = event->x;
	input->y = event->y;
	if (event->bstate & BUTTON4_PRESSED)
		return INPUT_WHEEL_UP;
	if (event->bstate & BUTTON5_PRESSED)
		return INPUT_WHEEL_DOWN;
	return event->bstate & BUTTON1_PRESSED ? INPUT_CLICK : 0;
}

/* Returns 0 for a key that means nothing here. */
static int translate(bool special, int code)
{
	static const struct {
		bool special;
		int code, key;
	} keys[] = {
		{ true, KEY_UP, INPUT_UP },	    { true, KEY_DOWN, INPUT_DOWN },
		{ true, KEY_LEFT, INPUT_LEFT },	    { true, KEY_RIGHT, INPUT_RIGHT },
		{ true, KEY_PPAGE, INPUT_PAGE_UP }, { true, KEY_NPAGE, INPUT_PAGE_DOWN },
		{ true, KEY_HOME, INPUT_HOME },	    { true, KEY_END, INPUT_END },
		{ true, KEY_ENTER, INPUT_ENTER },   { true, KEY_BACKSPACE, INPUT_BACKSPACE },
		{ true, KEY_BTAB, INPUT_BACK_TAB }, { true, KEY_F(1), INPUT_F1 },
		{ true, KEY_F(3), INPUT_F3 },	    { true, KEY_F(4), INPUT_F4 },
		{ true, KEY_F(5), INPUT_F5 },	    { true, KEY_F(6), INPUT_F6 },
		{ true, KEY_F(9), INPUT_F9 },	    { true, KEY_F(10), INPUT_F10 },
		{ false, '\r', INPUT_ENTER },	    { false, '\n', INPUT_ENTER },
		{ false, '\033', INPUT_ESCAPE },    { false, '\b', INPUT_BACKSPACE },
		{ false, '\177', INPUT_BACKSPACE },
	};

	if (special && code == KEY_MOUSE)
		collect_mouse();
	if (!special && code == INPUT_CONTROL('L'))
		terminal.stale = true;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].special == special && keys[i].code == code)
			return keys[i].key;
	return special ? 0 : code;
}

static int next_code(wint_t *code)
{
	int result = terminal.has_ahead ? terminal.ahead_result : get_wch(&terminal.ahead);

	terminal.has_ahead = false;
	*code = terminal.ahead;
	return result;
}

/*
 * After ESC. A sequence that terminfo lacks, such as Ctrl with an arrow, must not arrive as
 * separate keys: its digits would switch views. Those of the arrows, Home and End still count.
 */
static int read_sequence(void)
{
	static const char finals[] = "ABDCHF";
	static const int keys[] = { INPUT_UP,	 INPUT_DOWN, INPUT_LEFT,
				    INPUT_RIGHT, INPUT_HOME, INPUT_END };
	wint_t code;
	int result = next_code(&code);
	const char *final;

	if (result != OK || (code != '[' && code != 'O')) {
		terminal.has_ahead = result != ERR;
		terminal.ahead_result = result;
		return INPUT_ESCAPE;
	}
	do
		result = next_code(&code);
	while (result == OK && code >= ' ' && code < '@');
	final = result == OK && code && code < 0x80 ? strchr(finals, (int)code) : NULL;
	return final ? keys[final - finals] : 0;
}

int terminal_read(struct input *input)
{
	struct pollfd state = { .fd = fileno(terminal.keys) };

	do {
		wint_t code;
		int result;

		if (poll(&state, 1, 0) > 0)
			return -EIO;
		if (terminal.resized)
			obey_signals();
		if (terminal.mouse_count) {
			input->key =
				translate_mouse(&terminal.mouse[--terminal.mouse_count], input);
			continue;
		}
		result = next_code(&code);
		if (result == ERR)
			return 0;
		input->key = translate(result == KEY_CODE_YES, (int)code);
		if (input->key == INPUT_ESCAPE)
			input->key = read_sequence();
	} while (!input->key);
	return 1;
}

struct canvas *terminal_canvas(void)
{
	if (terminal.stale || terminal.shown.width != COLS || terminal.shown.height != LINES)
		repaint();
	canvas_reset(&terminal.next, COLS, LINES);
	return &terminal.next;
}

void terminal_show(void)
{
	/* A terminal that has stalled gets the next picture after it goes on. */
	if (spool_backlog(terminal.spool) > MAX_BACKLOG_BYTES)
		return;
	terminal.changes.size = 0;
	redraw_changes(&terminal.next, &terminal.shown, &terminal.changes);
	if (terminal.changes.size)
		spool_write(terminal.spool, terminal.changes.data, terminal.changes.size);
}
