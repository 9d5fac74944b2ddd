#include "collect/gpu/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "sys/fs.h"

#define STAT_PARENT 4
#define STAT_START_TIME 22
#define MAX_ANCESTORS 256

struct gpu_process gpu_process_read(int pid)
{
	struct gpu_process process = { 0 };
	char text[2048] = "", *name, *rest;

	fs_read(FS_PROC, text, sizeof(text), "%d/stat", pid);
	name = strchr(text, '(');
	rest = strrchr(text, ')');
	if (!name || !rest || rest < name) {
		if (fs_read(FS_PROC, process.comm, sizeof(process.comm), "%d/comm", pid) < 0)
			snprintf(process.comm, sizeof(process.comm), "[unknown]");
		return process;
	}
	snprintf(process.comm, sizeof(process.comm), "%.*s", (int)(rest - name - 1), name + 1);
	for (int field = 2; rest && field <= STAT_START_TIME; field++) {
		const char *word = strsep(&rest, " ");

		if (field == STAT_PARENT)
			process.parent = (int)strtol(word, NULL, 10);
		else if (field == STAT_START_TIME)
			text_to_u64(word, &process.born);
	}
	return process;
}

static bool is_listed(const struct scope *scope, int pid)
{
	for (size_t i = 0; i < scope->pid_count; i++)
		if (scope->pids[i] == pid)
			return true;
	for (size_t i = 0; i < scope->tid_count; i++)
		if (fs_exists(FS_PROC, "%d/task/%d", pid, scope->tids[i]))
			return true;
	return scope->pid_count + scope->tid_count == 0;
}

static bool descends_from(int pid, int ancestor)
{
	for (int i = 0; i < MAX_ANCESTORS && pid > 0 && pid != ancestor; i++)
		pid = gpu_process_read(pid).parent;
	return pid == ancestor;
}

static bool runs_as(int pid, uid_t uid)
{
	char text[4096], *line;

	if (fs_read(FS_PROC, text, sizeof(text), "%d/status", pid) < 0)
		return false;
	line = strstr(text, "\nUid:");
	return line && strtoul(line + strlen("\nUid:"), NULL, 10) == uid;
}

static bool is_in_cgroup(int pid, const char *cgroup)
{
	char text[8192], *rest = text, *line;
	size_t length = strlen(cgroup);

	if (length && cgroup[length - 1] == '/')
		length--;
	if (fs_read(FS_PROC, text, sizeof(text), "%d/cgroup", pid) < 0)
		return false;
	while ((line = strsep(&rest, "\n")))
		if (text_starts_with(line, "0::") && strncmp(line + 3, cgroup, length) == 0)
			return line[3 + length] == '\0' || line[3 + length] == '/';
	return false;
}

bool gpu_process_in_scope(const struct scope *scope, int pid)
{
	return is_listed(scope, pid) && (!scope->by_user || runs_as(pid, scope->uid)) &&
	       (!scope->cgroup || is_in_cgroup(pid, scope->cgroup)) &&
	       (!scope->command || descends_from(pid, scope->command));
}
