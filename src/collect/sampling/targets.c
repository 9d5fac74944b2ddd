#include "collect/sampling/targets.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/cgroups.h"
#include "collect/scope.h"
#include "sys/fs.h"
#include "sys/task.h"

#define MAX_GENERATIONS 256

struct search {
	const struct scope *scope;
	const struct sample_request *wants;
	struct target *targets;
	size_t count;
};

bool targets_can_join(const struct scope *scope, const struct sample_request *wants)
{
	return !scope_names_tasks(scope) && wants->focus.pid <= 0 && wants->focus.tid <= 0;
}

bool targets_are_few(const struct scope *scope, const struct sample_request *wants)
{
	return !targets_can_join(scope, wants) || scope->by_user || scope->cgroup ||
	       wants->focus.cgroup;
}

bool targets_await_exec(const struct scope *scope)
{
	struct task_stat stat;

	return scope->command && task_read_stat(scope->command, scope->command, &stat) == 0 &&
	       stat.before_exec;
}

static bool passes_filters(const struct search *search, int pid)
{
	const struct scope *scope = search->scope;
	const char *drilled = search->wants->focus.cgroup;
	struct task_status status;
	char *cgroup;
	bool passes;

	if (scope->by_user && (task_read_status(pid, &status) < 0 || status.uid != scope->uid))
		return false;
	if (!scope->cgroup && !drilled)
		return true;
	cgroup = task_read_cgroup(pid);
	passes = (!scope->cgroup || cgroups_within(cgroup, scope->cgroup)) &&
		 (!drilled || text_equal(cgroup, drilled));
	free(cgroup);
	return passes;
}

static void add_thread(struct search *search, int pid, int tid, enum heirs heirs)
{
	struct task_stat stat;

	if (task_read_stat(pid, tid, &stat) == 0 && !stat.dead)
		*ARRAY_PUSH(search->targets, search->count) =
			(struct target){ pid, tid, heirs, stat.running,
					 stat.own.figures[TASK_CPU_NS] };
}

static void add_lone_thread(struct search *search, int tid)
{
	struct task_status status;

	if (task_read_status(tid, &status) == 0 && passes_filters(search, tid))
		add_thread(search, status.pid, tid, HEIRS_NONE);
}

static void add_process(struct search *search, int pid, enum heirs heirs)
{
	int *tids = NULL;
	size_t count =
		passes_filters(search, pid) ? fs_list_ids(FS_PROC, &tids, "%d/task", pid) : 0;

	for (size_t i = 0; i < count; i++)
		add_thread(search, pid, tids[i], heirs);
	free(tids);
}

static bool descends_from(int pid, int ancestor)
{
	struct task_stat stat;

	for (int i = 0; pid != ancestor; i++, pid = stat.parent)
		if (i == MAX_GENERATIONS || pid <= 0 || task_read_stat(pid, pid, &stat) < 0)
			return false;
	return true;
}

static bool is_own(int pid)
{
	char *path = fs_path(FS_PROC, "%d/environ", pid);
	struct stat status;
	/* This file goes to root in a process that its user may not inspect. */
	bool own = stat(path, &status) == 0 && status.st_uid == getuid();

	free(path);
	return own;
}

static void add_from_all(struct search *search, bool privileged)
{
	int command = search->scope->command;
	int *pids = NULL;
	size_t count = fs_list_ids(FS_PROC, &pids, ".");

	for (size_t i = 0; i < count; i++)
		if (command ? descends_from(pids[i], command)
			    : pids[i] != getpid() && (privileged || is_own(pids[i])))
			add_process(search, pids[i], HEIRS_ALL);
	free(pids);
}

static void add_listed(struct search *search)
{
	const struct scope *scope = search->scope;

	for (size_t i = 0; i < scope->pid_count; i++)
		add_process(search, scope->pids[i], HEIRS_ALL);
	for (size_t i = 0; i < scope->tid_count; i++) {
		struct task_status status;

		if (task_read_status(scope->tids[i], &status) == 0 &&
		    (!scope->pid_count || !scope_has_pid(scope, status.pid)))
			add_lone_thread(search, scope->tids[i]);
	}
}

/* The row of a process of which -t names some threads stands for those alone. */
static void add_drilled_process(struct search *search, int pid)
{
	size_t kept = 0;

	add_process(search, pid, HEIRS_THREADS);
	if (!search->scope->tid_count || scope_has_pid(search->scope, pid))
		return;
	for (size_t i = 0; i < search->count; i++) {
		search->targets[i].heirs = HEIRS_NONE;
		if (scope_has_thread(search->scope, pid, search->targets[i].tid))
			search->targets[kept++] = search->targets[i];
	}
	search->count = kept;
}

static int busiest_first(const void *left, const void *right)
{
	const struct target *a = left, *b = right;

	if (a->running != b->running)
		return b->running - a->running;
	return (a->cpu_ns < b->cpu_ns) - (a->cpu_ns > b->cpu_ns);
}

size_t targets_list(const struct scope *scope, const struct sample_request *wants, bool privileged,
		    struct target **targets)
{
	struct search search = { scope, wants };

	if (wants->focus.tid > 0)
		add_lone_thread(&search, wants->focus.tid);
	else if (wants->focus.pid > 0)
		add_drilled_process(&search, wants->focus.pid);
	else if (targets_await_exec(scope))
		add_process(&search, scope->command, HEIRS_ALL);
	else if (scope->pid_count || scope->tid_count)
		add_listed(&search);
	else
		add_from_all(&search, privileged);
	if (search.count > 0)
		qsort(search.targets, search.count, sizeof(*search.targets), busiest_first);
	*targets = search.targets;
	return search.count;
}
