#include "collect/count/source_bpf.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "collect/count/bpf_config.h"
#include "collect/count/proc_counters.h"
#include "collect/count/source_bpf_state.h"
#include "sys/clock.h"
#include "sys/fs.h"
#include "sys/pid_namespace.h"

static int open_tracer(struct source_bpf *source, const struct setup *setup, struct cpus *cpus,
		       bool btf, struct source_bpf *previous, struct error *err)
{
	slice_counts_close(&source->counts);
	slice_counts_open(&source->counts, setup, cpus, btf);
	source->config =
		bpf_config_make(source->plan, source->scope, source->request, &source->counts, btf);
	if (!previous || !bpf_config_serves(&previous->config, &source->config))
		return tracer_open(&source->config, &source->tracer, err);
	source->config = previous->config;
	source->tracer = previous->tracer;
	previous->tracer_passed_on = true;
	return 0;
}

/* Without BTF the waits come from /proc, and need a first reading. */
static void read_first_figures(struct source_bpf *source)
{
	struct task_usage increase;
	int *pids, *tids;
	size_t count = task_table_list_scope(source->tasks, &pids);

	for (size_t i = 0; i < count; i++) {
		size_t threads = fs_list_ids(FS_PROC, &tids, "%d/task", pids[i]);

		for (size_t j = 0; j < threads; j++) {
			struct task *task = task_table_get(source->tasks, pids[i], tids[j]);

			if (task &&
			    proc_counters_read(task, source->figures, false,
					       (struct proc_shortcuts){ 0 }, &increase) &&
			    (task->state == 'R' || task->state == 'D'))
				*ARRAY_PUSH(source->pending, source->pending_count) = task->tid;
		}
		free(tids);
	}
	free(pids);
}

int source_bpf_open(const struct setup *setup, struct cpus *cpus, const struct scope *scope,
		    const struct collect_request *request, struct source_bpf *previous,
		    struct source_bpf **out, struct error *err)
{
	struct source_bpf *source = xcalloc(1, sizeof(*source));
	int result = -ENOTSUP;

	*source = (struct source_bpf){ setup->plan, scope, request, scope->tasks, .interval = 1 };
	source->figures = proc_counters_needed(setup->plan, true) & FIGURES_BUILT_IN;
	source->with_memory = plan_has_owner(setup->plan, OWNER_PROCESS);
	/* Reading the kernel's BTF takes longer than a short command, so that must need it. */
	if (!scope->command || source->figures || source->with_memory || request->cmdlines ||
	    scope->cgroup || pid_namespace_of_proc().inode)
		result = open_tracer(source, setup, cpus, true, previous, err);
	if (result && !(result = bpf_config_check_without_btf(scope, err)))
		result = open_tracer(source, setup, cpus, false, previous, err);
	if (result) {
		memset(cpus->unneeded, 0, setup->plan->group_count);
		source_bpf_close(source);
		return result;
	}
	*out = source;
	return 0;
}

void source_bpf_start(struct source_bpf *source)
{
	source->cgroups.has_v1 =
		source->config.settings.v1_cpu || source->config.settings.v1_memory;
	if (!source->config.btf && source->figures)
		read_first_figures(source);
	tracer_want_cmdlines(source->tracer, source->request->cmdlines);
	tracer_want_waiting(source->tracer);
	source_bpf_follow_hotplug(source);
	source->now_ns = clock_now_ns();
}

void source_bpf_close(struct source_bpf *source)
{
	if (!source)
		return;
	if (!source->tracer_passed_on)
		tracer_close(source->tracer);
	slice_counts_close(&source->counts);
	cgroups_free(&source->cgroups);
	free(source->pending);
	free(source->listed);
	free(source);
}

void source_bpf_follow_hotplug(struct source_bpf *source)
{
	const struct cpus *cpus = source->counts.cpus;
	int fds[SLICE_MAX_READS];

	for (size_t i = 0; i < cpus->count; i++) {
		if (!cpuset_has(&cpus->fresh, cpus->items[i].cpu))
			continue;
		slice_counts_descriptors(&source->counts, &cpus->items[i], fds);
		tracer_start_cpu(source->tracer, cpus->items[i].cpu, fds);
	}
}

uint64_t source_bpf_end_interval(struct source_bpf *source)
{
	tracer_drain(source->tracer, &source->counts.cpus->online, &source->batch);
	source->began_ns = source->now_ns;
	source->now_ns = MAX(source->batch.flushed_ns, source->began_ns);
	return source->now_ns;
}
