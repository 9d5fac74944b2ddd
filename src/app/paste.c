/* Makes a recording of what perf stat printed, with one group of counters for each column. */
#include "app/paste.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "app/columns.h"
#include "app/configure.h"
#include "app/paste_counts.h"
#include "app/signals.h"
#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "config/perf_name.h"
#include "model/expansion.h"
#include "record/layout.h"
#include "record/writer.h"
#include "sys/clock.h"

#define MAX_COUNTS_AT_ONCE 65536
#define MAX_OWN_COLUMNS 256

struct paste {
	struct app app;
	struct perf_stat stat;
	struct paste_counts fullest; /* the block with the most counts */
	struct setup setup;
	const struct query_column **columns; /* one for each group of the plan */
	const char *assumed;		     /* a note, or NULL */
};

/*
 * Adds the metrics that can be worked out to `pane`, if given. Returns how well the counts fit:
 * perf has the events of each metric that it printed, and few others.
 */
static size_t offer_metrics(struct paste *paste, struct view_pane *pane)
{
	const struct profile *profile = paste->setup.profile;
	struct expander *expander = expander_new(profile, NULL);
	size_t printed_count = 0, use_count = 0, explained_count = 0;
	struct hash_index explained = { 0 };

	for (const struct profile_metric *metric = profile->metrics;
	     metric < profile->metrics + profile->metric_count; metric++) {
		struct view_column column =
			view_column_default(COLUMN_METRIC, metric->name, metric->name);
		bool printed = paste_counts_printed(&paste->fullest, metric->name), whole;
		struct expansion *expansion;

		if (expansion_of_column(expander, NULL, &column, &expansion, NULL) ||
		    text_starts_with(metric->name, "PAPI_"))
			continue;
		whole = !expansion->unsupported && expansion->event_count;
		for (size_t i = 0; whole && i < expansion->event_count; i++)
			whole = paste_counts_has(&paste->fullest, &expansion->events[i].def);
		for (size_t i = 0; whole && printed && i < expansion->event_count; i++)
			explained_count += hash_index_add(
				&explained, hash_text(1, expansion->events[i].def.name));
		printed_count += whole && printed;
		use_count += whole * expansion->event_count;
		if (pane && (whole || printed) && pane->column_count < MAX_OWN_COLUMNS)
			view_add_column(paste->setup.view, pane, &column);
	}
	expander_free(expander);
	hash_index_free(&explained);
	return (printed_count + explained_count) << 24 | use_count;
}

/* perf counts persistent memory's events for a metric only on a machine that has some. */
static void infer_persistent_memory(struct paste *paste)
{
	bool any = false;

	for (size_t i = 0; i < paste->fullest.count; i++)
		any |= strcasestr(paste->fullest.items[i].name, "_pmm") != NULL;
	if (isnan(profile_get_constant(paste->setup.profile, "has_pmem")))
		profile_set_constant(paste->setup.profile, "has_pmem", any);
}

/* No format says whether SMT was on, or whole cores were counted. The events that perf chose do. */
static void infer_constants(struct paste *paste)
{
	struct profile *profile = paste->setup.profile;
	double smt_on = profile_get_constant(profile, "smt_on");
	double core_wide = profile_get_constant(profile, "core_wide");
	size_t scores[4] = { 0 }, best = (smt_on > 0) | (core_wide > 0) << 1;

	for (size_t i = 0; i < ARRAY_SIZE(scores); i++) {
		/* What the profile states is not inferred. */
		if (((i ^ best) & 1 && !isnan(smt_on)) || ((i ^ best) & 2 && !isnan(core_wide)))
			continue;
		profile_set_constant(profile, "smt_on", i & 1);
		profile_set_constant(profile, "core_wide", i >> 1);
		scores[i] = offer_metrics(paste, NULL);
		best = scores[i] > scores[best] ? i : best;
	}
	profile_set_constant(profile, "smt_on", best & 1);
	profile_set_constant(profile, "core_wide", best >> 1);
	if (isnan(smt_on) && scores[best] != scores[best ^ 1])
		paste->assumed =
			best & 1
				? "perf stat does not say whether SMT was on; by its events, it was"
				: "perf stat does not say whether SMT was on; by its events, it "
				  "was not";
}

static void make_own_view(struct paste *paste)
{
	struct view *view = paste->setup.view = view_new();
	struct view_pane *pane = view_add_pane(view, row_kind_with(ROW_OF_CPUS, 0));

	view->name = "perf-stat";
	view->about = "What perf stat printed, and the metrics that follow from it";
	for (size_t i = 0; i < paste->fullest.count && pane->column_count < MAX_OWN_COLUMNS / 2;
	     i++) {
		const struct paste_count *count = &paste->fullest.items[i];
		const char *event = paste->fullest.block->counts[count->line].event;
		char *name = xasprintf("%s%s%s", count->kind, *count->kind ? "." : "", count->name);
		struct view_column column = view_column_default(COLUMN_EVENT, event, name);

		column.unit = text_equal(paste->fullest.block->counts[count->line].unit, "msec")
				      ? "ns"
				      : paste->fullest.block->counts[count->line].unit;
		if (!view_find_column(pane, event) &&
		    !profile_find_metric(paste->setup.profile, event))
			view_add_column(view, pane, &column);
		free(name);
	}
	offer_metrics(paste, pane);
}

static int compare_columns(const void *first, const void *second)
{
	const struct query_column *a = *(const void *const *)first,
				  *b = *(const void *const *)second;

	return a->event_count != b->event_count
		       ? (a->event_count > b->event_count) - (a->event_count < b->event_count)
		       : (a > b) - (a < b);
}

/* A column takes the first group with all of its events, so with the smallest first that is its
 * own. */
static void make_plan(struct paste *paste)
{
	const struct query *query = paste->setup.query;
	struct plan *plan = paste->setup.plan = plan_new();
	size_t count = 0;

	for (const struct query_pane *pane = query->panes; pane < query->panes + query->pane_count;
	     pane++)
		for (size_t i = 0; i < pane->column_count; i++)
			if (pane->columns[i].event_count)
				*ARRAY_PUSH(paste->columns, count) = &pane->columns[i];
	if (count)
		qsort(paste->columns, count, sizeof(void *), compare_columns);
	for (size_t i = 0; i < query->event_count; i++)
		*ARRAY_PUSH(plan->events, plan->event_count) =
			(struct plan_event){ query->events[i].def.name, query->events[i].def.spec,
					     query->events[i].group,
					     arena_alloc(&plan->arena, count, sizeof(size_t)) };
	for (size_t i = 0; i < count; i++) {
		*ARRAY_PUSH(plan->groups, plan->group_count) =
			(struct plan_group){ "perf", PMU_SOFTWARE, plan->counter_count,
					     paste->columns[i]->event_count, true };
		for (size_t j = 0; j < paste->columns[i]->event_count; j++) {
			struct plan_event *event = &plan->events[paste->columns[i]->events[j]];

			event->counters[event->counter_count++] = plan->counter_count;
			*ARRAY_PUSH(plan->counters, plan->counter_count) = (struct plan_counter){
				event->name,
				"perf",
				"perf",
				PMU_SOFTWARE,
				.group = i,
				.scale = PASTE_SCALE,
				.unit = text_ends_with(event->spec, "-clock") ? "ns" : ""
			};
		}
	}
	/* Those that only a verdict uses. */
	for (size_t i = plan->event_count; i-- > 0;)
		if (!plan->events[i].counter_count)
			plan->events[i] = plan->events[--plan->event_count];
}

static void add_row(const struct paste *paste, const struct perf_stat_block *block, int cpu,
		    struct snapshot *snapshot)
{
	const struct plan *plan = paste->setup.plan;
	struct row_key key = row_key_blank();
	struct paste_counts counts;
	struct snapshot_row *row;

	key.cpu = cpu;
	paste_counts_load(&counts, block, cpu);
	row = counts.count ? snapshot_add_row(snapshot, row_kind_with(ROW_OF_CPUS, 0), &key,
					      snapshot->interval_ns)
			   : NULL;
	for (size_t i = 0; row && i < plan->group_count; i++) {
		const struct query_column *column = paste->columns[i];
		const struct perf_stat_metric *printed =
			paste_counts_printed(&counts, column->look->text);
		struct reading *readings = &row->readings[plan->groups[i].first_counter];
		bool differs = !paste_counts_read(&counts, paste->setup.query, column,
						  snapshot->interval_ns, readings) &&
			       printed && !isnan(printed->number) && !column->part_count;

		for (size_t j = 0; j < column->event_count; j++)
			differs &= readings[j].state <= VALUE_ESTIMATED;
		if (differs && cpu < 0)
			snapshot_add_note(snapshot, -1,
					  "perf printed %g for %s: its tables may be of another "
					  "version than the profile's, or a line may be missing",
					  printed->number, column->look->name);
	}
	paste_counts_free(&counts);
}

static int write_block(const struct paste *paste, const struct perf_stat_block *block,
		       int64_t *time_ns, struct record_writer *writer, struct error *err)
{
	struct snapshot *snapshot = snapshot_new(paste->setup.plan->counter_count);
	struct cpuset cpus = { 0 };
	bool hides = false;
	int result;

	snapshot->interval_ns = (uint64_t)(fmin(fmax(block->seconds, 0), 1e9) * 1e9);
	snapshot->time_ns = *time_ns =
		MIN(*time_ns + (int64_t)snapshot->interval_ns, INT64_MAX / 2);
	for (size_t i = 0; i < block->count_count; i++) {
		hides |= !*block->counts[i].event;
		if (block->counts[i].cpu >= 0 && block->counts[i].cpu < CPUSET_MAX)
			cpuset_add(&cpus, block->counts[i].cpu);
	}
	add_row(paste, block, -1, snapshot);
	cpuset_for_each(cpu, &cpus)
		add_row(paste, block, cpu, snapshot);
	if (!block->seconds)
		snapshot_add_note(
			snapshot, -1,
			"perf stat's output gives no elapsed time, so there are no rates");
	if (hides)
		snapshot_add_note(snapshot, -1,
				  "perf stat printed top-down shares without their counts; it "
				  "shows those with -M TopdownL1");
	if (paste->assumed)
		snapshot_add_note(snapshot, -1, "%s", paste->assumed);
	result = record_write_snapshot(writer, snapshot, err);
	snapshot_free(snapshot);
	return result;
}

static int make_setup(struct paste *paste, struct options *options, struct error *err)
{
	const struct perf_stat_block *fullest = paste->stat.blocks;
	struct setup *setup = &paste->setup;
	int result = config_load_profile(paste->app.config,
					 options->profile ? options->profile : "generic",
					 &setup->profile, err);

	for (const struct perf_stat_block *block = fullest;
	     block < paste->stat.blocks + paste->stat.block_count; block++)
		fullest = block->count_count > fullest->count_count ? block : fullest;
	if (!result && fullest->count_count > MAX_COUNTS_AT_ONCE)
		result = error_set(err, E2BIG, "more than %d counts in one interval",
				   MAX_COUNTS_AT_ONCE);
	if (result)
		return result;
	/* Nothing is programmed, so no event is another machine's. */
	setup->profile->foreign = NULL;
	for (size_t i = 0; i < setup->profile->event_count; i++)
		setup->profile->events[i].foreign = NULL;
	paste_counts_load(&paste->fullest, fullest, fullest->counts[0].cpu);
	infer_persistent_memory(paste);
	infer_constants(paste);
	if (options->view)
		result = configure_load_view(&paste->app, options->view, setup->profile,
					     &setup->view, err);
	else
		make_own_view(paste);
	options->panes[0] = row_kind_with(ROW_OF_CPUS, 0);
	options->pane_count = 1;
	result = result ? result
			: configure_apply_options(&paste->app, setup->profile, setup->view, err);
	result = result ? result
			: query_build(setup->profile, setup->view, NULL, &setup->query, err);
	if (!result)
		make_plan(paste);
	return result;
}

static int convert(struct paste *paste, struct options *options, int fd, struct error *err)
{
	struct record_writer *writer = record_writer_of_descriptor(fd);
	struct machine machine = { .host = "perf stat" };
	int64_t time_ns = 0;
	int result;

	options->pasted = true;
	app_open(&paste->app, options, paste->setup.machine = &machine);
	result = make_setup(paste, options, err) ?: record_write_setup(writer, &paste->setup, err);
	for (size_t i = 0; !result && i < paste->stat.block_count; i++)
		if (paste->stat.blocks[i].count_count)
			result = write_block(paste, &paste->stat.blocks[i], &time_ns, writer, err);
	record_writer_close(writer, NULL);
	/* The recording has all of that now. */
	options->profile = options->view = NULL;
	options->column_count = 0;
	paste_counts_free(&paste->fullest);
	plan_free(paste->setup.plan);
	query_free(paste->setup.query);
	view_free(paste->setup.view);
	profile_free(paste->setup.profile);
	free(paste->columns);
	app_close(&paste->app);
	return result;
}

/* Waits for a pipe. Returns the size, or -errno. */
static ssize_t read_some(int fd, struct wire_buffer *text, size_t size)
{
	struct pollfd fds[] = { { fd, POLLIN }, { signals_fd(), POLLIN } };
	ssize_t got;

	while (poll(fds, ARRAY_SIZE(fds), -1) <= 0 || !fds[0].revents) {
		signals_drain();
		if (signals_ending())
			return -EINTR;
	}
	got = read(fd, wire_reserve(text, size + 1), size);
	text->size += (size_t)MAX(got, 0);
	text->data[text->size] = '\0';
	return got < 0 ? -errno : got;
}

/* PowerShell and Notepad save text so. perf's output is ASCII, apart from spaces in numbers. */
static void narrow_utf16(struct wire_buffer *text)
{
	bool big = text->data[0] == 0xfe;
	size_t size = 0;

	if (text->size < 2 || text->data[big] != 0xff || text->data[!big] != 0xfe)
		return;
	for (size_t i = 2; i + 1 < text->size; i += 2)
		text->data[size++] = text->data[i + !big] || text->data[i + big] > 127
					     ? ' '
					     : text->data[i + big];
	text->data[text->size = size] = '\0';
}

int paste_open_reader(struct options *options, int *fd, struct record_reader **out,
		      struct error *err)
{
	struct wire_buffer text = { 0 };
	struct paste paste = { 0 };
	ssize_t got = read_some(*fd, &text, 1);
	int result, memory;

	if (got == 0 || (got > 0 && text.data[0] == (uint8_t)RECORD_MAGIC[0])) {
		*out = record_reader_after(*fd, text.data, text.size);
		free(text.data);
		return 0;
	}
	while (got > 0 && text.size <= PERF_STAT_MAX_BYTES &&
	       (text.data[0] >= 0xfe || !memchr(text.data + text.size - got, 0, (size_t)got)))
		got = read_some(*fd, &text, 65536);
	if (got >= 0)
		narrow_utf16(&text);
	if (got < 0)
		result = error_set(err, (int)-got, "%s",
				   got == -EINTR ? "interrupted before the recording began"
						 : strerror((int)-got));
	else if (got > 0 ||
		 (result = perf_stat_parse((char *)text.data, &paste.stat, err)) == -ENOENT)
		result = error_set(err, EINVAL, "not a pmtop recording, and %s",
				   text.size > PERF_STAT_MAX_BYTES
					   ? "too long for perf stat's output"
					   : "no counts as perf stat prints them");
	if (!result && (memory = memfd_create("perf stat", MFD_CLOEXEC)) < 0)
		result = error_from_errno(err, "cannot convert it");
	if (!result) {
		result = convert(&paste, options, memory, err);
		if (*fd != STDIN_FILENO)
			close(*fd);
		lseek(*fd = memory, 0, SEEK_SET);
		*out = result ? NULL : record_reader_new(memory);
	}
	perf_stat_free(&paste.stat);
	free(text.data);
	return result;
}
