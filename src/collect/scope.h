#ifndef PMTOP_COLLECT_SCOPE_H
#define PMTOP_COLLECT_SCOPE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/cpuset.h"
#include "base/error.h"

/* Which CPUs and tasks are watched. Each part that is set narrows it; zeroed, it is everything. */
struct scope {
	const struct cpuset *cpus; /* may be NULL */
	int *pids;
	size_t pid_count;
	int *tids; /* watched beside `pids` */
	size_t tid_count;
	char **names; /* and the processes with one of these command names, later ones too */
	size_t name_count;
	bool children; /* and the descendants of those processes, present and later */
	bool by_user;
	uid_t uid;
	const char *cgroup; /* with what lies below it; may be NULL */
	/* A launched command, held before its exec until collection has begun, and its children. */
	pid_t command;
	bool command_is_rerun; /* what it starts was checked in an earlier run */
	pid_t witness;	       /* pmtop's only other child */
	/* Who is in it: the collector sets this in the copy that it lends to its sources. */
	struct task_table *tasks;
};

/* Whether it lists tasks or follows a command, as opposed to filtering the whole machine. */
bool scope_names_tasks(const struct scope *scope);

/* Whether later processes can join those that it lists. */
bool scope_can_grow(const struct scope *scope);
/* Whether -t names this thread, as opposed to -p its whole process. */
bool scope_lists_thread(const struct scope *scope, int tid);

/* Fails when a listed task or CPU does not exist. */
int scope_check(const struct scope *scope, struct error *err);

#endif
