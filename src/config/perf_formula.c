/* perf's formulas have the grammar of pmtop's, so only their names need translating. */
#include <ctype.h>
#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "config/draft.h"
#include "config/perf_import.h"
#include "config/perf_name.h"

struct translation {
	struct perf_import *import;
	const json_t *metric;
	const char *pmu; /* the metric's */
	bool of_threshold;
	FILE *out;
	struct error *why;
};

const char *perf_import_key(struct perf_import *import, const char *pmu, const char *name)
{
	char *key = arena_printf(&import->arena, "%s %s", pmu, name);

	for (char *c = key; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return key;
}

double perf_metric_scale(const json_t *entry, const char **unit)
{
	const char *text = perf_entry_text(entry, "ScaleUnit") ?: "";
	char *end;
	double scale = strtod(text, &end);

	*unit = end + strspn(end, " ");
	return end > text && scale > 0 && isfinite(scale) ? scale : 1;
}

static bool is_core_kind(const char *pmu)
{
	return text_starts_with(pmu, "cpu_");
}

const char *perf_metric_name(struct perf_import *import, const json_t *entry)
{
	const char *pmu = perf_entry_pmu(entry), *name = perf_entry_text(entry, "MetricName");

	return is_core_kind(pmu) && pmu != import->main_kind
		       ? arena_printf(&import->arena, "%s.%s", pmu, name)
		       : name;
}

/* On that PMU, or with NULL on the metric's kind of core and then on any. */
static const json_t *find_entry(const struct translation *translation, const json_t *table,
				const char *pmu, const char *name)
{
	struct perf_import *import = translation->import;
	const json_t *entry =
		json_object_get(table, perf_import_key(import, pmu ? pmu : translation->pmu, name));

	if (entry || (pmu && text_starts_with(pmu, "cpu")))
		return entry;
	entry = json_object_get(table, perf_import_key(import, "*", name));
	return entry && is_core_kind(perf_entry_pmu(entry)) && is_core_kind(translation->pmu)
		       ? NULL
		       : entry;
}

static int put_event(const struct translation *translation, const char *spelling, const char *spec)
{
	struct perf_import *import = translation->import;
	char name[PERF_NAME_SIZE];

	if (import->host->check_event(import->host->context, spec, true, NULL) ||
	    !draft_is_name(perf_name_of(spelling, name)))
		return error_set(translation->why, EINVAL, "pmtop cannot spell its event %s",
				 spelling);
	/* A metric may have taken the name. */
	if (profile_find_metric(import->base, name) ||
	    json_object_get(import->table_metrics, perf_import_key(import, "*", name)))
		snprintf(name + strlen(name), sizeof(name) - strlen(name), ":event");
	if (!json_object_get(import->events, name) && !profile_find_event(import->base, name))
		json_object_set_new(import->events, name, json_pack("{ss}", "event", spec));
	fprintf(translation->out, strchr(name, '-') || strchr(name, ':') ? "`%s`" : "%s", name);
	return 0;
}

/* NAME, NAME:k, NAME/terms/ or pmu/NAME,terms/k. */
static int translate_event(const struct translation *translation, char *word)
{
	struct arena *arena = &translation->import->arena;
	char *inner = strchr(word, '/'), *modifiers = strrchr(word, inner ? '/' : ':'), *pmu = NULL,
	     *name = word, *more = NULL, *terms;
	const char *own, *spec;
	const json_t *entry;

	if (modifiers && modifiers != inner)
		*modifiers++ = '\0';
	else
		modifiers = word + strlen(word);
	if (inner) {
		*inner++ = '\0';
		more = inner;
		if (!find_entry(translation, translation->import->table_events, NULL, word)) {
			pmu = word;
			name = strsep(&more, ",");
		}
	}
	entry = find_entry(translation, translation->import->table_events, pmu, name);
	if (strchr(modifiers, 'R') && entry && perf_entry_text(entry, "RetirementLatencyMean"))
		return fputs(perf_entry_text(entry, "RetirementLatencyMean"), translation->out) < 0;
	if (strchr(modifiers, 'R'))
		return error_set(
			translation->why, ENOTSUP,
			"it needs the retirement latency of %s, which is sampled and not counted",
			name);
	/* Which core is meant is said by the PMU; a later perf adds a term for it too. */
	more = more && *more && !text_starts_with(more, "cpu=") ? arena_printf(arena, ",%s", more)
								: arena_strdup(arena, "");
	terms = entry ? perf_entry_terms(entry) : NULL;
	if (!terms && !pmu && strpbrk(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ.") && !strchr(name, '-'))
		return error_set(translation->why, ENOENT,
				 "it uses %s, which the tables do not define", name);
	own = terms			       ? perf_entry_pmu(entry)
	      : pmu			       ? pmu
	      : is_core_kind(translation->pmu) ? translation->pmu
					       : NULL;
	name = terms ? arena_strdup(arena, perf_entry_text(entry, "EventName")) : name;
	/* perf's formulas take a count as it is read, without the scale that sysfs gives it. */
	spec = own ? arena_printf(arena, "%s/%s%s%s/%s", own, terms ? terms : name, more,
				  terms || text_starts_with(own, "cpu") ? "" : ",unscaled",
				  modifiers)
		   : arena_printf(arena, "%s%s%s", name, *modifiers ? ":" : "", modifiers);
	own = own && (is_core_kind(own) || !terms) ? own : "cpu";
	free(terms);
	return put_event(translation, arena_printf(arena, "%s/%s%s/%s", own, name, more, modifiers),
			 spec);
}

static int translate_name(const struct translation *translation, char *word)
{
	const json_t *metric =
		find_entry(translation, translation->import->table_metrics, NULL, word);
	const char *unit;

	if (metric && (metric != translation->metric || translation->of_threshold)) {
		double scale = perf_metric_scale(metric, &unit);

		fprintf(translation->out, scale == 1 ? "%s" : "(%s / %.15g)",
			perf_metric_name(translation->import, metric), scale);
		return 0;
	}
	if (strchr(word, '?'))
		return error_set(
			translation->why, ENOTSUP,
			"it is one metric for each chip or core, by the hypervisor's numbers");
	if (text_equal(word, "duration_time"))
		return fputs("seconds", translation->out) < 0;
	return translate_event(translation,
			       text_equal(word, "TSC")
				       ? arena_strdup(&translation->import->arena, "msr/tsc/")
				       : word);
}

static bool is_one_of(const char *word, const char *words)
{
	const char *found = strstr(words, word);

	while (found && (found[-1] != ' ' || found[strlen(word)] != ' '))
		found = strstr(found + 1, word);
	return found != NULL;
}

/* Drops the backslashes, and turns @ into /. */
static char *take_word(struct arena *arena, const char **text)
{
	char *word = arena_alloc(arena, strlen(*text) + 1, 1), *end = word;

	for (; isalnum((unsigned char)**text) || (**text && strchr("_.:@?=#", **text)) ||
	       (**text == '\\' && (*text)[1]);
	     ++*text) {
		*text += **text == '\\';
		*end++ = (char)(**text == '@' ? '/' : **text);
	}
	return word;
}

static int translate_next(const struct translation *translation, const char **text)
{
	const char *start = *text;
	char *word = take_word(&translation->import->arena, text), *end;

	if (!*word)
		return putc(*(*text)++, translation->out) < 0;
	strtod(start, &end);
	if ((isdigit((unsigned char)*start) || *start == '.') && end >= *text) {
		*text = end;
		return fprintf(translation->out, "%.*s", (int)(end - start), start) < 0;
	}
	if (*word == '#' || is_one_of(word, " if else min max d_ratio has_event source_count "))
		return fputs(word, translation->out) < 0;
	if (text_equal(word, "strcmp_cpuid_str") && **text == '(' && strchr(*text, ')')) {
		fprintf(translation->out, "%d",
			perf_midr_matches(translation->import->processor.midr,
					  (uint32_t)strtoull(*text + 1, NULL, 16)));
		*text = strchr(*text, ')') + 1;
		return 0;
	}
	if ((*text)[strspn(*text, " ")] == '(')
		return error_set(translation->why, ENOTSUP,
				 "it uses the function %s, which pmtop does not know", word);
	/* To pmtop a dash may be part of a name. */
	return translate_name(translation, word)
		       ?: **text == '-' ? putc(' ', translation->out) < 0
					: 0;
}

const char *perf_formula_translate(struct perf_import *import, const json_t *metric,
				   const char *key, struct error *why)
{
	struct translation translation = { import, metric, perf_entry_pmu(metric),
					   !text_equal(key, "MetricExpr"), .why = why };
	const char *text = perf_entry_text(metric, key), *unit, *kept = NULL;
	double scale = translation.of_threshold ? 1 : perf_metric_scale(metric, &unit);
	struct formula *parsed = NULL;
	char *result = NULL;
	size_t size;
	int failed = !text || !(translation.out = open_memstream(&result, &size));

	if (failed)
		return NULL;
	if (scale != 1)
		fprintf(translation.out, "%.15g * (", scale);
	while (*text && !failed)
		failed = translate_next(&translation, &text);
	fputs(scale != 1 ? ")" : "", translation.out);
	fclose(translation.out);
	if (!failed && formula_parse(result, NULL, &parsed, NULL, why))
		error_prefix(why, "its formula cannot be read");
	else if (!failed)
		kept = arena_strdup(&import->arena, result);
	formula_free(parsed);
	free(result);
	return kept;
}
