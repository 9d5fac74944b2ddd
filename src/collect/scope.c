#include "collect/scope.h"

#include <errno.h>
#include <stdlib.h>

#include "sys/fs.h"
#include "sys/task.h"

static bool lists(const int *ids, size_t count, int id)
{
	for (size_t i = 0; i < count; i++)
		if (ids[i] == id)
			return true;
	return false;
}

bool scope_names_tasks(const struct scope *scope)
{
	return scope->pid_count || scope->tid_count || scope->name_count || scope->command;
}

bool scope_can_grow(const struct scope *scope)
{
	return !scope_names_tasks(scope) || scope->name_count || scope->children || scope->command;
}

bool scope_lists_thread(const struct scope *scope, int tid)
{
	return lists(scope->tids, scope->tid_count, tid);
}

static int check_cpus(const struct cpuset *cpus, struct error *err)
{
	struct cpuset present;

	if (fs_read_cpuset(FS_SYS, &present, "devices/system/cpu/present") &&
	    fs_read_cpuset(FS_SYS, &present, "devices/system/cpu/online"))
		return 0;
	cpuset_for_each(cpu, cpus) {
		if (!cpuset_has(&present, cpu)) {
			char *list = cpuset_format(&present);

			error_format(err, "there is no CPU %d; this machine has %s", cpu, list);
			free(list);
			return -ENODEV;
		}
	}
	return 0;
}

int scope_check(const struct scope *scope, struct error *err)
{
	struct task_status status;

	for (size_t i = 0; i < scope->pid_count; i++) {
		if (task_read_status(scope->pids[i], &status))
			return error_set(err, ESRCH, "there is no process %d", scope->pids[i]);
		if (status.pid != scope->pids[i])
			return error_set(err, ESRCH, "%d is a thread of process %d: use -t for it",
					 scope->pids[i], status.pid);
	}
	for (size_t i = 0; i < scope->tid_count; i++)
		if (task_read_status(scope->tids[i], &status))
			return error_set(err, ESRCH, "there is no thread %d", scope->tids[i]);
	return scope->cpus ? check_cpus(scope->cpus, err) : 0;
}
