#ifndef PMTOP_COLLECT_GPU_SENSORS_H
#define PMTOP_COLLECT_GPU_SENSORS_H

#include "collect/gpu/device.h"

/* A GPU's sysfs files. Each call reads only what gpu_needs(), and nothing while it is quiet. */

/* False, with the reason in the GPU's row if the file is there, when it gives no number. */
bool gpu_sensor_read(struct gpu *gpu, enum builtin_id id, const char *directory, const char *file,
		     uint64_t *value);

/* A level: the file's number times `scale` is in the builtin's unit. */
void gpu_sensor_level(struct gpu *gpu, enum builtin_id id, const char *directory, const char *file,
		      double scale);

/* A level that stands in for a PMU's figure: estimated. */
void gpu_sensor_moment(struct gpu *gpu, enum builtin_id id, const char *directory,
		       const char *file);

/* A cumulative count of milliseconds asleep. */
void gpu_sensor_idle_ms(struct gpu *gpu, const char *directory, const char *file);

/* Temperature, power and energy, under the names that hwmon gives them for every driver. */
void gpu_sensors_hwmon(struct gpu *gpu);

#endif
