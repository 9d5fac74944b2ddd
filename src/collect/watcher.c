#include "collect/watcher.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "collect/scope.h"
#include "collect/watched.h"
#include "sys/fs.h"

/* Each attached thread pays about 2 µs a switch, so a whole machine gets no more than this. */
#define MACHINE_MAX_ATTACHED 1024
/* Left free for /proc, output files and the terminal. */
#define SPARE_DESCRIPTORS 12

struct watcher {
	struct watch_context context;
	struct watched *processes; /* by rising pid */
	size_t count;
	size_t attached, eligible; /* threads */
	bool short_of_descriptors;
};

struct candidate {
	struct watched_thread *thread;
	bool attached;
};

static int compare_processes(const void *a, const void *b)
{
	return ((const struct watched *)a)->pid - ((const struct watched *)b)->pid;
}

/* Adds the pids that are not yet known. */
static void add_processes(struct watcher *watcher, const int *pids, size_t count)
{
	size_t known = watcher->count, kept = 0;

	for (size_t i = 0; i < count; i++) {
		struct watched wanted = { .pid = pids[i] };

		if (!known ||
		    !bsearch(&wanted, watcher->processes, known, sizeof(wanted), compare_processes))
			*ARRAY_PUSH(watcher->processes, watcher->count) = wanted;
	}
	if (watcher->count == known)
		return;
	qsort(watcher->processes, watcher->count, sizeof(struct watched), compare_processes);
	for (size_t i = 0; i < watcher->count; i++)
		if (!kept || watcher->processes[kept - 1].pid != watcher->processes[i].pid)
			watcher->processes[kept++] = watcher->processes[i];
	watcher->count = kept;
}

static void add_listed(struct watcher *watcher)
{
	const struct scope *scope = watcher->context.scope;
	struct task_status status;

	add_processes(watcher, scope->pids, scope->pid_count);
	for (size_t i = 0; i < scope->tid_count; i++)
		if (!task_read_status(scope->tids[i], &status))
			add_processes(watcher, &status.pid, 1);
}

static void read_processes(struct watcher *watcher, struct snapshot *snapshot)
{
	size_t kept = 0;

	if (!scope_names_tasks(watcher->context.scope)) {
		int *pids;
		size_t count = fs_list_ids(FS_PROC, &pids, ".");

		add_processes(watcher, pids, count);
		free(pids);
	}
	for (size_t i = 0; i < watcher->count; i++) {
		struct watched *process = &watcher->processes[i];

		watched_read(process, &watcher->context, snapshot);
		if (process->gone)
			watched_clear(process);
		else
			watcher->processes[kept++] = *process;
	}
	watcher->count = kept;
}

/* The busiest first; between equals, one that is attached stays so. */
static int compare_candidates(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;

	if (a->thread->recent_ns != b->thread->recent_ns)
		return a->thread->recent_ns > b->thread->recent_ns ? -1 : 1;
	return a->attached != b->attached ? b->attached - a->attached
					  : a->thread->tid - b->thread->tid;
}

static size_t list_candidates(struct watcher *watcher, struct candidate **candidates)
{
	size_t count = 0;

	watcher->attached = watcher->eligible = 0;
	for (size_t i = 0; i < watcher->count; i++) {
		struct watched *process = &watcher->processes[i];

		if (!watched_in_scope(process, watcher->context.scope))
			continue;
		for (size_t j = 0; j < process->thread_count; j++) {
			struct watched_thread *thread = &process->threads[j];
			bool attached = thread->attachment.plan != NULL;

			if (thread->refusal == -EMFILE)
				thread->refusal = 0;
			watcher->attached += attached || process->inherits;
			watcher->eligible += attached || process->inherits || !thread->refusal;
			if (!process->inherits && !thread->refusal)
				*ARRAY_PUSH(*candidates, count) =
					(struct candidate){ thread, attached };
		}
	}
	if (count)
		qsort(*candidates, count, sizeof(**candidates), compare_candidates);
	return count;
}

static int attach(struct watcher *watcher, struct watched_thread *thread)
{
	const struct watch_context *context = &watcher->context;
	int result = -EMFILE;

	if (scope_names_tasks(context->scope) || watcher->attached < MACHINE_MAX_ATTACHED)
		result = attachment_open(&thread->attachment, context->plan, thread->tid,
					 INHERIT_NOTHING, context->scope->cpus);
	watcher->attached += !result;
	watcher->eligible -= result && result != -EMFILE;
	return result;
}

/* Gives descriptors to the busiest threads, taking them from the least busy when they run out. */
static void attach_busiest(struct watcher *watcher)
{
	struct candidate *candidates = NULL;
	size_t count = list_candidates(watcher, &candidates), last = count;

	watcher->short_of_descriptors = false;
	for (size_t i = 0; i < count; i++) {
		struct watched_thread *thread = candidates[i].thread;

		if (thread->attachment.plan)
			continue;
		thread->refusal = i < last ? attach(watcher, thread) : -EMFILE;
		while (thread->refusal == -EMFILE && last > i + 1) {
			struct attachment *victim = &candidates[--last].thread->attachment;

			if (!victim->plan)
				continue;
			attachment_close(victim);
			watcher->attached--;
			thread->refusal = attach(watcher, thread);
		}
		watcher->short_of_descriptors |= thread->refusal == -EMFILE;
	}
	free(candidates);
}

static void attach_threads(struct watcher *watcher, bool first)
{
	const struct scope *scope = watcher->context.scope;
	int spare[SPARE_DESCRIPTORS];

	if (watcher->context.plan->tasks.state != VALUE_EXACT)
		return;
	for (int i = 0; i < SPARE_DESCRIPTORS; i++)
		spare[i] = open("/", O_PATH | O_CLOEXEC);
	for (size_t i = 0; first && scope->pid_count && i < watcher->count; i++)
		if (scope_has_pid(scope, watcher->processes[i].pid))
			watched_attach_whole(&watcher->processes[i], &watcher->context);
	attach_busiest(watcher);
	for (int i = 0; i < SPARE_DESCRIPTORS; i++)
		if (spare[i] >= 0)
			close(spare[i]);
}

struct watcher *watcher_open(const struct plan *plan, const struct scope *scope,
			     const struct collect_request *wants)
{
	struct watcher *watcher = xcalloc(1, sizeof(*watcher));

	watcher->context = (struct watch_context){
		.plan = plan,
		.scope = scope,
		.wants = wants,
		.blank = group_blank_readings(plan, true),
		.scratch = xcalloc(plan->counter_count, sizeof(struct reading)),
	};
	add_listed(watcher);
	read_processes(watcher, NULL);
	attach_threads(watcher, true);
	return watcher;
}

void watcher_read(struct watcher *watcher, struct snapshot *snapshot)
{
	snapshot->task_source = watcher->attached ? TASKS_DESCRIPTORS : TASKS_PROC;
	snapshot->tasks_missed = !scope_names_tasks(watcher->context.scope);
	if (watcher->short_of_descriptors)
		snapshot_add_note(
			snapshot, PANE_TASK, "%zu of %zu tasks have counters, the busiest first%s",
			watcher->attached, watcher->eligible,
			watcher->attached < MACHINE_MAX_ATTACHED ? ": raise ulimit -n for more"
								 : "");
	read_processes(watcher, snapshot);
	attach_threads(watcher, false);
}

void watcher_add_pauses(struct watcher *watcher, struct pauses *pauses)
{
	for (size_t i = 0; i < watcher->count; i++) {
		struct watched *process = &watcher->processes[i];

		for (size_t j = 0; j < process->thread_count; j++)
			if (process->inherits || process->threads[j].recent_ns)
				attachment_add_pauses(&process->threads[j].attachment, pauses);
	}
}

void watcher_close(struct watcher *watcher)
{
	if (!watcher)
		return;
	for (size_t i = 0; i < watcher->count; i++)
		watched_clear(&watcher->processes[i]);
	free(watcher->processes);
	free(watcher->context.blank);
	free(watcher->context.scratch);
	free(watcher);
}
