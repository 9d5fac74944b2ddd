#include "collect/family.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "collect/attachment.h"
#include "collect/cgroups.h"
#include "collect/figures.h"
#include "sys/fs.h"

#define MAX_GENERATIONS 256
/* /proc has reaped children's time in ticks; the final figure is precise but includes the exit. */
#define PROC_SLACK_NS 30000000
#define FINAL_SLACK_NS 2000000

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

/* Returns whether the command has ended. */
static bool read_usage(struct family *family, struct task_usage *increase)
{
	struct task_usage now = { 0 };
	bool ended = task_read_final_usage(family->scope->command, &now);

	if (!ended)
		add_living(family->scope->command, 0, &now);
	*increase = figures_advance(&family->reported, &now);
	return ended;
}

static void fill_figures(const struct family *family, const struct task_usage *increase,
			 bool attached, struct reading *readings)
{
	struct reading *figures = xcalloc(family->plan->counter_count, sizeof(*figures));

	figures_fill(family->plan, increase, attached, figures);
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
}

static void read_counts(struct family *family, struct snapshot_row *row)
{
	bool attached = family->attachment.plan != NULL;
	struct task_usage increase;
	bool ended = read_usage(family, &increase);
	uint64_t proc_ns = increase.figures[TASK_CPU_NS];

	memcpy(row->readings, family->blank, family->plan->counter_count * sizeof(*family->blank));
	if (attached)
		attachment_read(&family->attachment, row->readings, &row->span_ns);
	if (attached &&
	    attachment_was_dropped(&family->attachment, row->span_ns, proc_ns,
				   ended && family->attachment.read_count == 1 ? FINAL_SLACK_NS
									       : PROC_SLACK_NS)) {
		attached = false;
		for (size_t i = 0; i < family->plan->counter_count; i++)
			if (attachment_covers(family->plan, i))
				row->readings[i] = attachment_dropped_reading();
	}
	/* /proc cannot tell on which CPU anything happened. */
	if (family->scope->cpus)
		return;
	fill_figures(family, &increase, attached, row->readings);
	if (!attached)
		row->span_ns = proc_ns;
}

/* Only the command itself can be tested; its descendants are in or out with it. */
static bool in_scope(const struct family *family)
{
	const struct scope *scope = family->scope;
	struct task_status status;

	return (!scope->by_user ||
		(!task_read_status(scope->command, &status) && status.uid == scope->uid)) &&
	       (!scope->cgroup || cgroups_within(family->cgroup, scope->cgroup));
}

void family_read(struct family *family, struct snapshot *snapshot)
{
	int pid = family->scope->command;
	struct row_key key = row_key_blank();
	char *cgroup = task_read_cgroup(pid);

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
	snapshot->task_source = family->attachment.plan ? TASKS_DESCRIPTORS : TASKS_PROC;
	read_counts(family, snapshot_add_row(snapshot, PANE_TASK, &key, 0));
	if (!in_scope(family)) {
		snapshot->tables[PANE_TASK].row_count--;
		snapshot->tasks_missed = true;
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
