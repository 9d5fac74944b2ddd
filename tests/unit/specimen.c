#include "unit/specimen.h"

#include <assert.h>
#include <string.h>

#include "base/alloc.h"

static struct machine *make_machine(void)
{
	struct machine *machine = xcalloc(1, sizeof(*machine));

	strcpy(machine->host, "db1");
	strcpy(machine->kernel, "6.1.0");
	machine->processor =
		(struct processor){ "ppc64le", "IBM", 1, 2, 3, 0x004e1202, .name = "POWER9" };
	*ARRAY_PUSH(machine->cpus, machine->cpu_count) = (struct cpu_place){ 0, 0, 1, 2, 3, "big" };
	*ARRAY_PUSH(machine->cpus, machine->cpu_count) =
		(struct cpu_place){ 1500, -1, -1, -1, -1, "" };
	return machine;
}

static struct profile *make_profile(void)
{
	static const char *alternatives[] = { "r1", "r2" };
	static struct profile_condition condition = { "ipc", true, 2.5 };
	struct profile *profile = profile_new();

	profile->name = "made-up";
	profile->about = "For tests";
	profile->foreign = "it fits nothing";
	*ARRAY_PUSH(profile->events, profile->event_count) = (struct profile_event){
		"unused", "r3", alternatives, 2, "r4", "Not shown", "another processor's",
	};
	*ARRAY_PUSH(profile->metrics, profile->metric_count) = (struct profile_metric){
		"ipc", "instructions / cycles", NULL, "per cycle", "Instructions a cycle", "IPC",
	};
	*ARRAY_PUSH(profile->metrics, profile->metric_count) =
		(struct profile_metric){ "llc", NULL, "no such cache", "%", "Misses", NULL };
	*ARRAY_PUSH(profile->verdicts, profile->verdict_count) =
		(struct profile_verdict){ "fast", "It flies", &condition, 1 };
	return profile;
}

static void add_event(struct view *view, struct view_pane *pane, const char *name)
{
	struct view_column column = view_column_default(COLUMN_EVENT, name, name);

	view_add_column(view, pane, &column);
}

static struct view *make_view(void)
{
	struct view_column ipc = view_column_default(COLUMN_METRIC, "ipc", "ipc");
	struct view_column llc = view_column_default(COLUMN_METRIC, "llc", "llc");
	struct view *view = view_new();

	view->name = "all";
	view->about = "Every pane";
	for (enum pane_kind kind = 0; kind < PANE_SAMPLE; kind++) {
		struct view_pane *pane = view_add_pane(view, kind);

		if (row_kind_is(kind, ROW_CORE)) {
			view_add_column(view, pane, &ipc);
			add_event(view, pane, "cycles");
			view_add_column(view, pane, &llc);
		} else {
			add_event(view, pane, "clock");
			add_event(view, pane, "memory");
		}
	}
	return view;
}

static struct plan *make_plan(void)
{
	static const char *const names[] = { "cycles", "instructions", "clock", "memory" };
	static const char *const units[] = { "", "", "ns", "B" };
	static size_t indices[] = { 0, 1, 2, 3 };
	struct plan *plan = plan_new();

	for (size_t i = 0; i < SPECIMEN_COUNTER_COUNT; i++) {
		*ARRAY_PUSH(plan->events, plan->event_count) =
			(struct plan_event){ names[i], names[i], 0, &indices[i], 1 };
		*ARRAY_PUSH(plan->counters, plan->counter_count) = (struct plan_counter){
			.name = names[i],
			.pmu = "cpu",
			.family = "cpu",
			.class = PMU_CORE,
			.kind = i == SPECIMEN_MEMORY ? COUNTER_LEVEL_SUM : COUNTER_INCREASE,
			.scale = 1,
			.unit = units[i],
		};
	}
	*ARRAY_PUSH(plan->groups, plan->group_count) =
		(struct plan_group){ "cpu", PMU_CORE, 0, SPECIMEN_COUNTER_COUNT,
				     .everywhere = true };
	return plan;
}

struct setup *specimen_setup(void)
{
	struct setup *setup = xcalloc(1, sizeof(*setup));

	*setup = (struct setup){ make_machine(), make_profile(), make_view(), .plan = make_plan() };
	query_build(setup->profile, setup->view, NULL, &setup->query, NULL);
	assert(setup->query);
	return setup;
}

struct snapshot *specimen_snapshot(void)
{
	struct snapshot *snapshot = snapshot_new(SPECIMEN_COUNTER_COUNT);

	snapshot->time_ns = SPECIMEN_TIME_NS;
	snapshot->interval_ns = SPECIMEN_SECOND_NS;
	snapshot->task_source = TASKS_BPF;
	return snapshot;
}

struct snapshot_row *specimen_add_row(struct snapshot *snapshot, enum pane_kind kind,
				      const struct row_key *key)
{
	static const uint64_t counts[] = { 1000, 1500, SPECIMEN_SECOND_NS / 4, 4096 };
	struct snapshot_row *row = snapshot_add_row(snapshot, kind, key, SPECIMEN_SECOND_NS);

	for (size_t i = 0; i < SPECIMEN_COUNTER_COUNT; i++)
		row->readings[i] = reading_exact(counts[i], SPECIMEN_SECOND_NS);
	return row;
}

struct snapshot_row *specimen_add_task(struct snapshot *snapshot, int pid, const char *comm)
{
	struct row_key key = row_key_blank();

	key.cpu = 0;
	key.pid = key.tid = pid;
	key.comm = key.process_comm = comm;
	key.cgroup = "/db.slice";
	return specimen_add_row(snapshot, PANE_TASK, &key);
}

struct frame *specimen_frame(const struct setup *setup, const struct snapshot *snapshot,
			     enum pane_kind kind)
{
	struct pane_request request = {
		query_find_pane(setup->query, kind == PANE_SAMPLE ? PANE_FUNCTION : kind),
		kind,
	};

	return frame_derive(setup, snapshot, &request, 1);
}
