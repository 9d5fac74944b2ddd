#include "base/thread.h"

#include <signal.h>

int thread_start(pthread_t *thread, void *(*run)(void *), void *context)
{
	sigset_t all, before;
	int result;

	sigfillset(&all);
	/* Or a background job would write to its terminal where it should stop. */
	sigdelset(&all, SIGTTOU);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	result = -pthread_create(thread, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return result;
}
