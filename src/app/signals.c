#include "app/signals.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/spool.h"

/* Whatever pmtop is stuck in, such as a dead NFS server, the signal ends it after this long. */
#define GRACE_SECONDS 10

static const int handled[] = { SIGINT,	SIGTERM, SIGHUP,  SIGQUIT, SIGUSR1,
			       SIGUSR2, SIGCHLD, SIGPIPE, SIGXFSZ };
static struct sigaction inherited[ARRAY_SIZE(handled)];
static volatile sig_atomic_t ending, last, forward_to, witness_socket = -1;
static int wake_fd = -1;
static pid_t witness;

/* The kernel signals a group's newest members first, so the witness has it by now. */
static bool reached_command(int number)
{
	char answer = (char)number;

	return send(witness_socket, &answer, 1, MSG_NOSIGNAL) == 1 &&
	       recv(witness_socket, &answer, 1, 0) == 1 && answer &&
	       getpgid(forward_to) == getpgrp();
}

static void on_signal(int number)
{
	int saved_errno = errno;

	if (number != SIGCHLD && number != SIGUSR1 && number != SIGUSR2)
		last = number;
	if (number != SIGCHLD && (last == number || !forward_to))
		spool_hurry();
	if (number != SIGCHLD && forward_to) {
		if (!reached_command(number))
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
	struct sigaction catch = { .sa_handler = on_signal, .sa_flags = SA_RESTART | SA_NOCLDSTOP };
	const struct sigaction ignore = { .sa_handler = SIG_IGN };

	sigfillset(&catch.sa_mask);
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

/* With every signal blocked, it says of each that it is asked about whether that is pending. */
static _Noreturn void run_witness(int socket)
{
	char number;

	/* So that `pkill pmtop` does not look like a signal to the group. */
	prctl(PR_SET_NAME, "signal-witness");
	dup2(socket, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	while (read(STDIN_FILENO, &number, 1) == 1) {
		sigset_t asked;

		sigemptyset(&asked);
		sigaddset(&asked, number);
		number = (char)(sigtimedwait(&asked, NULL, &(struct timespec){ 0 }) > 0);
		if (write(STDIN_FILENO, &number, 1) != 1)
			break;
	}
	_exit(0);
}

pid_t signals_start_witness(void)
{
	sigset_t all, before;
	int sockets[2];

	if (witness || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return witness;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	witness = fork();
	if (!witness)
		run_witness(sockets[1]);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	close(sockets[1]);
	/* One that was stopped by itself must not hold up the handler for ever. */
	setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = 1 },
		   sizeof(struct timeval));
	witness_socket = sockets[0];
	return witness = MAX(witness, 0);
}

void signals_end_witness(void)
{
	if (witness && !kill(witness, SIGKILL))
		waitpid(witness, NULL, 0);
	witness = 0;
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

int signals_last(void)
{
	return last;
}
