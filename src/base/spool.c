#include "base/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/thread.h"
#include "base/wire.h"

#define CHUNK_BYTES 4096
#define LOOK_NS 50000000
#define PATIENCE_MS 500
/* A signal that a command has outlived for this long asked for no end. */
#define HURRY_LASTS_MS 10000

struct spool {
	int fd;
	int nonblocking_fd; /* the same terminal, or -1 */
	bool direct, started, closing, abandoned;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct wire_buffer queue;
	size_t backlog; /* the queue, and what the thread has taken from it */
	int64_t progress_ms;
	int failure;
};

static _Atomic int64_t hurried_ms;
static struct spool *of_stderr;

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void spool_hurry(void)
{
	hurried_ms = now_ms();
}

/* O_NONBLOCK on `fd` itself would reach the shell too. Opening a pty's master makes another. */
static int reopen_terminal(int fd)
{
	char name[64];

	if (!ptsname_r(fd, name, sizeof(name)) || ttyname_r(fd, name, sizeof(name)))
		return -1;
	return open(name, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

struct spool *spool_open(int fd)
{
	struct spool *spool = xcalloc(1, sizeof(*spool));
	struct stat status;

	spool->fd = fd;
	spool->nonblocking_fd = reopen_terminal(fd);
	spool->direct = fstat(fd, &status) ||
			!(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || isatty(fd));
	pthread_mutex_init(&spool->lock, NULL);
	pthread_cond_init(&spool->changed, NULL);
	return spool;
}

struct spool *spool_of_stderr(void)
{
	return of_stderr ? of_stderr : (of_stderr = spool_open(STDERR_FILENO));
}

/* Entered and left with the lock. In chunks, so that a slow reader shows progress. */
static void write_queue(struct spool *spool)
{
	struct wire_buffer taken = spool->queue;

	spool->queue = (struct wire_buffer){ 0 };
	for (size_t done = 0, size; done < taken.size && !spool->failure; done += size) {
		int result;

		size = MIN(taken.size - done, CHUNK_BYTES);
		pthread_mutex_unlock(&spool->lock);
		result = file_write_all(spool->fd, taken.data + done, size);
		pthread_mutex_lock(&spool->lock);
		spool->failure = spool->failure ? spool->failure : result;
		spool->backlog -= size;
		spool->progress_ms = now_ms();
	}
	free(taken.data);
	pthread_cond_broadcast(&spool->changed);
}

static void *run(void *argument)
{
	struct spool *spool = argument;

	pthread_mutex_lock(&spool->lock);
	while (!spool->closing) {
		if (spool->queue.size)
			write_queue(spool);
		else
			pthread_cond_wait(&spool->changed, &spool->lock);
	}
	pthread_mutex_unlock(&spool->lock);
	return NULL;
}

static void start(struct spool *spool)
{
	spool->failure = thread_start(&spool->thread, run, spool);
	spool->started = !spool->failure;
}

/* With the lock. */
static void wait_for_backlog(struct spool *spool, size_t most)
{
	int64_t began_ms = now_ms();

	while (spool->backlog > most && !spool->failure) {
		int64_t hurried = hurried_ms;
		struct timespec until;

		if (hurried && hurried + HURRY_LASTS_MS > began_ms &&
		    now_ms() > MAX(hurried, spool->progress_ms) + PATIENCE_MS) {
			spool->failure = -ETIMEDOUT;
			spool->abandoned = true;
			return;
		}
		clock_gettime(CLOCK_REALTIME, &until);
		until.tv_nsec += LOOK_NS;
		until.tv_sec += until.tv_nsec / 1000000000;
		until.tv_nsec %= 1000000000;
		pthread_cond_timedwait(&spool->changed, &spool->lock, &until);
	}
}

int spool_write(struct spool *spool, const void *data, size_t size)
{
	struct pollfd look = { .fd = spool->fd };
	int result;

	if (spool->direct)
		return file_write_all(spool->fd, data, size);
	pthread_mutex_lock(&spool->lock);
	/* A terminal that keeps up needs no thread. */
	if (spool->nonblocking_fd >= 0 && !spool->backlog && !spool->failure) {
		ssize_t written = write(spool->nonblocking_fd, data, size);

		data = (const char *)data + MAX(written, 0);
		size -= (size_t)MAX(written, 0);
		if (!size) {
			pthread_mutex_unlock(&spool->lock);
			return 0;
		}
	}
	if (!spool->failure && poll(&look, 1, 0) > 0 && look.revents & POLLERR &&
	    !isatty(spool->fd))
		spool->failure = -EPIPE;
	if (!spool->started && !spool->failure)
		start(spool);
	wait_for_backlog(spool, SPOOL_MAX_BYTES);
	if (!spool->failure && size) {
		wire_append(&spool->queue, data, size);
		spool->progress_ms = spool->backlog ? spool->progress_ms : now_ms();
		spool->backlog += size;
		pthread_cond_broadcast(&spool->changed);
	}
	result = spool->failure;
	pthread_mutex_unlock(&spool->lock);
	return result;
}

size_t spool_backlog(struct spool *spool)
{
	size_t backlog;

	pthread_mutex_lock(&spool->lock);
	backlog = spool->failure ? 0 : spool->backlog;
	pthread_mutex_unlock(&spool->lock);
	return backlog;
}

int spool_drain(struct spool *spool)
{
	int result;

	pthread_mutex_lock(&spool->lock);
	wait_for_backlog(spool, 0);
	result = spool->failure;
	pthread_mutex_unlock(&spool->lock);
	return result;
}

int spool_close(struct spool *spool)
{
	int result = spool ? spool_drain(spool) : 0;

	/* An abandoned one's thread is still in write(), and ends with the process. */
	if (!spool || spool == of_stderr || spool->abandoned)
		return result;
	pthread_mutex_lock(&spool->lock);
	spool->closing = true;
	pthread_cond_broadcast(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
	if (spool->started)
		pthread_join(spool->thread, NULL);
	if (spool->nonblocking_fd >= 0)
		close(spool->nonblocking_fd);
	free(spool->queue.data);
	free(spool);
	return result;
}
