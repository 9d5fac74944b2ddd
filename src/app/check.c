/* --check */
#include <stdio.h>

#include "app/app.h"
#include "app/report.h"

static json_t *describe_view(const struct view *view)
{
	return json_pack("{ss so sI}", "kind", "view", "name", fields_json_string(view->name),
			 "panes", (json_int_t)view->pane_count);
}

static json_t *describe_profile(const struct profile *profile)
{
	return json_pack(
		"{ss so sI sI so*}", "kind", "profile", "name", fields_json_string(profile->name),
		"events", (json_int_t)profile->event_count, "metrics",
		(json_int_t)profile->metric_count, "foreign", fields_json_string(profile->foreign));
}

static void print_summary(const json_t *report)
{
	const json_t *panes = json_object_get(report, "panes");

	printf("%s %s, with ", report_text(report, "kind"), report_text(report, "name"));
	if (panes)
		printf("%s pane%s", report_text(report, "panes"),
		       json_integer_value(panes) == 1 ? "" : "s");
	else
		printf("%s events and %s metrics", report_text(report, "events"),
		       report_text(report, "metrics"));
	puts(json_object_get(report, "foreign")
		     ? "; for another processor, so its events were checked for syntax only"
		     : "");
}

int check_run(struct app *app)
{
	const struct options *options = app->options;
	struct profile *chosen = NULL, *profile = NULL;
	struct view *view = NULL;
	struct error err;
	json_t *report;
	int rc = config_load_profile(app->config, options->profile, &chosen, &err);

	if (!rc)
		rc = config_load_either(app->config, options->subject, chosen, &profile, &view,
					&err);
	profile_free(chosen);
	if (rc)
		return app_fail(&err, EXIT_BAD_INPUT);
	report = view ? describe_view(view) : describe_profile(profile);
	view_free(view);
	profile_free(profile);
	return report_finish(report, options->json ? NULL : print_summary);
}
