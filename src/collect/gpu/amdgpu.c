/* amdgpu's PMUs count only fabric traffic, so everything comes from sysfs. */

#include "base/text.h"
#include "collect/gpu/sensors.h"
#include "sys/fs.h"

static void set_busy(struct gpu *gpu, const char *engine, uint64_t percent, const char *estimate)
{
	if (percent > 100)
		gpu_row_miss(gpu_engine(gpu, engine), BUILTIN_GPU_BUSY_NS, VALUE_UNDEFINED,
			     gpu_reason_out_of_range());
	else
		gpu_row_set(gpu_engine(gpu, engine), BUILTIN_GPU_BUSY_NS,
			    percent / 100.0 * gpu->span_ns, text_intern(estimate));
}

static void read_busy(struct gpu *gpu)
{
	const struct gpu_wants *wants = gpu->wants;
	enum builtin_id id = BUILTIN_GPU_BUSY_NS;
	uint64_t percent;
	int64_t video;

	if (!wants->counters[id] || !(wants->gpus || wants->engines))
		return;
	if (!gpu_sensor_read(gpu, id, gpu->directory, "gpu_busy_percent", &percent)) {
		if (gpu->quiet.reason)
			gpu_engine(gpu, "gfx");
		return;
	}
	set_busy(gpu, "gfx", percent,
		 "the firmware's figure at the interval's end, which leaves out video");
	/* The other engines come from the clients, which the gpu pane alone does not read. */
	if (gpu_wants_glance(wants) &&
	    !fs_read_i64(FS_SYS, &video, "%s/vcn_busy_percent", gpu->directory))
		set_busy(gpu, "vcn", (uint64_t)video,
			 "the firmware's figure for video at the interval's end");
}

static int64_t read_size(const struct gpu *gpu, const char *file)
{
	int64_t bytes;

	return !gpu->directory[0] || gpu->quiet.reason ||
			       fs_read_i64(FS_SYS, &bytes, "%s/%s", gpu->directory, file)
		       ? 0
		       : bytes;
}

/*
 * Only an APU has in1, the voltage of its north bridge. Only a card with memory chips of its own
 * has their vendor, and a figure for their load.
 */
static bool is_apu(const struct gpu *gpu)
{
	if (gpu->hwmon[0] && fs_exists(FS_SYS, "%s/in1_input", gpu->hwmon))
		return true;
	return !fs_exists(FS_SYS, "%s/mem_info_vram_vendor", gpu->directory) &&
	       !fs_exists(FS_SYS, "%s/mem_busy_percent", gpu->directory) &&
	       read_size(gpu, "mem_info_gtt_total") > read_size(gpu, "mem_info_vram_total");
}

static void remark(struct gpu *gpu, enum builtin_id id, uint64_t more, const char *text)
{
	if (!gpu_row_has(&gpu->row, id))
		return;
	gpu->row.readings[id].count += more;
	gpu->row.readings[id].reason = text_intern(text);
}

/* An APU's VRAM is a small part of main memory; its programs use the rest, as GTT. */
static void describe_apu(struct gpu *gpu)
{
	static const char both[] = "VRAM and GTT, which on an APU are both main memory";
	static const char chip[] =
		"of the whole APU, its CPU cores included, at the interval's end";

	remark(gpu, BUILTIN_GPU_MEM_BYTES, (uint64_t)read_size(gpu, "mem_info_gtt_used"), both);
	remark(gpu, BUILTIN_GPU_MEM_TOTAL_BYTES, (uint64_t)read_size(gpu, "mem_info_gtt_total"),
	       both);
	remark(gpu, BUILTIN_GPU_WATTS, 0, chip);
	remark(gpu, BUILTIN_GPU_JOULES, 0, chip);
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
	if (gpu->wants->gpus && is_apu(gpu))
		describe_apu(gpu);
}

const struct gpu_backend gpu_amdgpu = { .driver = "amdgpu", .read = amdgpu_read };
