#include "collect/gpu/power.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "sys/clock.h"
#include "sys/fs.h"

#define REST_MARGIN_MS 2000
#define REST_DEFAULT_MS 20000 /* for a driver that keeps its own timer */
#define IDLE_SLEEP_SHARE 0.99

static bool file_says(const char *directory, const char *file, const char *text)
{
	char line[32];

	return directory[0] && fs_read(FS_SYS, line, sizeof(line), "%s/%s", directory, file) > 0 &&
	       text_starts_with(line, text);
}

static int64_t read_power_ms(const struct gpu *gpu, const char *file)
{
	int64_t ms;

	if (!gpu->directory[0] || fs_read_i64(FS_SYS, &ms, "%s/power/%s", gpu->directory, file))
		return -1;
	return ms;
}

bool gpu_power_is_suspended(const struct gpu *gpu)
{
	/* Also "suspending": a read would resume it straight away. */
	return file_says(gpu->directory, "power/runtime_status", "suspend");
}

static bool drives_display(const struct gpu *gpu)
{
	struct fs_names names;
	bool found = false;

	if (!gpu->card[0])
		return false;
	names = fs_list(FS_SYS, "%s", gpu->card);
	for (size_t i = 0; i < names.count && !found; i++) {
		char state[16];

		found = text_starts_with(names.names[i], "card") &&
			fs_read(FS_SYS, state, sizeof(state), "%s/%s/enabled", gpu->card,
				names.names[i]) > 0 &&
			text_equal(state, "enabled");
	}
	fs_names_free(&names);
	return found;
}

bool gpu_power_may_rest(const struct gpu *gpu)
{
	return file_says(gpu->directory, "power/control", "auto") &&
	       read_power_ms(gpu, "runtime_suspended_time") > 0 && !drives_display(gpu);
}

void gpu_power_check(struct gpu *gpu)
{
	gpu->asleep = gpu_power_is_suspended(gpu);
	gpu->quiet = (struct plan_access){ 0 };
	if (gpu->asleep) {
		gpu->rest_until_ns = 0;
		gpu->quiet.state = VALUE_OFFLINE;
		gpu->quiet.reason = text_intern("the GPU is suspended, and reading would wake it");
	} else if (gpu->now_ns < gpu->rest_until_ns) {
		gpu->quiet.state = VALUE_NOT_COUNTED;
		gpu->quiet.reason = text_intern("the GPU was idle and is left alone so that it can "
						"suspend; --view gpu reads it all the time");
	}
}

void gpu_power_read(struct gpu *gpu)
{
	enum builtin_id id = BUILTIN_GPU_SLEEP_NS;
	const char *estimate;
	double rate;
	int64_t ms;

	if (!gpu->wants->gpus || !gpu->wants->counters[id])
		return;
	ms = read_power_ms(gpu, "runtime_suspended_time");
	if (ms < 0 || !gpu_counter_rate(&gpu->suspended_ms, gpu, (uint64_t)ms, &rate, &estimate))
		return;
	/* An Intel GPU that is not suspended may still be in RC6, so this would be too low. */
	if (!gpu->asleep && (gpu->backend == &gpu_i915 || gpu->backend == &gpu_xe))
		return;
	if (gpu_needs(gpu, id))
		gpu_row_set(&gpu->row, id, fmin(rate / 1000, 1) * gpu->span_ns, estimate);
}

static bool looks_idle(const struct gpu *gpu)
{
	const struct gpu_row *row = &gpu->row;

	if (gpu_row_has(row, BUILTIN_GPU_BUSY_NS))
		return row->readings[BUILTIN_GPU_BUSY_NS].count == 0;
	if (gpu->idle_ms.at_ns && gpu_row_has(row, BUILTIN_GPU_SLEEP_NS))
		return row->readings[BUILTIN_GPU_SLEEP_NS].count >= IDLE_SLEEP_SHARE * gpu->span_ns;
	return true;
}

void gpu_power_rest(struct gpu *gpu)
{
	int64_t delay_ms;

	if (!gpu->may_rest || gpu->quiet.reason || !looks_idle(gpu))
		return;
	delay_ms = read_power_ms(gpu, "autosuspend_delay_ms");
	if (delay_ms <= 0 || delay_ms > REST_DEFAULT_MS)
		delay_ms = REST_DEFAULT_MS;
	gpu->rest_until_ns = gpu->now_ns + (uint64_t)(delay_ms + REST_MARGIN_MS) * NS_PER_MS;
}
