#include "collect/processes.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"

#define KEPT_INTERVALS 64

struct process *processes_find(const struct processes *processes, int pid)
{
	struct process *process;

	HASH_FIND_INT(processes->table, &pid, process);
	return process;
}

struct process *processes_get(struct processes *processes, int pid, uint64_t born)
{
	struct process *process = processes_find(processes, pid);

	if (!process) {
		process = xcalloc(1, sizeof(*process));
		process->pid = pid;
		HASH_ADD_INT(processes->table, pid, process);
	}
	if (process->born != born) {
		process_set_comm(process, "");
		process->born = born;
		process->leader_exited = process->exited = false;
	}
	process->used_interval = processes->interval;
	return process;
}

void process_set_comm(struct process *process, const char *comm)
{
	if (strcmp(process->comm, comm) == 0)
		return;
	snprintf(process->comm, sizeof(process->comm), "%s", comm);
	free(process->cmdline);
	process->cmdline = NULL;
	process->cmdline_read = false;
}

const char *process_cmdline(struct process *process)
{
	if (!process->cmdline_read && !process->exited)
		process->cmdline = task_read_cmdline(process->pid);
	process->cmdline_read = true;
	return process->cmdline;
}

void processes_end_interval(struct processes *processes)
{
	struct process *process = NULL, *next;

	/* An exited process stays for one more interval, in which its last switch may fall. */
	HASH_ITER(hh, processes->table, process, next) {
		if (processes->interval - process->used_interval <
		    (process->exited ? 1 : KEPT_INTERVALS))
			continue;
		HASH_DEL(processes->table, process); /* NOLINT(clang-analyzer-unix.Malloc) */
		free(process->cmdline);
		free(process);
	}
	processes->interval++;
}

void processes_free(struct processes *processes)
{
	processes->interval += KEPT_INTERVALS;
	processes_end_interval(processes);
}
