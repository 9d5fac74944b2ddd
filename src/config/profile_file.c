#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/nearest.h"
#include "base/text.h"
#include "config/draft.h"
#include "config/match.h"
#include "model/builtin.h"

#define MAX_NAME_LENGTH 200
#define MAX_LIST_LENGTH 16 /* of an event's alternatives, and of a verdict's conditions */

/* One file of the chain, while it is read. */
struct pass {
	struct draft *draft;
	bool built_in;
	const char *foreign;
	const char *lacking; /* the reason behind `unsupported: true` */
};

bool draft_is_name(const char *name)
{
	if ((!isalpha((unsigned char)*name) && *name != '_') || strlen(name) > MAX_NAME_LENGTH)
		return false;
	for (; *name; name++)
		if ((unsigned char)*name > 127 ||
		    (!isalnum((unsigned char)*name) && !strchr("_.:-", *name)))
			return false;
	return true;
}

static int define(const struct pass *pass, const struct node *key, bool is_metric,
		  struct definition **out)
{
	const struct profile *profile = pass->draft->profile;
	struct definition *definition = draft_find(pass->draft, key->text);
	struct error *err = pass->draft->err;

	if (!draft_is_name(key->text))
		return node_fail(key, err,
				 "'%.100s' is no name: use an ASCII letter, then up to %d letters, "
				 "digits and _.:-",
				 key->text, MAX_NAME_LENGTH - 1);
	if (formula_reserves(key->text) || (builtin_find(key->text) && strchr(key->text, '.')))
		return node_fail(key, err, "the name '%s' is reserved", key->text);
	if (definition && definition->is_metric != is_metric)
		return node_fail(key, err, "'%s' names both an event and a metric", key->text);
	if (!definition && is_metric && profile->metric_count == PROFILE_MAX_METRICS)
		return node_fail(key, err, "past the limit of %d metrics", PROFILE_MAX_METRICS);
	if (!definition && !is_metric && profile->event_count == PROFILE_MAX_EVENTS)
		return node_fail(key, err, "past the limit of %d events", PROFILE_MAX_EVENTS);
	*out = definition ?: draft_add(pass->draft, key->text, is_metric);
	return 0;
}

static int read_spec(const struct pass *pass, const struct node *node, bool optional,
		     const char **spec)
{
	const struct config_host *host = pass->draft->host;
	struct error cause;

	if (node->kind != NODE_TEXT)
		return node_fail(node, pass->draft->err, "expected one event, spelled as for -e");
	*spec = node->text;
	if (!pass->built_in && builtin_find(*spec) == BUILTIN_NONE &&
	    host->check_event(host->context, *spec, optional || pass->foreign, &cause))
		return node_fail(node, pass->draft->err, "%s", cause.text);
	return 0;
}

static int read_event(const struct pass *pass, const struct node_item *item)
{
	struct profile *profile = pass->draft->profile;
	struct profile_event event = { .name = item->key->text, .foreign = pass->foreign };
	const struct node *spec = NULL, *alternatives = NULL, *companion = NULL;
	bool optional = false;
	const struct field fields[] = {
		{ "event", .any = &spec },
		{ "alternatives", .any = &alternatives },
		{ "companion", .any = &companion },
		{ "optional", .flag = &optional },
		{ "needs", .text = &event.needs },
		{ "about", .text = &event.about },
		{ 0 },
	};
	struct error *err = pass->draft->err;
	struct definition *definition;
	int status = define(pass, item->key, false, &definition);

	if (item->value->kind != NODE_MAP)
		spec = item->value;
	else if (!status)
		status = node_read_fields(item->value, "an event", fields, err);
	if (status)
		return status;
	if (!spec)
		return node_fail(item->key, err, "'%s' needs 'event:', its spelling", event.name);
	event.alternative_count = node_count(alternatives);
	if (alternatives && event.alternative_count > MAX_LIST_LENGTH)
		return node_fail(alternatives, err, "past the limit of %d alternatives",
				 MAX_LIST_LENGTH);
	event.alternatives =
		arena_alloc(&profile->arena, event.alternative_count, sizeof(*event.alternatives));
	status = read_spec(pass, spec, optional, &event.spec);
	for (size_t i = 0; i < event.alternative_count && !status; i++)
		status =
			read_spec(pass, node_at(alternatives, i), optional, &event.alternatives[i]);
	if (companion && !status)
		status = read_spec(pass, companion, optional, &event.companion);
	profile->events[definition->index] = event;
	return status;
}

/* What the file leaves out stays as the extended profile has it. */
static int read_metric_fields(const struct pass *pass, const struct node_item *item,
			      struct definition *definition)
{
	struct profile_metric *metric = &pass->draft->profile->metrics[definition->index];
	const char *formula = NULL, *unsupported = NULL;
	const struct field fields[] = {
		{ "formula", .text = &formula },
		{ "unsupported", .text = &unsupported },
		{ "unit", .text = &metric->unit },
		{ "label", .text = &metric->label },
		{ "about", .text = &metric->about },
		{ "parent", .text = &metric->parent },
		{ "threshold", .text = &metric->threshold },
		{ "advice", .text = &metric->advice },
		{ "root", .flag = &metric->root },
		{ 0 },
	};
	struct error *err = pass->draft->err;
	bool lacking = true;
	int status = 0;

	if (item->value->kind == NODE_TEXT)
		formula = item->value->text;
	else
		status = node_read_fields(item->value, "a metric", fields, err);
	if (status)
		return status;
	if (!pass->built_in && node_get(item->value, "threshold"))
		definition->threshold = node_get(item->value, "threshold");
	if (unsupported && (!*unsupported || node_parse_flag(unsupported, &lacking)))
		unsupported = lacking ? pass->lacking : NULL;
	if (formula && unsupported)
		return node_fail(item->key, err, "'%s' has both 'formula' and 'unsupported'",
				 metric->name);
	if (!formula && !unsupported)
		return metric->formula || metric->unsupported
			       ? 0
			       : node_fail(item->key, err, "'%s' needs a 'formula'", metric->name);
	metric->formula = formula;
	metric->unsupported = unsupported;
	definition->formula = formula ? node_get(item->value, "formula") ?: item->value : NULL;
	definition->built_in = pass->built_in;
	definition->foreign = pass->foreign;
	return 0;
}

static int read_metric(const struct pass *pass, const struct node_item *item)
{
	struct definition *definition;
	int status = define(pass, item->key, true, &definition);

	return status ?: read_metric_fields(pass, item, definition);
}

static int read_constants(const struct pass *pass, const struct node *map)
{
	for (size_t i = 0; map && i < map->count; i++) {
		const struct node *value = map->items[i].value;
		double number;

		if (!value->text || !text_to_double(value->text, &number) || i == MAX_LIST_LENGTH)
			return node_fail(value, pass->draft->err,
					 "'constants' takes up to %d numbers", MAX_LIST_LENGTH);
		profile_set_constant(pass->draft->profile, map->items[i].key->text, number);
	}
	return 0;
}

static int check_parents(const struct pass *pass, const struct node *metrics)
{
	for (size_t i = 0; metrics && i < metrics->count; i++) {
		const struct node *node = node_get(metrics->items[i].value, "parent");
		const char *name = node ? node->text : NULL;

		for (int depth = 0; name; depth++) {
			const struct definition *parent = draft_find(pass->draft, name);

			if (!parent || !parent->is_metric)
				return node_fail(node, pass->draft->err,
						 "the parent '%s' is no metric", name);
			if (depth == PROFILE_MAX_NESTING)
				return node_fail(node, pass->draft->err,
						 "its parents lead back to it, or pass %d levels",
						 PROFILE_MAX_NESTING);
			name = pass->draft->profile->metrics[parent->index].parent;
		}
	}
	return 0;
}

static int read_layer(const struct pass *pass, const struct node *root)
{
	const struct node *events = NULL, *metrics = NULL, *constants = NULL, *elsewhere;
	const char *text;
	bool flag;
	const struct field fields[] = {
		{ "version", .any = &elsewhere },
		{ "name", .text = &text },
		{ "about", .text = &text },
		{ "extends", .any = &elsewhere },
		{ "match", .any = &elsewhere },
		{ "needs_core_pmu", .flag = &flag },
		{ "events", .map = &events },
		{ "metrics", .map = &metrics },
		{ "verdicts", .any = &elsewhere },
		{ "constants", .map = &constants },
		{ 0 },
	};
	int status = node_read_fields(root, "a profile", fields, pass->draft->err);

	for (size_t i = 0; events && i < events->count && !status; i++) {
		const struct node_item *item = &events->items[i];
		struct definition *inherited = draft_find(pass->draft, item->key->text);

		if (item->value->kind == NODE_EMPTY && inherited && !inherited->is_metric)
			draft_remove_event(pass->draft, inherited);
		else
			status = read_event(pass, item);
	}
	for (size_t i = 0; metrics && i < metrics->count && !status; i++)
		status = read_metric(pass, &metrics->items[i]);
	return status ?: check_parents(pass, metrics) ?: read_constants(pass, constants);
}

static int read_condition(struct draft *draft, const struct node *node,
			  struct profile_condition *condition)
{
	char *text = arena_strdup(&draft->profile->arena, node->text ?: "");
	char *sign = strpbrk(text, "<>");
	struct nearest nearest = { 0 };
	const struct definition *found;

	if (!sign || !text_to_double(text_trim(sign + 1), &condition->limit))
		return node_fail(node, draft->err, "expected a condition such as 'ipc < 0.5'");
	condition->above = *sign == '>';
	*sign = '\0';
	nearest.typo = condition->metric = text_trim(text);
	found = draft_find(draft, condition->metric);
	if (found && found->is_metric)
		return 0;
	for (size_t i = 0; i < draft->profile->metric_count; i++)
		nearest_offer(&nearest, draft->profile->metrics[i].name);
	return node_fail(node, draft->err, "unknown metric '%s'%s", condition->metric,
			 nearest_hint(&nearest));
}

/* A label among the first `overriding` verdicts hides this one. `when: []` only hides.
 */
static int read_verdict(struct draft *draft, const struct node *node, size_t overriding)
{
	struct profile *profile = draft->profile;
	struct profile_verdict verdict = { .about = "" };
	const struct node *when = NULL;
	const struct field fields[] = {
		{ "label", .text = &verdict.label },
		{ "about", .text = &verdict.about },
		{ "when", .any = &when },
		{ 0 },
	};
	int status = node_read_fields(node, "a verdict", fields, draft->err);

	if (status)
		return status;
	if (!verdict.label || !when)
		return node_fail(node, draft->err, "a verdict needs 'label' and 'when'");
	verdict.condition_count = node_count(when);
	if (verdict.condition_count > MAX_LIST_LENGTH ||
	    profile->verdict_count == PROFILE_MAX_VERDICTS)
		return node_fail(node, draft->err,
				 "past the limit of %d verdicts, with %d conditions each",
				 PROFILE_MAX_VERDICTS, MAX_LIST_LENGTH);
	verdict.conditions =
		arena_alloc(&profile->arena, verdict.condition_count, sizeof(*verdict.conditions));
	for (size_t i = 0; i < verdict.condition_count && !status; i++)
		status = read_condition(draft, node_at(when, i), &verdict.conditions[i]);
	for (size_t i = 0; i < overriding; i++)
		if (strcmp(profile->verdicts[i].label, verdict.label) == 0)
			return status;
	*ARRAY_PUSH(profile->verdicts, profile->verdict_count) = verdict;
	return status;
}

/* The more particular profile's rules come first. */
static int read_verdicts(struct draft *draft, const struct chain *chain)
{
	struct profile *profile = draft->profile;
	size_t kept = 0;
	int status = 0;

	for (size_t i = 0; i < chain->count; i++) {
		const struct node *list = node_get(chain->layers[i].root, "verdicts");
		size_t overriding = profile->verdict_count;

		for (size_t j = 0; j < node_count(list) && !status; j++)
			status = read_verdict(draft, node_at(list, j), overriding);
	}
	for (size_t i = 0; i < profile->verdict_count; i++)
		if (profile->verdicts[i].condition_count)
			profile->verdicts[kept++] = profile->verdicts[i];
	profile->verdict_count = kept;
	return status;
}

static int fold(struct draft *draft, const struct chain *chain)
{
	const struct processor *processor = draft->host->processor;
	struct profile *profile = draft->profile;
	bool fits[CHAIN_MAX_LAYERS] = { 0 };
	const char *lacking = "this machine has no hardware PMU that counts";
	int status = match_chain(chain, draft->host, fits, draft->err);

	profile->name = chain->layers[0].source.name;
	profile->about = chain_text(chain, "about") ?: "";
	if (!fits[0])
		profile->foreign = arena_printf(
			&profile->arena, "the %s profile does not match this processor (%s)",
			profile->name, *processor->name ? processor->name : processor->arch);
	if (draft->host->has_core_pmu || match_needs_core_pmu(chain))
		lacking = arena_printf(&profile->arena, "the %s profile has no events for it",
				       profile->name);
	for (size_t i = chain->count; i-- && !status;) {
		const struct layer *layer = &chain->layers[i];
		const struct pass pass = { draft, layer->source.built_in != NULL,
					   fits[i] ? NULL : profile->foreign, lacking };

		status = read_layer(&pass, layer->root);
	}
	if (draft->host->set_constants)
		draft->host->set_constants(draft->host->context, profile);
	status = status ?: draft_check_formulas(draft);
	return status ?: read_verdicts(draft, chain);
}

int profile_from_chain(const struct chain *chain, const struct config_host *host,
		       struct profile **out, struct error *err)
{
	struct draft draft = { .profile = profile_new(), .host = host, .err = err };
	int status = fold(&draft, chain);

	if (!status)
		*out = profile_copy(draft.profile);
	HASH_CLEAR(hh, draft.definitions);
	profile_free(draft.profile);
	return status;
}
