/* -r and --bench: each run is one total of the live feed. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "app/feed.h"
#include "app/gate.h"
#include "app/signals.h"
#include "base/alloc.h"
#include "base/text.h"
#include "model/total.h"
#include "sys/clock.h"

#define BAR_WIDTH 30

struct repeat {
	const struct options *options;
	struct feed *feed;
	struct comparison *comparison;
	char ***words; /* of each command */
	size_t count;
	uint64_t done, began_ns, shown_ns;
	struct arena arena;
};

/* Quotes and backslashes as in a shell. What would need a real one is refused. */
static int split_words(const char *text, struct arena *arena, char ***out, struct error *err)
{
	char **words = *out = arena_alloc(arena, strlen(text) + 1, sizeof(*words));
	char *end = arena_alloc(arena, 2, strlen(text) + 1), quote = 0;

	for (const char *c = text; *c; c++) {
		if (!quote && isspace((unsigned char)*c)) {
			if (*words) {
				end++;
				words++;
			}
			continue;
		}
		if (*words == NULL)
			*words = end;
		if (quote != '\'' && strchr(quote ? "$`" : "|&;<>()$`", *c))
			return error_set(err, EINVAL,
					 "--bench '%s': %c needs a shell, and none is started: "
					 "write --bench \"sh -c '...'\"",
					 text, *c);
		if (quote ? *c == quote : *c == '\'' || *c == '"')
			quote = (char)(quote ? 0 : *c);
		else if (*c == '\\' && c[1] && (!quote || (quote == '"' && strchr("\"\\$`", c[1]))))
			*end++ = *++c;
		else
			*end++ = *c;
	}
	if (quote || !**out)
		return error_set(err, EINVAL, "--bench '%s': %s", text,
				 quote ? "a quote is not closed" : "there is no command");
	return 0;
}

static int find_commands(struct repeat *repeat, struct error *err)
{
	const struct options *options = repeat->options;
	const char *name = NULL;
	int result = 0;

	repeat->count = options->command ? 1 : options->benches.count;
	repeat->words = arena_alloc(&repeat->arena, repeat->count, sizeof(*repeat->words));
	repeat->words[0] = options->command;
	for (char **word = options->command; word && *word; word++)
		name = name ? arena_printf(&repeat->arena, "%s %s", name, *word) : *word;
	for (size_t i = 0; !result && i < options->benches.count; i++)
		result = split_words(options->benches.items[i], &repeat->arena, &repeat->words[i],
				     err);
	repeat->comparison =
		comparison_new(name ? &name : options->benches.items, repeat->count, false);
	return result;
}

static void show_progress(struct repeat *repeat, bool finished)
{
	uint64_t all = (repeat->options->runs + repeat->options->warmup_runs) * repeat->count,
		 now_ns = clock_now_ns();
	char bar[BAR_WIDTH + 1] = "";

	if (finished && repeat->shown_ns)
		fputs("\r\033[K", stderr);
	if (finished || now_ns - repeat->shown_ns < 100 * NS_PER_MS || !isatty(STDERR_FILENO))
		return;
	repeat->shown_ns = now_ns;
	memset(bar, '#', BAR_WIDTH * repeat->done / all);
	fprintf(stderr, "\r[%-*s] %" PRIu64 " of %" PRIu64 " runs, %.0f s left\033[K\r", BAR_WIDTH,
		bar, repeat->done, all,
		(double)(now_ns - repeat->began_ns) / 1e9 * (double)(all - repeat->done) /
			(double)repeat->done);
}

static int run_once(struct repeat *repeat, size_t side, uint64_t round, struct error *err)
{
	struct feed *feed = repeat->feed;
	struct pane_request requests[PANE_KIND_COUNT];
	struct total *total =
		total_new(feed->setup, requests,
			  frame_requests_of_view(feed->setup, &(struct focus){ 0 }, requests));
	bool warming = round < repeat->options->warmup_runs;
	int event =
		live_launch(feed, repeat->words[side], round > repeat->options->warmup_runs, err);
	struct frame *frame;

	while (event >= 0 && event != FEED_END) {
		struct snapshot *snapshot = NULL;

		event = feed->ops->wait(feed, -1, &snapshot, err);
		if (snapshot)
			total_add(total, snapshot);
		snapshot_free(snapshot);
	}
	frame = total_frame(total);
	if (event >= 0 && (signals_last() || signals_ending()))
		event = error_set(err, EINTR, "interrupted; nothing is compared");
	else if (event >= 0 && (feed->exit_status || !frame))
		event = error_set(err, ECHILD, "'%s' %s in %s %" PRIu64 "; nothing is compared",
				  repeat->comparison->sides[side].name,
				  feed->exit_signal ? text_internf("was ended by signal %d (%s)",
								   feed->exit_signal,
								   strsignal(feed->exit_signal))
				  : feed->exit_status
					  ? text_internf("failed with status %d", feed->exit_status)
					  : "ended before counting was enabled",
				  warming ? "warm-up run" : "run",
				  round + 1 - (warming ? 0 : repeat->options->warmup_runs));
	else if (event >= 0 && !warming)
		comparison_add(repeat->comparison, side, frame);
	frame_free(frame);
	total_free(total);
	return MIN(event, 0);
}

/* Each round has its own order, so that no command always follows the same one. */
static int run_rounds(struct repeat *repeat, struct error *err)
{
	size_t *order = arena_alloc(&repeat->arena, repeat->count, sizeof(*order));
	uint64_t random = repeat->began_ns = clock_now_ns();
	int result = 0;

	for (uint64_t round = 0;
	     !result && round < repeat->options->warmup_runs + repeat->options->runs; round++) {
		for (size_t i = 0; i < repeat->count; i++) {
			size_t place = (random = hash_word(random, round)) % (i + 1);

			order[i] = order[place];
			order[place] = i;
		}
		for (size_t i = 0; !result && i < repeat->count; i++) {
			result = run_once(repeat, order[i], round, err);
			repeat->done++;
			show_progress(repeat, false);
		}
	}
	show_progress(repeat, true);
	return result;
}

int repeat_run(const struct options *options)
{
	struct repeat repeat = { .options = options };
	struct app app = { .options = options };
	int status = EXIT_BAD_INPUT;
	struct output *output = NULL;
	struct error err;
	int result = find_commands(&repeat, &err);

	result = result ? result : live_open(&app, options, &repeat.feed, &status, &err);
	result = result ? result : app_open_output(options, &output, &err);
	if (!result) {
		result = run_rounds(&repeat, &err);
		status = result == -EINTR ? 128 + MAX(signals_last(), signals_ending())
					  : EXIT_FAILURE;
	}
	if (!result) {
		comparison_finish(repeat.comparison);
		result = output_write_comparison(output, repeat.comparison, &err);
	}
	result = result ? (output_close(output, NULL), result) : output_close(output, &err);
	status = result && result != -EPIPE ? app_fail(&err, status)
					    : gates_judge_comparison(options, repeat.comparison);
	if (repeat.feed)
		repeat.feed->ops->close(repeat.feed, NULL);
	app_close(&app);
	comparison_free(repeat.comparison);
	arena_free(&repeat.arena);
	return status;
}
