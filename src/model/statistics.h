#ifndef PMTOP_MODEL_STATISTICS_H
#define PMTOP_MODEL_STATISTICS_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

struct summary {
	size_t count;
	double mean, stddev, median, min, max; /* `stddev` is NAN for one number */
	size_t outliers;
};

/* Of the means, the second over the first, with its 95% interval. NAN where there is none. */
struct change {
	double ratio, low, high;
	bool significant; /* the interval leaves out 1 */
};

/* `count` is at least 1. */
struct summary statistics_summarize(const double *numbers, size_t count);

/* For numbers taken in pairs, so that a drift which both share cancels. */
struct change statistics_paired_change(const double *before, const double *after, size_t count);

/* For numbers taken apart: Welch's interval. */
struct change statistics_change(const struct summary *before, const struct summary *after);

#endif
