#include "app/request.h"

#include "app/command.h"

static int first_event(const struct query_pane *pane)
{
	for (size_t i = 0; pane && i < pane->column_count; i++)
		if (pane->columns[i].look->source == COLUMN_EVENT)
			return (int)pane->columns[i].events[0];
	return -1;
}

struct collect_request request_of_setup(const struct app *app, const struct setup *setup)
{
	const struct options *options = app->options;
	const struct query_pane *sampled = query_sampled_pane(setup->query);
	struct collect_request request = {
		.threads = options->threads,
		.few_threads = !options->threads,
		.cmdlines = options->output.cmdline,
		.repeated = options->action == ACTION_REPEAT,
		.command_stays_alone = options->command && options->action != ACTION_REPEAT &&
				       command_stays_alone(options->command[0]),
		.sampling = {
			.columns = sampled,
			.leader = first_event(sampled),
			.frequency_hz = options->frequency_hz,
			.period = options->period,
			.keep_samples = options->samples,
			.off_cpu = options->off_cpu,
		},
	};

	for (size_t i = 0; i < setup->query->pane_count; i++) {
		const struct query_pane *pane = &setup->query->panes[i];

		request.kinds |= 1U << pane->kind;
		request.idle_tasks |= query_column_is_memory(setup->query, pane, pane->sort);
	}
	request.sampling.stacks = request.kinds & row_kind_mask(ROW_HAS_STACK);
	request.sampling.lines = request.kinds & row_kind_mask(ROW_HAS_LINE);
	return request;
}
