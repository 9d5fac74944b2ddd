#include "collect/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/thread.h"
#include "collect/sample/off_cpu.h"
#include "collect/sample/per_cpu.h"
#include "collect/sample/per_thread.h"
#include "collect/sample/targets.h"
#include "collect/task/cgroups.h"
#include "pmu/pmu.h"
#include "sys/clock.h"
#include "sys/fs.h"
#include "sys/pid_namespace.h"

#define SERVICE_SLICE_NS (10 * NS_PER_MS)
#define SYMBOL_WAIT_NS (10 * NS_PER_S)
#define IMPATIENT_SYMBOL_WAIT_NS (200 * NS_PER_MS)
/* Python's frames change quickly, so while they are read after a sample the rings are hurried. */
#define HURRIED_PACE_NS NS_PER_MS
#define HURRY_NS (100 * NS_PER_MS)
/* /proc tells a sampled task's user and cgroup only while it lives. */
#define FILTERED_PACE_NS (10 * NS_PER_MS)

struct sampler {
	struct session session;
	/* One of them, or none when nothing can be sampled. */
	struct per_cpu *per_cpu;
	struct per_thread *per_thread;
	struct off_cpu *off_cpu;
	uint64_t aged_ns, hurry_until_ns;
	uint64_t lost, throttled; /* as many as snapshots have reported */

	pthread_t thread;
	pthread_mutex_t lock;  /* of everything above */
	pthread_mutex_t queue; /* held while waiting for `lock`, so that both threads get turns */
	atomic_bool stopping;
	bool running;
};

static void lock(struct sampler *sampler)
{
	pthread_mutex_lock(&sampler->queue);
	pthread_mutex_lock(&sampler->lock);
	pthread_mutex_unlock(&sampler->queue);
}

static void unlock(struct sampler *sampler)
{
	pthread_mutex_unlock(&sampler->lock);
}

static void service(struct sampler *sampler)
{
	struct session *session = &sampler->session;
	uint64_t now_ns = clock_now_ns();

	if (sampler->per_thread)
		per_thread_service(sampler->per_thread, now_ns + SERVICE_SLICE_NS);
	else if (sampler->off_cpu)
		off_cpu_service(sampler->off_cpu, now_ns + SERVICE_SLICE_NS);
	else
		session_drain(session, now_ns + SERVICE_SLICE_NS);
	if (session->records.python.read_late)
		sampler->hurry_until_ns = now_ns + HURRY_NS;
	else if (session->records.python.read_in_time)
		sampler->hurry_until_ns = 0;
	session->records.python.read_late = session->records.python.read_in_time = false;
	if (!sampler->off_cpu)
		ring_set_set_pace(&session->ring_set,
				  now_ns < sampler->hurry_until_ns ? HURRIED_PACE_NS
				  : session->records.filters_cpus  ? FILTERED_PACE_NS
								   : 0);
	if (now_ns - sampler->aged_ns >= NS_PER_S) {
		records_age(&session->records);
		sampler->aged_ns = now_ns;
	}
}

static void *drain(void *context)
{
	struct sampler *sampler = context;

	while (!sampler->stopping) {
		lock(sampler);
		service(sampler);
		unlock(sampler);
		if (!sampler->stopping)
			poll(&(struct pollfd){ sampler->session.ring_set.fd, POLLIN }, 1, -1);
	}
	return NULL;
}

/* Rings take locked memory, of which a plain user has a share only for each online CPU. */
static void choose_cpus(struct session *session, const struct machine *machine,
			const struct cpuset *drilled)
{
	struct cpuset online;

	pmu_read_online_cpus(&online);
	for (size_t i = 0; i < machine->cpu_count; i++) {
		if (session->plan->cpus.state == VALUE_EXACT ||
		    cpuset_has(&online, machine->cpus[i].cpu))
			cpuset_add(&session->present, machine->cpus[i].cpu);
		session->cpu_limit = machine->cpus[i].cpu + 1;
	}
	session->cpus = session->present;
	if (session->scope->cpus)
		cpuset_intersect(&session->cpus, session->scope->cpus);
	if (drilled)
		cpuset_intersect(&session->cpus, drilled);
	if (!cpuset_equal(&session->cpus, &session->present))
		session->records.cpus = &session->cpus;
}

static void stop(struct sampler *sampler)
{
	if (sampler->per_cpu)
		per_cpu_close(sampler->per_cpu);
	if (sampler->per_thread)
		per_thread_close(sampler->per_thread);
	if (sampler->off_cpu)
		off_cpu_close(sampler->off_cpu);
	sampler->per_cpu = NULL;
	sampler->per_thread = NULL;
	sampler->off_cpu = NULL;
}

/* The kernel itself follows a v2 cgroup's members, unless a v1 hierarchy has taken that over. */
static int open_cgroup(const struct scope *scope, const struct sample_request *request)
{
	const char *mount = cgroups_mount(CGROUP_V2);
	char *folder;
	int fd;

	if (!scope->cgroup || !mount || scope_names_tasks(scope) || scope->by_user ||
	    request->focus.pid > 0 || request->focus.tid > 0 || request->focus.cgroup ||
	    cgroups_have_v1_scope() || fs_exists(FS_SYS, "fs/cgroup/perf_event/tasks"))
		return -1;
	folder = fs_path(FS_SYS, "%s%s", mount, scope->cgroup);
	fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	free(folder);
	return fd;
}

static int open_events(struct sampler *sampler, const struct setup *setup)
{
	struct session *session = &sampler->session;
	const struct sample_request *request = &session->request;
	bool privileged = setup->plan->cpus.state == VALUE_EXACT;
	int cgroup_fd = privileged && !request->off_cpu ? open_cgroup(session->scope, request) : -1;
	bool whole_cpus = privileged && targets_can_join(session->scope, request);

	if (request->off_cpu)
		group_plans_make_off_cpu(&session->group_plans, setup->plan);
	else
		group_plans_make(&session->group_plans, setup, request,
				 whole_cpus ? cpuset_count(&session->cpus) : 0);
	/* The kernel's records carry pmtop's own ids, which that /proc gives to other tasks. */
	if (pid_namespace_is_foreign())
		group_plans_refuse(&session->group_plans, setup->plan, VALUE_UNSUPPORTED,
				   "/proc belongs to another pid namespace than pmtop's");
	else if (request->off_cpu)
		sampler->off_cpu = off_cpu_open(session);
	if (session->group_plans.count)
		return whole_cpus ? per_cpu_open(session, cgroup_fd, &sampler->per_cpu)
				  : per_thread_open(session, &sampler->per_thread);
	perf_close(cgroup_fd);
	return 0;
}

struct sampler *sampler_open(const struct setup *setup, const struct scope *scope,
			     const struct sample_request *request)
{
	struct sampler *sampler = xcalloc(1, sizeof(*sampler));
	struct session *session = &sampler->session;
	int result = ring_set_open(&session->ring_set), events;

	pthread_mutex_init(&sampler->lock, NULL);
	pthread_mutex_init(&sampler->queue, NULL);
	session->plan = setup->plan;
	session->scope = scope;
	session->request = *request;
	session->request.focus.cgroup = xstrdup(request->focus.cgroup);
	session->request.focus.cpus = NULL;
	choose_cpus(session, setup->machine, request->focus.cpus);
	session->rings = xcalloc(session->cpu_limit, sizeof(*session->rings));
	session_size_rings(session);
	records_open(&session->records, scope, &session->request);
	events = open_events(sampler, setup);
	result = result ? result : events;
	if (request->stacks)
		sampler->hurry_until_ns = clock_now_ns() + 2 * HURRY_NS;
	if (!result && (sampler->per_cpu || sampler->per_thread || sampler->off_cpu)) {
		result = thread_start(&sampler->thread, drain, sampler);
		sampler->running = !result;
	}
	if (result < 0) {
		struct reading failure = session_failure(result);

		stop(sampler);
		group_plans_refuse(&session->group_plans, setup->plan, failure.state,
				   failure.reason);
	}
	return sampler;
}

char *sampler_describe(const struct setup *setup, const struct scope *scope,
		       const struct sample_request *request)
{
	bool whole_cpus =
		setup->plan->cpus.state == VALUE_EXACT && targets_can_join(scope, request);
	struct group_plans group_plans;
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	group_plans_make(&group_plans, setup, request,
			 whole_cpus ? (int)setup->machine->cpu_count : 0);
	for (const struct group_plan *group_plan = group_plans.items;
	     group_plan < group_plans.items + group_plans.count; group_plan++) {
		fprintf(out, "Sampling group%s%s, led by %s ", *group_plan->pmu ? " on " : "",
			group_plan->pmu, group_plans.leader);
		fprintf(out, group_plan->period ? "every %" PRIu64 ":\n" : "at %" PRIu64 " Hz:\n",
			group_plan->period ? group_plan->period : group_plan->frequency_hz);
		for (size_t i = 0; i < group_plan->member_count; i++) {
			const struct group_plan_member *member = &group_plan->members[i];

			fprintf(out, "  %-28s type %u config 0x%" PRIx64 "%s\n",
				member->event			? member->event->name
				: (int)i == group_plan->sampler ? group_plans.leader
								: "(pmtop's own)",
				member->encoding.type, member->encoding.config[0],
				member->self_sampled ? ", with samples of its own" : "");
		}
	}
	for (size_t i = 0; i < group_plans.note_count; i++)
		fprintf(out, "%s\n", group_plans.notes[i]);
	fclose(out);
	group_plans_free(&group_plans);
	return text;
}

static bool has_hardware(const struct sampler *sampler, bool pinned_only)
{
	const struct group_plans *group_plans = &sampler->session.group_plans;

	for (size_t i = 0; i < group_plans->count; i++)
		if (group_plan_has_hardware(&group_plans->items[i]) &&
		    (group_plans->items[i].pinned || !pinned_only))
			return true;
	return false;
}

bool sampler_pins_pmu(const struct sampler *sampler)
{
	return has_hardware(sampler, true);
}

static double take_coverage(struct sampler *sampler)
{
	struct session *session = &sampler->session;
	double coverage =
		session->due_ns ? (double)session->running_ns / (double)session->due_ns : 1;

	session->running_ns = session->due_ns = 0;
	return has_hardware(sampler, false) && !session->group_plans.partial &&
			       coverage < SESSION_FULL_COVERAGE
		       ? coverage
		       : 1;
}

static void report_losses(struct sampler *sampler, struct snapshot *snapshot)
{
	const struct records *records = &sampler->session.records;
	/* A ring tells of a loss only with its next record; newer kernels' groups do so at once. */
	uint64_t lost =
		records->lost > sampler->session.lost ? records->lost : sampler->session.lost;

	snapshot->lost_samples = lost - sampler->lost + records->hist.unlisted_count;
	snapshot->throttled_samples = records->throttled - sampler->throttled;
	sampler->lost = lost;
	sampler->throttled = records->throttled;
}

static const char *why_kernel_is_hidden(void)
{
	int64_t restriction;

	if (fs_read_i64(FS_PROC, &restriction, "sys/kernel/kptr_restrict"))
		return "by kernel.kptr_restrict, which cannot be read, or for want of CAP_SYSLOG";
	return restriction >= 2 ? "kernel.kptr_restrict is 2" : "seeing them needs CAP_SYSLOG";
}

static const char *jit_remedy(const char *comm)
{
	if (text_starts_with(comm, "java"))
		return "run `jcmd PID Compiler.perfmap`, and for whole stacks start the JVM with "
		       "-XX:+PreserveFramePointer";
	if (text_starts_with(comm, "node"))
		return "start Node with --perf-basic-prof --interpreted-frames-native-stack";
	if (text_starts_with(comm, "dotnet"))
		return "start it with DOTNET_PerfMapEnabled=1";
	return "have its runtime write /tmp/perf-PID.map";
}

static void add_notes(const struct sampler *sampler, struct snapshot *snapshot,
		      const struct hist_naming *naming)
{
	const struct session *session = &sampler->session;

	for (size_t i = 0; i < session->group_plans.note_count; i++)
		snapshot_add_note(snapshot, PANE_FUNCTION, "%s", session->group_plans.notes[i]);
	if (naming->coverage < VALUE_MIN_COVERAGE)
		snapshot_add_note(snapshot, PANE_FUNCTION,
				  "Other counters keep the sampling group off the PMU: "
				  "show the function pane alone");
	if (sampler->per_cpu && !session->records.knows_idle)
		snapshot_add_note(snapshot, PANE_FUNCTION,
				  "Tasks outside this pid namespace are %s",
				  session->records.filters_cpus ? "left out" : "unattributed");
	if (sampler->per_thread && targets_can_join(session->scope, &session->request))
		snapshot_add_note(snapshot, PANE_FUNCTION,
				  "Functions of your own tasks only; one that none of them started "
				  "is found up to a second late");
	if (sampler->off_cpu && !scope_names_tasks(session->scope) &&
	    targets_can_join(session->scope, &session->request) &&
	    session->plan->cpus.state != VALUE_EXACT)
		snapshot_add_note(snapshot, PANE_FUNCTION, "Functions of your own tasks only");
	if (naming->hide_kernel_addresses)
		snapshot_add_note(
			snapshot, PANE_FUNCTION,
			"Kernel functions have no names, as /proc/kallsyms hides them: %s",
			why_kernel_is_hidden());
	if (naming->unmapped_jit)
		snapshot_add_note(snapshot, PANE_FUNCTION,
				  "%s runs generated code without names: %s", naming->unmapped_jit,
				  jit_remedy(naming->unmapped_jit));
	if (session->records.python.saw_unknown_version)
		snapshot_add_note(
			snapshot, PANE_FUNCTION,
			"A Python here has native frames only: pmtop knows the usual builds "
			"of CPython 3.11 to 3.13");
}

/* One row, to carry the reason why there are no others. */
static void charge_nothing(struct session *session)
{
	static const struct counts nothing;
	const struct sample_request *request = &session->request;
	struct hist_key owner = {
		&session->group_plans.blank,
		.pid = request->focus.pid > 0 ? request->focus.pid : ROW_PID_UNATTRIBUTED,
		.tid = request->focus.tid > 0 ? request->focus.tid : -1,
		.cpu = cpuset_next(&session->cpus, -1),
	};

	session->records.hist.keep_samples = false;
	records_charge_remainder(&session->records, owner, &nothing, 0);
}

/* The lock is given up meanwhile, so that the rings go on being drained. */
static void await_names(struct sampler *sampler, uint64_t deadline_ns)
{
	while (!symbols_ready(sampler->session.records.symbols) && clock_now_ns() < deadline_ns) {
		unlock(sampler);
		symbols_await();
		lock(sampler);
	}
}

void sampler_read(struct sampler *sampler, const struct collect_request *shown,
		  struct snapshot *snapshot)
{
	struct session *session = &sampler->session;
	const struct sample_request *request = &session->request;
	struct hist_naming naming = {
		.cgroup = request->focus.cgroup ? request->focus.cgroup : session->scope->cgroup,
		.tasks = session->scope->tasks,
		.stacks = request->stacks,
		.lines = request->lines,
		.cmdlines = shown && shown->cmdlines,
	};
	struct hist ended;

	lock(sampler);
	if (sampler->per_cpu)
		per_cpu_read(sampler->per_cpu, snapshot);
	else if (sampler->per_thread)
		per_thread_read(sampler->per_thread, snapshot);
	else if (sampler->off_cpu)
		off_cpu_read(sampler->off_cpu, snapshot);
	else
		charge_nothing(session);
	session->began_ns = clock_now_ns();
	naming.coverage = take_coverage(sampler);
	report_losses(sampler, snapshot);
	ended = session->records.hist;
	session->records.hist = (struct hist){ .keep_samples = ended.keep_samples };
	/* The interval before the first is thrown away, and its names are not worth a wait. */
	if (shown) {
		hist_need_names(&ended, request->lines);
		await_names(sampler, session->began_ns + (shown->sampling.impatient
								  ? IMPATIENT_SYMBOL_WAIT_NS
								  : SYMBOL_WAIT_NS));
	}
	naming.hide_kernel_addresses = symbols_kernel_hidden(session->records.symbols);
	if (naming.coverage <= 0)
		naming.coverage = VALUE_MIN_COVERAGE / 2;
	hist_flush(&ended, snapshot, &naming);
	add_notes(sampler, snapshot, &naming);
	hist_clear(&ended);
	symbols_trim(session->records.symbols);
	unlock(sampler);
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	if (sampler->running) {
		sampler->stopping = true;
		lock(sampler);
		ring_set_call_again(&sampler->session.ring_set);
		unlock(sampler);
		pthread_join(sampler->thread, NULL);
	}
	stop(sampler);
	ring_set_close(&sampler->session.ring_set);
	records_close(&sampler->session.records);
	group_plans_free(&sampler->session.group_plans);
	pthread_mutex_destroy(&sampler->lock);
	pthread_mutex_destroy(&sampler->queue);
	free(sampler->session.rings);
	free((char *)sampler->session.request.focus.cgroup);
	free(sampler);
}
