#include "collect/gpu/report.h"

#include "base/text.h"
#include "collect/task/table.h"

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
				return reading_missing(VALUE_UNDEFINED,
						       "the driver's value is out of range");
			reading.count = gpu->span_ns;
		}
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

void gpu_report(const struct gpu *gpu, const struct plan *plan, const struct scope *scope,
		struct snapshot *snapshot)
{
	if (gpu->wants->gpus)
		add_row(gpu, PANE_GPU, &gpu->row, NULL, plan, snapshot);
	if (gpu->wants->engines)
		add_engines(gpu, plan, snapshot);
	if (!gpu->wants->tasks || gpu->gone)
		return;
	/* A GPU's work belongs to no CPU and no thread: -C is ignored, and -t means the process. */
	for (size_t i = 0; i < gpu->task_count; i++) {
		struct task *process = task_table_get_process(scope->tasks, gpu->tasks[i].pid);

		if (task_process_in_scope(scope->tasks, process))
			add_row(gpu, PANE_GPU_TASK, &gpu->tasks[i], process, plan, snapshot);
	}
	if (gpu->task_trouble)
		snapshot_add_note(snapshot, PANE_GPU_TASK, "GPU %d may have more processes: %s",
				  gpu->number, gpu->task_trouble);
}
