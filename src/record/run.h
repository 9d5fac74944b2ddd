#ifndef PMTOP_RECORD_RUN_H
#define PMTOP_RECORD_RUN_H

#include <stdbool.h>

/* The options that shaped a live run's records and that its setup does not hold. */
struct record_run {
	bool threads;
	bool samples;
	bool command; /* it launched one, and so ended with a total */
};

#endif
