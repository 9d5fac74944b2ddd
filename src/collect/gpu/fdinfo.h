#ifndef PMTOP_COLLECT_GPU_FDINFO_H
#define PMTOP_COLLECT_GPU_FDINFO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Lines with longer names, and engines or memory regions past these numbers, are ignored. */
#define FDINFO_NAME_SIZE 48
#define FDINFO_MAX_ENGINES 32
#define FDINFO_MAX_REGIONS 32

struct fdinfo_engine {
	char name[FDINFO_NAME_SIZE];
	uint64_t capacity; /* how many like engines the figures add up; at least 1 */
	uint64_t busy_ns, cycles, total_cycles, max_hz;
	bool has_busy_ns, has_cycles, has_total_cycles;
};

/* What the kernel's Documentation/gpu/drm-usage-stats.rst lets a driver say of one client. */
struct fdinfo {
	char driver[FDINFO_NAME_SIZE];
	char pdev[FDINFO_NAME_SIZE]; /* or "" */
	uint64_t client_id;
	/* Over all regions: what is resident, or what is allocated where a driver says no more. */
	uint64_t memory_bytes;
	bool has_client_id, has_memory;
	struct fdinfo_engine engines[FDINFO_MAX_ENGINES];
	size_t engine_count;
};

/* False unless the text is a DRM client's. A malformed line costs only itself. Cuts up `text`. */
bool fdinfo_parse(char *text, struct fdinfo *info);

#endif
