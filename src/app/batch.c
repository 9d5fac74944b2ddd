/* The front end without a screen: each snapshot becomes one record. */

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "app/feed.h"
#include "app/signals.h"
#include "base/text.h"
#include "model/run_notes.h"
#include "model/total.h"
#include "output/output.h"

struct batch {
	const struct options *options;
	struct output *output; /* NULL when standard output carries a recording instead */
	struct total *total;
	unsigned total_serial;
	struct run_notes warned;
	uint64_t count;
	bool reader_left;
};

static int write_frame(struct batch *batch, const struct frame *frame, struct error *err)
{
	int result =
		batch->output && !batch->reader_left ? output_write(batch->output, frame, err) : 0;

	/* A command runs on to its own end, and its status comes back. */
	batch->reader_left |= result == -EPIPE;
	return result == -EPIPE && batch->options->command ? 0 : result;
}

static bool is_silent(const struct batch *batch)
{
	return batch->options->count && batch->count >= batch->options->count;
}

static int write_samples(struct batch *batch, const struct setup *setup,
			 const struct snapshot *snapshot, const struct focus *focus,
			 struct error *err)
{
	struct pane_request request = { query_sampled_pane(setup->query),
					row_kind_with(ROW_STREAM, 0), *focus };
	struct frame *frame;
	int result;

	if (!request.columns || is_silent(batch))
		return 0;
	frame = frame_derive(setup, snapshot, &request, 1);
	result = write_frame(batch, frame, err);
	frame_free(frame);
	return result;
}

/* Sums of different columns cannot be added, so a recording's total covers its last view. */
static void add_to_total(struct batch *batch, const struct feed *feed,
			 const struct snapshot *snapshot, const struct pane_request *requests,
			 size_t count)
{
	if (batch->total && batch->total_serial != feed->setup_serial) {
		app_warn("the recording changes its view; the total starts again from there");
		total_free(batch->total);
		batch->total = NULL;
	}
	if (!batch->total)
		batch->total = total_new(feed->setup, requests, count);
	batch->total_serial = feed->setup_serial;
	total_add(batch->total, snapshot);
}

static int write_interval(struct batch *batch, const struct feed *feed,
			  const struct snapshot *snapshot, struct error *err)
{
	const struct options *options = batch->options;
	struct focus focus = { .threads = options->threads, .group_by = options->group_by };
	struct pane_request requests[PANE_KIND_COUNT];
	size_t count = frame_requests_of_view(feed->setup, &focus, requests);
	struct frame *frame;
	int result = 0;

	if (options->samples)
		result = write_samples(batch, feed->setup, snapshot, &focus, err);
	frame = frame_derive(feed->setup, snapshot, requests, count);
	for (size_t i = 0; !output_shows_notes(batch->output) && i < frame->note_count; i++)
		if (run_notes_add(&batch->warned, &frame->notes[i]))
			app_warn(frame->notes[i].text);
	if (options->total)
		add_to_total(batch, feed, snapshot, requests, count);
	if (!options->samples && !is_silent(batch))
		result = write_frame(batch, frame, err);
	frame_free(frame);
	return result;
}

static int write_total(struct batch *batch, struct error *err)
{
	struct frame *frame = batch->total ? total_frame(batch->total) : NULL;
	int result = frame ? write_frame(batch, frame, err) : 0;

	frame_free(frame);
	return result;
}

static int run(struct batch *batch, struct feed *feed, struct error *err)
{
	/* With a command, -n ends the interval records, but the total waits for the command. */
	while (!is_silent(batch) || batch->options->command) {
		struct snapshot *snapshot = NULL;
		int event = feed->ops->wait(feed, -1, &snapshot, err), result = 0;

		if (event < 0)
			return event;
		if (event == FEED_SNAPSHOT && batch->output)
			result = write_interval(batch, feed, snapshot, err);
		batch->count += event == FEED_SNAPSHOT;
		snapshot_free(snapshot);
		if (result)
			return result;
		if (event == FEED_END || (feed->setup->replay && signals_ending()))
			break;
	}
	return write_total(batch, err);
}

static bool is_same_file(const char *first, const char *second)
{
	struct stat a, b;

	return first && second && stat(first, &a) == 0 && stat(second, &b) == 0 &&
	       S_ISREG(a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static int open_output(struct batch *batch, struct error *err)
{
	const struct options *options = batch->options;
	const char *replay = text_equal(options->replay, "-") ? "/dev/stdin" : options->replay;
	const char *path = options->output.path;

	if (is_same_file(path, replay) || is_same_file(path, options->record))
		return error_set(err, EINVAL, "-o %s would overwrite the recording", path);
	if (text_equal(options->record, "-") && (!path || text_equal(path, "-")))
		return 0;
	return output_open(&options->output, &batch->output, err);
}

int batch_run(struct app *app, struct feed *feed, struct error *err)
{
	struct batch batch = { .options = app->options };
	int result = open_output(&batch, err), closed = 0;

	if (result) {
		feed->exit_status = EXIT_BAD_INPUT;
		return result;
	}
	result = run(&batch, feed, err);
	if (batch.output)
		closed = output_close(batch.output, result ? NULL : err);
	total_free(batch.total);
	run_notes_free(&batch.warned);
	return result ? result : closed;
}
