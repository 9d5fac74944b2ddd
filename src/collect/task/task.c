#include "collect/task/task.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collect/task/cgroups.h"
#include "model/row.h"
#include "sys/clock.h"

static uint64_t stat_tick_ns(void)
{
	return NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
}

uint64_t task_born_at(uint64_t boot_ns)
{
	return boot_ns - boot_ns % stat_tick_ns();
}

uint64_t task_born_of_stat(const struct task_stat *stat)
{
	return stat->start_ticks * stat_tick_ns();
}

/* Without BTF, BPF reads the clock a little after the kernel does, perhaps in the next tick. */
bool task_was_born_at(const struct task *task, uint64_t born, bool from_bpf)
{
	uint64_t own, other;

	if (from_bpf && task->stamp)
		return born == task->stamp;
	own = task_born_at(task->born);
	other = task_born_at(born);
	return own == other || (from_bpf && other == own + stat_tick_ns()) ||
	       (task->stamp && own == other + stat_tick_ns());
}

struct task task_of_quiet_threads(struct task *leader, uint32_t count)
{
	struct task all = { leader->pid,
			    ROW_TID_QUIET,
			    .leader = leader,
			    .known = TASK_STAT,
			    .uid = ROW_NO_UID,
			    .state = 'S',
			    .last_cpu = -1,
			    .comm = "[quiet threads]",
			    .used_interval = leader->used_interval };

	if (count)
		snprintf(all.comm, sizeof(all.comm), "[%u quiet thread%s]", count,
			 count == 1 ? "" : "s");
	return all;
}

void task_forget_usage(struct task *task)
{
	free(task->usage);
	task->usage = NULL;
	task->stat_is_stale = false;
}

void task_execed(struct task *task)
{
	free(task->leader->cmdline);
	task->leader->cmdline = NULL;
	task->leader->known &= ~(unsigned)(TASK_CMDLINE | TASK_UID);
}

void task_take_stat(struct task *task, const struct task_stat *stat)
{
	if (task == task->leader && task->comm[0] && strcmp(task->comm, stat->comm) != 0) {
		task_execed(task);
		task->renamed = true;
	}
	memcpy(task->comm, stat->comm, sizeof(task->comm));
	task->state = stat->state;
	task->last_cpu = stat->last_cpu;
	task->leader->ppid = stat->parent;
	task->leader->thread_count = (uint32_t)stat->thread_count;
	task->known |= TASK_STAT;
}

static void replace_text(char **text, char *newer)
{
	if (!newer)
		return;
	free(*text);
	*text = newer;
}

void task_load(struct task *task, unsigned facts)
{
	struct task_status status;
	struct task_stat stat;

	if (task->exited || !(facts & ~task->known))
		return;
	/* The start time comes first, as it tells whether the id is still this task's. */
	if (!(task->known & TASK_STAT)) {
		int result = task_read_stat(task->pid, task->tid, &stat);

		if (result || !task_was_born_at(task, task_born_of_stat(&stat), false)) {
			task->exited = !result || result == -ENOENT || result == -ESRCH;
			return;
		}
		task_take_stat(task, &stat);
	}
	facts &= ~task->known;
	if (facts & TASK_UID && !task_read_status(task->tid, &status))
		task->uid = status.uid;
	if (facts & TASK_CGROUP)
		replace_text(&task->cgroup, cgroups_read_name(task->tid));
	if (facts & TASK_CMDLINE)
		replace_text(&task->cmdline, task_read_cmdline(task->pid));
	task->known |= facts;
}
