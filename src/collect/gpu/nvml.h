#ifndef PMTOP_COLLECT_GPU_NVML_H
#define PMTOP_COLLECT_GPU_NVML_H

#include <stdbool.h>
#include <stdint.h>

/* The part of libnvidia-ml.so.1's binary interface that pmtop uses. */

enum nvml_status {
	NVML_SUCCESS = 0,
	NVML_NOT_SUPPORTED = 3,
	NVML_NO_PERMISSION = 4,
	NVML_NOT_FOUND = 6,
	NVML_INSUFFICIENT_SIZE = 7,
	NVML_DRIVER_NOT_LOADED = 9,
	NVML_FUNCTION_NOT_FOUND = 13,
	NVML_GPU_IS_LOST = 15,
	NVML_BLOCKED_BY_SYSTEM = 17,
};

#define NVML_CLOCK_GRAPHICS 0
#define NVML_CLOCK_MEMORY 2
#define NVML_TEMPERATURE_GPU 0
#define NVML_MEMORY_V2 0x02000028
#define NVML_TEMPERATURE_V1 0x0100000c
#define NVML_BYTES_UNKNOWN UINT64_MAX

struct nvml_pci {
	char legacy_bus_id[16];
	unsigned domain, bus, device, device_id, subsystem_id;
	char bus_id[32];
};

struct nvml_rates {
	unsigned gpu_pct, memory_pct;
};

struct nvml_memory {
	uint64_t total, free, used;
};

struct nvml_memory_v2 {
	unsigned version;
	uint64_t total, reserved, free, used;
};

struct nvml_temperature {
	unsigned version, sensor;
	int celsius;
};

/* The start of a record, which later versions of a call make longer. */
struct nvml_process {
	unsigned pid;
	uint64_t bytes;
};

/* Compute, graphics and MPS clients, each in the order in which the calls are preferred. */
#define NVML_LIST_COUNT 3
enum nvml_list_version {
	NVML_LIST_V2,
	NVML_LIST_V3,
	NVML_LIST_V1,
	NVML_LIST_VERSIONS
};

struct nvml_sample {
	unsigned pid;
	uint64_t time_us;
	unsigned sm_pct, memory_pct, encoder_pct, decoder_pct;
};

typedef int nvml_process_lister(void *device, unsigned *count, void *processes);

/* Each returns an enum nvml_status. Those that the library lacks are NULL: use NVML_CALL. */
struct nvml {
	int (*init)(void);
	int (*shutdown)(void);
	const char *(*error_string)(int status);
	int (*count)(unsigned *count);
	int (*handle)(unsigned index, void **device);
	int (*name)(void *device, char *name, unsigned size);
	int (*pci)(void *device, struct nvml_pci *pci);
	int (*rates)(void *device, struct nvml_rates *rates);
	int (*encoder)(void *device, unsigned *pct, unsigned *period_us);
	int (*decoder)(void *device, unsigned *pct, unsigned *period_us);
	int (*memory)(void *device, struct nvml_memory *memory);
	int (*memory_v2)(void *device, struct nvml_memory_v2 *memory);
	int (*milliwatts)(void *device, unsigned *milliwatts);
	int (*millijoules)(void *device, uint64_t *millijoules);
	int (*celsius)(void *device, unsigned sensor, unsigned *celsius);
	int (*mhz)(void *device, unsigned clock, unsigned *mhz);
	int (*temperature)(void *device, struct nvml_temperature *temperature);
	nvml_process_lister *processes[NVML_LIST_COUNT][NVML_LIST_VERSIONS];
	int (*samples)(void *device, struct nvml_sample *samples, unsigned *count,
		       uint64_t since_us);
};

#define NVML_CALL(function, ...) ((function) ? (function)(__VA_ARGS__) : NVML_FUNCTION_NOT_FOUND)

/* Loads the library once, for good, without starting it. On NULL, `*reason` is interned. */
const struct nvml *nvml_load(const char **reason);

/* Interned. */
const char *nvml_reason(const struct nvml *nvml, int status);

#endif
