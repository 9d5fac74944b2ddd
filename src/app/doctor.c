/* --doctor: what works here, why the rest does not, and the smallest remedy. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "app/app.h"
#include "app/columns.h"
#include "app/report.h"
#include "base/text.h"
#include "collect/gpu/discover.h"
#include "collect/gpu/nvml.h"
#include "collect/sample/group_trial.h"
#include "pmu/core_health.h"
#include "pmu/libpfm.h"
#include "pmu/probe.h"
#include "pmu/tracefs.h"
#include "sys/tracer.h"

struct doctor {
	struct app *app;
	const struct profile *profile;
	struct access access;
	json_t *checks;
};

static struct plan_access works(const char *detail)
{
	return (struct plan_access){ VALUE_EXACT, detail };
}

static struct plan_access lacks(const char *detail)
{
	return (struct plan_access){ VALUE_UNSUPPORTED, detail };
}

static struct plan_access unless_refused(struct plan_access access, const char *detail)
{
	return access.state ? access : works(detail);
}

static void add_check(struct doctor *doctor, const char *name, const char *title,
		      struct plan_access result)
{
	const char *state = result.state ? value_state_name(result.state) : "ok";

	json_array_append_new(doctor->checks,
			      json_pack("{ss ss ss so}", "name", name, "title", title, "state",
					state, "detail", fields_json_string(result.reason)));
}

/* An Alder Lake without E cores still lists their PMU, with no CPU. */
static struct target *first_with_cpus(const struct resolved *resolved, struct cpuset *cpus)
{
	for (size_t i = 0; i < resolved->target_count; i++) {
		pmu_read_cpus(resolved->targets[i].pmu, cpus);
		if (cpuset_count(cpus))
			return &resolved->targets[i];
	}
	return NULL;
}

/* Really opens the event, on the first PMU that has it. */
static struct plan_access try_event(struct doctor *doctor, const char *spec, const char *if_missing)
{
	struct plan_access result;
	struct resolved resolved;
	struct target *target;
	struct cpuset cpus;

	resolve_event(doctor->app->pmus, spec, &resolved, NULL);
	target = first_with_cpus(&resolved, &cpus);
	result = target ? access_fit(&doctor->access, target) : lacks(if_missing);
	if (target && !result.state) {
		int cpu = doctor->access.cpus.state ? PROBE_OWN_TASK : probe_pick_cpu(&cpus, NULL);
		int fd = probe_open(&target->encoding, cpu);

		if (fd < 0)
			result = access_explain(target, fd);
		else
			perf_close(fd);
	}
	resolved_free(&resolved);
	return result;
}

static struct plan_access check_proc(void)
{
	if (!fs_exists(FS_PROC, "stat"))
		return lacks(
			text_internf("%s has no stat file: mount procfs there, or give --procfs",
				     fs_root(FS_PROC)));
	return works(fs_exists(FS_PROC, "1/stat")
			     ? "CPU time, faults and switches of every task"
			     : "your own tasks only: /proc is mounted with hidepid");
}

static struct plan_access check_bpf(const struct doctor *doctor)
{
	struct error err;

	if (doctor->access.cpus.state)
		return (struct plan_access){ doctor->access.cpus.state,
					     "it needs the counters of whole CPUs, above" };
	if (tracer_probe(false, &err))
		return (struct plan_access){ PMTOP_BPF ? VALUE_DENIED : VALUE_UNSUPPORTED,
					     text_intern(err.text) };
	return works("every task is counted, however short its life");
}

/* The families of one class, each once: "uncore_imc, power". NULL if there are none. */
static const char *name_pmus(const struct pmus *pmus, enum pmu_class class)
{
	const char *names = NULL;

	for (size_t i = 0; i < pmus->count; i++) {
		const struct pmu *pmu = &pmus->all[i];
		size_t first = 0;

		while (pmus->all[first].family != pmu->family)
			first++;
		if (pmu->class == class && first == i)
			names = names ? text_internf("%s, %s", names, pmu->family) : pmu->family;
	}
	return names;
}

static struct plan_access check_waits(void)
{
	struct error err;

	if (tracer_probe(true, &err))
		return lacks(text_internf(
			"from /proc only, and no off-CPU stacks of the kernel: %s", err.text));
	return works("every wait is timed, and its stack can be sampled");
}

static struct plan_access check_core(struct doctor *doctor)
{
	struct plan_access cycles = try_event(doctor, "cycles", "its PMU has no CPU online");

	if (cycles.state)
		return cycles;
	if (probe_core(doctor->app->pmus, &doctor->access)->no_cycles)
		return access_dead_pmu();
	return works(text_internf("%s%s", name_pmus(doctor->app->pmus, PMU_CORE),
				  access_watchdog_is_on()
					  ? "; the NMI watchdog may hold one counter, which "
					    "sudo sysctl kernel.nmi_watchdog=0 frees"
					  : ""));
}

static struct plan_access check_devices(const struct doctor *doctor)
{
	const char *names = name_pmus(doctor->app->pmus, PMU_DEVICE);

	const char *no_bandwidth = columns_why_not(doctor->app, doctor->profile, "mem_rate");

	if (!names && doctor->app->machine->processor.in_guest)
		return lacks("the kernel offers no PMU for memory or power, as in most guests");
	if (no_bandwidth && !doctor->access.cpus.state)
		return lacks(
			text_internf("%s; no memory bandwidth: %s",
				     names ? names : "the kernel offers no PMU for memory or power",
				     no_bandwidth));
	if (!names)
		return lacks("the kernel offers no PMU for memory or power");
	return unless_refused(doctor->access.cpus, names);
}

static struct plan_access check_frequency(struct doctor *doctor)
{
	struct plan_access tsc = try_event(doctor, "msr/tsc/", "no msr PMU; only x86 has one");
	struct plan_access aperf =
		try_event(doctor, "msr/aperf/",
			  "only the TSC's rate: the msr PMU has no aperf and mperf, "
			  "which most hypervisors hide");

	return tsc.state == VALUE_UNSUPPORTED ? tsc : unless_refused(aperf, "tsc, aperf and mperf");
}

static struct plan_access check_tracepoints(const struct doctor *doctor)
{
	struct plan_access tracefs = tracefs_access();

	return tracefs.state ? tracefs
			     : unless_refused(doctor->access.kernel, "such as sched:sched_switch");
}

/* Whether samples led by this event really arrive. */
static bool can_lead(struct doctor *doctor, const char *spec)
{
	struct group_plan plan = { .pmu = "", .member_count = 1, .switches = -1 };
	struct resolved resolved;
	struct target *target;
	struct cpuset cpus;
	bool permitted;

	resolve_event(doctor->app->pmus, spec, &resolved, NULL);
	target = first_with_cpus(&resolved, &cpus);
	permitted = target && !access_fit(&doctor->access, target).state;
	if (permitted)
		plan.members[0].encoding = target->encoding;
	if (permitted && pmu_is_hybrid(doctor->app->pmus, target->pmu)) {
		plan.pmu = target->pmu->name;
		plan.cpus = cpus;
	}
	resolved_free(&resolved);
	return permitted && trial_overflows(&plan);
}

static struct plan_access check_sampling(struct doctor *doctor)
{
	if (doctor->access.tasks.state)
		return (struct plan_access){ doctor->access.tasks.state,
					     "it needs the counters of your own tasks, above" };
	if (can_lead(doctor, "cycles"))
		return works("cycles lead");
	if (can_lead(doctor, "cpu-clock"))
		return works("cpu-clock leads, as cycles cannot");
	return lacks("the kernel delivers no samples, even from cpu-clock");
}

static struct plan_access check_gpu(const struct doctor *doctor, const struct gpu *gpu)
{
	const char *name = text_internf("%s at %s", gpu->driver, gpu->address), *reason;

	if (gpu->backend == &gpu_nvidia && !nvml_load(&reason))
		return lacks(text_internf("%s: %s", name, reason));
	if (gpu->pmu[0] && doctor->access.cpus.state)
		return (struct plan_access){
			doctor->access.cpus.state,
			text_internf("%s: only your own processes' use shows; for its PMU, %s",
				     name, doctor->access.cpus.reason),
		};
	return works(name);
}

static void check_gpus(struct doctor *doctor)
{
	struct gpu_list list = { 0 };
	const char *reason;

	gpu_discover(&list);
	for (size_t i = 0; i < list.count; i++)
		add_check(doctor, "gpu", "GPU", check_gpu(doctor, list.gpus[i]));
	if (!list.count)
		add_check(doctor, "gpu", "GPU",
			  nvml_load(&reason) ? works("none in sysfs, but NVIDIA's library is here")
					     : lacks("none found"));
	gpu_list_free(&list);
}

static struct plan_access check_names(void)
{
	const char *table = libpfm_core_table();

	if (libpfm_failure())
		return lacks(text_internf("libpfm: %s", libpfm_failure()));
	return table ? works(text_internf("libpfm's table %s", table))
		     : lacks("libpfm does not know this processor; generic, sysfs, raw and profile "
			     "events still work");
}

static struct plan_access check_descriptors(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return works(text_internf("up to %llu; without BPF, each counter of each thread takes one",
				  (unsigned long long)limit.rlim_max));
}

static void run_checks(struct doctor *doctor)
{
	const struct access *access = &doctor->access;

	add_check(doctor, "proc", "/proc", check_proc());
	add_check(doctor, "tasks", "Counting your own tasks",
		  unless_refused(access->tasks, "-p, -t and -- COMMAND"));
	add_check(doctor, "kernel", "Counting in kernel mode",
		  unless_refused(access->kernel, "counts include the kernel's work"));
	add_check(doctor, "cpus", "Counting whole CPUs",
		  unless_refused(access->cpus, "the cpu pane has counters"));
	add_check(doctor, "bpf", "BPF", check_bpf(doctor));
	add_check(doctor, "waits", "Waits and off-CPU stacks", check_waits());
	add_check(doctor, "core_pmu", "Hardware counters", check_core(doctor));
	add_check(doctor, "uncore", "Uncore and power", check_devices(doctor));
	add_check(doctor, "frequency", "Frequency", check_frequency(doctor));
	add_check(doctor, "tracepoints", "Tracepoints", check_tracepoints(doctor));
	add_check(doctor, "sampling", "Sampling functions", check_sampling(doctor));
	check_gpus(doctor);
	add_check(doctor, "event_names", "Vendors' event names", check_names());
	add_check(doctor, "descriptors", "File descriptors", check_descriptors());
}

static void print_findings(const json_t *report)
{
	printf("%s: Linux %s, ", report_text(report, "host"), report_text(report, "kernel"));
	printf("%s, %s CPUs\n", report_text(report, "processor"), report_text(report, "cpus"));
	printf("Profile %s\n\n", report_text(report, "profile"));
	report_table(json_object_get(report, "checks"), "",
		     (const char *const[]){ "title", "state", "detail", NULL });
}

int doctor_run(struct app *app)
{
	struct doctor doctor = { .app = app };
	const struct machine *machine = app->machine;
	struct profile *profile;
	struct error err;
	json_t *report;

	if (config_load_profile(app->config, app->options->profile, &profile, &err))
		return app_fail(&err, EXIT_BAD_INPUT);
	doctor.checks = json_array();
	doctor.profile = profile;
	access_probe(&doctor.access);
	run_checks(&doctor);
	report = json_pack("{so so so sI so so}", "host", fields_json_string(machine->host),
			   "kernel", fields_json_string(machine->kernel), "processor",
			   fields_json_string(machine->processor.name), "cpus",
			   (json_int_t)machine->cpu_count, "profile",
			   fields_json_string(profile->name), "checks", doctor.checks);
	profile_free(profile);
	return report_finish(report, app->options->json ? NULL : print_findings);
}
