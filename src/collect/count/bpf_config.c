#include "collect/count/bpf_config.h"

#include <errno.h>

#include "collect/count/proc_counters.h"
#include "collect/task/cgroups.h"
#include "sys/pid_namespace.h"

struct tracer_config bpf_config_make(const struct plan *plan, const struct scope *scope,
				     const struct collect_request *request,
				     const struct slice_counts_map *counts, bool btf)
{
	struct tracer_config config = { .cpu_limit = counts->cpu_limit,
					.thread_count = task_count_threads(),
					.cmdlines = request->cmdlines,
					.btf = btf };
	struct slice_settings *settings = &config.settings;

	settings->read_count = counts->read_count;
	if (scope->command)
		settings->command_pid = (__u32)pid_to_proc(scope->command, scope->command);
	settings->by_name = scope->name_count != 0;
	settings->by_user = scope->by_user;
	settings->by_cgroup = scope->cgroup || request->kinds & 1U << PANE_CGROUP ||
			      plan_has_owner(plan, OWNER_CGROUP);
	settings->v1_cpu = settings->by_cgroup && cgroups_are_named_on(CGROUP_V1_CPU);
	settings->v1_memory = settings->by_cgroup && cgroups_are_named_on(CGROUP_V1_MEMORY);
	settings->v1_only = cgroups_have_v1_scope();
	settings->waits = btf && proc_counters_needed(plan, true) & FIGURES_OF_WAITS;
	return config;
}

bool bpf_config_serves(const struct tracer_config *loaded, const struct tracer_config *needed)
{
	return loaded->btf == needed->btf &&
	       loaded->settings.read_count == needed->settings.read_count &&
	       loaded->settings.waits >= needed->settings.waits &&
	       loaded->settings.by_cgroup >= needed->settings.by_cgroup;
}

/* Without BTF, a task has ids only for a program in the very same pid namespace. */
static bool needs_nested_ids(const struct scope *scope)
{
	struct task_status status;

	for (size_t i = 0; i < scope->pid_count + scope->tid_count; i++)
		if (!task_read_status(i < scope->pid_count ? scope->pids[i]
							   : scope->tids[i - scope->pid_count],
				      &status) &&
		    status.nested)
			return pid_namespace_of_proc().inode != 0;
	return pid_namespace_is_foreign() && pid_namespace_of_proc().inode;
}

int bpf_config_check_without_btf(const struct scope *scope, struct error *err)
{
	if (needs_nested_ids(scope))
		return error_set(
			err, ENOTSUP,
			"without BTF, BPF cannot name the tasks of a nested pid namespace");
	if (cgroups_have_v1_scope())
		return error_set(err, ENOTSUP, "without BTF, BPF cannot see v1 cgroups");
	return 0;
}
