#include "collect/gpu/sensors.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "sys/clock.h"
#include "sys/fs.h"

static enum value_state state_of_error(int error)
{
	switch (error) {
	case EACCES:
		return VALUE_DENIED;
	case EPERM: /* amdgpu, during a reset or while it suspends */
	case EBUSY:
	case ENODEV:
		return VALUE_OFFLINE;
	default:
		return VALUE_UNSUPPORTED;
	}
}

bool gpu_sensor_read(struct gpu *gpu, enum builtin_id id, const char *directory, const char *file,
		     uint64_t *value)
{
	int64_t number;
	int status;

	if (!directory[0] || gpu->quiet.reason)
		return false;
	status = fs_read_i64(FS_SYS, &number, "%s/%s", directory, file);
	if (status == 0 && number < 0)
		status = -ERANGE;
	if (status == 0)
		*value = (uint64_t)number;
	else if (status != -ENOENT)
		gpu_row_miss(&gpu->row, id, state_of_error(-status),
			     text_internf("reading %s: %s", file, strerror(-status)));
	return status == 0;
}

void gpu_sensor_level(struct gpu *gpu, enum builtin_id id, const char *directory, const char *file,
		      double scale)
{
	uint64_t value;

	if (gpu_needs(gpu, id) && gpu_sensor_read(gpu, id, directory, file, &value))
		gpu_row_set(&gpu->row, id, value * scale, gpu_reason_instant(id));
}

void gpu_sensor_moment(struct gpu *gpu, enum builtin_id id, const char *directory, const char *file)
{
	uint64_t value;

	if (gpu_needs(gpu, id) && gpu_sensor_read(gpu, id, directory, file, &value))
		gpu_row_set(&gpu->row, id, (double)value,
			    text_intern("the first GT's figure at the interval's end"));
}

void gpu_sensor_idle_ms(struct gpu *gpu, const char *directory, const char *file)
{
	enum builtin_id id = BUILTIN_GPU_SLEEP_NS;
	const char *estimate;
	uint64_t value;
	double rate;

	if (!gpu_needs(gpu, id) || !gpu_sensor_read(gpu, id, directory, file, &value))
		return;
	if (gpu_counter_rate(&gpu->idle_ms, gpu, value, &rate, &estimate))
		gpu_row_set(&gpu->row, id, fmin(rate / 1000, 1) * gpu->span_ns, estimate);
	else
		gpu_row_miss(&gpu->row, id, VALUE_NOT_COUNTED, gpu_reason_first_reading());
}

static bool needs_power(const struct gpu *gpu)
{
	return gpu_needs(gpu, BUILTIN_GPU_WATTS) || gpu_needs(gpu, BUILTIN_GPU_JOULES);
}

static bool read_power_file(struct gpu *gpu, const char *file, uint64_t *value)
{
	enum builtin_id id =
		gpu_needs(gpu, BUILTIN_GPU_WATTS) ? BUILTIN_GPU_WATTS : BUILTIN_GPU_JOULES;

	return needs_power(gpu) && gpu_sensor_read(gpu, id, gpu->hwmon, file, value);
}

static void read_power(struct gpu *gpu)
{
	const char *estimate;
	uint64_t value;
	double rate;

	/* xe numbers the whole card 1, and the package, which may be all that it has, 2. */
	if (read_power_file(gpu, "energy1_input", &value) ||
	    read_power_file(gpu, "energy2_input", &value)) {
		/* No GPU that has been on has used no energy. */
		if (value && gpu_counter_rate(&gpu->energy_uj, gpu, value, &rate, &estimate))
			gpu_set_watts(gpu, rate / 1e6, estimate);
		gpu->energy_uj.went_back |= !value;
		gpu_row_miss(&gpu->row, BUILTIN_GPU_WATTS, VALUE_NOT_COUNTED,
			     gpu_reason_first_reading());
		gpu_row_miss(&gpu->row, BUILTIN_GPU_JOULES, VALUE_NOT_COUNTED,
			     gpu_reason_first_reading());
	}
	if (read_power_file(gpu, "power1_average", &value) ||
	    read_power_file(gpu, "power1_input", &value))
		gpu_set_watts(gpu, value / 1e6,
			      text_intern("from the power at the interval's end"));
}

void gpu_sensors_hwmon(struct gpu *gpu)
{
	gpu_sensor_level(gpu, BUILTIN_GPU_CELSIUS, gpu->hwmon, "temp1_input", 1e-3);
	gpu_sensor_level(gpu, BUILTIN_GPU_CELSIUS, gpu->hwmon, "temp2_input", 1e-3);
	read_power(gpu);
}

/* Any other driver has its hwmon files and its DRM clients. */
const struct gpu_backend gpu_other = { .read = gpu_sensors_hwmon };
