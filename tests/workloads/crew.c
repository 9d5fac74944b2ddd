/*
 * A process whose threads do what standard input says, a line at a time; each line gets "done".
 *
 *   hire N    starts N more threads
 *   touch N   each hired thread takes N page faults
 *   nap N     each hired thread sleeps N times, which is at least N context switches
 *   burst N   the last hired thread takes N page faults
 *   block N   it is in uninterruptible sleep for N ms, as the parent of a vfork
 *   fire 0    the hired threads exit
 *   rename N  the main thread calls itself crew-N
 *   fork N    a child process takes N page faults
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "pages.h"

#define MOST_THREADS 1024

static struct hand {
	pthread_t thread;
	sem_t told;
} hands[MOST_THREADS];
static long hired, amount;
static char order[64];
static sem_t finished;

static void block(void)
{
	/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork) */
	if (vfork() == 0) {
		usleep(amount * 1000); /* NOLINT(clang-analyzer-unix.Vfork) */
		_exit(0);
	}
	wait(NULL);
}

static void *work(void *argument)
{
	struct hand *hand = argument;

	prctl(PR_SET_NAME, "hand");
	while (sem_post(&finished) == 0 && sem_wait(&hand->told) == 0 &&
	       strcmp(order, "fire") != 0) {
		if (strcmp(order, "touch") == 0 || strcmp(order, "burst") == 0)
			pages_touch(amount);
		if (strcmp(order, "block") == 0)
			block();
		for (long i = 0; strcmp(order, "nap") == 0 && i < amount; i++)
			usleep(100);
	}
	return NULL;
}

static void hire(void)
{
	for (long end = hired + amount; hired < end && hired < MOST_THREADS; hired++) {
		sem_init(&hands[hired].told, 0, 0);
		if (pthread_create(&hands[hired].thread, NULL, work, &hands[hired]))
			exit(EXIT_FAILURE);
		sem_wait(&finished);
	}
}

static void tell_hands(void)
{
	int firing = strcmp(order, "fire") == 0;
	long first = strcmp(order, "burst") == 0 || strcmp(order, "block") == 0 ? hired - 1 : 0;

	for (long i = first; i < hired; i++)
		sem_post(&hands[i].told);
	for (long i = first; i < hired; i++)
		if (firing ? pthread_join(hands[i].thread, NULL) : sem_wait(&finished))
			exit(EXIT_FAILURE);
	if (firing)
		hired = 0;
}

static void act(void)
{
	char name[32];

	if (strcmp(order, "hire") == 0) {
		hire();
	} else if (strcmp(order, "rename") == 0) {
		snprintf(name, sizeof(name), "crew-%ld", amount);
		prctl(PR_SET_NAME, name);
	} else if (strcmp(order, "fork") != 0) {
		tell_hands();
	} else if (fork() == 0) {
		pages_touch(amount);
		_exit(0);
	} else {
		wait(NULL);
	}
}

int main(void)
{
	sem_init(&finished, 0, 0);
	while (fgets(order, sizeof(order), stdin) && strchr(order, ' ')) {
		char *space = strchr(order, ' ');

		*space = '\0';
		amount = strtol(space + 1, NULL, 10);
		act();
		puts("done");
		fflush(stdout);
	}
	return 0;
}
