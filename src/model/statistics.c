#include "model/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"

/* An outlier is this many interquartile ranges outside the quartiles, and off the median. */
#define OUTLIER_RANGES 3
#define OUTLIER_MIN_SHARE 0.05

/* Student's t at 97.5%. From 5 degrees of freedom, Fisher's expansion is within 0.1%. */
static double t_quantile(double freedom)
{
	static const double few[] = { 12.706, 12.706, 4.303, 3.182, 2.776 };
	const double z = 1.959964, s = z * z;

	if (freedom < 5)
		return few[(int)freedom];
	return z * (1 + (s + 1) / (4 * freedom) + ((5 * s + 16) * s + 3) / (96 * pow(freedom, 2)) +
		    (((3 * s + 19) * s + 17) * s - 15) / (384 * pow(freedom, 3)));
}

static int compare_numbers(const void *first, const void *second)
{
	double a = *(const double *)first, b = *(const double *)second;

	return (a > b) - (a < b);
}

static double quantile(const double *sorted, size_t count, double share)
{
	double place = share * (double)(count - 1);
	size_t below = (size_t)place;

	return sorted[below] +
	       (place - (double)below) * (sorted[MIN(below + 1, count - 1)] - sorted[below]);
}

struct summary statistics_summarize(const double *numbers, size_t count)
{
	double *sorted = memcpy(xcalloc(count, sizeof(*sorted)), numbers, count * sizeof(*sorted));
	struct summary summary = { .count = count };
	double squares = 0, lower, upper;

	qsort(sorted, count, sizeof(*sorted), compare_numbers);
	summary.min = sorted[0];
	summary.max = sorted[count - 1];
	summary.median = quantile(sorted, count, 0.5);
	lower = quantile(sorted, count, 0.25);
	upper = quantile(sorted, count, 0.75);
	for (size_t i = 0; i < count; i++)
		summary.mean += (sorted[i] - summary.mean) / (double)(i + 1);
	for (size_t i = 0; i < count; i++) {
		squares += pow(sorted[i] - summary.mean, 2);
		summary.outliers +=
			fmax(lower - sorted[i], sorted[i] - upper) >
				OUTLIER_RANGES * (upper - lower) &&
			fabs(sorted[i] - summary.median) > OUTLIER_MIN_SHARE * fabs(summary.median);
	}
	summary.stddev = count > 1 ? sqrt(squares / (double)(count - 1)) : NAN;
	free(sorted);
	return summary;
}

/* `error` is the standard error of after - ratio * before. */
static struct change make_change(double before, double after, double error, double freedom)
{
	double ratio = before ? after / before : after ? INFINITY * after : 1;
	double reach = isnan(error) ? NAN : t_quantile(freedom) * error;
	struct change change = { ratio, ratio - reach / fabs(before),
				 ratio + reach / fabs(before) };

	/* From nothing there is no ratio, only the question whether there is something now. */
	if (!before)
		change.low = change.high = fabs(after) > reach || !reach ? ratio : NAN;
	change.significant = change.low > 1 || change.high < 1;
	return change;
}

struct change statistics_paired_change(const double *before, const double *after, size_t count)
{
	double first = statistics_summarize(before, count).mean,
	       second = statistics_summarize(after, count).mean;
	double ratio = first ? second / first : 0, *rests = xcalloc(count, sizeof(*rests)), error;

	for (size_t i = 0; i < count; i++)
		rests[i] = after[i] - ratio * before[i];
	error = statistics_summarize(rests, count).stddev / sqrt((double)count);
	free(rests);
	return make_change(first, second, error, (double)count - 1);
}

struct change statistics_change(const struct summary *before, const struct summary *after)
{
	double ratio = before->mean ? after->mean / before->mean : 0;
	double a = pow(ratio * before->stddev, 2) / (double)before->count,
	       b = pow(after->stddev, 2) / (double)after->count;
	double freedom = a + b > 0 ? pow(a + b, 2) / (a * a / (double)(before->count - 1) +
						      b * b / (double)(after->count - 1))
				   : 1;

	return make_change(before->mean, after->mean, sqrt(a + b), freedom);
}
