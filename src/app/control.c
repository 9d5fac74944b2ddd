#include "app/control.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/app.h"
#include "base/alloc.h"
#include "base/text.h"

static int open_end(const char *text, bool fifo, struct error *err)
{
	struct stat status;
	uint64_t number;
	int fd;

	if (!fifo)
		return text_to_u64(text, &number) && number <= INT_MAX &&
				       fcntl((int)number, F_GETFD) >= 0
			       ? (int)number
			       : error_set(err, EINVAL, "--control: '%s' is no open descriptor",
					   text);
	/* For writing too, so that it neither waits for the other end nor sees it leave. */
	fd = open(text, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return error_from_errno(err, "--control: %s", text);
	if (!fstat(fd, &status) && S_ISFIFO(status.st_mode))
		return fd;
	close(fd);
	return error_set(err, EINVAL, "--control: %s is no FIFO; make one with mkfifo", text);
}

int control_open(struct control *control, const char *spec, struct error *err)
{
	char *copy, *ack;
	int result;

	*control = (struct control){ -1, -1, spec && text_starts_with(spec, "fifo:") };
	if (!spec)
		return 0;
	if (!control->opened && !text_starts_with(spec, "fd:"))
		return error_set(err, EINVAL, "--control '%s': use fifo:CTL[,ACK] or fd:CTL[,ACK]",
				 spec);
	ack = copy = xstrdup(strchr(spec, ':') + 1);
	result = control->fd = open_end(strsep(&ack, ","), control->opened, err);
	if (result >= 0 && ack)
		result = control->ack_fd = open_end(ack, control->opened, err);
	free(copy);
	return MIN(result, 0);
}

void control_close(struct control *control)
{
	if (control->opened && control->fd >= 0)
		close(control->fd);
	if (control->opened && control->ack_fd >= 0)
		close(control->ack_fd);
}

/* As in perf, a command ends with a newline, a NUL, or the write that brought it. */
static void read_more(struct control *control)
{
	ssize_t got;

	if (poll(&(struct pollfd){ control->fd, POLLIN }, 1, 0) <= 0)
		return;
	got = read(control->fd, control->text, sizeof(control->text) - 1);
	control->length = (size_t)MAX(got, 0);
	control->text[control->length] = '\0';
	if (!got)
		control->fd = -1;
}

enum control_command control_next(struct control *control)
{
	static const char *const words[] = { "",     "enable",	 "disable", "stop",
					     "ping", "snapshot", "evlist" };
	char line[sizeof(control->text)];
	const char *word = "";

	if (!control->length && control->fd >= 0)
		read_more(control);
	while (!*word && control->length) {
		size_t length = strcspn(control->text, "\n"),
		       taken = MIN(length + 1, control->length);

		snprintf(line, sizeof(line), "%.*s", (int)length, control->text);
		word = text_trim(line);
		control->length -= taken;
		memmove(control->text, control->text + taken, control->length + 1);
	}
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (text_equal(word, words[i]))
			return (enum control_command)MIN(i, CONTROL_OTHER);
	app_warn("--control takes enable, disable, stop and ping, each by itself; another command "
		 "was ignored");
	return CONTROL_OTHER;
}

void control_acknowledge(const struct control *control)
{
	/* perf sends the NUL too. */
	static const char ack[] = "ack\n";

	if (control->ack_fd >= 0 && write(control->ack_fd, ack, sizeof(ack)) < 0 && errno != EAGAIN)
		app_warn("--control: cannot acknowledge a command");
}
