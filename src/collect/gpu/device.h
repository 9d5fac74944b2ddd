#ifndef PMTOP_COLLECT_GPU_DEVICE_H
#define PMTOP_COLLECT_GPU_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "model/plan.h"
#include "model/snapshot.h"

#define GPU_NAME_SIZE 96

/* What the view needs. Nothing else is opened or read. */
struct gpu_wants {
	bool counters[BUILTIN_COUNT];
	bool gpus, engines, tasks;
	struct plan_access perf;
};

/* Only the gpu pane is shown, as in the overview: nothing may keep a device awake for it. */
static inline bool gpu_wants_glance(const struct gpu_wants *wants)
{
	return !wants->engines && !wants->tasks;
}

/* One interval of a GPU, of one of its engines, or of a process on it. */
struct gpu_row {
	char engine[GPU_NAME_SIZE];
	int pid;
	struct reading readings[BUILTIN_COUNT];
};

/* A cumulative file's last value. Zeroed, it has none. */
struct gpu_counter {
	uint64_t value, at_ns;
	bool went_back; /* so `value` may be wrong, and no rate can start from it */
};

struct gpu;

struct gpu_backend {
	const char *driver;
	bool starts_asleep; /* start() does not wake the device */
	bool lists_tasks;   /* read() adds them, so DRM clients are not needed */
	bool clients_wake;  /* reading a client's fdinfo wakes the device */
	/* Optional. Runs before the first read, and again after the device has been away. */
	void (*start)(struct gpu *gpu);
	/* Fills the rows. While `quiet` has a reason it must do nothing that wakes the device. */
	void (*read)(struct gpu *gpu);
};

extern const struct gpu_backend gpu_i915, gpu_xe, gpu_amdgpu, gpu_nvidia, gpu_other;

struct gpu {
	const struct gpu_wants *wants;
	const struct gpu_backend *backend;
	int number;
	char driver[GPU_NAME_SIZE];
	char address[GPU_NAME_SIZE]; /* "0000:03:00.0", or a platform device's name */
	char product[GPU_NAME_SIZE]; /* or "" */

	/* Places in sysfs; each is "" where there is none. */
	char card[GPU_NAME_SIZE];	   /* "class/drm/card0" */
	char directory[2 * GPU_NAME_SIZE]; /* of the bus device */
	char hwmon[3 * GPU_NAME_SIZE];
	char pmu[GPU_NAME_SIZE]; /* only the name */
	ino_t inodes;		 /* of those, to notice a driver that was bound anew */

	bool started, gone, asleep;
	bool restart;		  /* its counters must be opened again */
	bool may_rest;		  /* it would suspend if it were idle and left alone */
	uint64_t rest_until_ns;	  /* see gpu_power_rest() */
	struct plan_access quiet; /* with a reason: why it must not be touched now */
	struct plan_access fault; /* with a reason: why readings are missing */

	struct gpu_meter *meters;
	size_t meter_count;
	struct nvidia_device *nvidia;
	struct gpu_counter suspended_ms, idle_ms, energy_uj;

	uint64_t now_ns, span_ns;
	struct gpu_row row;
	struct gpu_row *engines, *tasks;
	size_t engine_count, task_count;
	bool engines_complete;	  /* the device counts each engine itself */
	const char *task_trouble; /* interned: why tasks may be missing, or NULL */
};

/* GPUs keep their numbers and addresses in memory, also after they have gone. */
struct gpu_list {
	const struct gpu_wants *wants;
	struct gpu **gpus;
	size_t count;
};

/* Either of `address` and `driver` may be NULL, for any. */
struct gpu *gpu_list_find(const struct gpu_list *list, const char *address, const char *driver);

/* Finds the GPU, or else adds it. */
struct gpu *gpu_list_get(struct gpu_list *list, const char *address, const char *driver);
void gpu_list_free(struct gpu_list *list);

void gpu_copy_name(char out[GPU_NAME_SIZE], const char *name);

/* Finds or adds the row. It moves when another is added. */
struct gpu_row *gpu_engine(struct gpu *gpu, const char *name);
struct gpu_row *gpu_task(struct gpu *gpu, int pid);

/* True when the gpu pane needs this counter and nothing has measured it yet in this interval. */
bool gpu_needs(const struct gpu *gpu, enum builtin_id id);
bool gpu_row_has(const struct gpu_row *row, enum builtin_id id);

/* `number` is in the builtin's unit. With an interned `estimate`, the reason, it is estimated. */
void gpu_row_set(struct gpu_row *row, enum builtin_id id, double number, const char *estimate);

/* Records why there is no number, unless there is one. */
void gpu_row_miss(struct gpu_row *row, enum builtin_id id, enum value_state state,
		  const char *reason);

/* Sets power and energy, each unless it has been measured. */
void gpu_set_watts(struct gpu *gpu, double watts, const char *estimate);

/* For a level that is read at one instant: the reason if it swings too fast for that, or NULL. */
const char *gpu_reason_instant(enum builtin_id id);
/* The reason for a counter that has been read only once. */
const char *gpu_reason_first_reading(void);
const char *gpu_reason_out_of_range(void);

/*
 * A cumulative value's increase per second since it was last seen. False the first time and after
 * a reset. `*estimate` gets a reason if that was before this interval.
 */
bool gpu_counter_rate(struct gpu_counter *counter, const struct gpu *gpu, uint64_t value,
		      double *per_second, const char **estimate);

#endif
