#include "collect/count/slice_tasks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_processes(const struct tracer_slice *a, const struct tracer_slice *b)
{
	int order = ORDER(a->counts->process_born, b->counts->process_born);

	return order ? order : ORDER(a->counts->pid, b->counts->pid);
}

static int compare_threads(const struct tracer_slice *a, const struct tracer_slice *b)
{
	int order = ORDER(a->key->thread_born, b->key->thread_born);

	return order ? order : ORDER(a->counts->tid, b->counts->tid);
}

static int compare_slices(const void *first, const void *second)
{
	const struct tracer_slice *a = first, *b = second;
	int order = compare_processes(a, b);

	order = order ? order : compare_threads(a, b);
	return order ? order : ORDER(b->counts->latest_ns, a->counts->latest_ns);
}

void slices_sort(struct tracer_batch *batch)
{
	if (batch->count)
		qsort(batch->slices, batch->count, sizeof(*batch->slices), compare_slices);
}

size_t slices_of_process(const struct tracer_slice *slices, size_t count)
{
	size_t same = 1;

	while (same < count && !compare_processes(slices, &slices[same]))
		same++;
	return same;
}

size_t slices_of_thread(const struct tracer_slice *slices, size_t count)
{
	size_t same = 1;

	while (same < count && !compare_threads(slices, &slices[same]))
		same++;
	return same;
}

struct task *slices_find_task(struct task_table *table, const struct tracer_slice *slice)
{
	const struct slice *counts = slice->counts;

	return task_table_put(table, counts->pid,
			      counts->tid == ROW_TID_QUIET ? counts->pid : counts->tid,
			      counts->process_born, slice->key->thread_born);
}

bool slices_learn_comm(struct task *task, const struct slice *slice)
{
	if (strncmp(task->comm, slice->comm, TASK_KEPT_NAME_BYTES) == 0 || !slice->comm[0])
		return false;
	memcpy(task->comm, slice->comm, sizeof(slice->comm));
	task->comm[sizeof(slice->comm)] = '\0';
	return true;
}

static void learn_thread(struct task *task, const struct tracer_slice *newest, bool btf)
{
	const struct slice *slice = newest->counts;
	bool exited = slice->flags & SLICE_EXITED;

	slices_learn_comm(task, slice);
	task->last_cpu = newest->key->cpu;
	task->state = (char)(exited ? 'Z' : btf ? slice->state : task->state);
	task->exited = exited && task != task->leader;
	if (btf || exited)
		task->known |= TASK_STAT;
}

/* A parent that forks has run, so it is in the table, and so is an orphan's. */
static void learn_descent(struct task_table *table, const struct scope *scope, struct task *leader,
			  const struct slice *slice)
{
	struct task *parent;

	if (scope->command) {
		leader->followed |= slice->flags & SLICE_FOLLOWED;
		leader->unrelated = !leader->followed;
		return;
	}
	if (!scope->children || slice->forked_by <= 0 || leader->followed || leader->unrelated)
		return;
	parent = task_table_find(table, slice->forked_by);
	if (parent) {
		leader->followed = task_is_listed(table, parent);
		leader->unrelated = !leader->followed;
	}
}

struct task *slices_learn_process(struct task_table *table, const struct scope *scope, bool btf,
				  const struct tracer_slice *slices, size_t count)
{
	struct task *leader = slices_find_task(table, slices)->leader;
	const struct slice *newest = slices->counts;
	bool any_alive = false;

	for (size_t i = 0; i < count; i += slices_of_thread(&slices[i], count - i)) {
		if (slices[i].counts->tid != ROW_TID_QUIET)
			learn_thread(slices_find_task(table, &slices[i]), &slices[i], btf);
		any_alive |= !(slices[i].counts->flags & SLICE_EXITED);
		leader->memory.exit_peak_bytes =
			MAX(leader->memory.exit_peak_bytes,
			    slices[i].counts->peak_rss_pages * (uint64_t)getpagesize());
		if (slices[i].counts->latest_ns > newest->latest_ns)
			newest = slices[i].counts;
	}
	/* A leader that has not run has kept its name. */
	if (btf && leader->comm[0])
		leader->known |= TASK_STAT;
	task_load(leader, TASK_STAT);
	if (!leader->comm[0])
		memcpy(leader->comm, newest->comm, sizeof(newest->comm));
	if (btf) {
		leader->ppid = newest->ppid < 0 ? 0 : newest->ppid;
		leader->thread_count = newest->thread_count;
		leader->memory.is_kernel_thread = newest->flags & SLICE_KERNEL_THREAD;
	} else if (leader->ppid < 0 && newest->forked_by > 0) {
		leader->ppid = newest->forked_by;
	}
	leader->exited |= leader->state == 'Z' && !any_alive && (!btf || newest->thread_count <= 1);
	if (!btf && any_alive && leader->thread_count < 2 && leader->state == 'Z')
		leader->thread_count = 2;
	leader->uid = newest->uid;
	leader->known |= TASK_UID;
	learn_descent(table, scope, leader, newest);
	return leader;
}

void slices_learn_owner(struct task *task, const struct slice *slice, struct cgroups *cgroups)
{
	const char *path = cgroups ? cgroups_path(cgroups, slice->cgroup_id, task->tid) : NULL;

	task->uid = slice->uid;
	task->known |= TASK_UID;
	if (!cgroups)
		return;
	/* Without BTF, BPF cannot see the v1 cgroups that stand in for the v2 root. */
	if (!slice->state && strcmp(path, "/") == 0 && cgroups->has_v1) {
		task_load(task, TASK_CGROUP);
		if (task->cgroup)
			return;
	}
	if (!text_equal(task->cgroup, path)) {
		free(task->cgroup);
		task->cgroup = xstrdup(path);
	}
	task->known |= TASK_CGROUP;
}

static void learn_names(struct task_table *table, struct cgroups *cgroups,
			const struct tracer_batch *batch)
{
	for (size_t i = 0; i < batch->name_count; i++) {
		struct slice_name *name = batch->names[i];
		struct task *process;

		if (name->pid <= 0) {
			cgroups_learn_removed(cgroups, name);
			continue;
		}
		process = task_table_put(table, name->pid, name->pid, name->id, name->id);
		free(process->cmdline);
		process->cmdline = xstrdup(task_join_arguments(name->text, name->size));
	}
}

void slices_learn_names(struct task_table *table, struct cgroups *cgroups, struct tracer *tracer,
			struct tracer_batch *batch)
{
	bool all_named = true;

	learn_names(table, cgroups, batch);
	for (size_t i = 0; i < batch->count; i++) {
		const struct slice *slice = batch->slices[i].counts;
		int tid = slice->tid == ROW_TID_QUIET ? slice->pid : MAX(slice->tid, 0);

		if (slice->cgroup_id)
			all_named &= cgroups_find_name(cgroups, slice->cgroup_id, tid);
	}
	/* A cgroup that was removed just now has left its name with the tracer. */
	if (!all_named) {
		tracer_take_names(tracer, batch);
		learn_names(table, cgroups, batch);
	}
}
