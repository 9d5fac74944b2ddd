#ifndef PMTOP_COLLECT_WATCHED_H
#define PMTOP_COLLECT_WATCHED_H

#include <stdbool.h>
#include <stdint.h>

#include "collect/attachment.h"
#include "collect/request.h"
#include "model/snapshot.h"
#include "sys/task.h"

/* One process followed without BPF: its threads' descriptors where it has them, else /proc. */

struct watch_context {
	const struct plan *plan;
	const struct scope *scope;
	const struct collect_request *wants;
	struct reading *blank;	 /* what a row starts from */
	struct reading *scratch; /* room for one row */
};

struct watched_thread {
	int tid;
	struct task_stat stat;
	struct task_usage usage; /* as of the last read */
	uint64_t recent_ns;	 /* its time on a CPU in the last interval */
	struct attachment attachment;
	int refusal; /* why it could not be attached, or 0 */
};

struct watched {
	int pid;
	struct task_stat stat;
	uid_t uid;
	char *cgroup, *cmdline;
	uint64_t cpu_ns;		/* unchanged means that there is nothing to read */
	struct task_usage reported;	/* what its rows have shown; any more was exited threads' */
	struct watched_thread *threads; /* by rising id */
	size_t thread_count;
	bool inherits; /* all threads are attached, and new ones count in their creators' rows */
	bool gone;
};

/*
 * Adds rows for the time since the last read; without a snapshot it only takes a baseline. A new
 * process, zeroed but for its pid, counts from its birth.
 */
void watched_read(struct watched *process, const struct watch_context *context,
		  struct snapshot *snapshot);

/* Whether the scope takes it in, as far as a whole process can tell. */
bool watched_in_scope(const struct watched *process, const struct scope *scope);

/* Attaches all threads with inheritance, or none. */
void watched_attach_whole(struct watched *process, const struct watch_context *context);
void watched_clear(struct watched *process);

#endif
