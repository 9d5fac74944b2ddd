#ifndef PMTOP_APP_MOMENT_H
#define PMTOP_APP_MOMENT_H

#include <stdint.h>

#include "base/error.h"

/*
 * A time as --from takes it: ISO 8601, "03:10" for the last such local time up to `last_ns`, or
 * "-15m" before that and "+15m" after `first_ns`. Those two are the ends of the recording.
 * If `last_ns` is 0, as in a pipe, "03:10" is the first such time after `first_ns`.
 */
int moment_parse(const char *text, int64_t first_ns, int64_t last_ns, int64_t *time_ns,
		 struct error *err);

/* Fails, and says what there is, unless the time is before the end. */
int moment_check(int64_t time_ns, int64_t first_ns, int64_t last_ns, struct error *err);

#endif
