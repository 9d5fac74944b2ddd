#ifndef PMTOP_BASE_SPOOL_H
#define PMTOP_BASE_SPOOL_H

#include <errno.h>
#include <stddef.h>

#include "base/error.h"

/*
 * Writes to a descriptor without making the caller wait for its reader: what a pipe, a socket or a
 * terminal does not take at once waits in memory, for a thread. Files are written directly.
 */
struct spool;

/* Past this backlog, spool_write() does wait. */
#define SPOOL_MAX_BYTES ((size_t)16 << 20)

/* Borrows the descriptor. */
struct spool *spool_open(int fd);

/* The one spool of standard error, so that tables and messages keep their order there. */
struct spool *spool_of_stderr(void);

/* Returns 0 or -errno, which may be that of an earlier write. */
int spool_write(struct spool *spool, const void *data, size_t size);
size_t spool_backlog(struct spool *spool);

/* Waits until everything is written. -ETIMEDOUT: it gave up after spool_hurry(). */
int spool_drain(struct spool *spool);

/* Drains and frees. */
int spool_close(struct spool *spool);

/* For a signal handler: a reader that now takes nothing for half a second is given up. */
void spool_hurry(void);

#endif
