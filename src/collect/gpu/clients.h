#ifndef PMTOP_COLLECT_GPU_CLIENTS_H
#define PMTOP_COLLECT_GPU_CLIENTS_H

#include "collect/gpu/device.h"
#include "collect/gpu/fdinfo.h"
#include "collect/gpu/scan.h"

#define GPU_MAX_CLIENTS 4096

/* One descriptor of a client. */
struct gpu_holder {
	int pid, fd;
	int rank; /* the client is charged to the holder with the lowest rank, then age */
	uint64_t born;
	unsigned pass; /* of the scan, when it was last seen */
};

/* One open of a DRM device, however many descriptors and processes share it. */
struct gpu_client {
	struct gpu *gpu;
	struct gpu_holder *holders; /* the first is the one charged */
	size_t holder_count;
	struct fdinfo highest; /* its identity, and each counter's maximum so far */
	uint64_t read_ns;
};

struct gpu_clients {
	struct gpu_list *list; /* gains the GPUs that only clients tell of */
	struct gpu_scan scan;
	struct gpu_client **clients;
	size_t count;
	uint64_t look_ns;
	bool overflowed;
	bool has_mute; /* a client whose driver says nothing of it */
};

void gpu_clients_init(struct gpu_clients *clients, struct gpu_list *list,
		      const struct scope *scope);

/* Looks for new clients, on the scan's schedule, and forgets those that were closed. */
void gpu_clients_look(struct gpu_clients *clients, uint64_t now_ns);

/* Reads through the first holder that still has the client. False when none has. */
bool gpu_client_read(struct gpu_client *client, struct fdinfo *info);
void gpu_clients_free(struct gpu_clients *clients);

/* Reads the GPU's clients into its task rows, and into what its backend could not measure. */
void gpu_usage_read(struct gpu *gpu, const struct gpu_clients *clients);

#endif
