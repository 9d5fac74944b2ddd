/* --diff: the totals of two recordings, matched by name. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "app/feed.h"
#include "app/gate.h"
#include "app/signals.h"
#include "base/alloc.h"
#include "base/text.h"
#include "model/total.h"
#include "output/fields.h"

struct side {
	struct options options;
	struct app app;
	struct feed *feed;
	struct frame *total;
};

static void add_note(struct comparison *comparison, size_t side, const char *text)
{
	*ARRAY_PUSH(comparison->notes, comparison->note_count) =
		arena_printf(&comparison->arena, "%s: %s", comparison->sides[side].name, text);
}

/* The view's panes, and from the same rows whichever of the three tables it lacks. */
static size_t choose_requests(const struct side *side,
			      struct pane_request requests[PANE_KIND_COUNT])
{
	struct focus focus = { .group_by = side->options.group_by ? side->options.group_by
								  : GROUP_BY_COMM };
	size_t count = frame_requests_of_view(side->feed->setup, &focus, requests);
	const struct query *query = side->feed->setup->query;
	enum pane_kind functions = row_kind_with(ROW_SAMPLED, ROW_HAS_STACK | ROW_HAS_LINE);

	if (query_sampled_pane(query) && !query_find_pane(query, functions))
		requests[count++] =
			(struct pane_request){ query_sampled_pane(query), functions, focus };
	return count;
}

static int sum_side(struct comparison *comparison, size_t index, struct side *side,
		    struct error *err)
{
	struct pane_request requests[PANE_KIND_COUNT];
	struct feed *feed = side->feed;
	struct total *total = NULL;
	unsigned serial = 0;
	size_t count = 0;
	int event = 0;

	while (event >= 0 && event != FEED_END) {
		struct snapshot *snapshot = NULL;
		struct frame *frame;

		event = signals_ending() ? error_set(err, EINTR, "interrupted")
					 : feed->ops->wait(feed, -1, &snapshot, err);
		if (snapshot && total && serial != feed->setup_serial)
			event = error_set(
				err, EINVAL,
				"%s changes its view: choose a part of it with --from and --to",
				side->options.replay);
		if (event == FEED_SNAPSHOT) {
			serial = feed->setup_serial;
			count = total ? count : choose_requests(side, requests);
			total = total ? total : total_new(feed->setup, requests, count);
			total_add(total, snapshot);
			comparison_add(
				comparison, index,
				frame = frame_derive(feed->setup, snapshot, requests, count));
			frame_free(frame);
		}
		snapshot_free(snapshot);
	}
	if (event >= 0 && total && feed->incomplete) {
		total_mark_incomplete(total, feed->incomplete);
		add_note(comparison, index, feed->incomplete);
	}
	if (event >= 0 && !(side->total = total ? total_frame(total) : NULL))
		event = error_set(err, EINVAL, "%s has no interval", side->options.replay);
	total_free(total);
	return MIN(event, 0);
}

/* The column that --sort names, or the first of -e and -M, if its rows add up. Else time. */
static int find_weight(const struct side *side, const struct frame_pane *pane)
{
	int column = side->options.sort ? pane->query->sort : side->options.column_count ? 0 : -1;

	return column >= 0 && comparison_column_accumulates(side->total, pane, (size_t)column)
		       ? column
		       : FLAME_BY_SECONDS;
}

static void add_pane(struct comparison *comparison, size_t index, const struct side *side,
		     const struct frame_pane *pane, int table)
{
	struct flame_options options = { find_weight(side, pane), .as_baseline = !index,
					 .factor = comparison->per_second
							   ? 1 / side->total->interval_s
							   : 1,
					 .without_command = true };
	const struct query_column *column =
		options.weight >= 0 ? &pane->query->columns[options.weight] : NULL;

	comparison->measure =
		arena_strdup(&comparison->arena, column			       ? column->look->name
						 : frame_pane_is_off_cpu(pane) ? "time waited"
									       : "CPU time");
	comparison->measure_unit = arena_strdup(
		&comparison->arena, column ? setup_column_unit(side->total->setup, column) : "s");
	for (const struct frame_row *row = pane->rows; row < pane->rows + pane->row_count; row++) {
		double amount = flame_weight(row, options.weight) * options.factor;
		char *folded = table == COMPARED_STACKS ? fields_folded_stack(&row->key) : NULL;
		const char *name = folded ? folded : row_key_name(pane->kind, &row->key);

		if (amount && !text_equal(name, ROW_IDLE))
			comparison_add_amount(comparison, table, index, name, amount);
		free(folded);
	}
	if (table != COMPARED_STACKS)
		return;
	comparison->flame = comparison->flame ? comparison->flame : flame_new();
	flame_add(comparison->flame, pane, &options);
}

static const struct frame_pane *find_pane(const struct side *side, int table)
{
	const enum pane_kind kinds[] = { row_kind_with(ROW_GROUPS, 0),
					 row_kind_with(ROW_SAMPLED, ROW_HAS_STACK | ROW_HAS_LINE),
					 row_kind_with(ROW_HAS_STACK, 0) };

	for (size_t i = 0; i < side->total->pane_count; i++)
		if (side->total->panes[i].kind == kinds[table])
			return &side->total->panes[i];
	return NULL;
}

static void add_tables(struct comparison *comparison, const struct side sides[2])
{
	comparison->measure = "CPU time";
	comparison->measure_unit = "s";
	for (int table = 0; table < COMPARED_TABLE_COUNT; table++) {
		const struct frame_pane *panes[] = { find_pane(&sides[0], table),
						     find_pane(&sides[1], table) };
		bool both = panes[0] && panes[1];

		if (both && panes[0]->row_count && panes[1]->row_count &&
		    frame_pane_is_off_cpu(panes[0]) != frame_pane_is_off_cpu(panes[1]))
			add_note(comparison, frame_pane_is_off_cpu(panes[1]),
				 text_internf("its %s are of waiting, and the other's of running",
					      comparison->tables[table].name));
		else if (!both && (panes[0] || panes[1]))
			add_note(comparison, !panes[1],
				 text_internf("it has no %s to compare",
					      comparison->tables[table].name));
		else
			for (size_t i = 0; both && i < 2; i++)
				add_pane(comparison, i, &sides[i], panes[i], table);
	}
}

static int compare(struct comparison *comparison, struct side sides[2], int *status,
		   struct error *err)
{
	int result = 0;

	for (size_t i = 0; i < 2; i++) {
		struct feed *feed = NULL;

		sides[i].options.replay = sides[i].options.diff[i];
		result = replay_open(&sides[i].app, &sides[i].options, &feed, status, err);
		sides[i].feed = feed;
		if (result)
			return result;
	}
	/* A command's run is one piece of work, however long it took. Other runs have rates. */
	comparison->per_second = !(sides[0].feed->of_command && sides[1].feed->of_command);
	for (size_t i = 0; !result && i < 2; i++)
		result = sum_side(comparison, i, &sides[i], err);
	if (result)
		return result;
	for (size_t i = 0; i < 2; i++)
		comparison_set_total(comparison, i, sides[i].total);
	add_tables(comparison, sides);
	comparison_finish(comparison);
	*status = EXIT_FAILURE;
	return 0;
}

int diff_run(const struct options *options)
{
	struct comparison *comparison = comparison_new(options->diff, 2, true);
	struct side sides[2] = { { *options }, { *options } };
	int status = EXIT_BAD_INPUT;
	struct output *output = NULL;
	struct error err;
	int result = app_open_output(options, &output, &err);

	result = result ? result : compare(comparison, sides, &status, &err);
	if (!result && !options->batch && comparison->flame)
		diff_screen_run(comparison);
	if (!result)
		result = output_write_comparison(output, comparison, &err);
	result = result ? (output_close(output, NULL), result) : output_close(output, &err);
	status = result && result != -EPIPE ? app_fail(&err, status)
					    : gates_judge_comparison(options, comparison);
	for (size_t i = 0; i < 2; i++) {
		frame_free(sides[i].total);
		if (sides[i].feed && sides[i].feed->ops->close(sides[i].feed, &err))
			status = app_fail(&err, EXIT_FAILURE);
		app_close(&sides[i].app);
	}
	comparison_free(comparison);
	return status;
}
