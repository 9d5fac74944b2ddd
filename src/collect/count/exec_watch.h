#ifndef PMTOP_COLLECT_COUNT_EXEC_WATCH_H
#define PMTOP_COLLECT_COUNT_EXEC_WATCH_H

/*
 * Finds the execs at which the kernel drops a task's inherited events, which it does for a set-id
 * or unreadable program. It then reports an exit before the program's first mapping.
 */
struct exec_watch;

/* Follows a command from its exec on, with its descendants. NULL where that cannot be done. */
struct exec_watch *exec_watch_open(int pid);
void exec_watch_close(struct exec_watch *watch);

/* An interned reason why the counts may lack a program, from now on; or NULL, as `watch` may be. */
const char *exec_watch_find_doubt(struct exec_watch *watch);

#endif
