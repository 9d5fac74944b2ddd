#ifndef PMTOP_APP_SIGNALS_H
#define PMTOP_APP_SIGNALS_H

#include <signal.h>
#include <sys/types.h>

/*
 * Catches INT, TERM, HUP, QUIT, USR1 and USR2, unless they were ignored at the start, and CHLD.
 * Until there is a command they interrupt what blocks, such as opening a FIFO. SIGPIPE and SIGXFSZ
 * are ignored, so that writes fail instead.
 */
void signals_catch(void);

/* Gives a child the dispositions and the mask that pmtop started with. */
void signals_restore(void);

/* A shell leaves its loop only if its child died of the signal. */
void signals_die_of(int number);

/*
 * Starts a process that does nothing but stand in pmtop's process group, once. A signal that
 * reaches it too was sent to the group, and so has reached the command. Returns its pid, or 0.
 */
pid_t signals_start_witness(void);
void signals_end_witness(void);

/* From now on all that would end pmtop go to the command, and pmtop ends with it. 0 undoes it. */
void signals_forward_to(pid_t command);

/* Readable after any caught signal, until signals_drain(). */
int signals_fd(void);
void signals_drain(void);

/* The signal that asked pmtop to end, or 0. */
int signals_ending(void);

/* The last INT, TERM, HUP or QUIT, even if it was the command's; or 0. */
int signals_last(void);

#endif
