#include "app/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/alloc.h"

/* If the last output is stuck behind a reader, the signal still ends pmtop after this long. */
#define GRACE_SECONDS 5

static const int handled[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD, SIGPIPE, SIGXFSZ };
static struct sigaction inherited[ARRAY_SIZE(handled)];
static volatile sig_atomic_t ending, forward_to;
static int wake_fd = -1;

static void on_signal(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	(void)context;
	if (number != SIGCHLD && forward_to) {
		/* What the terminal sends has reached the command already. */
		if (info->si_code != SI_KERNEL || number == SIGHUP)
			kill(forward_to, number);
	} else if (number != SIGCHLD && !ending) {
		ending = number;
		alarm(GRACE_SECONDS);
	}
	eventfd_write(wake_fd, 1);
	errno = saved_errno;
}

void signals_catch(void)
{
	const struct sigaction catch = { .sa_sigaction = on_signal,
					 .sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP };
	const struct sigaction ignore = { .sa_handler = SIG_IGN };

	wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	for (size_t i = 0; i < ARRAY_SIZE(handled); i++) {
		bool ignored;

		sigaction(handled[i], NULL, &inherited[i]);
		ignored = handled[i] == SIGPIPE || handled[i] == SIGXFSZ ||
			  (handled[i] != SIGCHLD && inherited[i].sa_handler == SIG_IGN);
		sigaction(handled[i], ignored ? &ignore : &catch, NULL);
	}
}

void signals_restore(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(handled); i++)
		sigaction(handled[i], &inherited[i], NULL);
}

void signals_forward_to(pid_t command)
{
	forward_to = command;
}

int signals_fd(void)
{
	return wake_fd;
}

void signals_drain(void)
{
	eventfd_t count;

	eventfd_read(wake_fd, &count);
}

int signals_ending(void)
{
	return ending;
}
