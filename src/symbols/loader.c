#include "symbols/loader.h"

#include <pthread.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/alloc.h"
#include "base/thread.h"
#include "symbols/files.h"

/* More than one, so that a huge or stalled file does not hold up the others. */
#define MAX_THREADS 3
#define AWAIT_NS 10000000

struct load {
	symbol_reader *read;
	struct symbol_source source;
	struct symtab table;
	bool done, abandoned;
	struct load *prev, *next;
};

/* Static, because a thread may outlive whoever asked for its load. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static struct load *queue;
static unsigned thread_count;

static void load_free(struct load *load)
{
	symtab_clear(&load->table);
	if (load->source.job)
		load->source.free_job(load->source.job);
	free(load);
}

static void perform(struct load *load, bool wanted)
{
	if (wanted) {
		load->read(&load->source, &load->table);
		symtab_finish(&load->table);
	}
	file_close(load->source.fd);
	file_close(load->source.root_fd);
	free(load->source.path);
}

static void *work(void *unused)
{
	pthread_mutex_lock(&lock);
	while (queue) {
		struct load *load = queue;
		bool wanted = !load->abandoned;

		DL_DELETE(queue, load);
		pthread_mutex_unlock(&lock);
		perform(load, wanted);
		pthread_mutex_lock(&lock);
		load->done = true;
		if (load->abandoned)
			load_free(load);
		pthread_cond_broadcast(&progress);
	}
	thread_count--;
	pthread_mutex_unlock(&lock);
	return unused;
}

static bool start_thread(void)
{
	pthread_t thread;

	return !thread_start(&thread, work, NULL) && !pthread_detach(thread);
}

struct load *load_start(symbol_reader *read, struct symbol_source source)
{
	struct load *load = xcalloc(1, sizeof(*load));
	bool queued;

	load->read = read;
	load->source = source;
	pthread_mutex_lock(&lock);
	if (thread_count < MAX_THREADS && start_thread())
		thread_count++;
	queued = thread_count > 0;
	if (queued)
		DL_APPEND(queue, load);
	pthread_mutex_unlock(&lock);
	if (!queued) {
		perform(load, true);
		load->done = true;
	}
	return load;
}

void load_await_any(void)
{
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_nsec += AWAIT_NS;
	deadline.tv_sec += deadline.tv_nsec / 1000000000;
	deadline.tv_nsec %= 1000000000;
	pthread_mutex_lock(&lock);
	if (thread_count)
		pthread_cond_clockwait(&progress, &lock, CLOCK_MONOTONIC, &deadline);
	pthread_mutex_unlock(&lock);
}

bool load_finish(struct load *load, struct symtab *table)
{
	bool done;

	pthread_mutex_lock(&lock);
	done = load->done;
	pthread_mutex_unlock(&lock);
	if (done) {
		symtab_clear(table);
		*table = load->table;
		free(load);
	}
	return done;
}

void load_abandon(struct load *load)
{
	if (!load)
		return;
	pthread_mutex_lock(&lock);
	load->abandoned = true;
	if (load->done)
		load_free(load);
	pthread_mutex_unlock(&lock);
}
