/*
 * xe's events name no GT or engine, so those are found by asking the kernel for each in turn.
 * Any open event keeps the device powered, and one for an engine or a frequency keeps its GT out
 * of C6 as well.
 */

#include <errno.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/gpu/discover.h"
#include "collect/gpu/meters.h"
#include "collect/gpu/sensors.h"
#include "sys/fs.h"

#define MAX_GTS 4
#define MAX_INSTANCES 9
#define IDLE_FILE "tile0/gt0/gtidle/idle_residency_ms"
#define ACTUAL_FILE "tile0/gt0/freq0/act_freq"
#define REQUESTED_FILE "tile0/gt0/freq0/cur_freq"

static const char *const classes[] = { "rcs", "bcs", "vcs", "vecs", "ccs" };

/* False when the kernel refuses for a reason that holds for every engine. */
static bool add_engines_of_class(struct gpu *gpu, unsigned gt, size_t class, bool *name_taken)
{
	bool suffix = *name_taken;

	for (unsigned instance = 0; instance < MAX_INSTANCES; instance++) {
		char terms[96], engine[GPU_NAME_SIZE];
		struct meter_spec spec = {
			.pmu = gpu->pmu,
			.event = "engine-active-ticks",
			.total_event = "engine-total-ticks",
			.terms = terms,
			.engine = engine,
			.id = BUILTIN_GPU_BUSY_NS,
			.rule = METER_TICKS,
			.may_be_missing = true,
		};
		int status;

		snprintf(terms, sizeof(terms), "gt=%u,engine_class=%zu,engine_instance=%u", gt,
			 class, instance);
		snprintf(engine, sizeof(engine), suffix ? "%s%u-gt%u" : "%s%u", classes[class],
			 instance, gt);
		status = gpu_meter_add(gpu, &spec);
		if (status)
			return status == -ENOENT;
		*name_taken = true;
	}
	return true;
}

static void add_engines(struct gpu *gpu)
{
	bool names_taken[ARRAY_SIZE(classes)] = { 0 };

	for (unsigned gt = 0; gt < MAX_GTS; gt++)
		for (size_t class = 0; class < ARRAY_SIZE(classes); class ++)
			if (!add_engines_of_class(gpu, gt, class, &names_taken[class]))
				return;
}

/* For a glance, `file` takes the event's place: it holds nothing awake between reads. */
static void add_for_each_gt(struct gpu *gpu, struct meter_spec spec, const char *file)
{
	char terms[16];

	if (!gpu_needs(gpu, spec.id) || (gpu_wants_glance(gpu->wants) && gpu->directory[0] &&
					 fs_exists(FS_SYS, "%s/%s", gpu->directory, file)))
		return;
	spec.pmu = gpu->pmu;
	spec.terms = terms;
	spec.may_be_missing = true;
	for (unsigned gt = 0; gt < MAX_GTS; gt++) {
		int status;

		snprintf(terms, sizeof(terms), "gt=%u", gt);
		status = gpu_meter_add(gpu, &spec);
		if (status && status != -ENOENT)
			return;
	}
}

static void xe_start(struct gpu *gpu)
{
	struct meter_spec frequency = { .rule = METER_MHZ_PER_READ };
	struct meter_spec sleep = {
		.event = "gt-c6-residency",
		.default_unit = "ms",
		.id = BUILTIN_GPU_SLEEP_NS,
		.rule = METER_TIME,
	};

	if (!gpu_meters_have_pmu(gpu))
		return;
	if (gpu->wants->engines && gpu->wants->counters[BUILTIN_GPU_BUSY_NS])
		add_engines(gpu);
	frequency.event = "gt-actual-frequency";
	frequency.id = BUILTIN_GPU_MHZ;
	add_for_each_gt(gpu, frequency, ACTUAL_FILE);
	frequency.event = "gt-requested-frequency";
	frequency.id = BUILTIN_GPU_REQUESTED_MHZ;
	add_for_each_gt(gpu, frequency, REQUESTED_FILE);
	if (gpu->meter_count)
		sleep.remark = text_intern("counting engines or frequency keeps the GPU out of C6");
	add_for_each_gt(gpu, sleep, IDLE_FILE);
	if (text_equal(gpu->address, GPU_INTEGRATED_ADDRESS))
		gpu_meter_add_rapl(gpu);
}

static void xe_read(struct gpu *gpu)
{
	gpu_meters_read(gpu);
	gpu_sensor_idle_ms(gpu, gpu->directory, IDLE_FILE);
	gpu_sensor_moment(gpu, BUILTIN_GPU_MHZ, gpu->directory, ACTUAL_FILE);
	gpu_sensor_moment(gpu, BUILTIN_GPU_REQUESTED_MHZ, gpu->directory, REQUESTED_FILE);
	gpu_sensors_hwmon(gpu);
	if (gpu_wants_glance(gpu->wants) && !gpu->quiet.reason)
		gpu_row_miss(&gpu->row, BUILTIN_GPU_BUSY_NS, VALUE_NOT_COUNTED,
			     text_intern("counting xe's engines keeps the GPU awake, so only "
					 "--view gpu does"));
}

const struct gpu_backend gpu_xe = {
	.driver = "xe",
	.clients_wake = true,
	.start = xe_start,
	.read = xe_read,
};
