#ifndef PMTOP_COLLECT_SAMPLER_H
#define PMTOP_COLLECT_SAMPLER_H

#include "collect/request.h"
#include "model/setup.h"
#include "model/snapshot.h"

/* Leader sampling: fills the function and sample tables. */
struct sampler;

/* Starts sampling. Borrows the setup and scope. Troubles become states and notes. */
struct sampler *sampler_open(const struct setup *setup, const struct scope *scope,
			     const struct sample_request *wants);

/* Readable when sampler_service() has work to do; -1 if it never will. */
int sampler_fd(const struct sampler *sampler);

/* Drains the rings. Returns quickly, since keys wait for it. */
void sampler_service(struct sampler *sampler);

/* Adds rows for the time since the last call. */
void sampler_read(struct sampler *sampler, struct snapshot *snapshot);
void sampler_close(struct sampler *sampler);

#endif
