#ifndef PMTOP_APP_SIGNALS_H
#define PMTOP_APP_SIGNALS_H

#include <sys/types.h>

/*
 * Catches INT, TERM, HUP and QUIT, unless they were ignored at the start, and CHLD.
 * SIGPIPE and SIGXFSZ are ignored, so that writes fail instead.
 */
void signals_catch(void);

/* Gives a child the dispositions that pmtop started with. */
void signals_restore(void);

/* From now on those signals are the command's to act on: pmtop ends when it does. 0 undoes it. */
void signals_forward_to(pid_t command);

/* Readable after any caught signal, until signals_drain(). */
int signals_fd(void);
void signals_drain(void);

/* The signal that asked pmtop to end, or 0. */
int signals_ending(void);

#endif
