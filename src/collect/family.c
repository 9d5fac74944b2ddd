#include "collect/family.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "collect/attachment.h"
#include "collect/figures.h"
#include "sys/fs.h"

#define MAX_GENERATIONS 256

struct family {
	const struct plan *plan;
	const struct scope *scope;
	struct attachment attachment;
	struct reading *blank;
	struct task_usage reported;
	struct task_stat stat;
	char *cgroup;
};

static void add_living(int pid, int generation, struct task_usage *sum);

static void add_children(int pid, int tid, int generation, struct task_usage *sum)
{
	char *list = fs_read_all(FS_PROC, "%d/task/%d/children", pid, tid), *cursor = list;
	long child;

	while (cursor && (child = strtol(cursor, &cursor, 10)) > 0)
		add_living((int)child, generation + 1, sum);
	free(list);
}

/* A parent is read before its children, so one that is reaped meanwhile is never counted twice. */
static void add_living(int pid, int generation, struct task_usage *sum)
{
	struct task_status status;
	struct task_stat stat;
	size_t count;
	int *tids;

	if (generation == MAX_GENERATIONS || task_read_stat(pid, 0, &stat))
		return;
	task_read_process_ns(pid, &stat.own.figures[TASK_CPU_NS]);
	for (int i = 0; i < TASK_FIGURE_COUNT; i++)
		sum->figures[i] += stat.own.figures[i] + stat.children.figures[i];
	count = fs_list_ids(FS_PROC, &tids, "%d/task", pid);
	for (size_t i = 0; i < count; i++) {
		if (!task_read_status(tids[i], &status))
			sum->figures[TASK_SWITCHES] += status.switches;
		add_children(pid, tids[i], generation, sum);
	}
	free(tids);
}

struct family *family_open(const struct plan *plan, const struct scope *scope)
{
	struct family *family = xcalloc(1, sizeof(*family));
	struct reading failure = reading_missing(plan->tasks.state, plan->tasks.reason);

	family->plan = plan;
	family->scope = scope;
	family->blank = group_blank_readings(plan, true);
	if (plan->tasks.state == VALUE_EXACT)
		failure = group_failure(attachment_open(&family->attachment, plan, scope->command,
							INHERIT_FROM_EXEC, scope->cpus));
	for (size_t i = 0; !family->attachment.plan && i < plan->counter_count; i++)
		if (attachment_covers(plan, i))
			family->blank[i] = failure;
	add_living(scope->command, 0, &family->reported);
	return family;
}

static uint64_t read_figures(struct family *family, struct reading *readings)
{
	bool attached = family->attachment.plan != NULL;
	struct task_usage now = { 0 }, increase;
	bool ended = task_read_final_usage(family->scope->command, &now);
	struct reading *figures = xcalloc(family->plan->counter_count, sizeof(*figures));

	if (!ended)
		add_living(family->scope->command, 0, &now);
	increase = figures_advance(&family->reported, &now);
	figures_fill(family->plan, &increase, attached, figures);
	for (size_t i = 0; i < family->plan->counter_count; i++) {
		if (!figures[i].present)
			continue;
		readings[i] = figures[i];
		readings[i].state = VALUE_ESTIMATED;
		readings[i].reason =
			"from /proc, which has a child's share only while it lives or once "
			"it has been waited for";
	}
	free(figures);
	return increase.figures[TASK_CPU_NS];
}

void family_read(struct family *family, struct snapshot *snapshot)
{
	int pid = family->scope->command;
	bool attached = family->attachment.plan != NULL;
	struct row_key key = row_key_blank();
	char *cgroup = task_read_cgroup(pid);
	struct snapshot_row *row;

	task_read_stat(pid, 0, &family->stat);
	if (cgroup) {
		free(family->cgroup);
		family->cgroup = cgroup;
	}
	key.pid = key.tid = pid;
	key.comm = family->stat.comm;
	key.exited = key.process_exited = family->stat.dead && family->stat.thread_count <= 1;
	key.includes = INCLUDES_CHILDREN;
	key.cgroup = family->cgroup;
	row = snapshot_add_row(snapshot, PANE_TASK, &key, 0);
	memcpy(row->readings, family->blank, family->plan->counter_count * sizeof(*family->blank));
	snapshot->task_source = attached ? TASKS_DESCRIPTORS : TASKS_PROC;
	if (attached)
		attachment_read(&family->attachment, row->readings, &row->span_ns);
	/* /proc cannot tell on which CPU anything happened. */
	if (!family->scope->cpus && figures_needed(family->plan, -1, attached)) {
		uint64_t on_cpu_ns = read_figures(family, row->readings);

		if (!attached)
			row->span_ns = on_cpu_ns;
	}
}

void family_add_pauses(struct family *family, struct pauses *pauses)
{
	attachment_add_pauses(&family->attachment, pauses);
}

void family_close(struct family *family)
{
	if (!family)
		return;
	attachment_close(&family->attachment);
	free(family->cgroup);
	free(family->blank);
	free(family);
}
