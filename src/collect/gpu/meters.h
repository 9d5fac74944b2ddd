#ifndef PMTOP_COLLECT_GPU_METERS_H
#define PMTOP_COLLECT_GPU_METERS_H

#include "collect/gpu/device.h"

/* What an event's increase means. */
enum meter_rule {
	METER_TIME,	    /* a length of time; ns unless its .unit says otherwise */
	METER_COUNT,	    /* a plain count */
	METER_MHZ_SECONDS,  /* frequency times time */
	METER_MHZ_PER_READ, /* each read adds the frequency at that moment */
	METER_TICKS,	    /* a share of the increase of `total_event` */
	METER_JOULES,
};

struct meter_spec {
	const char *pmu;
	const char *event, *total_event; /* names in the PMU's events directory */
	const char *terms;		 /* further terms, as "gt=1", or NULL */
	const char *default_unit;	 /* for an event without a .unit, or NULL */
	const char *engine;		 /* or NULL for the GPU's row, where meters are averaged */
	enum builtin_id id;
	enum meter_rule rule;
	bool may_be_missing;
	const char *remark; /* interned: what to know about its figures, or NULL */
};

/*
 * Opens one event of a device's PMU, once, on the CPU that the PMU names. Returns 0 or -errno.
 * A failure becomes the counter's state, but -ENOENT adds nothing if the event may be missing.
 */
int gpu_meter_add(struct gpu *gpu, const struct meter_spec *spec);

/* Adds the processor's energy counter for its integrated GPU, if the view needs it. */
void gpu_meter_add_rapl(struct gpu *gpu);

/* Sets the GPU's fault if it has no PMU. */
bool gpu_meters_have_pmu(struct gpu *gpu);
void gpu_meters_read(struct gpu *gpu);
void gpu_meters_close(struct gpu *gpu);

#endif
