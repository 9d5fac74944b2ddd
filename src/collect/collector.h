#ifndef PMTOP_COLLECT_COLLECTOR_H
#define PMTOP_COLLECT_COLLECTOR_H

#include <stdint.h>

#include "collect/request.h"
#include "model/setup.h"
#include "model/snapshot.h"

/* The sampling core: chooses the sources, and turns each interval into a snapshot. */
struct collector;

/* Borrows the scope. Its ids mean the tasks that have them at the first collector_apply(). */
struct collector *collector_new(const struct scope *scope);
void collector_free(struct collector *collector);

/*
 * Opens what `request` needs, and copies it. Borrows the setup until another is applied. It cannot
 * fail: what is refused shows as states and notes. Only the sources whose part of the request has
 * changed are restarted. That ends the interval under way, whose snapshot it returns, made for the
 * setup before this one. Otherwise it returns NULL.
 */
struct snapshot *collector_apply(struct collector *collector, const struct setup *setup,
				 const struct collect_request *request);

/* Whether the scope lists tasks, and all of them have exited. */
bool collector_scope_ended(struct collector *collector);

/* Whether it has pinned groups. The planner's trials push any others off the PMU for a moment. */
bool collector_pins_pmu(const struct collector *collector);
/* After collector_read(): pauses them, and ends sampling, until the next collector_apply(). */
void collector_unpin_pmu(struct collector *collector);

/* Between reads, call collector_service() at this time. */
uint64_t collector_deadline_ns(const struct collector *collector);
void collector_service(struct collector *collector);

/* Ends the interval and begins the next. */
struct snapshot *collector_read(struct collector *collector);

#endif
