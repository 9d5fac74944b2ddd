#ifndef PMTOP_OUTPUT_SERIES_H
#define PMTOP_OUTPUT_SERIES_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* With more counters than this that stood still, a family forgets the older ones early. */
#define SERIES_MAX_IDLE 50000

/* Prometheus series by family, with the counters' sums since the start. */
struct series_set;
struct series_family;

struct series_set *series_new(void);
void series_free(struct series_set *set);

/* A name that ends in _total makes a counter, any other a gauge. Copies both strings. */
struct series_family *series_family(struct series_set *set, const char *name, const char *help);

struct series_update {
	const char *labels; /* as they go between the braces */
	double number;	    /* a counter's increase or a gauge's value */
	bool hidden;	    /* counted, but not written this time */
	/* How long a counter is still written without another update, and how long remembered. */
	double shown_s, kept_s;
};

void series_update(struct series_family *family, const struct series_update *update);

/* Writes the exposition and ends an interval of the given length. */
void series_write(struct series_set *set, FILE *file, double interval_s);

#endif
