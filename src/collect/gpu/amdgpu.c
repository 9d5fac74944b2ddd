/* amdgpu's PMUs count only fabric traffic, so everything comes from sysfs. */

#include "base/text.h"
#include "collect/gpu/sensors.h"

static void read_busy(struct gpu *gpu)
{
	const struct gpu_wants *wants = gpu->wants;
	enum builtin_id id = BUILTIN_GPU_BUSY_NS;
	uint64_t percent;

	if (!wants->counters[id] || !(wants->gpus || wants->engines))
		return;
	if (gpu_sensor_read(gpu, id, gpu->directory, "gpu_busy_percent", &percent))
		gpu_row_set(gpu_engine(gpu, "gfx"), id, percent / 100.0 * gpu->span_ns,
			    text_intern("the firmware's figure at the interval's end"));
	else if (gpu->quiet.reason)
		gpu_engine(gpu, "gfx");
}

static void amdgpu_read(struct gpu *gpu)
{
	read_busy(gpu);
	gpu_sensor_level(gpu, BUILTIN_GPU_MEM_BYTES, gpu->directory, "mem_info_vram_used", 1);
	gpu_sensor_level(gpu, BUILTIN_GPU_MEM_TOTAL_BYTES, gpu->directory, "mem_info_vram_total",
			 1);
	gpu_sensor_level(gpu, BUILTIN_GPU_MHZ, gpu->hwmon, "freq1_input", 1e-6);
	gpu_sensor_level(gpu, BUILTIN_GPU_MEM_MHZ, gpu->hwmon, "freq2_input", 1e-6);
	gpu_sensors_hwmon(gpu);
}

const struct gpu_backend gpu_amdgpu = { .driver = "amdgpu", .read = amdgpu_read };
