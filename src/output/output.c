#include "output/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "output/format.h"
#include "output/sink.h"

static const struct format_ops *const formats[] = {
	&text_format,	&csv_format,   &json_format, &prometheus_format,
	&folded_format, &pprof_format, &html_format,
};

struct output {
	const struct format_ops *format;
	struct sink *sink;
	struct printer printer;
};

static const struct format_ops *find_format(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (text_equal(formats[i]->name, name ? name : "text"))
			return formats[i];
	return NULL;
}

int output_check(const struct output_options *options, struct error *err)
{
	const char *separator = options->separator;

	if (!find_format(options->format))
		return error_set(
			err, EINVAL,
			"format '%s': use text, csv, json, prometheus, folded, pprof or html",
			options->format);
	if (find_format(options->format)->binary && isatty(STDOUT_FILENO) &&
	    (!options->path || text_equal(options->path, "-")))
		return error_set(err, EINVAL, "--format %s is binary: name a file with -o",
				 options->format);
	if (separator && (!*separator || strpbrk(separator, "\"\r\n")))
		return error_set(err, EINVAL,
				 "a CSV separator cannot be empty, or hold a quote or a line end");
	return 0;
}

int output_open(const struct output_options *options, struct output **out, struct error *err)
{
	const struct format_ops *format = find_format(options->format);
	int result = output_check(options, err);
	struct output *output;
	struct sink *sink;

	if (!result)
		result = sink_open(options, format->cumulative, &sink, err);
	if (result)
		return result;
	output = xcalloc(1, sizeof(*output));
	output->format = format;
	output->sink = sink;
	output->printer = (struct printer){ .file = sink_stream(sink), .options = *options };
	if (!options->separator)
		output->printer.options.separator = ",";
	else if (text_equal(options->separator, "\\t"))
		output->printer.options.separator = "\t";
	*out = output;
	return 0;
}

int output_write(struct output *output, const struct frame *frame, struct error *err)
{
	if (frame->is_total ? output->format->cumulative : output->format->whole_run)
		return 0;
	output->format->write(&output->printer, frame);
	output->printer.frame_count++;
	return sink_flush(output->sink, err);
}

int output_write_comparison(struct output *output, const struct comparison *comparison,
			    struct error *err)
{
	sink_begin(output->sink);
	if (output->printer.options.after_command && output->format == &json_format)
		putc('\n', output->printer.file);
	output->format->write_comparison(&output->printer, comparison);
	return sink_flush(output->sink, err);
}

void output_begin(struct output *output)
{
	sink_begin(output->sink);
}

void output_retract(struct output *output)
{
	sink_retract(output->sink);
}

bool output_is_behind(const struct output *output)
{
	return sink_is_behind(output->sink);
}

bool output_wants_intervals(const struct output *output)
{
	return !output->format->whole_run;
}

bool output_shows_notes(const struct output *output)
{
	return output->format->shows_notes;
}

int output_close(struct output *output, struct error *err)
{
	int result;

	if (!output)
		return 0;
	if (output->format->finish)
		output->format->finish(&output->printer);
	result = sink_close(output->sink, err);
	if (output->printer.state)
		output->format->free_state(output->printer.state);
	free(output);
	return result;
}
