#include "collect/owners.h"

#include <stdlib.h>
#include <string.h>

#include "sys/task.h"

bool owners_can_name(const struct owners *owners, int tid)
{
	struct task_status status;

	return !owners->in_namespace || task_read_status(tid, &status) || !status.nested;
}

bool owners_same_process(const struct tracer_slice *a, const struct tracer_slice *b)
{
	return a->counts->pid == b->counts->pid &&
	       a->counts->process_born == b->counts->process_born;
}

bool owners_same_thread(const struct tracer_slice *a, const struct tracer_slice *b)
{
	return a->counts->tid == b->counts->tid && a->key->thread_born == b->key->thread_born;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_slices(const void *first, const void *second)
{
	const struct tracer_slice *a = first, *b = second;

	if (a->counts->pid != b->counts->pid)
		return ORDER(a->counts->pid, b->counts->pid);
	if (a->counts->process_born != b->counts->process_born)
		return ORDER(a->counts->process_born, b->counts->process_born);
	if (a->counts->tid != b->counts->tid)
		return ORDER(a->counts->tid, b->counts->tid);
	if (a->key->thread_born != b->key->thread_born)
		return ORDER(a->key->thread_born, b->key->thread_born);
	return ORDER(b->counts->latest_ns, a->counts->latest_ns);
}

void owners_sort(struct tracer_batch *batch)
{
	if (batch->count)
		qsort(batch->slices, batch->count, sizeof(*batch->slices), compare_slices);
}

/* /proc is read only if the first thread has not run since pmtop began, or left early. */
struct process *owners_learn_process(struct owners *owners, const struct tracer_slice *slices,
				     size_t count)
{
	int pid = slices->counts->pid;
	struct process *process =
		processes_get(&owners->processes, pid, slices->counts->process_born);
	bool any_exited = false, any_alive = false;
	const struct tracer_slice *leader = NULL;
	struct task_stat stat;

	for (const struct tracer_slice *slice = slices; slice < slices + count; slice++)
		if (slice->counts->tid == pid &&
		    (!leader || slice->counts->latest_ns > leader->counts->latest_ns))
			leader = slice;
	for (const struct tracer_slice *slice = slices; slice < slices + count; slice++) {
		/* A thread that execs goes on under the leader's id. */
		bool became_leader = leader && slice->counts->tid != pid &&
				     slice->key->thread_born &&
				     slice->key->thread_born == leader->key->thread_born;

		if (became_leader || (slice > slices && owners_same_thread(slice - 1, slice)))
			continue;
		births_learn(&owners->births, slice);
		any_exited |= slice->counts->flags & SLICE_EXITED;
		any_alive |= !(slice->counts->flags & SLICE_EXITED);
	}
	if (leader) {
		process_set_comm(process, leader->counts->comm);
		process->leader_exited = leader->counts->flags & SLICE_EXITED;
	} else if (!process->comm[0]) {
		process_set_comm(process, task_read_stat(pid, pid, &stat) ? slices->counts->comm
									  : stat.comm);
	}
	process->exited = process->leader_exited && any_exited && !any_alive;
	return process;
}

struct row_key owners_name_slice(struct owners *owners, struct process *process,
				 const struct tracer_slice *slice, const struct slice *newest)
{
	struct row_key key = row_key_blank();

	key.cpu = (int)slice->key->cpu;
	key.pid = slice->counts->pid;
	key.tid = slice->counts->tid;
	if (!process) {
		key.comm = key.pid == ROW_PID_IDLE ? ROW_IDLE : ROW_UNATTRIBUTED;
		return key;
	}
	key.process_born = process->born;
	key.thread_born = slice->key->thread_born;
	key.comm = newest->comm;
	key.process_comm = strcmp(process->comm, newest->comm) ? process->comm : NULL;
	key.exited = newest->flags & SLICE_EXITED;
	key.process_exited = process->exited;
	if (owners->with_cgroups)
		key.cgroup = cgroups_path(&owners->cgroups, slice->key->cgroup_id, key.tid);
	if (owners->with_cmdlines)
		key.cmdline = process_cmdline(process);
	return key;
}

void owners_end_interval(struct owners *owners)
{
	processes_end_interval(&owners->processes);
	births_end_interval(&owners->births);
	cgroups_end_interval(&owners->cgroups);
}

void owners_free(struct owners *owners)
{
	processes_free(&owners->processes);
	births_free(&owners->births);
	cgroups_free(&owners->cgroups);
}
