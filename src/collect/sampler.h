#ifndef PMTOP_COLLECT_SAMPLER_H
#define PMTOP_COLLECT_SAMPLER_H

#include "collect/request.h"
#include "model/setup.h"
#include "model/snapshot.h"

/* Leader sampling: fills the function and sample tables. */
struct sampler;

/* Starts sampling. Borrows the setup and scope. Troubles become states and notes. */
struct sampler *sampler_open(const struct setup *setup, const struct scope *scope,
			     const struct sample_request *request);

/*
 * Adds rows for the time since the last call; a thread of its own drains the rings meanwhile.
 * `shown` is NULL for an interval that will be thrown away.
 */
void sampler_read(struct sampler *sampler, const struct collect_request *shown,
		  struct snapshot *snapshot);
/* The group that would be opened, as lines for --explain. The caller frees the text. */
char *sampler_describe(const struct setup *setup, const struct scope *scope,
		       const struct sample_request *request);
void sampler_close(struct sampler *sampler);
bool sampler_pins_pmu(const struct sampler *sampler);

#endif
