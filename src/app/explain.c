/* --explain: the groups that would be opened, and the formulas over them. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/configure.h"
#include "app/report.h"
#include "app/request.h"
#include "base/alloc.h"
#include "collect/sampler.h"
#include "collect/task/table.h"
#include "pmu/encoding.h"

static json_t *hex(uint64_t number)
{
	return json_sprintf("0x%" PRIx64, number);
}

static json_t *describe_flags(const struct encoding *encoding)
{
	/* In the order of enum encoding_flag. */
	static const char *const names[] = { "exclude_user", "exclude_kernel", "exclude_hv",
					     "exclude_idle", "exclude_host",   "exclude_guest",
					     "pinned",	     "exclusive" };
	json_t *flags = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (encoding->flags & 1U << i)
			json_array_append_new(flags, json_string(names[i]));
	return flags;
}

/* The names of the events that a counter serves; none for a mere companion. */
static json_t *served_events(const struct plan *plan, size_t counter)
{
	json_t *names = json_array();

	for (const struct plan_event *event = plan->events;
	     event < plan->events + plan->event_count; event++)
		for (size_t i = 0; i < event->counter_count; i++)
			if (event->counters[i] == counter)
				json_array_append_new(names, fields_json_string(event->name));
	return names;
}

static json_t *describe_counter(const struct plan *plan, size_t index)
{
	static const char *const words[] = { "config", "config1", "config2", "config3" };
	const struct plan_counter *counter = &plan->counters[index];
	const struct encoding *encoding = &counter->encoding;
	json_t *event = json_pack(
		"{so so}", "name", fields_json_string(counter->name), "type",
		encoding->type == ENCODING_NO_TYPE ? json_null() : json_integer(encoding->type));

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (i == 0 || encoding->config[i])
			json_object_set_new(event, words[i], hex(encoding->config[i]));
	json_object_set_new(event, "flags", describe_flags(encoding));
	if (encoding->precise)
		json_object_set_new(event, "precise", json_integer(encoding->precise));
	if (counter->scale != 1)
		json_object_set_new(event, "scale", json_real(counter->scale));
	if (counter->unit[0])
		json_object_set_new(event, "unit", fields_json_string(counter->unit));
	json_object_set_new(event, "serves", served_events(plan, index));
	if (counter->reason)
		json_object_set_new(event, counter->state ? "refused" : "note",
				    fields_json_string(counter->reason));
	return event;
}

static json_t *describe_group(const struct plan *plan, const struct plan_group *group)
{
	json_t *events = json_array();
	char *cpus = group->everywhere ? NULL : cpuset_format(&group->cpus);
	json_t *object = json_pack("{so ss* sb so}", "pmu", fields_json_string(group->pmu), "cpus",
				   cpus, "rotates", group->rotates, "events", events);

	for (size_t i = 0; i < group->counter_count; i++)
		json_array_append_new(events, describe_counter(plan, group->first_counter + i));
	free(cpus);
	return object;
}

static void describe_plan(const struct plan *plan, json_t *report)
{
	for (const struct plan_group *group = plan->groups;
	     group < plan->groups + plan->group_count; group++) {
		const struct plan_counter *first = &plan->counters[group->first_counter];

		if (group->class == PMU_BUILTIN)
			json_array_append_new(json_object_get(report, "builtins"),
					      json_string(builtins[first->builtin].name));
		else if (first->encoding.type == ENCODING_NO_TYPE && !first->encoding.config[0])
			json_array_append_new(json_object_get(report, "unresolved"),
					      json_pack("{so so}", "name",
							fields_json_string(first->name), "refused",
							fields_json_string(first->reason)));
		else
			json_array_append_new(json_object_get(report, "groups"),
					      describe_group(plan, group));
	}
}

static bool is_in_profile(void *profile, const char *name)
{
	return profile_find_metric(profile, name) || profile_find_event(profile, name);
}

/* Adds a formula and the profile's metrics that it uses, so that the report can be evaluated. */
static void describe_formula(struct profile *profile, const char *name, const char *text,
			     const char *unit, const char *about, json_t *metrics)
{
	const struct formula_names names = { is_in_profile, profile };
	struct formula *formula;

	if (json_object_get(metrics, name))
		return;
	json_object_set_new(metrics, name,
			    json_pack("{so so so}", "formula", fields_json_string(text), "unit",
				      fields_json_string(unit ? unit : ""), "about",
				      fields_json_string(about ? about : "")));
	if (formula_parse(text, &names, &formula, NULL, NULL))
		return;
	for (size_t i = 0; i < formula->operand_count; i++) {
		const struct profile_metric *used =
			profile_find_metric(profile, formula->operands[i].name);

		if (used && used->formula)
			describe_formula(profile, used->name, used->formula, used->unit,
					 used->about, metrics);
	}
	formula_free(formula);
}

static void describe_columns(const struct setup *setup, const struct query_pane *pane,
			     json_t *report)
{
	for (const struct query_column *column = pane->columns;
	     column < pane->columns + pane->column_count; column++) {
		if (!column->formula)
			json_object_set_new(json_object_get(report, "unsupported"),
					    column->look->name,
					    fields_json_string(column->unsupported));
		else if (column->look->source != COLUMN_EVENT)
			describe_formula(setup->profile, column->look->name, column->text,
					 column->unit, column->about,
					 json_object_get(report, "metrics"));
	}
}

static json_t *describe_setup(const struct setup *setup)
{
	json_t *report = json_pack("{so so* s[] s{} s[] s[] s{}}", "profile",
				   fields_json_string(setup->profile->name), "foreign",
				   fields_json_string(setup->profile->foreign), "groups", "metrics",
				   "builtins", "unresolved", "unsupported");

	describe_plan(setup->plan, report);
	for (size_t i = 0; i < setup->query->pane_count; i++)
		describe_columns(setup, &setup->query->panes[i], report);
	return report;
}

static void print_event(const json_t *event)
{
	static const char *const keys[] = { "type",    "config",  "config1", "config2",
					    "config3", "precise", "unit" };
	const json_t *flags = json_object_get(event, "flags");
	const json_t *served = json_object_get(event, "serves");

	printf("  %-28s", report_text(event, "name"));
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (*report_text(event, keys[i]))
			printf(" %s=%s", keys[i], report_text(event, keys[i]));
	if (json_object_get(event, "scale"))
		printf(" scale=%g", json_real_value(json_object_get(event, "scale")));
	for (size_t i = 0; i < json_array_size(flags); i++)
		printf(" %s", json_string_value(json_array_get(flags, i)));
	if (json_array_size(served) > 1)
		printf(" (shared by %zu events)", json_array_size(served));
	puts(json_array_size(served) ? "" : " (companion)");
	if (json_object_get(event, "refused"))
		printf("      %s\n", report_text(event, "refused"));
	if (json_object_get(event, "note"))
		printf("      %s\n", report_text(event, "note"));
}

static bool is_refused(const json_t *group)
{
	return json_object_get(json_array_get(json_object_get(group, "events"), 0), "refused");
}

static void print_group(const json_t *group, size_t number)
{
	const json_t *events = json_object_get(group, "events");

	printf("\nGroup %zu, on %s", number, report_text(group, "pmu"));
	if (json_object_get(group, "cpus"))
		printf(", CPUs %s", report_text(group, "cpus"));
	puts(json_is_true(json_object_get(group, "rotates")) ? ", taking turns:" : ":");
	for (size_t i = 0; i < json_array_size(events); i++)
		print_event(json_array_get(events, i));
}

static void print_groups(const json_t *report)
{
	const json_t *groups = json_object_get(report, "groups");
	const json_t *unresolved = json_object_get(report, "unresolved");
	size_t opened = 0;

	for (size_t i = 0; i < json_array_size(groups); i++)
		if (!is_refused(json_array_get(groups, i)))
			print_group(json_array_get(groups, i), ++opened);
	if (opened < json_array_size(groups) + json_array_size(unresolved))
		puts("\nLeft out:");
	for (size_t i = 0; i < json_array_size(groups); i++)
		if (is_refused(json_array_get(groups, i)))
			print_event(json_array_get(
				json_object_get(json_array_get(groups, i), "events"), 0));
	for (size_t i = 0; i < json_array_size(unresolved); i++)
		printf("  %s\n      %s\n", report_text(json_array_get(unresolved, i), "name"),
		       report_text(json_array_get(unresolved, i), "refused"));
}

/* A table of an object's members: each one's text, or its formula. */
static void print_members(const char *heading, json_t *object)
{
	json_t *rows = json_array(), *value;
	const char *name;

	json_object_foreach(object, name, value)
		json_array_append_new(rows, json_pack("{ss sO}", "name", name, "text",
						      json_is_object(value)
							      ? json_object_get(value, "formula")
							      : value));
	if (json_array_size(rows))
		printf("\n%s:\n", heading);
	report_table(rows, "  ", (const char *const[]){ "name", "text", NULL });
	json_decref(rows);
}

static void print_explanation(const json_t *report)
{
	const json_t *supplied = json_object_get(report, "builtins");

	printf("Profile %s\n", report_text(report, "profile"));
	if (json_object_get(report, "foreign"))
		printf("  %s\n", report_text(report, "foreign"));
	print_groups(report);
	if (json_array_size(supplied))
		puts("\nMeasured by pmtop itself:");
	for (size_t i = 0; i < json_array_size(supplied); i++)
		printf("  %s\n", json_string_value(json_array_get(supplied, i)));
	if (json_object_get(report, "sampling"))
		printf("\nSampling:\n%s", json_string_value(json_object_get(report, "sampling")));
	print_members("Metrics", json_object_get(report, "metrics"));
	print_members("Unsupported metrics", json_object_get(report, "unsupported"));
}

static struct view *view_of_every_metric(const struct profile *profile)
{
	struct view *view = view_new();
	struct view_pane *pane = view_add_pane(view, row_kind_with(ROW_OF_CPUS, 0));

	view->name = "all";
	for (size_t i = 0; i < profile->metric_count; i++) {
		const char *name = profile->metrics[i].name;
		struct view_column column = view_column_default(COLUMN_METRIC, name, name);

		view_add_column(view, pane, &column);
	}
	return view;
}

static void describe_sampling(struct app *app, const struct setup *setup, json_t *report)
{
	struct collect_request request = request_of_setup(app, setup);
	struct scope scope = app->options->scope;
	char *text;

	if (!request.sampling.columns)
		return;
	scope.tasks = task_table_new(&scope);
	text = sampler_describe(setup, &scope, &request.sampling);
	json_object_set_new(report, "sampling", fields_json_string(text));
	task_table_free(scope.tasks);
	free(text);
}

int explain_run(struct app *app)
{
	const struct options *options = app->options;
	struct profile *profile = NULL;
	struct setup *setup = NULL;
	struct view *view = NULL;
	struct error err;
	json_t *report;
	int rc;

	if (options->view || options->column_count || options->pane_count) {
		rc = configure_from_options(app, &profile, &view, &err);
	} else {
		rc = config_load_profile(app->config, options->profile, &profile, &err);
		view = rc ? NULL : view_of_every_metric(profile);
	}
	if (rc)
		return app_fail(&err, EXIT_BAD_INPUT);
	rc = configure_make_setup(app, profile, view, NULL, &setup, &err);
	view_free(view);
	profile_free(profile);
	if (rc)
		return app_fail(&err, EXIT_BAD_INPUT);
	report = describe_setup(setup);
	describe_sampling(app, setup, report);
	setup_free(setup);
	return report_finish(report, options->json ? NULL : print_explanation);
}
