#include "collect/gpu.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/gpu/clients.h"
#include "collect/gpu/discover.h"
#include "collect/gpu/meters.h"
#include "collect/gpu/nvidia.h"
#include "collect/gpu/power.h"
#include "collect/gpu/report.h"
#include "sys/clock.h"

#define DISCOVERY_PERIOD_NS (5 * NS_PER_S)

struct gpus {
	const struct plan *plan;
	const struct scope *scope;
	struct gpu_wants wants;
	struct gpu_list list;
	struct gpu_clients clients;
	struct nvidia_session nvidia;
	uint64_t read_ns, next_discovery_ns;
};

bool gpus_present(void)
{
	struct gpu_list list = { 0 };
	const char *reason;

	gpu_discover(&list);
	gpu_list_free(&list);
	/* WSL and some containers show an NVIDIA GPU only through the library. */
	return list.count > 0 || nvml_load(&reason);
}

static bool reads_clients(const struct gpus *gpus)
{
	if (gpu_wants_glance(&gpus->wants))
		return false;
	for (size_t i = 0; i < gpus->list.count; i++)
		if (!gpus->list.gpus[i]->backend->lists_tasks)
			return true;
	return gpus->list.count == 0;
}

static void stop_gpu(struct gpu *gpu)
{
	gpu_meters_close(gpu);
	gpu->started = gpu->restart = false;
	gpu->suspended_ms = gpu->idle_ms = gpu->energy_uj = (struct gpu_counter){ 0 };
}

static void check_presence(struct gpu *gpu)
{
	ino_t inodes;

	gpu->gone = !gpu_is_there(gpu, &inodes);
	/* The counters of a driver that was unbound stand still, even once it is back. */
	if (gpu->gone || gpu->restart || inodes != gpu->inodes)
		stop_gpu(gpu);
	gpu->inodes = inodes;
	if (gpu->gone)
		gpu->quiet = (struct plan_access){ VALUE_OFFLINE, text_intern("the GPU has gone") };
	else
		gpu_power_check(gpu);
}

/* A GPU is as busy as its busiest engine. */
static void take_busiest_engine(struct gpu *gpu)
{
	struct reading *busiest = &gpu->row.readings[BUILTIN_GPU_BUSY_NS];
	const struct reading *refused = NULL;

	for (size_t i = 0; i < gpu->engine_count; i++) {
		const struct reading *busy = &gpu->engines[i].readings[BUILTIN_GPU_BUSY_NS];

		if (!gpu_row_has(&gpu->engines[i], BUILTIN_GPU_BUSY_NS))
			refused = busy->present ? busy : refused;
		else if (!gpu_row_has(&gpu->row, BUILTIN_GPU_BUSY_NS) ||
			 busy->count > busiest->count)
			*busiest = *busy;
	}
	/* The engine without a figure may be the busiest. */
	if (refused && gpu_row_has(&gpu->row, BUILTIN_GPU_BUSY_NS) && busiest->count > 0) {
		busiest->state = VALUE_ESTIMATED;
		busiest->reason = text_intern("one of the engines has no figure");
	} else if (refused) {
		*busiest = *refused;
	}
}

static void measure_gpu(struct gpus *gpus, struct gpu *gpu)
{
	const struct gpu_backend *backend = gpu->backend;

	if (!gpu->started && (!gpu->quiet.reason || backend->starts_asleep)) {
		if (backend->start)
			backend->start(gpu);
		gpu->started = true;
	}
	backend->read(gpu);
	if (!backend->lists_tasks)
		gpu_usage_read(gpu, &gpus->clients);
	take_busiest_engine(gpu);
	gpu_power_read(gpu);
}

static void read_gpu(struct gpus *gpus, struct gpu *gpu, uint64_t now_ns)
{
	gpu->now_ns = now_ns;
	gpu->span_ns = gpus->read_ns ? now_ns - gpus->read_ns : 0;
	gpu->task_count = 0;
	gpu->task_trouble = NULL;
	gpu->engines_complete = false;
	memset(&gpu->row, 0, sizeof(gpu->row));
	check_presence(gpu);
	/* Engines that cannot be read now keep their rows, to say why. */
	if (!gpu->quiet.reason)
		gpu->engine_count = 0;
	for (size_t i = 0; i < gpu->engine_count; i++)
		memset(gpu->engines[i].readings, 0, sizeof(gpu->engines[i].readings));
	if (!gpu->gone)
		measure_gpu(gpus, gpu);
	if (gpu->span_ns && !gpu->gone && gpu_wants_glance(&gpus->wants))
		gpu_power_rest(gpu);
}

static void discover(struct gpus *gpus)
{
	uint64_t now_ns = clock_now_ns();

	if (now_ns >= gpus->next_discovery_ns) {
		gpu_discover(&gpus->list);
		gpus->next_discovery_ns = now_ns + DISCOVERY_PERIOD_NS;
	}
	nvidia_discover(&gpus->nvidia, &gpus->list);
}

static void read_all(struct gpus *gpus)
{
	uint64_t now_ns = clock_now_ns();

	for (size_t i = 0; i < gpus->list.count; i++)
		read_gpu(gpus, gpus->list.gpus[i], now_ns);
	gpus->read_ns = now_ns;
}

struct gpus *gpus_open(const struct plan *plan, const struct scope *scope, unsigned kinds)
{
	struct gpus *gpus = xcalloc(1, sizeof(*gpus));

	gpus->plan = plan;
	gpus->scope = scope;
	gpus->wants.gpus = kinds & (1U << PANE_GPU);
	gpus->wants.engines = kinds & (1U << PANE_ENGINE);
	gpus->wants.tasks = kinds & (1U << PANE_GPU_TASK);
	gpus->wants.perf = plan->cpus;
	for (size_t i = 0; i < plan->counter_count; i++)
		gpus->wants.counters[plan->counters[i].builtin] = true;
	gpus->list.wants = &gpus->wants;
	gpu_clients_init(&gpus->clients, &gpus->list, scope);
	discover(gpus);
	if (reads_clients(gpus))
		gpu_clients_look(&gpus->clients, clock_now_ns());
	/* This opens the counters. */
	read_all(gpus);
	return gpus;
}

void gpus_begin(struct gpus *gpus)
{
	gpus->read_ns = 0;
	read_all(gpus);
}

static void add_notes(const struct gpus *gpus, struct snapshot *snapshot)
{
	const struct gpu_clients *clients = &gpus->clients;
	int first = gpus->wants.gpus ? PANE_GPU : gpus->wants.engines ? PANE_ENGINE : PANE_GPU_TASK;

	if (gpus->nvidia.broken)
		snapshot_add_note(snapshot, first, "%s", gpus->nvidia.failure.reason);
	else if (gpus->list.count == 0)
		snapshot_add_note(snapshot, first, "No GPU found");
	if (gpus->list.count == 0 || !gpus->wants.tasks || !reads_clients(gpus))
		return;
	if (clients->scan.passes == 0)
		snapshot_add_note(snapshot, PANE_GPU_TASK, "Still looking for processes on a GPU");
	if (clients->scan.some_denied && !gpus->scope->by_user && !gpus->scope->command)
		snapshot_add_note(snapshot, PANE_GPU_TASK,
				  "Other users' GPU use is hidden: it needs root's CAP_SYS_PTRACE");
	if (clients->has_mute)
		snapshot_add_note(
			snapshot, PANE_GPU_TASK,
			"Some processes on a GPU are not listed: their driver puts no drm- "
			"keys in fdinfo, as amdgpu before Linux 5.19");
	if (clients->overflowed)
		snapshot_add_note(snapshot, PANE_GPU_TASK, "Only %d GPU clients are counted",
				  GPU_MAX_CLIENTS);
}

void gpus_read(struct gpus *gpus, struct snapshot *snapshot)
{
	read_all(gpus);
	for (size_t i = 0; i < gpus->list.count; i++)
		gpu_report(gpus->list.gpus[i], gpus->plan, gpus->scope, snapshot);
	add_notes(gpus, snapshot);
	/* These come last, so that they cannot delay the readings. */
	discover(gpus);
	if (reads_clients(gpus))
		gpu_clients_look(&gpus->clients, gpus->read_ns);
}

void gpus_close(struct gpus *gpus)
{
	if (!gpus)
		return;
	for (size_t i = 0; i < gpus->list.count; i++)
		stop_gpu(gpus->list.gpus[i]);
	gpu_clients_free(&gpus->clients);
	nvidia_close(&gpus->nvidia, &gpus->list);
	gpu_list_free(&gpus->list);
	free(gpus);
}
