/* The front end without a screen: each snapshot becomes one record. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "app/feed.h"
#include "app/gate.h"
#include "app/option_rules.h"
#include "app/signals.h"
#include "base/alloc.h"
#include "base/text.h"
#include "model/run_notes.h"
#include "model/total.h"
#include "output/output.h"

#define KEPT_HEAP_BYTES (32 << 20)

struct batch {
	const struct options *options;
	struct feed *feed;
	struct output *output; /* NULL if there is only a recording, or once it has failed */
	struct total *total, *by_program;
	unsigned total_serial;
	struct run_notes warned;
	uint64_t count;
	bool failed, skipping;
};

/* A failed output is reported at once, and ends nothing but itself. */
static void close_output(struct batch *batch, int result, struct error *err)
{
	int closed = output_close(batch->output, result ? NULL : err);

	result = result ? result : closed;
	batch->output = NULL;
	/* A reader that has seen enough is no failure, nor is a closed standard error. */
	if (result && result != -EPIPE && !(result == -EBADF && batch->options->output.to_stderr))
		batch->failed = app_fail(err, true);
}

static void write_frame(struct batch *batch, const struct frame *frame)
{
	struct error err;
	int result = batch->output ? output_write(batch->output, frame, &err) : 0;

	if (result)
		close_output(batch, result, &err);
}

static bool is_silent(const struct batch *batch)
{
	return batch->options->count && batch->count >= batch->options->count;
}

/* Only for a recording's sake are intervals left out. Else a stalled reader lengthens one. */
static bool must_skip(struct batch *batch)
{
	bool skips = batch->feed->recording && output_is_behind(batch->output);

	if (skips && !batch->skipping)
		batch->failed =
			app_fail(&(struct error){ "the output's reader has stalled: intervals go "
						  "only to the recording until it catches up" },
				 true);
	return batch->skipping = skips;
}

/* Sums of different columns cannot be added, so a recording's total covers its last view. */
static void add_to_total(struct batch *batch, const struct snapshot *snapshot,
			 const struct pane_request *requests, size_t count)
{
	const struct options *options = batch->options;
	const struct feed *feed = batch->feed;
	struct pane_request grouped[PANE_KIND_COUNT];

	if (batch->total && batch->total_serial != feed->setup_serial) {
		app_warn("the recording changes its view; the total starts again from there");
		total_free(batch->total);
		total_free(batch->by_program);
		batch->total = batch->by_program = NULL;
	}
	if (!batch->total && feed->of_command && text_equal(options->output.format, "text") &&
	    !options->threads && !options->group_by && !options->output.cmdline)
		batch->by_program =
			total_new(feed->setup, grouped,
				  frame_requests_of_view(
					  feed->setup, &(struct focus){ .group_by = GROUP_BY_COMM },
					  grouped));
	if (!batch->total)
		batch->total = total_new(feed->setup, requests, count);
	batch->total_serial = feed->setup_serial;
	total_add(batch->total, snapshot);
	if (batch->by_program)
		total_add(batch->by_program, snapshot);
}

static void take_interval(struct batch *batch, const struct snapshot *snapshot)
{
	const struct options *options = batch->options;
	const struct setup *setup = batch->feed->setup;
	struct focus focus = { .threads = options->threads, .group_by = options->group_by };
	struct pane_request requests[PANE_KIND_COUNT];
	size_t count = frame_requests_of_view(setup, &focus, requests);
	/* People need not read the same table twice. */
	bool only_total = options->total && batch->feed->last && !batch->count &&
			  !options->samples && text_equal(options->output.format, "text");
	struct frame *frame;

	if (options->total)
		add_to_total(batch, snapshot, requests, count);
	for (size_t i = 0;
	     batch->output && !output_shows_notes(batch->output) && i < snapshot->note_count; i++)
		if (run_notes_add(&batch->warned, &snapshot->notes[i]))
			app_warn(snapshot->notes[i].text);
	if (!batch->output || is_silent(batch) || only_total ||
	    !output_wants_intervals(batch->output) || must_skip(batch))
		return;
	if (options->samples) {
		requests[0] = (struct pane_request){ query_sampled_pane(setup->query),
						     row_kind_with(ROW_STREAM, 0), focus };
		count = 1;
	}
	if (!requests[0].columns)
		return;
	write_frame(batch, frame = frame_derive(setup, snapshot, requests, count));
	frame_free(frame);
}

static struct frame *finish_total(const struct batch *batch, struct total *total)
{
	if (total && batch->feed->incomplete)
		total_mark_incomplete(total, batch->feed->incomplete);
	return total ? total_frame(total) : NULL;
}

/* The stack formats have no place for a reason, and would be empty or hold the other kind. */
static const char *find_missing_stacks(const struct options *options, const struct frame *frame)
{
	const struct frame_pane *pane = frame ? frame_find_pane(frame, ROW_HAS_STACK) : NULL;
	bool any = false;

	if (!options->replay || !options_export_stacks(options))
		return NULL;
	for (size_t i = 0; pane && i < pane->row_count; i++)
		any |= pane->rows[i].key.stack != NULL;
	if (options->off_cpu && !(any && frame_pane_is_off_cpu(pane)))
		return "the recording has no off-CPU stacks: record with --off-cpu";
	return any ? NULL : "the recording has no stacks: record with -g";
}

static void write_total(struct batch *batch)
{
	struct frame *frame = finish_total(batch, batch->total);
	const struct frame_pane *tasks = frame ? frame_find_pane(frame, ROW_GROUPS) : NULL;
	struct frame *grouped =
		tasks && tasks->row_count > 1 ? finish_total(batch, batch->by_program) : NULL;
	int *status = &batch->feed->exit_status, judged;
	const char *missing = find_missing_stacks(batch->options, frame);
	struct error err;

	if (missing) {
		app_warn(missing);
		batch->failed = true;
	} else if (frame) {
		write_frame(batch, grouped ? grouped : frame);
	}
	if (batch->output && signals_ending() && !batch->options->count &&
	    !batch->feed->setup->replay)
		output_retract(batch->output);
	close_output(batch, 0, &err);
	judged = gates_judge_total(batch->options, frame);
	*status = *status ? *status : batch->failed ? EXIT_FAILURE : judged;
	frame_free(frame);
	frame_free(grouped);
}

/* With a command, -n ends the interval records, but the total waits for the command. */
static bool goes_on(const struct batch *batch)
{
	const struct options *options = batch->options;

	if (batch->feed->setup->replay && signals_ending())
		return false;
	return options->command || (!is_silent(batch) && (batch->output || batch->feed->recording ||
							  options->gates.count));
}

static int run(struct batch *batch, struct error *err)
{
	struct feed *feed = batch->feed;
	int event = feed->ops->start ? feed->ops->start(feed, err) : 0;

	if (!event && batch->output)
		output_begin(batch->output);
	while (event >= 0 && event != FEED_END && goes_on(batch)) {
		struct snapshot *snapshot = NULL;

		event = feed->ops->wait(feed, -1, &snapshot, err);
		if (feed->warning.text[0])
			app_warn(feed->warning.text);
		feed->warning.text[0] = '\0';
		if (event == FEED_SNAPSHOT)
			take_interval(batch, snapshot);
		batch->count += event == FEED_SNAPSHOT;
		snapshot_free(snapshot);
	}
	if (event >= 0)
		write_total(batch);
	return MIN(event, 0);
}

int batch_run(struct app *app, struct feed *feed, struct error *err)
{
	struct batch batch = { .options = app->options, .feed = feed };
	int result = app_open_output(app->options, &batch.output, err);

	if (result) {
		feed->exit_status = EXIT_BAD_INPUT;
		return result;
	}
	alloc_keep_freed(KEPT_HEAP_BYTES);
	result = run(&batch, err);
	output_close(batch.output, NULL);
	total_free(batch.total);
	total_free(batch.by_program);
	run_notes_free(&batch.warned);
	return result;
}
