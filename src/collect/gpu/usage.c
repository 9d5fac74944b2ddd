/* From DRM clients' counters to rows for processes and engines. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/gpu/clients.h"
#include "sys/clock.h"

/* Busy time above this share of the interval was earned earlier and reported late. */
#define LATE_SHARE 1.05

/* A sum over clients. Engines are numbered as in the GPU's own sum. */
struct usage {
	int pid;
	double busy_ns[FDINFO_MAX_ENGINES];
	double memory_bytes;
	bool has_busy, has_memory;
	const char *busy_estimate, *memory_estimate;
	struct plan_access no_busy; /* with a reason: why a client had no busy time */
};

struct tally {
	struct gpu *gpu;
	const struct gpu_scan *scan;
	const char *engines[FDINFO_MAX_ENGINES]; /* the names live in the clients */
	size_t engine_count;
	struct usage sum;
	struct usage *processes;
	size_t process_count;
};

static size_t engine_number(struct tally *tally, const char *name)
{
	size_t i = 0;

	while (i < tally->engine_count && !text_equal(tally->engines[i], name))
		i++;
	if (i == tally->engine_count && i < FDINFO_MAX_ENGINES)
		tally->engines[tally->engine_count++] = name;
	return i;
}

static struct usage *usage_of_process(struct tally *tally, int pid)
{
	struct usage *usage;

	for (size_t i = 0; i < tally->process_count; i++)
		if (tally->processes[i].pid == pid)
			return &tally->processes[i];
	usage = ARRAY_PUSH(tally->processes, tally->process_count);
	usage->pid = pid;
	return usage;
}

/* A counter may step back: stay with the larger value until it is passed. */
static uint64_t advance(uint64_t *highest, uint64_t value)
{
	uint64_t increase = value > *highest ? value - *highest : 0;

	*highest += increase;
	return increase;
}

/* A driver may leave an engine out while its counters are zero. */
static struct fdinfo_engine *remembered_engine(struct fdinfo *highest,
					       const struct fdinfo_engine *engine)
{
	struct fdinfo_engine *known = highest->engines;

	for (; known < highest->engines + highest->engine_count; known++)
		if (text_equal(known->name, engine->name))
			return known;
	if (highest->engine_count == FDINFO_MAX_ENGINES)
		return NULL;
	highest->engine_count++;
	*known = *engine;
	known->busy_ns = known->cycles = 0;
	return known;
}

/* The time that the engine worked for a client since its last reading, or NAN. */
static double engine_busy_ns(struct fdinfo_engine *highest, const struct fdinfo_engine *now,
			     uint64_t elapsed_ns, struct usage *usage)
{
	uint64_t busy_ns = advance(&highest->busy_ns, now->busy_ns);
	uint64_t cycles = advance(&highest->cycles, now->cycles);
	uint64_t total_before = highest->total_cycles;

	/* This is a clock, and a clock that steps back has been reset. */
	highest->total_cycles = now->total_cycles;
	if (now->has_busy_ns)
		return (double)busy_ns;
	if (now->has_cycles && now->has_total_cycles) {
		if (now->total_cycles > total_before)
			return (double)cycles / (now->total_cycles - total_before) * elapsed_ns;
		usage->no_busy.state = VALUE_UNDEFINED;
		usage->no_busy.reason = text_intern("the GPU's clock did not advance");
	} else if (now->has_cycles && now->max_hz) {
		usage->busy_estimate = text_intern("cycles as a share of the highest frequency");
		return (double)cycles / now->max_hz * NS_PER_S;
	}
	return NAN;
}

static void measure_engines(struct tally *tally, struct gpu_client *client,
			    const struct fdinfo *info, struct usage *usage)
{
	uint64_t elapsed_ns = tally->gpu->now_ns - client->read_ns;

	/* amdgpu names no engine until the client has used one. */
	usage->has_busy = tally->gpu->backend == &gpu_amdgpu;
	for (size_t i = 0; i < info->engine_count; i++) {
		const struct fdinfo_engine *engine = &info->engines[i];
		struct fdinfo_engine *highest = remembered_engine(&client->highest, engine);
		double busy_ns = highest ? engine_busy_ns(highest, engine, elapsed_ns, usage) : NAN;
		size_t number =
			isnan(busy_ns) ? FDINFO_MAX_ENGINES : engine_number(tally, highest->name);

		if (number < FDINFO_MAX_ENGINES) {
			usage->busy_ns[number] = busy_ns / engine->capacity;
			usage->has_busy = true;
		}
	}
	if (elapsed_ns > tally->gpu->span_ns) {
		for (size_t i = 0; i < tally->engine_count; i++)
			usage->busy_ns[i] *= (double)tally->gpu->span_ns / elapsed_ns;
		usage->busy_estimate = text_intern("the mean since the GPU was last read");
	}
}

/* False when the client has been closed. */
static bool measure_client(struct tally *tally, struct gpu_client *client, struct usage *usage)
{
	struct gpu *gpu = tally->gpu;
	struct fdinfo info;

	if (gpu->quiet.reason && gpu->backend->clients_wake)
		return client->holder_count > 0;
	if (!gpu_client_read(client, &info))
		return false;
	measure_engines(tally, client, &info, usage);
	client->read_ns = gpu->now_ns;
	usage->memory_bytes = (double)info.memory_bytes;
	usage->has_memory = info.has_memory;
	if (!info.has_client_id)
		usage->busy_estimate = usage->memory_estimate = text_intern(
			"the driver gives no client id, so a shared descriptor counts twice");
	return true;
}

static void add_usage(struct usage *sum, const struct usage *part)
{
	for (size_t i = 0; i < FDINFO_MAX_ENGINES; i++)
		sum->busy_ns[i] += part->busy_ns[i];
	sum->has_busy |= part->has_busy;
	sum->memory_bytes += part->has_memory ? part->memory_bytes : 0;
	sum->has_memory |= part->has_memory;
	if (part->busy_estimate)
		sum->busy_estimate = part->busy_estimate;
	if (part->memory_estimate)
		sum->memory_estimate = part->memory_estimate;
	if (part->no_busy.reason)
		sum->no_busy = part->no_busy;
}

static void add_task_row(const struct tally *tally, const struct usage *usage)
{
	struct gpu *gpu = tally->gpu;
	struct gpu_row *row = gpu_task(gpu, usage->pid);
	const char *estimate = usage->busy_estimate;
	double busiest_ns = 0;

	for (size_t i = 0; i < FDINFO_MAX_ENGINES; i++)
		busiest_ns = fmax(busiest_ns, usage->busy_ns[i]);
	if (busiest_ns > LATE_SHARE * gpu->span_ns)
		estimate = text_intern("includes earlier work that the driver reported late");
	else if (usage->no_busy.reason)
		estimate = text_intern("one of the process's clients has no figure");

	if (gpu->backend == &gpu_amdgpu && gpu_scan_uses_kfd(tally->scan, usage->pid)) {
		const char *reason = text_intern("the driver does not account for work that ROCm "
						 "submits through /dev/kfd");

		if (busiest_ns > 0)
			gpu_row_set(row, BUILTIN_GPU_BUSY_NS, busiest_ns, reason);
		gpu_row_miss(row, BUILTIN_GPU_BUSY_NS, VALUE_UNSUPPORTED, reason);
	} else if (usage->has_busy)
		gpu_row_set(row, BUILTIN_GPU_BUSY_NS, busiest_ns, estimate);
	else if (usage->no_busy.reason)
		gpu_row_miss(row, BUILTIN_GPU_BUSY_NS, usage->no_busy.state, usage->no_busy.reason);
	if (usage->has_memory)
		gpu_row_set(row, BUILTIN_GPU_MEM_BYTES, usage->memory_bytes,
			    usage->memory_estimate);
}

static void fill_device_rows(struct tally *tally)
{
	const char *estimate = text_intern("the sum of the clients that can be seen");
	struct gpu *gpu = tally->gpu;
	struct gpu_row refused = { 0 };

	if (tally->sum.has_memory && gpu_needs(gpu, BUILTIN_GPU_MEM_BYTES) && !gpu->quiet.reason)
		gpu_row_set(&gpu->row, BUILTIN_GPU_MEM_BYTES, tally->sum.memory_bytes, estimate);
	if (gpu->engines_complete || tally->engine_count == 0 ||
	    (gpu->quiet.reason && !gpu->backend->starts_asleep))
		return;
	/* A PMU names its engines otherwise: its rows without numbers would show each twice. */
	if (gpu->pmu[0] && gpu->engine_count) {
		refused = gpu->engines[0];
		gpu->engine_count = 0;
	}
	for (size_t i = 0; i < tally->engine_count; i++) {
		struct gpu_row *row = gpu_engine(gpu, tally->engines[i]);

		if (gpu->pmu[0])
			memcpy(row->readings, refused.readings, sizeof(row->readings));
		if (!gpu_row_has(row, BUILTIN_GPU_BUSY_NS))
			gpu_row_set(row, BUILTIN_GPU_BUSY_NS, tally->sum.busy_ns[i], estimate);
	}
}

void gpu_usage_read(struct gpu *gpu, const struct gpu_clients *clients)
{
	struct tally tally = { .gpu = gpu, .scan = &clients->scan };

	for (size_t i = 0; i < clients->count; i++) {
		struct gpu_client *client = clients->clients[i];
		struct usage usage = { 0 };

		if (client->gpu == gpu && measure_client(&tally, client, &usage)) {
			add_usage(usage_of_process(&tally, client->holders->pid), &usage);
			add_usage(&tally.sum, &usage);
		}
	}
	for (size_t i = 0; i < tally.process_count; i++)
		add_task_row(&tally, &tally.processes[i]);
	fill_device_rows(&tally);
	free(tally.processes);
}
