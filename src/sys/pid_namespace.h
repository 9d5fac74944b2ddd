#ifndef PMTOP_SYS_PID_NAMESPACE_H
#define PMTOP_SYS_PID_NAMESPACE_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Rows and options use the ids of the /proc in use. That may belong to another pid namespace than
 * pmtop's own, whose ids are the ones that system calls take and perf's records carry.
 */
bool pid_namespace_is_foreign(void);

/* pmtop's own id for a thread of /proc, or -1 if it has none. */
int pid_from_proc(int tid);

/* The id in /proc of a thread that pmtop knows by its own ids, or -1. */
int pid_to_proc(int own_pid, int own_tid);

/* The namespace of the /proc in use, as BPF tells it. Zeroed for the initial one. */
struct pid_namespace {
	uint64_t device, inode;
};

struct pid_namespace pid_namespace_of_proc(void);

#endif
