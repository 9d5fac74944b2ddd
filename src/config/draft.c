#include "config/draft.h"

#include <string.h>

#include "base/alloc.h"
#include "base/nearest.h"
#include "model/builtin.h"
#include "model/query.h"

struct scope {
	const struct draft *draft;
	const struct definition *metric;
};

struct definition *draft_find(const struct draft *draft, const char *name)
{
	struct definition *definition;

	HASH_FIND_STR(draft->definitions, name, definition);
	return definition;
}

struct definition *draft_add(struct draft *draft, const char *name, bool is_metric)
{
	struct profile *profile = draft->profile;
	struct definition *definition = arena_alloc(&profile->arena, 1, sizeof(*definition));

	definition->name = name;
	definition->is_metric = is_metric;
	definition->index = is_metric ? profile->metric_count : profile->event_count;
	if (is_metric)
		*ARRAY_PUSH(profile->metrics, profile->metric_count) =
			(struct profile_metric){ .name = name, .unit = "", .about = "" };
	else
		ARRAY_PUSH(profile->events, profile->event_count)->name = name;
	HASH_ADD_KEYPTR(hh, draft->definitions, name, strlen(name), definition);
	return definition;
}

void draft_remove_event(struct draft *draft, struct definition *event)
{
	struct profile *profile = draft->profile;
	struct profile_event *last = &profile->events[--profile->event_count];

	draft_find(draft, last->name)->index = event->index;
	profile->events[event->index] = *last;
	HASH_DEL(draft->definitions, event);
}

int formula_from_node(const struct node *node, const struct formula_names *names,
		      struct formula **out, struct error *err)
{
	struct error cause;
	size_t offset = 0;

	if (formula_parse(node->text, names, out, &offset, &cause))
		return node_fail_at(node, offset, err, "%s", cause.text);
	return 0;
}

int formula_fail_operand(const struct node *node, const struct formula_operand *operand,
			 const struct profile *profile, const struct config_host *host,
			 struct error *err)
{
	struct nearest nearest = { .typo = operand->name };
	struct error cause = { "" };

	for (size_t i = 0; i < profile->event_count; i++)
		nearest_offer(&nearest, profile->events[i].name);
	for (size_t i = 0; i < profile->metric_count; i++)
		nearest_offer(&nearest, profile->metrics[i].name);
	for (size_t i = BUILTIN_NONE + 1; i < BUILTIN_COUNT; i++)
		nearest_offer(&nearest, builtins[i].name);
	nearest_offer(&nearest, "seconds");
	/* Short of a slip in one of these names, the host's hint at an event is the better one. */
	if (host->check_event(host->context, operand->name, false, &cause) == EVENT_MISSPELT
		    ? nearest.count && nearest.names[0].distance <= 1
		    : nearest.count > 0)
		return node_fail_at(node, operand->offset, err, "unknown name '%s'%s",
				    operand->name, nearest_hint(&nearest));
	return node_fail_at(node, operand->offset, err, "%s", cause.text);
}

static bool knows(void *context, const char *name)
{
	const struct scope *scope = context;
	const struct config_host *host = scope->draft->host;
	/* A bare word is always looked up: else any typo would pass for a foreign event. */
	bool syntax_only =
		scope->metric->built_in || (scope->metric->foreign && strpbrk(name, "/:"));

	return draft_find(scope->draft, name) || *name == '#' ||
	       builtin_find(name) != BUILTIN_NONE ||
	       host->check_event(host->context, name, syntax_only, NULL) == 0;
}

static bool is_raw_code(const char *spec)
{
	const char *slash = strchr(spec, '/'), *code = slash ? slash + 1 : spec;
	size_t digits = *code == 'r' ? strspn(code + 1, "0123456789abcdefABCDEFx") : 0;

	return strchr(spec, '=') || (digits && strchr(":/,", code[1 + digits]));
}

/* A code written straight into a foreign formula must stay off this machine's counters too. */
static void fence_code(struct draft *draft, const char *spec, const char *foreign)
{
	const char *name = arena_strdup(&draft->profile->arena, spec);
	size_t index = draft_add(draft, name, false)->index;

	draft->profile->events[index].spec = name;
	draft->profile->events[index].foreign = foreign;
}

static int check_metric(struct draft *draft, struct definition *metric, size_t depth);

static int check_operand(struct draft *draft, struct definition *metric,
			 const struct formula_operand *operand, size_t depth)
{
	struct definition *used = draft_find(draft, operand->name);

	if (!used) {
		if (!knows(&(struct scope){ draft, metric }, operand->name))
			return formula_fail_operand(metric->formula, operand, draft->profile,
						    draft->host, draft->err);
		if (metric->foreign && is_raw_code(operand->name))
			fence_code(draft, operand->name, metric->foreign);
		return 0;
	}
	if (used->visiting) {
		/* Of the two ends of the cycle, the user can mend only their own. */
		const struct definition *blamed = metric->built_in ? used : metric;

		return node_fail_at(blamed->formula, blamed == metric ? operand->offset : 0,
				    draft->err, "formula cycle: '%s' needs '%s', which %s",
				    metric->name, used->name,
				    used == metric ? "is itself" : "leads back to it");
	}
	return check_metric(draft, used, depth + 1);
}

static void measure(const struct draft *draft, struct definition *metric,
		    const struct formula *formula)
{
	for (size_t i = 0; i < formula->step_count; i++) {
		const struct formula_step *step = &formula->steps[i];
		const struct definition *used =
			step->op == FORMULA_OPERAND
				? draft_find(draft, formula->operands[step->index].name)
				: NULL;

		if (used && used->formula && used->nesting >= metric->nesting)
			metric->nesting = used->nesting + 1;
	}
}

static int fail_size(const struct draft *draft, const struct definition *metric)
{
	return node_fail(metric->formula, draft->err,
			 "'%s' passes the limit of %d levels of metrics within metrics",
			 metric->name, PROFILE_MAX_NESTING);
}

static int check_metric(struct draft *draft, struct definition *metric, size_t depth)
{
	const struct formula_names names = { knows, &(struct scope){ draft, metric } };
	struct formula *formula;
	int status;

	if (!metric->formula || metric->checked)
		return 0;
	if (depth > PROFILE_MAX_NESTING)
		return fail_size(draft, metric);
	status = formula_from_node(metric->formula, &names, &formula, draft->err);
	if (status)
		return status;
	metric->visiting = true;
	for (size_t i = 0; i < formula->operand_count && !status; i++)
		status = check_operand(draft, metric, &formula->operands[i], depth);
	metric->visiting = false;
	metric->checked = true;
	if (!status)
		measure(draft, metric, formula);
	formula_free(formula);
	if (metric->nesting > PROFILE_MAX_NESTING)
		return fail_size(draft, metric);
	return status;
}

static int check_threshold(struct draft *draft, const struct definition *metric)
{
	const struct formula_names names = { knows, &(struct scope){ draft, metric } };
	struct formula *formula = NULL;
	int status = formula_from_node(metric->threshold, &names, &formula, draft->err);

	for (size_t i = 0; !status && i < formula->operand_count; i++)
		if (!draft_find(draft, formula->operands[i].name) &&
		    !knows(&(struct scope){ draft, &(struct definition){ 0 } },
			   formula->operands[i].name))
			status = formula_fail_operand(metric->threshold, &formula->operands[i],
						      draft->profile, draft->host, draft->err);
	formula_free(formula);
	return status;
}

/* Built-in formulas are checked by the tests, and here only where another file's lead to them. */
int draft_check_formulas(struct draft *draft)
{
	int status = 0;

	for (struct definition *each = draft->definitions; each && !status; each = each->hh.next)
		if (!each->built_in)
			status = check_metric(draft, each, 0);
	for (struct definition *each = draft->definitions; each && !status; each = each->hh.next)
		if (each->threshold)
			status = check_threshold(draft, each);
	return status;
}
