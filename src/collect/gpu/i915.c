/* i915 names an event for each engine and GT, so its events directory says what there is. */

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "collect/gpu/meters.h"
#include "collect/gpu/sensors.h"
#include "pmu/pmu.h"
#include "sys/fs.h"

struct known_event {
	const char *name;
	enum builtin_id id;
	enum meter_rule rule;
};

/* These follow an engine's name and a dash. */
static const struct known_event engine_events[] = {
	{ "busy", BUILTIN_GPU_BUSY_NS, METER_TIME },
	{ "wait", BUILTIN_GPU_WAIT_NS, METER_TIME },
	{ "sema", BUILTIN_GPU_SEMA_NS, METER_TIME },
	{ "queued", BUILTIN_GPU_QUEUED_NS, METER_TIME },
};

/* With several GTs these end in -gt0, -gt1. */
static const struct known_event device_events[] = {
	{ "actual-frequency", BUILTIN_GPU_MHZ, METER_MHZ_SECONDS },
	{ "requested-frequency", BUILTIN_GPU_REQUESTED_MHZ, METER_MHZ_SECONDS },
	{ "rc6-residency", BUILTIN_GPU_SLEEP_NS, METER_TIME },
	{ "interrupts", BUILTIN_GPU_INTERRUPTS, METER_COUNT },
};

static void add_event(struct gpu *gpu, const struct known_event *known, const char *event,
		      const char *engine)
{
	struct meter_spec spec = { .pmu = gpu->pmu,
				   .event = event,
				   .engine = engine,
				   .id = known->id,
				   .rule = known->rule };

	gpu_meter_add(gpu, &spec);
}

static void add_if_engine_event(struct gpu *gpu, const char *event)
{
	const struct gpu_wants *wants = gpu->wants;
	char engine[GPU_NAME_SIZE], *dash;

	gpu_copy_name(engine, event);
	dash = strrchr(engine, '-');
	if (!dash || dash == engine || !isdigit((unsigned char)dash[-1]))
		return;
	*dash = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(engine_events); i++) {
		enum builtin_id id = engine_events[i].id;
		bool shown = wants->engines || (wants->gpus && id == BUILTIN_GPU_BUSY_NS);

		if (shown && wants->counters[id] && text_equal(dash + 1, engine_events[i].name))
			add_event(gpu, &engine_events[i], event, engine);
	}
}

static void add_if_device_event(struct gpu *gpu, const char *event)
{
	for (size_t i = 0; i < ARRAY_SIZE(device_events); i++) {
		const struct known_event *known = &device_events[i];
		const char *rest;
		uint64_t gt;

		if (!text_starts_with(event, known->name) || !gpu_needs(gpu, known->id))
			continue;
		rest = event + strlen(known->name);
		if (!*rest || (text_starts_with(rest, "-gt") && text_to_u64(rest + 3, &gt)))
			add_event(gpu, known, event, NULL);
	}
}

static void i915_start(struct gpu *gpu)
{
	struct fs_names events;

	if (!gpu_meters_have_pmu(gpu))
		return;
	events = fs_list(FS_SYS, PMU_FOLDER "/%s/events", gpu->pmu);
	for (size_t i = 0; i < events.count; i++) {
		add_if_engine_event(gpu, events.names[i]);
		add_if_device_event(gpu, events.names[i]);
	}
	fs_names_free(&events);
	if (text_equal(gpu->pmu, gpu_i915.driver))
		gpu_meter_add_rapl(gpu);
}

static void i915_read(struct gpu *gpu)
{
	gpu_meters_read(gpu);
	/* Any user can read these. */
	gpu_sensor_idle_ms(gpu, gpu->card, "power/rc6_residency_ms");
	gpu_sensor_moment(gpu, BUILTIN_GPU_MHZ, gpu->card, "gt_act_freq_mhz");
	gpu_sensor_moment(gpu, BUILTIN_GPU_REQUESTED_MHZ, gpu->card, "gt_cur_freq_mhz");
	gpu_sensors_hwmon(gpu);
}

const struct gpu_backend gpu_i915 = {
	.driver = "i915",
	.starts_asleep = true,
	.start = i915_start,
	.read = i915_read,
};
