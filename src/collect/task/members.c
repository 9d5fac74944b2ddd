#include "collect/task/members.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "collect/task/cgroups.h"
#include "model/row.h"
#include "sys/pid_namespace.h"

#define MAX_GENERATIONS 4096
#define SWEEP_MIN_COUNT 1024
#define BORN_UNKNOWN UINT64_MAX

struct member {
	int id, pid;
	uint64_t born;
	bool gone; /* at the last sweep */
	UT_hash_handle hh;
};

struct members {
	const struct scope *scope;
	bool descendants;
	int command; /* as /proc numbers it */
	pthread_mutex_t lock;
	struct member *processes, *threads;
	size_t swept_count;
};

static void add(struct member **set, int id, int pid, uint64_t born)
{
	struct member *member;

	HASH_FIND_INT(*set, &id, member);
	if (!member) {
		member = xcalloc(1, sizeof(*member));
		member->id = id;
		HASH_ADD_INT(*set, id, member);
	}
	member->pid = pid;
	member->born = born;
	member->gone = false;
}

static bool has(struct member *set, int id, uint64_t born)
{
	struct member *member;

	HASH_FIND_INT(set, &id, member);
	return member && member->born == (born == BORN_UNKNOWN ? member->born : task_born_at(born));
}

static void add_living(struct member **set, int id)
{
	struct task_status status;
	struct task_stat stat;

	if (!task_read_status(id, &status) && !task_read_stat(id, id, &stat))
		add(set, id, status.pid, task_born_of_stat(&stat));
}

struct members *members_new(const struct scope *scope)
{
	struct members *members = xcalloc(1, sizeof(*members));

	members->scope = scope;
	members->descendants = scope->children || scope->command;
	pthread_mutex_init(&members->lock, NULL);
	for (size_t i = 0; i < scope->pid_count; i++)
		add_living(&members->processes, scope->pids[i]);
	for (size_t i = 0; i < scope->tid_count; i++)
		add_living(&members->threads, scope->tids[i]);
	if (scope->command)
		add_living(&members->processes,
			   members->command = pid_to_proc(scope->command, scope->command));
	return members;
}

static void clear(struct member **set)
{
	struct member *member = *set, *next;

	HASH_CLEAR(hh, *set);
	for (; member; member = next) {
		next = member->hh.next;
		free(member);
	}
}

void members_free(struct members *members)
{
	clear(&members->processes);
	clear(&members->threads);
	pthread_mutex_destroy(&members->lock);
	free(members);
}

/* The kernel keeps 15 bytes of a name; the rest of a longer one is in the command line. */
static bool has_listed_name(const struct scope *scope, struct task *process)
{
	for (size_t i = 0; i < scope->name_count; i++) {
		const char *name = scope->names[i];

		if (strcmp(process->comm, name) == 0)
			return true;
		if (strlen(process->comm) != TASK_KEPT_NAME_BYTES ||
		    strncmp(process->comm, name, TASK_KEPT_NAME_BYTES) != 0)
			continue;
		task_load(process, TASK_CMDLINE);
		if (!process->cmdline || strstr(process->cmdline, name))
			return true;
	}
	return false;
}

/* A process outside any table. The caller ends it with release(). */
static bool read_process(struct task *process, int pid)
{
	struct task_stat stat;

	*process = (struct task){ .pid = pid, .tid = pid, .leader = process };
	if (pid <= 0 || task_read_stat(pid, pid, &stat))
		return false;
	process->born = task_born_of_stat(&stat);
	task_take_stat(process, &stat);
	return true;
}

static void release(struct task *process)
{
	free(process->cmdline);
	process->cmdline = NULL;
}

static bool is_named(struct members *members, struct task *process)
{
	return has(members->processes, process->pid, process->born) ||
	       has_listed_name(members->scope, process);
}

static bool has_named_ancestor(struct members *members, const struct task *process)
{
	struct task ancestor = { .ppid = process->ppid, .born = process->born };
	bool found = false;

	for (int i = 0; !found && i < MAX_GENERATIONS; i++) {
		uint64_t child_born = ancestor.born;

		/* The command's id stays its own until pmtop has waited for it. */
		if (members->command > 0 && ancestor.ppid == members->command)
			return true;

		if (!read_process(&ancestor, ancestor.ppid) || ancestor.born > child_born)
			break;
		found = is_named(members, &ancestor);
		release(&ancestor);
	}
	return found;
}

static bool has_process(struct members *members, struct task *process)
{
	/* Of one that was gone before /proc could be read, only the id is known. */
	if (has(members->processes, process->pid,
		process->exited && !process->born ? BORN_UNKNOWN : process->born))
		return true;
	if (members->descendants || members->scope->name_count)
		task_load(process, TASK_STAT);
	if (!members->descendants)
		return has_listed_name(members->scope, process);
	if (!process->followed && !has_listed_name(members->scope, process) &&
	    (process->unrelated || !has_named_ancestor(members, process))) {
		process->unrelated = true;
		return false;
	}
	add(&members->processes, process->pid, process->pid, task_born_at(process->born));
	return true;
}

static bool has_thread(const struct members *members, const struct task *task, bool any_thread)
{
	for (const struct member *thread = members->threads; any_thread && thread;
	     thread = thread->hh.next)
		if (thread->pid == task->pid && thread->born >= task_born_at(task->leader->born))
			return true;
	return has(members->threads, task->tid,
		   task->exited && !task->born ? BORN_UNKNOWN : task->born);
}

bool members_have(struct members *members, struct task *task, enum member_test test)
{
	const struct scope *scope = members->scope;
	bool listed = true;

	if (scope_names_tasks(scope)) {
		pthread_mutex_lock(&members->lock);
		listed = (test < MEMBER_WHOLE_PROCESS &&
			  has_thread(members, task, test == MEMBER_ANY_THREAD)) ||
			 has_process(members, task->leader);
		pthread_mutex_unlock(&members->lock);
	}
	if (!listed || test == MEMBER_LISTED)
		return listed;
	task_load(task, (scope->by_user ? TASK_UID : 0U) | (scope->cgroup ? TASK_CGROUP : 0U));
	return (!scope->by_user || task->uid == scope->uid) &&
	       (!scope->cgroup || cgroups_within(task->cgroup, scope->cgroup));
}

void members_forked(struct members *members, int parent_pid, int child_pid)
{
	struct task parent, child;
	bool parent_lives;

	if (!members->descendants || parent_pid == child_pid)
		return;
	parent_lives = read_process(&parent, parent_pid);
	read_process(&child, child_pid);
	pthread_mutex_lock(&members->lock);
	if (parent_lives ? has_process(members, &parent)
			 : has(members->processes, parent_pid, BORN_UNKNOWN))
		add(&members->processes, child_pid, child_pid, child.born);
	pthread_mutex_unlock(&members->lock);
	release(&parent);
}

/* A leader that has exited stays, as a zombie, while other threads of its process live. */
static bool is_alive(const struct member *member, bool as_process)
{
	struct task_stat stat;

	return !task_read_stat(member->pid, member->id, &stat) &&
	       task_born_of_stat(&stat) == member->born &&
	       (!stat.dead || (as_process && stat.thread_count > 1));
}

bool members_alive(struct members *members)
{
	const struct member *member;
	bool alive = false;

	pthread_mutex_lock(&members->lock);
	for (member = members->processes; member && !alive; member = member->hh.next)
		alive = is_alive(member, true);
	for (member = members->threads; member && !alive; member = member->hh.next)
		alive = is_alive(member, false);
	pthread_mutex_unlock(&members->lock);
	return alive;
}

void members_sweep(struct members *members)
{
	struct member *member = NULL, *next;

	pthread_mutex_lock(&members->lock);
	if (HASH_COUNT(members->processes) >= 2 * members->swept_count + SWEEP_MIN_COUNT) {
		members->swept_count = 0;
		/* One sweep's grace, as a source may have yet to report a task's last counts. */
		HASH_ITER(hh, members->processes, member, next) {
			if (member->gone) {
				/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc) */
				HASH_DEL(members->processes, member);
				free(member);
				continue;
			}
			member->gone = !is_alive(member, true);
			members->swept_count += !member->gone;
		}
	}
	pthread_mutex_unlock(&members->lock);
}
