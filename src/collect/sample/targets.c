#include "collect/sample/targets.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/task/cgroups.h"
#include "collect/task/table.h"
#include "sys/fs.h"
#include "sys/task.h"

struct search {
	const struct scope *scope;
	const struct sample_request *request;
	struct target *targets;
	size_t count;
};

bool targets_can_join(const struct scope *scope, const struct sample_request *request)
{
	return (!scope_names_tasks(scope) || scope->name_count) && request->focus.pid <= 0 &&
	       request->focus.tid <= 0;
}

bool targets_are_filtered(const struct scope *scope, const struct sample_request *request)
{
	return scope->name_count || scope->by_user || scope->cgroup || request->focus.cgroup;
}

bool targets_await_exec(const struct scope *scope)
{
	struct task_stat stat;

	return scope->command && task_read_stat(scope->command, scope->command, &stat) == 0 &&
	       stat.before_exec;
}

bool targets_have(const struct scope *scope, const struct sample_request *request, int pid, int tid,
		  const char *comm)
{
	const char *drilled = request->focus.cgroup;
	char *cgroup = drilled ? cgroups_read_name(tid) : NULL;
	bool wanted =
		text_equal(cgroup, drilled) && task_ids_in_scope(scope->tasks, pid, tid, comm);

	free(cgroup);
	return wanted;
}

static bool is_wanted(const struct search *search, int pid, int tid)
{
	return targets_have(search->scope, search->request, pid, tid, NULL);
}

static void add_thread(struct search *search, int pid, int tid, enum sample_inherit inherit)
{
	struct task_stat stat;

	if (task_read_stat(pid, tid, &stat) == 0 && !stat.dead)
		*ARRAY_PUSH(search->targets, search->count) =
			(struct target){ pid,
					 tid,
					 inherit,
					 stat.running,
					 stat.own.figures[TASK_CPU_NS],
					 stat.kernel_thread };
}

static void add_lone_thread(struct search *search, int tid)
{
	struct task_status status;

	for (size_t i = 0; i < search->count; i++)
		if (search->targets[i].tid == tid)
			return;
	if (task_read_status(tid, &status) == 0 && is_wanted(search, status.pid, tid))
		add_thread(search, status.pid, tid, SAMPLE_INHERIT_NONE);
}

static void add_process(struct search *search, int pid, enum sample_inherit inherit)
{
	/* Threads can be in other cgroups than their leader. */
	bool each = search->scope->cgroup || search->request->focus.cgroup;
	int *tids = NULL;
	size_t count = each || is_wanted(search, pid, pid)
			       ? fs_list_ids(FS_PROC, &tids, "%d/task", pid)
			       : 0;

	for (size_t i = 0; i < count; i++)
		if (!each || is_wanted(search, pid, tids[i]))
			add_thread(search, pid, tids[i], inherit);
	free(tids);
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

static void add_scope(struct search *search, bool privileged)
{
	const struct scope *scope = search->scope;
	bool named = scope_names_tasks(scope);
	enum sample_inherit inherit = named && !scope->children && !scope->command
					      ? SAMPLE_INHERIT_THREADS
					      : SAMPLE_INHERIT_ALL;
	int *all = NULL;
	size_t count = scope_can_grow(scope) ? fs_list_ids(FS_PROC, &all, ".") : scope->pid_count;
	const int *pids = all ? all : scope->pids;

	for (size_t i = 0; i < count; i++)
		if (pids[i] != getpid() && !(scope_lists_thread(scope, pids[i]) && all) &&
		    (named || privileged || is_own(pids[i])))
			add_process(search, pids[i], inherit);
	for (size_t i = 0; i < scope->tid_count; i++)
		add_lone_thread(search, scope->tids[i]);
	free(all);
}

/* The row of a process of which -t names some threads stands for those alone. */
static void add_drilled_process(struct search *search, int pid)
{
	const struct scope *scope = search->scope;

	for (size_t i = 0; i < scope->tid_count; i++)
		if (fs_exists(FS_PROC, "%d/task/%d", pid, scope->tids[i]))
			add_lone_thread(search, scope->tids[i]);
	if (!search->count)
		add_process(search, pid, SAMPLE_INHERIT_THREADS);
}

static int busiest_first(const void *left, const void *right)
{
	const struct target *a = left, *b = right;

	if (a->running != b->running)
		return b->running - a->running;
	return (a->cpu_ns < b->cpu_ns) - (a->cpu_ns > b->cpu_ns);
}

size_t targets_list(const struct scope *scope, const struct sample_request *request,
		    bool privileged, struct target **targets)
{
	struct search search = { scope, request };

	if (request->focus.tid > 0)
		add_lone_thread(&search, request->focus.tid);
	else if (request->focus.pid > 0)
		add_drilled_process(&search, request->focus.pid);
	else if (targets_await_exec(scope))
		add_process(&search, scope->command, SAMPLE_INHERIT_ALL);
	else
		add_scope(&search, privileged);
	if (search.count > 0)
		qsort(search.targets, search.count, sizeof(*search.targets), busiest_first);
	*targets = search.targets;
	return search.count;
}
