/* --list */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/app.h"
#include "app/columns.h"
#include "app/report.h"
#include "base/alloc.h"
#include "base/nearest.h"
#include "pmu/pmu.h"

struct listing {
	struct app *app;
	json_t *rows;
	struct error err;
};

/* Keeps the row if any of its texts has the search word. */
static void offer_row(struct listing *listing, json_t *row)
{
	const char *search = listing->app->options->search, *key;
	bool found = !search;
	json_t *value;

	json_object_foreach(row, key, value)
		found = found ||
			(json_is_string(value) && strcasestr(json_string_value(value), search));
	if (found)
		json_array_append(listing->rows, row);
	json_decref(row);
}

static void offer_event(void *listing, const char *spec, const char *pmu, const char *about)
{
	offer_row(listing, json_pack("{so so so}", "name", fields_json_string(spec), "source",
				     fields_json_string(pmu), "about", fields_json_string(about)));
}

static int load_profile(struct listing *listing, struct profile **profile)
{
	return config_load_profile(listing->app->config, listing->app->options->profile, profile,
				   &listing->err);
}

static int list_events(struct listing *listing)
{
	struct profile *profile;
	int rc = load_profile(listing, &profile);

	if (rc)
		return rc;
	for (size_t i = 0; i < profile->event_count; i++) {
		const struct profile_event *event = &profile->events[i];

		offer_row(listing,
			  json_pack("{so ss so so}", "name", fields_json_string(event->name),
				    "source", "profile", "spec", fields_json_string(event->spec),
				    "about",
				    fields_json_string(event->about ? event->about : event->spec)));
	}
	profile_free(profile);
	pmus_list_events(listing->app->pmus, offer_event, listing);
	return 0;
}

static int list_metrics(struct listing *listing)
{
	struct profile *profile;
	int rc = load_profile(listing, &profile);

	if (rc)
		return rc;
	for (size_t i = 0; i < profile->metric_count; i++) {
		const struct profile_metric *metric = &profile->metrics[i];

		offer_row(
			listing,
			json_pack("{so so so so* so* so* so* so*}", "name",
				  fields_json_string(metric->name), "unit",
				  fields_json_string(metric->unit ? metric->unit : ""), "about",
				  fields_json_string(metric->about ? metric->about : ""), "formula",
				  fields_json_string(metric->formula), "unsupported",
				  fields_json_string(metric->formula ? NULL : metric->unsupported),
				  "not_here",
				  fields_json_string(metric->formula ? columns_why_not(listing->app,
										       profile,
										       metric->name)
								     : NULL),
				  "parent", fields_json_string(metric->parent), "threshold",
				  fields_json_string(metric->threshold)));
	}
	profile_free(profile);
	return 0;
}

static json_t *entry_row(const struct config_entry *entry)
{
	return json_pack("{so so so}", "name", fields_json_string(entry->name), "origin",
			 fields_json_string(entry->origin), "about",
			 fields_json_string(entry->about ? entry->about : ""));
}

static int list_profiles(struct listing *listing)
{
	const struct config_entry *entries;
	size_t count = config_list_profiles(listing->app->config, &entries);

	for (size_t i = 0; i < count; i++) {
		json_t *row = entry_row(&entries[i]);

		json_object_set_new(row, "fits", json_boolean(entries[i].fits));
		offer_row(listing, row);
	}
	return 0;
}

static int list_views(struct listing *listing)
{
	const struct config_entry *entries;
	size_t count = config_list_views(listing->app->config, &entries);

	struct profile *profile;
	int rc = load_profile(listing, &profile);

	for (size_t i = 0; !rc && i < count; i++) {
		char *reach = columns_describe_reach(listing->app, profile, entries[i].name);
		json_t *row = entry_row(&entries[i]);

		if (*reach)
			json_object_set_new(row, "note",
					    json_stringn(reach + 1, strlen(reach) - 3));
		offer_row(listing, row);
		free(reach);
	}
	if (!rc)
		profile_free(profile);
	return rc;
}

static int list_pmus(struct listing *listing)
{
	struct pmus *pmus = listing->app->pmus;

	pmus_load(pmus);
	for (struct pmu *pmu = pmus->all; pmu < pmus->all + pmus->count; pmu++) {
		struct cpuset cpus;
		char *cpu_list;

		if (!pmu->listed)
			continue;
		pmu_read_cpus(pmu, &cpus);
		cpu_list = cpuset_format(&cpus);
		offer_row(listing,
			  json_pack("{so so sI ss ss sI}", "name", fields_json_string(pmu->name),
				    "family", fields_json_string(pmu->family), "type",
				    (json_int_t)pmu->type, "class", pmu_class_name(pmu->class),
				    "cpus", cpu_list, "events",
				    (json_int_t)pmu_aliases(pmu)->count));
		free(cpu_list);
	}
	return 0;
}

/* A table cell for what JSON says with a flag or a reason. */
static void add_notes(json_t *rows)
{
	for (size_t i = 0; i < json_array_size(rows); i++) {
		json_t *row = json_array_get(rows, i);

		if (json_object_get(row, "unsupported"))
			json_object_set_new(row, "note", json_string("unsupported"));
		else if (json_object_get(row, "not_here"))
			json_object_set_new(row, "note", json_string("not here"));
		else if (json_is_true(json_object_get(row, "fits")))
			json_object_set_new(row, "note", json_string("fits this machine"));
	}
}

static const struct subject {
	const char *name;
	int (*collect)(struct listing *listing);
	const char *columns[6];
} subjects[] = {
	{ "events", list_events, { "name", "source", "about" } },
	{ "metrics", list_metrics, { "name", "unit", "note", "about" } },
	{ "profiles", list_profiles, { "name", "origin", "note", "about" } },
	{ "views", list_views, { "name", "origin", "about", "note" } },
	{ "pmus", list_pmus, { "name", "class", "type", "cpus", "events" } },
};

static void print_listing(const json_t *report)
{
	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++) {
		json_t *rows = json_object_get(report, subjects[i].name);

		if (!json_array_size(rows))
			continue;
		add_notes(rows);
		if (subjects[i].collect == list_pmus)
			json_array_insert_new(rows, 0,
					      json_pack("{ss ss ss ss ss}", "name", "PMU", "class",
							"CLASS", "type", "TYPE", "cpus", "CPUS",
							"events", "EVENTS"));
		report_table(rows, "", subjects[i].columns);
	}
}

static int run_subject(struct app *app, const struct subject *subject)
{
	struct listing listing = { .app = app, .rows = json_array() };
	json_t *report = json_pack("{so}", subject->name, listing.rows);

	if (subject->collect(&listing)) {
		json_decref(report);
		return app_fail(&listing.err, EXIT_BAD_INPUT);
	}
	if (!json_array_size(listing.rows) && app->options->search && !app->options->json) {
		error_format(&listing.err, "no %s match '%s'", subject->name, app->options->search);
		app_warn(listing.err.text);
	}
	return report_finish(report, app->options->json ? NULL : print_listing);
}

int list_run(struct app *app)
{
	struct nearest nearest = { .typo = app->options->subject };
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++) {
		if (strcmp(subjects[i].name, app->options->subject) == 0)
			return run_subject(app, &subjects[i]);
		nearest_offer(&nearest, subjects[i].name);
	}
	error_format(&err, "--list '%s': expected events, metrics, profiles, views or pmus%s",
		     app->options->subject, nearest_hint(&nearest));
	return app_fail(&err, EXIT_BAD_INPUT);
}
