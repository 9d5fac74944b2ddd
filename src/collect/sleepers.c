#include "collect/sleepers.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "collect/cgroups.h"
#include "collect/group.h"
#include "collect/scope.h"
#include "sys/fs.h"

struct scan {
	const struct scope *scope;
	const struct collect_request *wants;
	struct owners *owners;
	struct reading *zeros;
	int *ran; /* sorted ids of the threads, or processes, that have rows already */
	size_t ran_count;
	struct snapshot *snapshot;
};

static int compare_ids(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static void add_sleeper(const struct scan *scan, struct process *process, struct row_key key,
			int tid)
{
	struct task_stat stat;
	struct snapshot_row *row;

	if (bsearch(&tid, scan->ran, scan->ran_count, sizeof(tid), compare_ids) ||
	    !scope_has_thread(scan->scope, key.pid, tid) || task_read_stat(key.pid, tid, &stat) ||
	    (scan->scope->cpus && !cpuset_has(scan->scope->cpus, stat.last_cpu)))
		return;
	if (stat.dead && !scan->wants->idle_tasks)
		return;
	if (tid == key.pid && !process->comm[0])
		process_set_comm(process, stat.comm);
	key.tid = tid;
	key.thread_born = births_recall(&scan->owners->births, key.pid, tid);
	key.cpu = stat.last_cpu;
	key.comm = stat.comm;
	key.process_comm = process->comm[0] ? process->comm : NULL;
	key.cmdline = scan->wants->cmdlines ? process_cmdline(process) : NULL;
	row = snapshot_add_row(scan->snapshot, PANE_TASK, &key, 0);
	memcpy(row->readings, scan->zeros, scan->snapshot->counter_count * sizeof(*scan->zeros));
}

/* Adds the thread `tid`, or every thread of the process if that is 0. */
static void add_process(const struct scan *scan, int pid, int tid)
{
	const struct scope *scope = scan->scope;
	const struct process *known = processes_find(&scan->owners->processes, pid);
	struct row_key key = row_key_blank();
	struct task_status status;
	char *cgroup = NULL;

	if ((!scope->tid_count && !scope_has_pid(scope, pid)) ||
	    (scope->by_user && (task_read_status(pid, &status) || status.uid != scope->uid)) ||
	    !owners_can_name(scan->owners, pid))
		return;
	if (scope->cgroup || scan->wants->kinds & 1U << PANE_CGROUP)
		key.cgroup = cgroup = task_read_cgroup(pid);
	key.pid = pid;
	key.process_born = known ? known->born : births_recall(&scan->owners->births, pid, pid);
	if (!scope->cgroup || cgroups_within(cgroup, scope->cgroup)) {
		struct process *process =
			processes_get(&scan->owners->processes, pid, key.process_born);
		int *tids = NULL;
		size_t count = tid ? 0 : fs_list_ids(FS_PROC, &tids, "%d/task", pid);

		if (tid)
			add_sleeper(scan, process, key, tid);
		for (size_t i = 0; i < count; i++)
			add_sleeper(scan, process, key, tids[i]);
		free(tids);
	}
	free(cgroup);
}

static void add_all(const struct scan *scan)
{
	int *pids;
	size_t count = fs_list_ids(FS_PROC, &pids, ".");

	for (size_t i = 0; i < count; i++)
		add_process(scan, pids[i], scan->wants->threads ? 0 : pids[i]);
	free(pids);
}

static void add_named(const struct scan *scan)
{
	const struct scope *scope = scan->scope;
	struct task_status status;

	for (size_t i = 0; i < scope->pid_count; i++)
		add_process(scan, scope->pids[i], scope->pids[i]);
	for (size_t i = 0; i < scope->tid_count; i++)
		if (!task_read_status(scope->tids[i], &status))
			add_process(scan, status.pid, scope->tids[i]);
}

void sleepers_add(const struct plan *plan, const struct scope *scope,
		  const struct collect_request *wants, struct owners *owners,
		  struct snapshot *snapshot)
{
	const struct snapshot_table *table = &snapshot->tables[PANE_TASK];
	struct scan scan = {
		.scope = scope,
		.wants = wants,
		.owners = owners,
		.zeros = group_blank_readings(plan, true),
		.ran = xcalloc(table->row_count, sizeof(int)),
		.ran_count = table->row_count,
		.snapshot = snapshot,
	};

	for (size_t i = 0; i < plan->counter_count; i++)
		if (!scan.zeros[i].present || plan->counters[i].builtin == BUILTIN_OS_CPU_NS)
			scan.zeros[i] = reading_exact(0, 0);
	for (size_t i = 0; i < table->row_count; i++)
		scan.ran[i] = wants->threads ? table->rows[i].key.tid : table->rows[i].key.pid;
	qsort(scan.ran, scan.ran_count, sizeof(int), compare_ids);
	if (wants->idle_tasks)
		add_all(&scan);
	else
		add_named(&scan);
	free(scan.ran);
	free(scan.zeros);
}
