#ifndef PMTOP_COLLECT_TASK_MEMBERS_H
#define PMTOP_COLLECT_TASK_MEMBERS_H

#include "collect/scope.h"
#include "collect/task/task.h"

/*
 * Which tasks a scope takes in. Ids are held with their start times, so a reused one is a stranger.
 * Any thread may call these, with a task that is its own.
 */
struct members;

struct members *members_new(const struct scope *scope);
void members_free(struct members *members);

/* What -t must name for a task to count. */
enum member_test {
	MEMBER_THREAD,	      /* that thread */
	MEMBER_ANY_THREAD,    /* any thread of its process */
	MEMBER_WHOLE_PROCESS, /* -t does not count */
	MEMBER_LISTED,	      /* nor do -u and -G */
};

bool members_have(struct members *members, struct task *task, enum member_test test);

void members_forked(struct members *members, int parent_pid, int child_pid);

/* Whether a process or thread that the scope lists, or a known descendant, is alive. */
bool members_alive(struct members *members);

/* Forgets descendants that have exited, once there are many. */
void members_sweep(struct members *members);

#endif
