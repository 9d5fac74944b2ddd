#include "unit/scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

#define SECOND_NS INT64_C(1000000000)
#define START_S INT64_C(1767607200) /* 2026-01-05 10:00:00 UTC */
#define OFFLINE_CPU 5

#define POSTGRES "/system.slice/postgresql.service"

/* A share of a CPU of 1 GHz from interval `first` to `last`, growing by `growth` in each. */
static const struct actor {
	const char *process, *thread, *cgroup;
	int pid, tid, cpu, first, last;
	double share, growth, ipc, mpki, faults;
	bool exits;
	const char *function;
} actors[] = {
	{ "postgres", "postgres", POSTGRES, 100, 100, 0, 0, 99, .10, 0, .4, 30, 0, 0, "parse" },
	{ "postgres", "scanner", POSTGRES, 100, 101, 1, 0, 99, .45, 0, .4, 30, 0, 0, "heap_scan" },
	{ "gzip", "gzip", "/user.slice", 200, 200, 2, 0, 99, .20, .06, 2.5, 1, 40, 0, "deflate" },
	{ "cc1", "cc1", "/user.slice", 300, 300, 3, 0, 2, .30, 0, 1.2, 2, 90000, true },
	{ "cron", "cron", "/system.slice", 400, 400, 0, 0, 1, .08, 0, 1, 2, 5 },
	{ "make", "make", "/user.slice", 500, 500, 0, 0, 99, .05, 0, 1, 2, 700 },
	{ "数据库", "数据库", "/数据", 600, 600, 3, 0, 99, .04, 0, 1, 2, 0 },
	{ "a\033[2Jb\nc\xe6\x95", "odd", "/odd\033[2J", 700, 700, 3, 0, 99, .03, 0, 1, 2, 0, 0,
	  "f\033]0;x\a" },
};

static const struct profile_metric metrics[] = {
	{ "cpu_pct", "100 * os.cpu_ns / 1e9 / capacity_seconds", NULL, "%", "Time spent running",
	  "CPU%" },
	{ "ipc", "instructions / cycles", NULL, "per cycle", "Instructions per cycle", "IPC" },
	{ "llc_mpki", "1000 * misses / instructions", NULL, "per 1k instructions", "Cache misses",
	  "LL_MPKI" },
	{ "branch_mpki", NULL, "this core counts no branches", "", "Branch misses", "BR_MPKI" },
	{ "fault_rate", "faults / seconds", NULL, "/s", "Page faults", "FAULT/s" },
	{ "retiring_pct", "25 * instructions / cycles", NULL, "%", "Useful slots", "RET%" },
	{ "stalled_pct", "100 - retiring_pct", NULL, "%", "Wasted slots", "STALL%" },
	{ "gpu_busy_pct", "100 * gpu.busy_ns / 1e9 / capacity_seconds", NULL, "%", "GPU time",
	  "GPU%" },
};

static void add_verdict(struct profile *profile, const char *label, const char *about,
			const char *metric, double limit)
{
	struct profile_condition *condition = arena_alloc(&profile->arena, 1, sizeof(*condition));

	*condition = (struct profile_condition){ metric, true, limit };
	*ARRAY_PUSH(profile->verdicts, profile->verdict_count) =
		(struct profile_verdict){ label, about, condition, 1 };
}

static struct profile *make_profile(void)
{
	struct profile *profile = profile_new();

	profile->name = "invented";
	profile->about = "For tests";
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
		*ARRAY_PUSH(profile->metrics, profile->metric_count) = metrics[i];
	add_verdict(profile, "memory-bound", "It waits for memory", "llc_mpki", 20);
	add_verdict(profile, "page faults", "It touches new memory", "fault_rate", 50000);
	return profile;
}

static void add_column(struct view *view, struct view_pane *pane, const char *metric,
		       enum column_style style, int priority)
{
	struct view_column column = view_column_default(COLUMN_METRIC, metric, metric);

	column.style = style;
	column.priority = priority;
	if (text_equal(metric, "llc_mpki")) {
		column.warn = 5;
		column.crit = 20;
	}
	view_add_column(view, pane, &column);
}

static struct view *make_view(const char *kinds)
{
	struct view *view = view_new();
	char *list = arena_strdup(&view->arena, kinds);
	enum pane_kind kind;

	view->name = "scene";
	for (const char *name; (name = strsep(&list, ",")) && row_kind_parse(name, &kind);) {
		struct view_pane *pane = view_add_pane(view, kind);

		pane->optional = kind == PANE_GPU;
		if (!row_kind_is(kind, ROW_CORE)) {
			add_column(view, pane, "gpu_busy_pct", STYLE_BAR, 0);
			continue;
		}
		add_column(view, pane, "cpu_pct", kind == PANE_CPU ? STYLE_BAR : STYLE_SPARK, 9);
		add_column(view, pane, "ipc", STYLE_NUMBER, 8);
		add_column(view, pane, "llc_mpki", STYLE_NUMBER, 1);
		add_column(view, pane, "branch_mpki", STYLE_NUMBER, 7);
		add_column(view, pane, "fault_rate", STYLE_NUMBER, 6);
		if (kind == PANE_CPU) {
			add_column(view, pane, "retiring_pct", STYLE_STACK, 0);
			add_column(view, pane, "stalled_pct", STYLE_STACK, 0);
		}
	}
	return view;
}

static struct plan *make_plan(void)
{
	static const char *const names[] = { "os.cpu_ns", "cycles", "instructions",
					     "misses",	  "faults", "gpu.busy_ns" };
	struct plan *plan = plan_new();

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		enum builtin_id builtin = builtin_find(names[i]);
		enum pmu_class class = builtin ? PMU_BUILTIN : PMU_CORE;
		size_t *counter = arena_alloc(&plan->arena, 1, sizeof(*counter));

		*counter = i;
		*ARRAY_PUSH(plan->events, plan->event_count) =
			(struct plan_event){ names[i], names[i], 0, counter, 1 };
		*ARRAY_PUSH(plan->counters, plan->counter_count) = (struct plan_counter){
			names[i], "cpu", "cpu", class, builtin, .group = i, .scale = 1, .unit = "",
		};
		*ARRAY_PUSH(plan->groups, plan->group_count) =
			(struct plan_group){ "cpu", class, i, 1, true };
	}
	return plan;
}

struct setup *scene_setup(const struct scene *scene, const char *kinds)
{
	struct setup *setup = xcalloc(1, sizeof(*setup));
	struct error err;

	setup->machine = xcalloc(1, sizeof(*setup->machine));
	snprintf(setup->machine->host, sizeof(setup->machine->host), "db1");
	for (int cpu = 0; cpu < scene->cpu_count; cpu++) {
		int package = cpu >= scene->cpu_count / 2;

		*ARRAY_PUSH(setup->machine->cpus, setup->machine->cpu_count) =
			(struct cpu_place){ cpu, cpu & ~1, 0, package, package };
	}
	setup->profile = make_profile();
	setup->view = make_view(kinds);
	setup->plan = make_plan();
	if (query_build(setup->profile, setup->view, NULL, &setup->query, &err)) {
		fprintf(stderr, "%s\n", err.text);
		exit(1);
	}
	return setup;
}

enum {
	CPU_NS,
	CYCLES,
	INSTRUCTIONS,
	MISSES,
	FAULTS,
	GPU_NS
};

/* Cache misses are counted for half of the time. */
static void add_work(struct snapshot_row *row, const struct actor *actor, double share,
		     enum value_state state)
{
	uint64_t ns = (uint64_t)(share * SECOND_NS + .5);
	const double counts[] = { ns, ns, ns * actor->ipc, ns * actor->ipc * actor->mpki / 2000,
				  actor->faults };

	for (int i = CPU_NS; i <= FAULTS; i++) {
		struct reading *reading = &row->readings[i];

		reading->present = true;
		reading->state = i == CPU_NS ? VALUE_EXACT : state;
		reading->count += (uint64_t)(counts[i] + .5);
		reading->enabled_ns += ns;
		reading->running_ns += i == MISSES ? ns / 2 : ns;
	}
}

static void add_actor(struct snapshot *snapshot, const struct actor *actor, int interval)
{
	double share = actor->share + actor->growth * interval;
	uint64_t ns = (uint64_t)(share * SECOND_NS);
	struct row_key key = row_key_blank();
	char cmdline[64];

	if (interval < actor->first || interval > actor->last)
		return;
	snprintf(cmdline, sizeof(cmdline), "/usr/bin/%s --fast", actor->process);
	key.cpu = actor->cpu;
	key.pid = actor->pid;
	key.tid = actor->tid;
	key.comm = actor->thread;
	key.process_comm = actor->process;
	key.cmdline = cmdline;
	key.cgroup = actor->cgroup;
	key.exited = key.process_exited = actor->exits && interval == actor->last;
	key.includes = text_equal(actor->process, "make") ? INCLUDES_CHILDREN : INCLUDES_NOTHING;
	add_work(snapshot_add_row(snapshot, PANE_TASK, &key, ns), actor, share, VALUE_EXACT);
	add_work(&snapshot->tables[PANE_CPU].rows[actor->cpu], actor, share, VALUE_EXACT);
	if (!actor->function)
		return;
	key.symbol = actor->function;
	key.object = actor->process;
	key.samples = ns / 1000000;
	add_work(snapshot_add_row(snapshot, PANE_FUNCTION, &key, ns), actor, share,
		 VALUE_ESTIMATED);
}

/* The actors keep to the first four CPUs. CPU n of the others is n % 100 percent busy. */
static void add_cpu(struct snapshot *snapshot, int cpu)
{
	struct row_key key = row_key_blank();
	struct snapshot_row *row;

	key.cpu = cpu;
	row = snapshot_add_row(snapshot, PANE_CPU, &key, cpu == OFFLINE_CPU ? 0 : SECOND_NS);
	if (cpu == OFFLINE_CPU)
		for (int i = CPU_NS; i <= FAULTS; i++)
			row->readings[i] = reading_missing(VALUE_OFFLINE, "the CPU is offline");
	else
		add_work(row, &(struct actor){ .ipc = 1 }, cpu < 4 ? 0 : cpu % 100 / 100.0,
			 VALUE_EXACT);
}

static void add_gpu(struct snapshot *snapshot, int gpu)
{
	static const enum pane_kind kinds[] = { PANE_GPU, PANE_ENGINE, PANE_GPU_TASK };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct row_key key = row_key_blank();

		key.gpu = gpu;
		key.driver = "i915";
		key.device = "0000:03:00.0";
		key.engine = kinds[i] == PANE_ENGINE ? "rcs0" : NULL;
		key.pid = kinds[i] == PANE_GPU_TASK ? 200 : 0;
		key.comm = kinds[i] == PANE_GPU_TASK ? "gzip" : NULL;
		snapshot_add_row(snapshot, kinds[i], &key, SECOND_NS)->readings[GPU_NS] =
			reading_exact((gpu + 1) * SECOND_NS / 10, SECOND_NS);
	}
}

struct snapshot *scene_snapshot(const struct scene *scene, const struct setup *setup, int interval)
{
	struct snapshot *snapshot = snapshot_new(setup->plan->counter_count);

	snapshot->time_ns = (START_S + interval + 1) * SECOND_NS;
	snapshot->interval_ns = SECOND_NS;
	snapshot->own_cpu_ns = SECOND_NS / 1000;
	snapshot->task_source = TASKS_BPF;
	for (int cpu = 0; cpu < scene->cpu_count; cpu++)
		add_cpu(snapshot, cpu);
	for (size_t i = 0; i < ARRAY_SIZE(actors); i++)
		add_actor(snapshot, &actors[i], interval);
	for (int i = 0; i < scene->worker_count; i++) {
		struct actor worker = { "worker", "worker",  "/pool", 1000 + i, 1000 + i, 1,
					0,	  INT32_MAX, 1e-5,    0,	1,	  2 };

		add_actor(snapshot, &worker, interval);
	}
	for (int gpu = 0; gpu < scene->gpu_count; gpu++)
		add_gpu(snapshot, gpu);
	if (interval == SCENE_INTERVALS - 1) {
		snapshot_add_note(snapshot, PANE_TASK, "6 of 9 tasks have counters");
		snapshot->tables[PANE_TASK].rows[0].readings[FAULTS].reason = "user mode only";
		snapshot->lost_samples = 7;
	}
	return snapshot;
}
