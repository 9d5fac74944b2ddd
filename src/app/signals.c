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

static const int ending_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2 };
/* With the real-time ones, these are caught only for a command's sake. */
static const int other_signals[] = { SIGALRM, SIGVTALRM, SIGPROF, SIGXCPU,
				     SIGPWR,  SIGIO,	 SIGABRT, SIGSTKFLT };
static struct sigaction inherited[NSIG];
static sigset_t changed, inherited_mask;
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

void signals_die_of(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	signal(number, SIG_DFL);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	raise(number);
}

static void forward(int number)
{
	if (!reached_command(number))
		kill(forward_to, number);
}

static void on_other_signal(int number, siginfo_t *info, void *context)
{
	/* The kernel sends these for pmtop's own limits, but an alarm may have been inherited. */
	bool is_own = info->si_code > 0 ? number != SIGALRM : info->si_pid == getpid();
	int saved_errno = errno;

	(void)context;
	if (forward_to && !is_own && !ending)
		forward(number);
	else
		signals_die_of(ending ? ending : number);
	errno = saved_errno;
}

static void on_signal(int number)
{
	int saved_errno = errno;

	if (number != SIGCHLD && number != SIGUSR1 && number != SIGUSR2)
		last = number;
	if (number != SIGCHLD && (last == number || !forward_to))
		spool_hurry();
	if (number != SIGCHLD && forward_to) {
		forward(number);
	} else if (number != SIGCHLD && !ending) {
		ending = number;
		alarm(GRACE_SECONDS);
	}
	eventfd_write(wake_fd, 1);
	errno = saved_errno;
}

static void install(int number, struct sigaction action)
{
	if (!sigismember(&changed, number))
		sigaction(number, NULL, &inherited[number]);
	sigaddset(&changed, number);
	sigfillset(&action.sa_mask);
	if (number == SIGCHLD || inherited[number].sa_handler != SIG_IGN)
		sigaction(number, &action, NULL);
}

static void install_ending(int flags)
{
	for (size_t i = 0; i < ARRAY_SIZE(ending_signals); i++)
		install(ending_signals[i],
			(struct sigaction){ .sa_handler = on_signal, .sa_flags = flags });
}

static void install_others(void)
{
	const struct sigaction action = { .sa_sigaction = on_other_signal,
					  .sa_flags = SA_SIGINFO | SA_RESTART };

	for (size_t i = 0; i < ARRAY_SIZE(other_signals); i++)
		install(other_signals[i], action);
	for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
		install(number, action);
}

void signals_catch(void)
{
	sigset_t child;

	wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	install_ending(0);
	install(SIGPIPE, (struct sigaction){ .sa_handler = SIG_IGN });
	install(SIGXFSZ, (struct sigaction){ .sa_handler = SIG_IGN });
	install(SIGCHLD, (struct sigaction){ .sa_handler = on_signal,
					     .sa_flags = SA_RESTART | SA_NOCLDSTOP });
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	pthread_sigmask(SIG_UNBLOCK, &child, &inherited_mask);
}

void signals_restore(void)
{
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&changed, number) > 0)
			sigaction(number, &inherited[number], NULL);
	pthread_sigmask(SIG_SETMASK, &inherited_mask, NULL);
}

/* With every signal blocked, it says of each that it is asked about whether that is pending. */
static void *answer_questions(void *unused)
{
	char number;

	(void)unused;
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

/*
 * `pkill pmtop` or `kill $(pidof pmtop)` must not look like a signal to the group. So it has
 * another name, and no first thread, without which /proc shows neither its program nor its
 * arguments.
 */
static _Noreturn void run_witness(int socket)
{
	pthread_t thread;

	prctl(PR_SET_NAME, "signal-witness");
	dup2(socket, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	if (!pthread_create(&thread, NULL, answer_questions, NULL))
		syscall(SYS_exit, 0);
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
	static bool had_command;

	forward_to = command;
	if (command && !had_command) {
		install_ending(SA_RESTART);
		install_others();
		had_command = true;
	}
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
