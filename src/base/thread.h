#ifndef PMTOP_BASE_THREAD_H
#define PMTOP_BASE_THREAD_H

#include <pthread.h>

/* With signals blocked, so that they reach the main thread. Returns 0 or -errno. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *context);

#endif
