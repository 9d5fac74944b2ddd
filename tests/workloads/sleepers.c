/*
 * sleepers THREADS WAKING PERIOD_MS: WAKING of the threads wake every period; the rest never.
 * After a SIGUSR1 they spend their periods in uninterruptible sleep, as the parent of a vfork.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static long period_ms;
static volatile sig_atomic_t blocks;

static void begin_to_block(int number)
{
	blocks = number;
}

static void *wake_periodically(void *unused)
{
	while (!blocks)
		usleep(period_ms * 1000);
	/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork) */
	while (vfork() != 0)
		;
	_exit(usleep(period_ms * 1000)); /* NOLINT(clang-analyzer-unix.Vfork) */
	return unused;
}

static void *sleep_for_ever(void *unused)
{
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_attr_t attr;
	pthread_t thread;

	if (argc != 4)
		return 2;
	long threads = strtol(argv[1], NULL, 10), waking = strtol(argv[2], NULL, 10);

	period_ms = strtol(argv[3], NULL, 10);
	signal(SIGUSR1, begin_to_block);
	signal(SIGCHLD, SIG_IGN);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 128 << 10);
	for (long i = 0; i < threads; i++)
		if (pthread_create(&thread, &attr, i < waking ? wake_periodically : sleep_for_ever,
				   NULL) != 0)
			return 1;
	puts("ready");
	fflush(stdout);
	for (;;)
		pause();
}
