#ifndef PMTOP_OUTPUT_FIELDS_H
#define PMTOP_OUTPUT_FIELDS_H

#include <jansson.h>

#include "output/output.h"

#define JSON_SCHEMA 1

/* What every format says about a frame, so that they all say the same. */

/* Longer names, such as some C++ symbols, are cut. */
#define NAME_SIZE 8192
#define NUMBER_SIZE 32
#define TIME_SIZE 48

/* One part of a row's key. */
struct key_cell {
	const struct row_field *field;
	struct row_field_value value;
};

enum key_details {
	DETAILS_NONE,
	DETAILS_OF_VIEW, /* those that the view lists, known or not */
	DETAILS_KNOWN,
};

/* A command line is there only if the options ask for it. Returns how many. */
size_t fields_of_row(const struct frame_pane *pane, const struct row_key *key,
		     enum key_details details, const struct output_options *options,
		     struct key_cell cells[ROW_FIELDS_MAX]);

/* The cell as text, or "" if it is not known. The result may lie in `out`. Not for a stack. */
const char *fields_cell_text(const struct key_cell *cell, char out[NUMBER_SIZE]);

/* "main;work;memcpy", for the caller to free. A sample without a stack has only its function. */
char *fields_folded_stack(const struct row_key *key);

/* An event that a pane's columns use. */
struct pane_event {
	const char *name;
	const struct query_column *column; /* the first that uses it */
	size_t index;			   /* in the query */
};

struct pane_events {
	struct pane_event *items; /* for the caller to free */
	size_t count;
};

struct pane_events fields_pane_events(const struct frame *frame, const struct frame_pane *pane);

/* False when the event was never read for this row, so that its raw figures mean nothing. */
bool fields_has_raw(const struct event_detail *detail);
bool fields_has_coverage(const struct value *value);

/* How many of the pane's rows --top leaves. */
size_t fields_row_count(const struct frame_pane *pane, const struct output_options *options);

/* False when samples are all that the frame has to tell. */
bool fields_has_summary(const struct frame *frame);

/* Whole numbers exactly, others to 15 digits. The result lies somewhere in `out`. */
const char *fields_number(double number, char out[NUMBER_SIZE]);
const char *fields_integer(uint64_t number, char out[NUMBER_SIZE]);

/* Mends bytes that are not UTF-8. NULL gives NULL, which json_pack's "o*" leaves out. */
json_t *fields_json_string(const char *text);

/* null unless it is finite. */
json_t *fields_json_number(double number);

/* RFC 3339 in UTC, to the millisecond or, if `fine`, the nanosecond. */
char *fields_time(int64_t time_ns, bool fine, char out[TIME_SIZE]);

#endif
