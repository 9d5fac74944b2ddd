#include "collect/count/source_fd.h"

#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "collect/count/proc_counters.h"
#include "collect/count/process_counters.h"
#include "collect/scope.h"
#include "sys/clock.h"
#include "sys/fs.h"

/* Each attached thread pays about 2 µs a switch, so a whole machine gets no more than this. */
#define MACHINE_MAX_ATTACHED 1024
/* Threads that each do little change places all the time, and reopening costs more than reading. */
#define MOST_TAKEN 32

struct source_fd {
	struct process_context context;
	struct busiest busiest;
	struct process_counters *processes; /* by rising pid */
	size_t count;
	uint64_t listed_ns; /* when they were last listed; a new one has done nothing before */
	size_t attached, eligible; /* threads */
	bool short_of_descriptors;
};

struct candidate {
	struct counted_thread *thread;
	uint64_t recent_ns;
	int tid;
	bool attached;
};

static int compare_processes(const void *a, const void *b)
{
	return ((const struct process_counters *)a)->pid -
	       ((const struct process_counters *)b)->pid;
}

/* Adds the pids that are not yet known. */
static void add_processes(struct source_fd *source, const int *pids, size_t count)
{
	size_t known = source->count, kept = 0;

	for (size_t i = 0; i < count; i++) {
		struct process_counters wanted = { .pid = pids[i], .read_ns = source->listed_ns };

		if (!known ||
		    !bsearch(&wanted, source->processes, known, sizeof(wanted), compare_processes))
			*ARRAY_PUSH(source->processes, source->count) = wanted;
	}
	if (source->count == known)
		return;
	qsort(source->processes, source->count, sizeof(struct process_counters), compare_processes);
	for (size_t i = 0; i < source->count; i++)
		if (!kept || source->processes[kept - 1].pid != source->processes[i].pid)
			source->processes[kept++] = source->processes[i];
	source->count = kept;
}

static void read_processes(struct source_fd *source, struct snapshot *snapshot)
{
	const struct scope *scope = source->context.scope;
	uint64_t now_ns = clock_boot_ns();
	size_t kept = 0, count = 0;
	int *pids = NULL;

	/* A process can change its user or its cgroup, so all are followed. */
	if (!scope_names_tasks(scope))
		count = fs_list_ids(FS_PROC, &pids, ".");
	else if (!snapshot || scope_can_grow(scope))
		count = task_table_list_scope(scope->tasks, &pids);
	add_processes(source, pids, count);
	source->listed_ns = clock_now_ns();
	free(pids);
	source->context.snapshot = snapshot;
	/* A thread's CPU is in its stat file. */
	source->context.may_sum = snapshot && !scope->cpus &&
				  request_allows_summed_threads(source->context.request, scope);
	source->busiest.count = 0;
	for (size_t i = 0; i < source->count; i++) {
		struct process_counters *process = &source->processes[i];

		process_counters_read(process, &source->context);
		if (process->gone)
			process_counters_clear(process);
		else
			source->processes[kept++] = *process;
	}
	source->count = kept;
	source->context.began_boot_ns = now_ns;
}

/* The busiest first; between equals, one that is attached stays so. */
static int compare_candidates(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;

	if (a->recent_ns != b->recent_ns)
		return a->recent_ns > b->recent_ns ? -1 : 1;
	return a->attached != b->attached ? b->attached - a->attached : a->tid - b->tid;
}

static size_t list_candidates(struct source_fd *source, struct candidate **candidates)
{
	size_t count = 0;

	source->attached = source->eligible = 0;
	for (size_t i = 0; i < source->count; i++) {
		struct process_counters *process = &source->processes[i];

		if (!process->in_scope)
			continue;
		for (size_t j = 0; j < process->thread_count; j++) {
			struct counted_thread *thread = &process->threads[j];
			bool attached = thread->counters.plan != NULL;

			if (thread->refusal == -EMFILE)
				thread->refusal = 0;
			source->attached += attached || process->inherits;
			source->eligible += attached || process->inherits || !thread->refusal;
			if (!process->inherits && !thread->refusal)
				*ARRAY_PUSH(*candidates, count) =
					(struct candidate){ thread, thread->recent_ns,
							    thread->task->tid, attached };
		}
	}
	if (count)
		qsort(*candidates, count, sizeof(**candidates), compare_candidates);
	return count;
}

static int attach(struct source_fd *source, struct counted_thread *thread)
{
	const struct process_context *context = &source->context;
	int result = -EMFILE;

	if (scope_names_tasks(context->scope) || source->attached < MACHINE_MAX_ATTACHED)
		result = thread_counters_open(&thread->counters, context->plan, thread->task->tid,
					      INHERIT_NOTHING, context->scope->cpus);
	source->attached += !result;
	source->eligible -= result && result != -EMFILE;
	return result;
}

/* Gives descriptors to the busiest threads, taking them from the least busy when they run out. */
static void attach_busiest(struct source_fd *source)
{
	struct candidate *candidates = NULL;
	size_t count = list_candidates(source, &candidates), last = count, taken = 0;
	uint64_t now_ns = clock_now_ns();

	source->short_of_descriptors = false;
	for (size_t i = 0; i < count; i++) {
		struct counted_thread *thread = candidates[i].thread;

		if (thread->counters.plan)
			continue;
		thread->refusal = i < last ? attach(source, thread) : -EMFILE;
		while (thread->refusal == -EMFILE && last > i + 1 &&
		       (taken < MOST_TAKEN || task_was_busy(thread->task, now_ns))) {
			struct thread_counters *victim = &candidates[--last].thread->counters;

			if (!victim->plan)
				continue;
			thread_counters_close(victim);
			source->attached--;
			taken++;
			thread->refusal = attach(source, thread);
		}
		source->short_of_descriptors |= thread->refusal == -EMFILE;
	}
	free(candidates);
}

static void attach_threads(struct source_fd *source, bool first)
{
	const struct scope *scope = source->context.scope;

	if (source->context.plan->tasks.state != VALUE_EXACT)
		return;
	for (size_t i = 0; first && scope_names_tasks(scope) && i < source->count; i++)
		if (task_is_listed(scope->tasks, source->processes[i].leader))
			process_counters_open_whole(&source->processes[i], &source->context);
	attach_busiest(source);
}

struct source_fd *source_fd_open(const struct plan *plan, const struct scope *scope,
				 const struct collect_request *request)
{
	struct source_fd *source = xcalloc(1, sizeof(*source));

	source->context = (struct process_context){
		.plan = plan,
		.scope = scope,
		.request = request,
		.busiest = &source->busiest,
		.figures = proc_counters_needed(plan, false),
		.refused_figures = proc_counters_needed(plan, true),
		.blank = group_blank_readings(plan, true),
		.scratch = xcalloc(plan->counter_count, sizeof(struct reading)),
	};
	read_processes(source, NULL);
	attach_threads(source, true);
	return source;
}

void source_fd_read(struct source_fd *source, struct snapshot *snapshot)
{
	snapshot->task_source = source->attached ? TASKS_DESCRIPTORS : TASKS_PROC;
	snapshot->tasks_missed = scope_can_grow(source->context.scope);
	snapshot->sleepers_listed =
		source->context.request->idle_tasks || scope_names_tasks(source->context.scope);
	if (source->short_of_descriptors)
		snapshot_add_note(
			snapshot, PANE_TASK, "%zu of %zu tasks have counters, the busiest first%s",
			source->attached, source->eligible,
			source->attached < MACHINE_MAX_ATTACHED ? ": raise ulimit -n for more"
								: "");
	read_processes(source, snapshot);
	attach_threads(source, false);
}

bool source_fd_takes_faults_from_proc(const struct source_fd *source)
{
	for (size_t i = 0; i < source->count; i++) {
		const struct process_counters *process = &source->processes[i];

		for (size_t j = 0; process->in_scope && j < process->thread_count; j++)
			if (!process_counters_uses_events(process, &process->threads[j],
							  source->context.scope))
				return true;
	}
	return false;
}

void source_fd_add_jitter(struct source_fd *source, struct mux_jitter *jitter)
{
	for (size_t i = 0; i < source->count; i++) {
		struct process_counters *process = &source->processes[i];

		for (size_t j = 0; j < process->thread_count; j++)
			if (process->inherits || process->threads[j].recent_ns)
				thread_counters_add_jitter(&process->threads[j].counters, jitter);
	}
}

void source_fd_close(struct source_fd *source)
{
	if (!source)
		return;
	for (size_t i = 0; i < source->count; i++)
		process_counters_clear(&source->processes[i]);
	free(source->processes);
	free(source->context.blank);
	free(source->context.scratch);
	free(source);
}
