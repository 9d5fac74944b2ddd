/*
 * waiter HOW: waits in one way until it is killed, and prints a line once it has begun.
 *
 *   lock      two threads wait for a mutex that the main thread never gives back
 *   rwlock    the same with a read-write lock
 *   pool      four threads wait on a condition, as an idle pool does
 *   blocked   the main thread is in uninterruptible sleep, as the parent of a vfork
 *   disk      writes the file `waiter.data` and waits for storage, again and again
 *   grow      takes 40 MB more each second, up to 400 MB
 *   recycle   takes 20 MB and gives them back, again and again
 *   naps      sleeps for 6 ms in long_nap() and for 2 ms in short_nap(), in turn
 */

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

#define MB (1000 * 1000)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static volatile int naps;

NAMED static void *wait_for_mutex(void *unused)
{
	pthread_mutex_lock(&mutex);
	return unused;
}

static void *wait_for_rwlock(void *unused)
{
	pthread_rwlock_rdlock(&rwlock);
	return unused;
}

static void *wait_for_work(void *unused)
{
	pthread_mutex_lock(&mutex);
	while (pthread_cond_wait(&condition, &mutex) == 0)
		;
	return unused;
}

NAMED static void long_nap(void)
{
	naps += usleep(6000);
}

NAMED static void short_nap(void)
{
	naps -= usleep(2000);
}

static void start_threads(int count, void *(*work)(void *))
{
	pthread_t thread;

	while (count--)
		pthread_create(&thread, NULL, work, NULL);
}

static void take_memory(size_t size, int keep)
{
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	usleep(50000);
	if (!keep)
		munmap(memory, size);
}

static void write_for_ever(void)
{
	static char block[1 << 16];
	int fd = open("waiter.data", O_CREAT | O_WRONLY, 0600);

	while (pwrite(fd, block, sizeof(block), 0) > 0 && fdatasync(fd) == 0)
		;
}

int main(int argc, char **argv)
{
	const char *how = argc == 2 ? argv[1] : "";

	if (strcmp(how, "lock") == 0 && pthread_mutex_lock(&mutex) == 0)
		start_threads(2, wait_for_mutex);
	if (strcmp(how, "rwlock") == 0 && pthread_rwlock_wrlock(&rwlock) == 0)
		start_threads(2, wait_for_rwlock);
	if (strcmp(how, "pool") == 0)
		start_threads(4, wait_for_work);
	puts(how);
	fflush(stdout);
	/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork) */
	if (strcmp(how, "blocked") == 0 && vfork() == 0)
		_exit(pause()); /* NOLINT(clang-analyzer-unix.Vfork) */
	if (strcmp(how, "disk") == 0)
		write_for_ever();
	for (int i = 0; strcmp(how, "grow") == 0 && i < 200; i++)
		take_memory((size_t)2 * MB, 1);
	while (strcmp(how, "recycle") == 0)
		take_memory((size_t)20 * MB, 0);
	while (strcmp(how, "naps") == 0) {
		long_nap();
		short_nap();
	}
	return pause();
}
