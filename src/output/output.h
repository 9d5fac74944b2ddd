#ifndef PMTOP_OUTPUT_OUTPUT_H
#define PMTOP_OUTPUT_OUTPUT_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "model/comparison.h"
#include "model/frame.h"

struct output_options {
	const char *format;    /* as --format names it */
	const char *separator; /* for CSV; NULL is a comma */
	const char *path;      /* NULL is standard output */
	bool to_stderr;	       /* in place of standard output, which a command has */
	bool after_command;    /* a command has written to the same stream, perhaps half a line */
	bool private; /* it holds addresses or command lines, so a file is only its owner's */
	bool raw;
	bool cmdline;
	bool key_lines; /* CSV: a line for each key that the view lists, though its value is text */
	uint64_t top;	/* rows of each sorted pane; 0 is all */
	bool task_series; /* Prometheus: the user asked for tasks by name */
};

struct output;

/* Fails with -EINVAL for a bad format or separator. Touches no file. */
int output_check(const struct output_options *options, struct error *err);

/* Checks the options too, and borrows their strings. An existing file stays as it is for now. */
int output_open(const struct output_options *options, struct output **out, struct error *err);

/* Writes and flushes one frame; a sample pane becomes one record a row. -EPIPE: the reader left. */
int output_write(struct output *output, const struct frame *frame, struct error *err);

int output_write_comparison(struct output *output, const struct comparison *comparison,
			    struct error *err);

/* The run has begun: an existing file is emptied. */
void output_begin(struct output *output);

/* An endless run is over: a file that tells the present state must no longer be believed. */
void output_retract(struct output *output);

/* Whether another write might have to wait for the reader. */
bool output_is_behind(const struct output *output);

/* False when the format shows only the run's total. */
bool output_wants_intervals(const struct output *output);

/* False when the format has no place for a frame's notes. */
bool output_shows_notes(const struct output *output);

/* Frees it in any case. */
int output_close(struct output *output, struct error *err);

#endif
