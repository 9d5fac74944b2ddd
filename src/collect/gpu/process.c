#include "collect/gpu/process.h"

#include <stdlib.h>

#include "collect/cgroups.h"
#include "collect/scope.h"
#include "sys/fs.h"

#define MAX_ANCESTORS 256

struct task_stat gpu_process_read(int pid)
{
	struct task_stat process = { 0 };

	if (task_read_stat(pid, 0, &process) &&
	    fs_read(FS_PROC, process.comm, sizeof(process.comm), "%d/comm", pid) < 0)
		return (struct task_stat){ .comm = "[unknown]" };
	return process;
}

static bool is_listed(const struct scope *scope, int pid)
{
	for (size_t i = 0; i < scope->tid_count; i++)
		if (fs_exists(FS_PROC, "%d/task/%d", pid, scope->tids[i]))
			return true;
	return scope_has_thread(scope, pid, pid);
}

static bool descends_from(int pid, int ancestor)
{
	for (int i = 0; i < MAX_ANCESTORS && pid > 0 && pid != ancestor; i++)
		pid = gpu_process_read(pid).parent;
	return pid == ancestor;
}

static bool runs_as(int pid, uid_t uid)
{
	struct task_status status;

	return task_read_status(pid, &status) == 0 && status.uid == uid;
}

static bool is_in_cgroup(int pid, const char *cgroup)
{
	char *path = task_read_cgroup(pid);
	bool within = cgroups_within(path, cgroup);

	free(path);
	return within;
}

bool gpu_process_in_scope(const struct scope *scope, int pid)
{
	return is_listed(scope, pid) && (!scope->by_user || runs_as(pid, scope->uid)) &&
	       (!scope->cgroup || is_in_cgroup(pid, scope->cgroup)) &&
	       (!scope->command || descends_from(pid, scope->command));
}
