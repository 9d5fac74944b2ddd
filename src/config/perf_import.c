#include "config/perf_import.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "config/draft.h"
#include "config/emitter.h"

#define ABOUT_BYTES 150

/* The first sentence, which is what a line of a list has room for. */
static json_t *about_of(const json_t *entry)
{
	const char *text = perf_entry_text(entry, "BriefDescription") ?: perf_entry_text(entry, "PublicDescription") ?: "";
	const char *stop = strstr(text, ". ");
	char about[ABOUT_BYTES];

	while (stop && (stop - text < 20 || stop[-2] == '.'))
		stop = strstr(stop + 1, ". ");
	text_printable(text, about,
		       stop ? MIN(sizeof(about), (size_t)(stop - text) + 1) : sizeof(about));
	return json_string(about);
}

/* Under its PMU, and under "*" if it is the first of its name. */
static void file_entry(struct perf_import *import, json_t *table, json_t *entry, const char *name)
{
	const char *keys[] = { perf_import_key(import, perf_entry_pmu(entry), name),
			       perf_import_key(import, "*", name) };
	json_t *known = json_object_get(table, keys[0]);
	const char *groups = perf_entry_text(entry, "MetricGroup");

	/* `perf list -j` repeats a metric for each of its groups. */
	if (known && groups)
		json_object_set_new(
			known, "MetricGroup",
			json_sprintf("%s;%s", perf_entry_text(known, "MetricGroup") ?: "", groups));
	for (size_t i = 0; !known && i < ARRAY_SIZE(keys); i++)
		if (!json_object_get(table, keys[i]))
			json_object_set(table, keys[i], entry);
}

/* Older versions of `perf list` cut every value to 32 bits, and had no thresholds either. */
static bool may_be_cut(const json_t *entries)
{
	for (size_t i = 0; i < json_array_size(entries); i++)
		if (json_object_get(json_array_get(entries, i), "MetricThreshold"))
			return false;
	return true;
}

static size_t file_entries(struct perf_import *import, json_t *entries)
{
	bool cut = may_be_cut(entries);
	size_t left_out = 0;

	for (size_t i = 0; i < json_array_size(entries); i++) {
		json_t *entry = json_array_get(entries, i);
		const char *event = perf_entry_text(entry, "EventName"),
			   *metric = perf_entry_text(entry, "MetricName");

		if (cut && strstr(perf_entry_text(entry, "Encoding") ?: "", "offcore_rsp="))
			left_out++;
		else if (event)
			file_entry(import, import->table_events, entry, event);
		if (metric && perf_entry_text(entry, "MetricExpr") && draft_is_name(metric) &&
		    !formula_reserves(metric))
			file_entry(import, import->table_metrics, entry, metric);
		if (perf_entry_pmu(entry) == text_intern("cpu_core"))
			import->main_kind = perf_entry_pmu(entry);
	}
	return left_out;
}

static bool has_code(const struct profile_event *event, const char *spec)
{
	return event->spec[0] == 'r' && text_starts_with(spec, "cpu/event=") &&
	       strtoull(event->spec + 1, NULL, 16) ==
		       strtoull(spec + strlen("cpu/event="), NULL, 0);
}

/* What the shipped profile knows of companions and alternatives is not in the tables. */
static bool shipped_knows_more(const struct profile_event *shipped, const char *spec)
{
	return shipped && (shipped->companion || shipped->alternative_count || shipped->needs) &&
	       (shipped->spec[0] != 'r' || has_code(shipped, spec));
}

static const char *companion_of(const struct profile *base, const char *spec)
{
	for (const struct profile_event *event = base->events;
	     event < base->events + base->event_count; event++)
		if (event->companion && has_code(event, spec))
			return event->companion;
	return NULL;
}

/* Returns false if pmtop cannot spell it. */
static bool add_event(struct perf_import *import, const json_t *entry)
{
	const char *name = perf_entry_text(entry, "EventName"), *pmu = perf_entry_pmu(entry), *spec;
	json_t *known = json_object_get(import->events, name);
	bool of_kind = text_starts_with(pmu, "cpu_");
	char *terms = perf_entry_terms(entry);

	spec = terms ? arena_printf(&import->arena, "%s/%s/%s", pmu, terms, of_kind ? "|" : "")
		     : NULL;
	free(terms);
	if (!spec || !draft_is_name(name) || formula_reserves(name) ||
	    import->host->check_event(import->host->context, spec, true, NULL))
		return !spec && json_object_get(entry, "EventType");
	if (shipped_knows_more(profile_find_event(import->base, name), spec) ||
	    profile_find_metric(import->base, name) ||
	    json_object_get(import->table_metrics, perf_import_key(import, "*", name)))
		return true;
	if (known && of_kind)
		json_object_set_new(known, "event",
				    json_sprintf("%s%s", perf_entry_text(known, "event"), spec));
	else if (!known)
		json_object_set_new(import->events, name,
				    json_pack("{ss ss* so}", "event", spec, "companion",
					      companion_of(import->base, spec), "about",
					      about_of(entry)));
	return true;
}

static void place_in_tree(struct perf_import *import, const json_t *entry, json_t *metric)
{
	char *groups = arena_strdup(&import->arena, perf_entry_text(entry, "MetricGroup"));

	for (char *group; (group = strsep(&groups, ";"));) {
		const json_t *parent = NULL;

		if (!strcasecmp(group, "TopdownL1") || !strcasecmp(group, "PipelineL1"))
			json_object_set_new(metric, "root", json_string("true"));
		if (text_ends_with(group, "_group")) {
			group[strlen(group) - strlen("_group")] = '\0';
			parent = json_object_get(
				import->table_metrics,
				perf_import_key(import, perf_entry_pmu(entry), group));
		}
		if (parent && parent != entry)
			json_object_set_new(metric, "parent",
					    json_string(perf_metric_name(import, parent)));
	}
	/* Intel lists some plain figures, such as the slots, with level 1. */
	if (json_object_get(metric, "parent") ||
	    !strchr(perf_entry_text(entry, "ScaleUnit") ?: "", '%'))
		json_object_del(metric, "root");
}

/* The shipped profile's advice for the same node, else the event that perf suggests sampling. */
static json_t *advice_for(struct perf_import *import, const json_t *entry)
{
	static const char *const same[][2] = { { "frontend_bound", "frontend" },
					       { "backend_bound", "backend" },
					       { "bad_speculation", "bad_spec" },
					       { "branch_mispredicts", "mispredict" },
					       { "heavy_operations", "heavy_ops" },
					       { "light_operations", "light_ops" },
					       { "backend_bound_memory", "memory_bound" },
					       { "backend_bound_cpu", "core_bound" },
					       { "frontend_bound_latency", "fetch_latency" },
					       { "frontend_bound_bandwidth", "fetch_bandwidth" } };
	const char *name = perf_entry_text(entry, "MetricName"),
		   *sample = strstr(perf_entry_text(entry, "PublicDescription") ?: "",
				    "Sample with: ");
	const struct profile_metric *shipped;

	name += text_starts_with(name, "tma_") ? strlen("tma_") : 0;
	for (size_t i = 0; i < ARRAY_SIZE(same); i++)
		name = text_equal(name, same[i][0]) ? same[i][1] : name;
	shipped = profile_find_metric(import->base, arena_printf(&import->arena, "%s_pct", name));
	if (shipped && shipped->advice)
		return json_string(shipped->advice);
	if (!sample)
		return NULL;
	sample += strlen("Sample with: ");
	name = arena_printf(&import->arena, "%.*s", (int)strcspn(sample, "; "), sample);
	return json_sprintf("Find the code with: pmtop --pane line -e %.*s",
			    (int)(strlen(name) - text_ends_with(name, ".") -
				  (text_ends_with(name, "_PS")	  ? 3
				   : text_ends_with(name, "_PS.") ? 3
								  : 0)),
			    name);
}

/* Returns false if it is left without a formula. */
static bool add_metric(struct perf_import *import, const json_t *entry)
{
	const char *name = perf_metric_name(import, entry), *unit, *threshold;
	struct error why = { "" };
	const char *formula = perf_formula_translate(import, entry, "MetricExpr", &why);
	json_t *metric;

	if (json_object_get(import->metrics, name) ||
	    (!formula && profile_find_metric(import->base, name)))
		return formula != NULL;
	perf_metric_scale(entry, &unit);
	threshold = formula ? perf_formula_translate(import, entry, "MetricThreshold", NULL) : NULL;
	metric = json_pack("{ss ss so ss* so*}", formula ? "formula" : "unsupported",
			   formula ? formula : why.text, "unit", *unit == '%' ? "%" : unit, "about",
			   about_of(entry), "threshold", threshold, "advice",
			   advice_for(import, entry));
	place_in_tree(import, entry, metric);
	json_object_set_new(import->metrics, name, metric);
	if (profile_find_event(import->base, name))
		json_object_set_new(import->events, name, json_null());
	return formula != NULL;
}

static void write_match(struct emitter *out, const struct processor *processor)
{
	emitter_open_map(out, "match", true);
	if (processor->vendor[0]) {
		emitter_text(out, "vendor", processor->vendor);
		emitter_number(out, "family", processor->family);
		emitter_text(out, "models", text_internf("0x%x", processor->model));
	} else {
		emitter_text(out, processor->midr ? "midr" : "pvr",
			     text_internf("0x%" PRIx32, (processor->midr & ~MIDR_REVISION_BITS) |
								processor->pvr >> 16));
	}
	emitter_close_map(out);
}

static void write_members(struct emitter *out, const char *key, json_t *members, bool of_events)
{
	const char *name, *field;
	json_t *member, *value;

	if (!json_object_size(members))
		return;
	emitter_open_map(out, key, false);
	json_object_foreach(members, name, member) {
		if (json_is_null(member)) {
			emitter_null(out, name);
			continue;
		}
		emitter_open_map(out, name, of_events);
		json_object_foreach(member, field, value)
			emitter_text(out, field, json_string_value(value));
		/* Only the machine at hand can tell which PMUs and terms its kernel has. */
		emitter_text(out, "optional", of_events ? "true" : NULL);
		emitter_close_map(out);
	}
	emitter_close_map(out);
}

static int write_profile(const struct perf_import *import, const char *model, FILE *file,
			 struct error *err)
{
	char id[PERF_ID_SIZE];
	struct emitter out;

	emitter_start(&out, file);
	emitter_text(&out, "name", text_internf("perf-%s", model ? basename(model) : "list"));
	emitter_text(&out, "about",
		     text_internf("perf's events and metrics for %s",
				  perf_id_format(&import->processor, id)));
	emitter_text(&out, "extends", import->base->name);
	write_match(&out, &import->processor);
	write_members(&out, "events", import->events, true);
	write_members(&out, "metrics", import->metrics, false);
	return emitter_finish(&out) ? error_from_errno(err, "cannot write the profile") : 0;
}

static void convert(struct perf_import *import, json_t *entries, void (*warn)(const char *text))
{
	size_t cut = file_entries(import, entries), unspelt = 0, disabled = 0;
	const char *key;
	json_t *entry;

	json_object_foreach(import->table_events, key, entry)
		unspelt += *key != '*' && !add_event(import, entry);
	json_object_foreach(import->table_metrics, key, entry)
		disabled += *key != '*' && !add_metric(import, entry);
	if (cut)
		warn(text_internf(
			"%zu offcore events are left out: this perf cuts their values to 32 bits",
			cut));
	if (unspelt)
		warn(text_internf(
			"%zu events are left out: their entries have no code that pmtop can spell",
			unspelt));
	if (disabled)
		warn(text_internf("%zu metrics are marked unsupported, each with its reason",
				  disabled));
}

int config_import_perf(const struct config_host *host, const char *source, const char *id,
		       FILE *out, void (*warn)(const char *text), struct error *err)
{
	struct perf_import import = { host,	     *host->processor, NULL,	     json_object(),
				      json_object(), json_object(),    json_object() };
	struct config_host target = *host;
	struct profile *base = NULL;
	json_t *entries = NULL;
	char *model = NULL;
	int result = id ? perf_id_parse(id, &import.processor, err) : 0;

	target.processor = &import.processor;
	target.has_core_pmu = true;
	result = result ? result
			: perf_tables_read(source, &import.processor, &entries, &model, err);
	if (!result && (import.base = base = config_load_shipped_profile(&target)))
		convert(&import, entries, warn);
	if (!result &&
	    (!base || (!json_object_size(import.events) && !json_object_size(import.metrics))))
		result = error_set(err, ENOENT,
				   "%s has no event or metric from perf's tables: that perf may "
				   "not know this processor",
				   source);
	result = result || !base ? result : write_profile(&import, model, out, err);
	json_decref(import.table_events);
	json_decref(import.table_metrics);
	json_decref(import.events);
	json_decref(import.metrics);
	json_decref(entries);
	arena_free(&import.arena);
	profile_free(base);
	free(model);
	return result;
}
