#include "app/paste_counts.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "config/perf_name.h"

#define MAX_COPIES 16
#define MAX_TRIALS 4096
/* Counts of one group have the same coverage, to the printed digit or nearly. */
#define SAME_COVERAGE 0.005

/* The spellings of one event, the one that stands for them first. */
static const char *plain_name(const char *name)
{
	static const char *const same[][6] = {
		{ "cycles", "cpu-cycles", "cpu_cycles", "cpu_clk_unhalted.thread",
		  "ls_not_halted_cyc" },
		{ "instructions", "inst_retired", "inst_retired.any" },
		{ "branches", "branch-instructions" },
		{ "page-faults", "faults" },
		{ "context-switches", "cs" },
		{ "cpu-migrations", "migrations" },
		{ "slots", "topdown.slots" },
		{ "msr.tsc", "tsc" },
		{ "task-clock", "os.cpu_ns" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(same); i++)
		for (const char *const *spelling = same[i]; *spelling; spelling++)
			if (!strcasecmp(*spelling, name))
				return same[i][0];
	return name;
}

/* Parts "cpu_atom.NAME", or the shipped profiles' "E.NAME", and drops the mark of an import. */
static const char *split_kind(char *name, const char **kind)
{
	static const char *const kinds[][2] = { { "cpu_core.", "cpu_core" },
						{ "cpu_atom.", "cpu_atom" },
						{ "cpu_lowpower.", "cpu_lowpower" },
						{ "P.", "cpu_core" },
						{ "E.", "cpu_atom" } };

	if (text_ends_with(name, ":event"))
		name[strlen(name) - strlen(":event")] = '\0';
	*kind = "";
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (text_starts_with(name, kinds[i][0])) {
			*kind = kinds[i][1];
			return name + strlen(kinds[i][0]);
		}
	return name;
}

static void add_count(struct paste_counts *counts, size_t line, bool user_only)
{
	const struct perf_stat_count *printed = &counts->block->counts[line];
	struct paste_count count = { .line = line,
				     .coverage = printed->coverage,
				     .unsupported = printed->unsupported,
				     .user_only = user_only,
				     .has_unit = *printed->unit };
	char *name = perf_name_of(printed->event, arena_alloc(&counts->arena, PERF_NAME_SIZE, 1));
	size_t copy = 0;

	if (user_only)
		name[strlen(name) - strlen(":u")] = '\0';
	count.name = split_kind(name, &count.kind);
	count.number = printed->number * (text_equal(printed->unit, "msec") ? 1e6 : 1);
	/* A place's nth copy of an event joins the other places' nth. */
	for (size_t i = 0; printed->place && i < line; i++)
		copy += text_equal(counts->block->counts[i].place, printed->place) &&
			text_equal(counts->block->counts[i].event, printed->event);
	for (struct paste_count *sum = counts->items;
	     printed->place && sum < counts->items + counts->count; sum++)
		if (text_equal(counts->block->counts[sum->line].event, printed->event) && !copy--) {
			sum->number =
				isnan(sum->number)
					? count.number
					: sum->number + (isnan(count.number) ? 0 : count.number);
			sum->coverage = isnan(count.number) ? sum->coverage
							    : MIN(sum->coverage, count.coverage);
			return;
		}
	*ARRAY_PUSH(counts->items, counts->count) = count;
}

void paste_counts_load(struct paste_counts *counts, const struct perf_stat_block *block, int cpu)
{
	bool user_only = true;

	*counts = (struct paste_counts){ block };
	/* Without privilege perf puts :u on everything, and its formulas take those counts. */
	for (size_t i = 0; i < block->count_count; i++) {
		const char *event = block->counts[i].event;

		user_only &= !*event || text_ends_with(event, ":u") ||
			     text_ends_with(event, "/u") || strstr(event, "_time");
	}
	for (size_t i = 0; i < block->count_count; i++)
		if (block->counts[i].cpu == cpu && *block->counts[i].event)
			add_count(counts, i,
				  user_only && text_ends_with(block->counts[i].event, "u") &&
					  !text_ends_with(block->counts[i].event, "_time"));
}

void paste_counts_free(struct paste_counts *counts)
{
	free(counts->items);
	arena_free(&counts->arena);
}

struct copies {
	const struct paste_count *items[MAX_COPIES];
	size_t count;
	bool of_kinds; /* they are one event's parts on several kinds of core */
};

static void add_copies(const struct paste_counts *counts, const char *spelling,
		       const char *kind_of_name, bool loosely, bool raw, struct copies *copies)
{
	char text[PERF_NAME_SIZE];
	const char *kind, *name = split_kind(perf_name_of(spelling, text), &kind);

	kind = *kind ? kind : kind_of_name;
	for (const struct paste_count *count = counts->items;
	     count < counts->items + counts->count && copies->count < MAX_COPIES; count++) {
		if ((*kind && *count->kind && !text_equal(kind, count->kind)) ||
		    (text_equal(kind, "cpu_atom") && !*count->kind) || (raw && count->has_unit) ||
		    strcasecmp(loosely ? plain_name(name) : name,
			       loosely ? plain_name(count->name) : count->name))
			continue;
		copies->of_kinds |=
			!*kind && copies->count && !text_equal(copies->items[0]->kind, count->kind);
		copies->items[copies->count++] = count;
	}
}

static struct copies find_copies(const struct paste_counts *counts,
				 const struct profile_event *event)
{
	const char *spellings[] = { event->name, event->spec, event->needs }, *kind;
	bool unscaled = strstr(event->spec, ",unscaled/");
	struct copies copies = { 0 };
	char text[PERF_NAME_SIZE];

	split_kind(perf_name_of(event->name, text), &kind);
	for (size_t i = 0; !copies.count && i < 2 * ARRAY_SIZE(spellings); i++)
		if (spellings[i % 3])
			add_copies(counts, spellings[i % 3], kind, i >= 3, unscaled, &copies);
	return copies;
}

bool paste_counts_has(const struct paste_counts *counts, const struct profile_event *event)
{
	return find_copies(counts, event).count || text_equal(event->spec, "duration_time");
}

const struct perf_stat_metric *paste_counts_printed(const struct paste_counts *counts,
						    const char *metric)
{
	const struct perf_stat_block *block = counts->block;
	char text[PERF_NAME_SIZE];
	const char *kind, *name = split_kind(perf_name_of(metric, text), &kind);

	for (const struct perf_stat_metric *printed = block->metrics;
	     printed < block->metrics + block->metric_count; printed++)
		for (size_t i = 0; !strcasecmp(printed->name, name) && i < counts->count; i++)
			if (counts->items[i].line == printed->beside &&
			    (text_equal(counts->items[i].kind, kind) ||
			     (!*kind && text_equal(counts->items[i].kind, "cpu_core"))))
				return printed;
	return NULL;
}

/* Of equally near copies, one that follows is likelier: perf prints a metric at its group's head.
 */
static double distance(const struct paste_count *count, const struct paste_count *anchor)
{
	return isnan(count->number) * 1e9 + (count->coverage != anchor->coverage) * 1.25 +
	       fabs((double)count->line - (double)anchor->line - 0.1);
}

static int compare_distances(const void *first, const void *second, void *anchor)
{
	double by = distance(*(const struct paste_count *const *)first, anchor) -
		    distance(*(const struct paste_count *const *)second, anchor);

	return (by > 0) - (by < 0);
}

/* perf scales a task's count on each kind of core up to all of its time, so those must not be
 * added. */
static struct paste_count sum_kinds(const struct copies *copies, const char **reason)
{
	struct paste_count sum = *copies->items[0];
	double number = 0, coverage = 0, parts = 0;

	for (size_t i = 0; i < copies->count; i++) {
		const struct paste_count *part = copies->items[i];

		if (isnan(part->number) ||
		    (i && text_equal(part->kind, copies->items[i - 1]->kind)))
			continue;
		number += part->number * part->coverage;
		coverage += part->coverage;
		parts++;
	}
	if (parts > 1 && coverage < parts)
		*reason = "perf scaled each kind of core's count up to the whole time; they are "
			  "weighed by their coverage";
	sum.number = parts ? number / (*reason || parts == 1 ? coverage : 1) : NAN;
	sum.coverage = MIN(coverage, 1);
	return sum;
}

static struct reading reading_of(const struct copies *copies, size_t choice, uint64_t span_ns,
				 const char *reason)
{
	struct paste_count count;
	struct reading reading;

	if (!copies->count)
		return reading_missing(VALUE_UNSUPPORTED,
				       text_intern("perf stat did not print one of its events"));
	count = copies->of_kinds ? sum_kinds(copies, &reason) : *copies->items[choice];
	if (isnan(count.number) || count.number < 0 || count.number > 0x1p53)
		return reading_missing(count.unsupported ? VALUE_UNSUPPORTED : VALUE_NOT_COUNTED,
				       text_internf("perf stat printed <not %s>",
						    count.unsupported ? "supported" : "counted"));
	if (count.coverage < 2 * VALUE_MIN_COVERAGE) {
		reason = text_internf("perf stat scaled it up from under %.0f%% of the time",
				      200 * VALUE_MIN_COVERAGE);
		count.coverage = 1;
	}
	reading = reading_exact(0, span_ns ? span_ns : 1000000000);
	reading.running_ns = (uint64_t)((double)reading.enabled_ns * count.coverage);
	reading.count = (uint64_t)round(count.number / PASTE_SCALE *
					((double)reading.running_ns / (double)reading.enabled_ns));
	reading.state = reason ? VALUE_ESTIMATED : VALUE_EXACT;
	reading.reason = text_intern(reason ? reason : count.user_only ? "user mode only" : NULL);
	return reading;
}

static bool gives_printed(const struct paste_counts *counts, const struct query_column *column,
			  const struct copies *copies, const size_t *choices,
			  const struct perf_stat_metric *printed)
{
	struct value *operands = xcalloc(column->event_count, sizeof(*operands)), value;
	double seconds = counts->block->seconds;

	for (size_t i = 0; i < column->event_count; i++)
		operands[i] =
			value_exact(copies[i].count ? copies[i].items[choices[i]]->number : NAN);
	value = formula_evaluate(column->formula, operands,
				 (double[]){ seconds, seconds, seconds });
	free(operands);
	return value_has_number(&value) &&
	       fabs(value.number - printed->number) <= printed->precision;
}

/* Counts on like an odometer, and is back at the nearest copies when it returns false. */
static bool next_choices(const struct copies *copies, size_t *choices, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (++choices[i] < copies[i].count)
			return true;
		choices[i] = 0;
	}
	return false;
}

bool paste_counts_read(const struct paste_counts *counts, const struct query *query,
		       const struct query_column *column, uint64_t span_ns, struct reading *out)
{
	const struct perf_stat_metric *printed =
		column->part_count ? NULL : paste_counts_printed(counts, column->look->text);
	size_t count = column->event_count, *choices = xcalloc(count, sizeof(*choices)),
	       fewest = SIZE_MAX;
	struct copies *copies = xcalloc(count, sizeof(*copies));
	const struct paste_count *anchor = NULL;
	double least = 1, most = 0;
	bool gives = false;

	for (size_t i = 0; i < count; i++) {
		copies[i] = find_copies(counts, &query->events[column->events[i]].def);
		if (copies[i].count && copies[i].count < fewest) {
			fewest = copies[i].count;
			anchor = copies[i].items[0];
		}
	}
	for (size_t i = 0; printed && i < counts->count; i++)
		anchor = counts->items[i].line == printed->beside ? &counts->items[i] : anchor;
	for (size_t i = 0; i < count; i++)
		if (copies[i].count && !copies[i].of_kinds)
			qsort_r(copies[i].items, copies[i].count, sizeof(void *), compare_distances,
				(void *)anchor);
	for (int trials = 0; printed &&
			     !(gives = gives_printed(counts, column, copies, choices, printed)) &&
			     next_choices(copies, choices, count);)
		if (++trials == MAX_TRIALS && memset(choices, 0, count * sizeof(*choices)))
			break;
	for (size_t i = 0; i < count; i++) {
		double coverage = copies[i].count ? copies[i].items[choices[i]]->coverage : 1;

		least = MIN(least, coverage);
		most = coverage < 1 ? MAX(most, coverage) : most;
	}
	for (size_t i = 0; i < count; i++)
		out[i] = reading_of(
			&copies[i], choices[i], span_ns,
			most - least > SAME_COVERAGE
				? "its events were counted at different times, in separate groups"
				: NULL);
	free(copies);
	free(choices);
	return gives;
}
