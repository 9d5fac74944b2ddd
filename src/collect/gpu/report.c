#include "collect/gpu/report.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "collect/task/table.h"
#include "sys/fs.h"
#include "sys/pid_namespace.h"

/* A sensor that cannot be reached reads 511. */
#define MAX_CELSIUS 200

static bool belongs_in(enum pane_kind kind, enum builtin_id id)
{
	switch (id) {
	case BUILTIN_GPU_BUSY_NS:
		return true;
	case BUILTIN_GPU_WAIT_NS:
	case BUILTIN_GPU_SEMA_NS:
	case BUILTIN_GPU_QUEUED_NS:
		return kind == PANE_ENGINE;
	case BUILTIN_GPU_MEM_BYTES:
		return kind != PANE_ENGINE;
	default:
		return kind == PANE_GPU && id != BUILTIN_NONE &&
		       text_starts_with(builtins[id].name, "gpu.");
	}
}

static struct reading reading_of(const struct gpu *gpu, enum pane_kind kind,
				 const struct gpu_row *row, enum builtin_id id)
{
	struct reading reading = row->readings[id];
	bool woken_by_reading = kind != PANE_GPU_TASK || gpu->backend->clients_wake;

	if (reading.present && !gpu->gone) {
		if (gpu_row_has(row, id))
			reading.enabled_ns = reading.running_ns = gpu->span_ns;
		/* A share of one device cannot pass the whole. */
		if (gpu_row_has(row, id) && text_equal(builtins[id].unit, "ns") &&
		    reading.count > gpu->span_ns) {
			if (reading.state == VALUE_EXACT &&
			    reading.count > gpu->span_ns + gpu->span_ns / 20)
				return reading_missing(VALUE_UNDEFINED, gpu_reason_out_of_range());
			reading.count = gpu->span_ns;
		}
		if (gpu_row_has(row, id) && id == BUILTIN_GPU_CELSIUS &&
		    (double)reading.count * builtins[id].scale > MAX_CELSIUS)
			return reading_missing(VALUE_UNDEFINED, gpu_reason_out_of_range());
		return reading;
	}
	if (gpu->quiet.reason && woken_by_reading)
		return reading_missing(gpu->quiet.state, gpu->quiet.reason);
	if (gpu->fault.reason && kind != PANE_GPU_TASK)
		return reading_missing(gpu->fault.state, gpu->fault.reason);
	return reading_missing(VALUE_UNSUPPORTED,
			       text_internf("%s does not report it here", gpu->driver));
}

static void add_row(const struct gpu *gpu, enum pane_kind kind, const struct gpu_row *row,
		    const struct task *process, const struct plan *plan, struct snapshot *snapshot)
{
	struct row_key key = row_key_blank();
	struct snapshot_row *added;

	key.gpu = gpu->number;
	key.driver = gpu->driver;
	key.device = gpu->product[0] ? gpu->product : gpu->address;
	if (kind == PANE_ENGINE) {
		key.engine = row->engine;
	} else if (process) {
		key.pid = row->pid;
		key.comm = key.process_comm = process->comm;
		key.process_born = process->born;
	}
	added = snapshot_add_row(snapshot, kind, &key, gpu->gone ? 0 : gpu->span_ns);
	for (size_t i = 0; i < plan->counter_count; i++)
		if (belongs_in(kind, plan->counters[i].builtin))
			added->readings[i] = reading_of(gpu, kind, row, plan->counters[i].builtin);
}

static void add_engines(const struct gpu *gpu, const struct plan *plan, struct snapshot *snapshot)
{
	const char *reason = gpu->quiet.reason ? gpu->quiet.reason : gpu->fault.reason;

	for (size_t i = 0; i < gpu->engine_count; i++)
		add_row(gpu, PANE_ENGINE, &gpu->engines[i], NULL, plan, snapshot);
	if (gpu->engine_count == 0)
		snapshot_add_note(snapshot, PANE_ENGINE, "GPU %d shows no engines: %s", gpu->number,
				  reason ? reason : "no client that can be seen reports any");
}

/* Most of NVIDIA's drivers give the host's ids, which in a container are other processes'. */
static bool is_foreign_id(const struct gpu *gpu, int pid)
{
	char *maps;
	bool foreign;

	if (!gpu->nvidia || !pid_namespace_of_proc().inode)
		return false;
	maps = fs_read_all(FS_PROC, "%d/maps", pid);
	foreign = !maps || !(strstr(maps, " /dev/nvidia") || strstr(maps, "/libcuda.so"));
	free(maps);
	return foreign;
}

static void add_tasks(const struct gpu *gpu, const struct plan *plan, const struct scope *scope,
		      struct snapshot *snapshot)
{
	static const struct task unknown = { .comm = ROW_UNKNOWN };
	bool whole_machine = !scope_names_tasks(scope) && !scope->by_user && !scope->cgroup;
	bool any_foreign = false;

	/* A GPU's work belongs to no CPU and no thread: -C is ignored, and -t means the process. */
	for (const struct gpu_row *row = gpu->tasks; row < gpu->tasks + gpu->task_count; row++) {
		struct task *process = is_foreign_id(gpu, row->pid)
					       ? NULL
					       : task_table_get_process(scope->tasks, row->pid);

		any_foreign |= !process;
		if (process ? task_process_in_scope(scope->tasks, process) : whole_machine)
			add_row(gpu, PANE_GPU_TASK, row, process ? process : &unknown, plan,
				snapshot);
	}
	if (any_foreign)
		snapshot_add_note(snapshot, PANE_GPU_TASK,
				  "GPU %d has processes that are not found in this pid namespace: "
				  "run pmtop in the host's",
				  gpu->number);
}

void gpu_report(const struct gpu *gpu, const struct plan *plan, const struct scope *scope,
		struct snapshot *snapshot)
{
	if (gpu->wants->gpus)
		add_row(gpu, PANE_GPU, &gpu->row, NULL, plan, snapshot);
	if (gpu->wants->engines)
		add_engines(gpu, plan, snapshot);
	if (!gpu->wants->tasks || gpu->gone)
		return;
	add_tasks(gpu, plan, scope, snapshot);
	if (gpu->task_trouble)
		snapshot_add_note(snapshot, PANE_GPU_TASK, "GPU %d may have more processes: %s",
				  gpu->number, gpu->task_trouble);
}
