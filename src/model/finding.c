#include "model/finding.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "model/evaluate.h"

/* The verdict whose cause is another task, and the metric that shows which task. */
#define CONTENDED_VERDICT "starved"
#define BUSY_METRIC "cpu_pct"

__attribute__((format(printf, 2, 3))) static void append(struct finding *finding,
							 const char *format, ...)
{
	size_t length = strlen(finding->text);
	va_list args;

	va_start(args, format);
	vsnprintf(finding->text + length, sizeof(finding->text) - length, format, args);
	va_end(args);
}

static int find_metric(const struct frame_pane *pane, const char *metric)
{
	for (size_t i = 0; i < pane->query->column_count; i++)
		if (text_equal(pane->query->columns[i].look->text, metric))
			return (int)i;
	return -1;
}

static void append_name(struct finding *finding, const struct frame_pane *pane,
			const struct frame_row *row)
{
	char id[ROW_ID_SIZE];

	row_key_id(pane->kind, &row->key, id);
	if (row_kind_is(pane->kind, ROW_OF_CPUS))
		append(finding, "%s%s", row->key.place ? row->key.place : "CPU ", id);
	else
		append(finding, "%s%.80s%s%s",
		       pane->group_by == GROUP_BY_PARENT ? "the children of " : "",
		       row_key_name(pane->kind, &row->key), *id ? " " : "", id);
}

static void append_value(struct finding *finding, const struct frame_pane *pane,
			 const struct frame_row *row, int column)
{
	const struct query_column *shown = &pane->query->columns[column];
	const struct value *value = &row->values[column];
	char number[VALUE_TEXT_SIZE];

	append(finding, " (%s %s%s)", shown->label, value_format(value, shown->unit, number),
	       value->state ? value_state_mark(value->state) : "");
}

static double number_in(const struct frame_row *row, int column)
{
	return column >= 0 && value_has_number(&row->values[column]) ? row->values[column].number
								     : 0;
}

static bool is_somebody(const struct frame_pane *pane, const struct frame_row *row)
{
	const char *name = row_key_name(pane->kind, &row->key);

	return !text_equal(name, ROW_IDLE) && !text_equal(name, ROW_UNATTRIBUTED);
}

/* Names the program of another name that takes most of the same CPUs, summed over its tasks. */
static void append_competitor(struct finding *finding)
{
	const struct frame_pane *pane = finding->pane;
	const char *victim = row_key_name(pane->kind, &finding->row->key);
	int busy = find_metric(pane, BUSY_METRIC);
	const struct frame_row *busiest = NULL;
	double sum = 0;

	for (const struct frame_row *row = pane->rows; row < pane->rows + pane->row_count; row++)
		if (is_somebody(pane, row) && row->cpu_bits & finding->row->cpu_bits &&
		    !text_equal(row_key_name(pane->kind, &row->key), victim) &&
		    number_in(row, busy) > (busiest ? number_in(busiest, busy) : 0))
			busiest = row;
	for (size_t i = 0; busiest && i < pane->row_count; i++)
		if (pane->rows[i].cpu_bits & finding->row->cpu_bits &&
		    text_equal(row_key_name(pane->kind, &pane->rows[i].key),
			       row_key_name(pane->kind, &busiest->key)))
			sum += number_in(&pane->rows[i], busy);
	if (sum >= 20)
		append(finding,
		       pane->group_by == GROUP_BY_PARENT ? "; those of %.80s take %.0f%% of a CPU"
							 : "; %.80s takes %.0f%% of a CPU",
		       row_key_name(pane->kind, &busiest->key), sum);
}

/* A rule ends with what sets it apart, so this is the last of its metrics that has a column. */
static int find_evidence(const struct frame_pane *pane, const struct profile_verdict *rule)
{
	int column = -1;

	for (size_t i = rule->condition_count; column < 0 && i-- > 0;)
		column = find_metric(pane, rule->conditions[i].metric);
	return column;
}

/* A task that hogs a CPU waits about as long as its victim does, but gets more time in return. */
static double severity(const struct finding *finding, const struct frame_row *row)
{
	double number = number_in(row, finding->column);

	if (!text_equal(row->verdict->label, CONTENDED_VERDICT) || number <= 0)
		return number;
	return number * number / (number + number_in(row, find_metric(finding->pane, BUSY_METRIC)));
}

static bool add_verdict(struct findings *findings, const struct frame_pane *pane,
			const struct profile_verdict *rule)
{
	struct finding finding = { pane, NULL,	      find_evidence(pane, rule),
				   0,	 rule->label, rule->about ? rule->about : "" };
	bool above = rule->condition_count && rule->conditions[rule->condition_count - 1].above;

	for (const struct frame_row *row = pane->rows; row < pane->rows + pane->row_count; row++) {
		if (row->verdict != rule || !is_somebody(pane, row))
			continue;
		finding.others += finding.row != NULL;
		if (!finding.row ||
		    (above && severity(&finding, row) > severity(&finding, finding.row)))
			finding.row = row;
	}
	if (!finding.row)
		return false;
	append_name(&finding, pane, finding.row);
	if (finding.column >= 0)
		append_value(&finding, pane, finding.row, finding.column);
	if (finding.others)
		append(&finding, " and %zu more", finding.others);
	if (row_kind_is(pane->kind, ROW_OF_CPUS))
		append(&finding, ", counting every user's tasks");
	else if (text_equal(rule->label, CONTENDED_VERDICT))
		append_competitor(&finding);
	findings->items[findings->count++] = finding;
	return true;
}

/* A machine can be short of something though no row has a verdict: all CPUs busy, say. */
static void add_shortage(struct findings *findings, const struct frame_pane *cpus)
{
	for (size_t i = 0; i < cpus->query->column_count; i++) {
		const struct query_column *column = &cpus->query->columns[i];
		const struct value *value = &cpus->total.values[i];
		bool low_is_bad = column->look->crit < column->look->warn;
		double limit = text_equal(column->look->text, BUSY_METRIC) ? column->look->warn
									   : column->look->crit;
		struct finding *finding = &findings->items[findings->count];

		/* Only shares: a sum over CPUs grows with the machine, and thresholds do not. */
		if (!value_has_number(value) || value->coverage < VERDICT_MIN_COVERAGE ||
		    strcmp(column->unit, "%") != 0 ||
		    !(low_is_bad ? value->number <= limit : value->number >= limit))
			continue;
		*finding = (struct finding){
			cpus, &cpus->total, (int)i, 0, low_is_bad ? "low" : "high", column->about
		};
		append(finding, "over all CPUs");
		append_value(finding, cpus, &cpus->total, (int)i);
		findings->count++;
		return;
	}
}

/* A task is named rather than its cgroup, and either rather than the CPU that it ran on. */
static int preference(const struct frame_pane *pane)
{
	return row_kind_is(pane->kind, ROW_OF_CPUS) ? 2 : row_kind_is(pane->kind, ROW_MACHINE_WIDE);
}

/* The profile's first rule after `last` that some pane has; rules are one array. */
static const struct profile_verdict *next_rule(const struct frame_pane *const *panes, size_t count,
					       const struct profile_verdict *last)
{
	const struct profile_verdict *next = NULL;

	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < panes[i]->query->verdict_count; j++) {
			const struct profile_verdict *rule = panes[i]->query->verdicts[j].rule;

			if ((!last || rule > last) && (!next || rule < next))
				next = rule;
		}
	return next;
}

void findings_collect(const struct frame_pane *const *panes, size_t pane_count,
		      struct findings *out)
{
	const struct profile_verdict *rule = NULL;

	out->count = 0;
	out->checked = false;
	while (out->count < FINDINGS_MAX && (rule = next_rule(panes, pane_count, rule))) {
		bool added = false;

		for (int rank = 0; rank <= 2; rank++)
			for (size_t i = 0; !added && i < pane_count; i++)
				added = preference(panes[i]) == rank &&
					add_verdict(out, panes[i], rule);
	}
	for (size_t i = 0; i < pane_count; i++) {
		out->checked |= panes[i]->verdicts_checked > 0;
		if (row_kind_is(panes[i]->kind, ROW_OF_CPUS) && out->count < FINDINGS_MAX)
			add_shortage(out, panes[i]);
	}
}
