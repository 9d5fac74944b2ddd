#ifndef PMTOP_COLLECT_SAMPLE_TARGETS_H
#define PMTOP_COLLECT_SAMPLE_TARGETS_H

#include "collect/request.h"
#include "collect/sample/events.h"

/* A thread to sample. */
struct target {
	int pid, tid;
	enum sample_inherit inherit;
	bool running;
	uint64_t cpu_ns;
	bool kernel_thread;
};

/* Whether a task's name, user or cgroup decides if it is wanted. */
bool targets_are_filtered(const struct scope *scope, const struct sample_request *request);

/* `comm` may be NULL; else it is the name that the process had at the moment in question. */
bool targets_have(const struct scope *scope, const struct sample_request *request, int pid, int tid,
		  const char *comm);

/* Whether a task can come to be wanted without having been started by one that is. */
bool targets_can_join(const struct scope *scope, const struct sample_request *request);

/* Whether the launched command is wanted, and still held before its exec. */
bool targets_await_exec(const struct scope *scope);

/*
 * The wanted threads that exist now, the busiest first; without `privileged`, and unless tasks are
 * named, only the user's own. The caller frees `*targets`.
 */
size_t targets_list(const struct scope *scope, const struct sample_request *request,
		    bool privileged, struct target **targets);

#endif
