#include "model/expansion.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/builtin.h"

/* Up to these sizes a metric is copied into its user, and so counted in that one's group. */
#define INLINE_MAX_STEPS 192
#define INLINE_MAX_TOTAL 1024

struct expander {
	const struct profile *profile;
	const struct formula_names *known_events;
	struct expansion **made;
	size_t count;
	struct hash_index index;
	int depth;
};

/* One formula while it is written out. */
struct reading_formula {
	struct expander *expander;
	struct expansion *into;
	const struct formula *parsed;
	const struct view_pane *pane;	  /* NULL in a profile's formula */
	const struct view_column *column; /* whose formula it is */
	struct error *err;
};

struct expander *expander_new(const struct profile *profile, const struct formula_names *events)
{
	struct expander *expander = xcalloc(1, sizeof(*expander));

	expander->profile = profile;
	expander->known_events = events;
	return expander;
}

void expander_free(struct expander *expander)
{
	for (size_t i = 0; i < expander->count; i++) {
		free(expander->made[i]->formula.steps);
		free(expander->made[i]->formula.operands);
		free(expander->made[i]->events);
		free(expander->made[i]->parts);
		free(expander->made[i]);
	}
	hash_index_free(&expander->index);
	free(expander->made);
	free(expander);
}

/* The number in r26080:u or cpu/event=0x26080/, or 0. */
static uint64_t spelled_code(const char *text)
{
	const char *value = strchr(text, '=');

	if (text_starts_with(text, "cpu/"))
		text += strlen("cpu/");
	if (text_starts_with(text, "event=") || text_starts_with(text, "config="))
		return strtoull(value + 1, NULL, 0);
	return *text == 'r' ? strtoull(text + 1, NULL, 16) : 0;
}

/* A loose likeness will do, since the planner asks the kernel whether a companion helps. */
static bool resembles(const struct profile_event *event, const char *text)
{
	size_t length = strlen(event->name);
	uint64_t code = spelled_code(text);

	if (text_starts_with(text, "cpu/"))
		text += strlen("cpu/");
	return (code && code == spelled_code(event->spec)) ||
	       (strncasecmp(text, event->name, length) == 0 && strchr(":/", text[length]));
}

/* Gives the modifiers to the spec of each kind of core. */
static const char *add_modifiers(const char *spec, const char *letters)
{
	const char *result = "";

	do {
		int length = (int)strcspn(spec, "|");

		result = text_internf("%s%.*s%s%s%s", result, length, spec,
				      strchr(spec, '/') ? "" : ":", letters,
				      spec[length] ? "|" : "");
		spec += length + (spec[length] != '\0');
	} while (*spec);
	return result;
}

/* "NAME:u" and "cpu/NAME/u". */
static bool find_with_modifiers(const struct profile *profile, const char *text,
				struct profile_event *out)
{
	const char *name = text_starts_with(text, "cpu/") ? text + strlen("cpu/") : text;
	const char *end = strrchr(name, name == text ? ':' : '/');
	char *stem = end && !end[1 + strspn(end + 1, "ukhIGHpPDeW")]
			     ? xstrndup(name, (size_t)(end - name))
			     : NULL;
	const struct profile_event *event = stem ? profile_find_similar_event(profile, stem) : NULL;

	free(stem);
	if (!event || event->foreign)
		return false;
	*out = *event;
	out->name = text;
	out->spec = end[1] ? add_modifiers(event->spec, end + 1) : event->spec;
	return true;
}

struct profile_event expansion_define_event(const struct profile *profile, const char *text)
{
	const struct profile_event *named = profile_find_similar_event(profile, text);
	struct profile_event typed = { .name = text, .spec = text };

	if (named && (!named->foreign || text_equal(named->name, text) || !strchr(text, ':')))
		return *named;
	if (find_with_modifiers(profile, text, &typed))
		return typed;
	for (size_t i = 0; i < profile->event_count; i++) {
		const struct profile_event *event = &profile->events[i];

		if (!event->foreign && strcasecmp(event->spec, text) == 0) {
			typed = *event;
			typed.name = typed.spec = text;
			break;
		}
		if (!event->foreign && event->companion && resembles(event, text))
			typed.companion = event->companion;
	}
	return typed;
}

size_t expansion_find_event(const struct query_event *events, size_t count,
			    const struct query_event *wanted)
{
	size_t i = 0;

	/* Both texts are interned. */
	while (i < count &&
	       !(events[i].group == wanted->group && events[i].def.name == wanted->def.name &&
		 events[i].def.spec == wanted->def.spec))
		i++;
	return i;
}

static int emit(const struct reading_formula *reading, struct formula_step step)
{
	struct formula *formula = &reading->into->formula;

	if (formula->step_count == FORMULA_MAX_STEPS)
		return error_set(reading->err, E2BIG,
				 "more than %d terms, with the metrics that it uses",
				 FORMULA_MAX_STEPS);
	*ARRAY_PUSH(formula->steps, formula->step_count) = step;
	return 0;
}

static size_t add_event(struct expansion *into, const struct query_event *event)
{
	size_t index = expansion_find_event(into->events, into->event_count, event);

	if (index == into->event_count) {
		*ARRAY_PUSH(into->events, into->event_count) = *event;
		ARRAY_PUSH(into->formula.operands, into->formula.operand_count)->name =
			(char *)event->def.name;
	}
	return index;
}

static int emit_event(const struct reading_formula *reading, enum formula_op op, const char *name,
		      const char *text, int group)
{
	struct query_event event = { expansion_define_event(reading->expander->profile, text),
				     group, 0 };

	/* The texts may be a parsed formula's, which is about to be freed. */
	event.def.name = text_intern(name);
	event.def.spec = text_intern(event.def.spec);
	return emit(reading, (struct formula_step){ op, add_event(reading->into, &event) });
}

static size_t add_part(struct expansion *into, struct expansion *part)
{
	size_t index = 0;

	while (index < into->part_count && into->parts[index] != part)
		index++;
	if (index == into->part_count)
		*ARRAY_PUSH(into->parts, into->part_count) = part;
	return index;
}

static int emit_expansion(const struct reading_formula *reading, struct expansion *used)
{
	struct expansion *into = reading->into;
	size_t steps = used->formula.step_count;
	int result = 0;

	into->unsupported = into->unsupported ? into->unsupported : used->unsupported;
	into->of_machine |= used->of_machine;
	for (size_t i = 0; i < used->event_count; i++)
		add_event(into, &used->events[i]);
	if (into->event_count > QUERY_MAX_EVENTS)
		return error_set(reading->err, E2BIG, "more than %d events at once",
				 QUERY_MAX_EVENTS);
	if (steps > INLINE_MAX_STEPS ||
	    (steps > 1 && into->formula.step_count + steps > INLINE_MAX_TOTAL))
		return emit(reading, (struct formula_step){ FORMULA_PART, add_part(into, used),
							    formula_is_sum(&used->formula) });
	for (size_t i = 0; !result && i < steps; i++) {
		struct formula_step step = used->formula.steps[i];

		if (step.op == FORMULA_OPERAND || step.op == FORMULA_SOURCES)
			step.index = add_event(into, &used->events[step.index]);
		else if (step.op == FORMULA_PART)
			step.index = add_part(into, used->parts[step.index]);
		result = emit(reading, step);
	}
	return result;
}

/* A view's formula can name the other columns of its pane; a profile's cannot. */
static const struct view_column *find_neighbour(const struct reading_formula *reading,
						const char *name)
{
	const struct view_column *column =
		reading->pane ? view_find_column(reading->pane, name) : NULL;

	return column == reading->column ? NULL : column;
}

static bool machine_has(const struct expander *expander, const char *spec)
{
	return expander->known_events &&
	       expander->known_events->knows(expander->known_events->context, spec);
}

static bool knows_name(void *context, const char *name)
{
	const struct reading_formula *reading = context;
	const struct profile *profile = reading->expander->profile;

	return find_neighbour(reading, name) || profile_find_metric(profile, name) ||
	       profile_find_similar_event(profile, name) || builtin_find(name) ||
	       machine_has(reading->expander, name);
}

static int emit_constant(const struct reading_formula *reading, const char *name)
{
	double number = profile_get_constant(reading->expander->profile, name + 1);

	if (isnan(number) && !reading->into->unsupported)
		reading->into->unsupported =
			text_internf("it needs %s, which is not known for this machine", name);
	reading->into->of_machine |= !strncasecmp(name, "#num_", strlen("#num_")) && number > 1;
	return emit(reading, (struct formula_step){ FORMULA_NUMBER, .number = number });
}

static int expansion_of_metric(struct expander *expander, const char *name, struct expansion **out,
			       struct error *err);

static int emit_name(const struct reading_formula *reading, const struct formula_step *step)
{
	const char *name = reading->parsed->operands[step->index].name;
	const struct view_column *neighbour = find_neighbour(reading, name);
	struct expander *expander = reading->expander;
	struct expansion *used;

	if (step->op == FORMULA_HAS_EVENT)
		return emit(reading,
			    (struct formula_step){
				    FORMULA_NUMBER,
				    .number = !expander->known_events ||
					      machine_has(expander, name) ||
					      machine_has(expander, expansion_define_event(
									    expander->profile, name)
									    .spec) });
	if (*name == '#')
		return emit_constant(reading, name);
	if (step->op == FORMULA_SOURCES ||
	    (!neighbour && !profile_find_metric(expander->profile, name)))
		return emit_event(reading, step->op, name, name, 0);
	return (neighbour ? expansion_of_column(expander, reading->pane, neighbour, &used,
						reading->err)
			  : expansion_of_metric(expander, name, &used, reading->err))
		       ?: emit_expansion(reading, used);
}

static int emit_steps(const struct reading_formula *reading, size_t first, size_t end);

/* Whether the steps need no count, and then what they come to. */
static bool is_constant(const struct reading_formula *reading, size_t first, size_t end,
			double *number)
{
	struct expansion alone = { 0 };
	struct reading_formula trial = *reading;
	bool constant;

	trial.into = &alone;
	trial.err = NULL;
	constant = !emit_steps(&trial, first, end) && !alone.event_count && !alone.part_count &&
		   !alone.unsupported;
	for (size_t i = 0; i < alone.formula.step_count; i++)
		constant &= alone.formula.steps[i].op != FORMULA_TIME;
	if (constant)
		*number = formula_evaluate(&alone.formula, NULL, (double[FORMULA_TIME_COUNT]){ 0 })
				  .number;
	free(alone.formula.steps);
	free(alone.formula.operands);
	free(alone.events);
	free(alone.parts);
	return constant;
}

/* Of a choice with a constant condition only one side is kept, so the other's events are not
 * counted. */
static int emit_steps(const struct reading_formula *reading, size_t first, size_t end)
{
	const struct formula *parsed = reading->parsed;
	bool *dropped = xcalloc(parsed->step_count, sizeof(*dropped));
	int result = 0;

	for (size_t i = end; i-- > first;) {
		size_t otherwise, condition;
		double number = 0;

		if (parsed->steps[i].op != FORMULA_IF || dropped[i])
			continue;
		otherwise = formula_first_step(parsed, i - 1);
		condition = formula_first_step(parsed, otherwise - 1);
		/* A condition with a choice in it is left to each row, which keeps this linear. */
		for (size_t j = condition; j < otherwise; j++)
			number += parsed->steps[j].op == FORMULA_IF;
		if (number || !is_constant(reading, condition, otherwise, &number))
			continue;
		for (size_t j = number ? condition : formula_first_step(parsed, condition - 1);
		     j < (number ? i : otherwise); j++)
			dropped[j] = true;
		dropped[i] = true;
	}
	for (size_t i = first; !result && i < end; i++) {
		enum formula_op op = parsed->steps[i].op;

		if (!dropped[i])
			result = op == FORMULA_OPERAND || op == FORMULA_HAS_EVENT ||
						 op == FORMULA_SOURCES
					 ? emit_name(reading, &parsed->steps[i])
					 : emit(reading, parsed->steps[i]);
	}
	free(dropped);
	return result;
}

/* Returns whether it is new. */
static bool find_or_add(struct expander *expander, const void *origin, struct expansion **out)
{
	struct hash_probe probe =
		hash_index_probe(&expander->index, hash_word(0, (uintptr_t)origin));

	while (hash_probe_next(&probe))
		if ((*out = expander->made[probe.item])->origin == origin)
			return false;
	hash_probe_insert(&probe, expander->count);
	*out = *ARRAY_PUSH(expander->made, expander->count) = xcalloc(1, sizeof(**out));
	(*out)->origin = origin;
	return true;
}

static int expand_text(struct reading_formula reading, const void *origin, const char *text,
		       struct expansion **out)
{
	struct formula_names names = { knows_name, &reading };
	struct formula *parsed = NULL;
	int result;

	if (!find_or_add(reading.expander, origin, out) && (*out)->finished)
		return 0;
	if ((*out)->number || reading.expander->depth == FORMULA_MAX_DEPTH)
		return error_set(reading.err, ELOOP, "its formula refers to itself, through '%s'",
				 text);
	/* Until it is finished, this marks it as under way, or as failed. */
	(*out)->number = 1;
	reading.into = *out;
	reading.expander->depth++;
	result = formula_parse(text, &names, &parsed, NULL, reading.err);
	reading.parsed = parsed;
	result = result ? result : emit_steps(&reading, 0, parsed->step_count);
	reading.expander->depth--;
	formula_free(parsed);
	(*out)->finished = !result;
	(*out)->number = result != 0;
	return result;
}

static int expansion_of_metric(struct expander *expander, const char *name, struct expansion **out,
			       struct error *err)
{
	const struct profile_metric *metric = profile_find_metric(expander->profile, name);
	struct reading_formula reading = { expander, .err = err };

	if (metric && metric->formula)
		return expand_text(reading, metric, metric->formula, out);
	if (!find_or_add(expander, metric ? (const void *)metric : expander, out))
		return 0;
	reading.into = *out;
	(*out)->unsupported =
		metric && metric->unsupported
			? text_intern(metric->unsupported)
			: text_internf("profile %s does not define it", expander->profile->name);
	return emit(&reading, (struct formula_step){ .op = FORMULA_NUMBER });
}

int expansion_of_column(struct expander *expander, const struct view_pane *pane,
			const struct view_column *column, struct expansion **out, struct error *err)
{
	struct reading_formula reading = { expander, .pane = pane, .column = column, .err = err };

	if (column->source == COLUMN_METRIC)
		return expansion_of_metric(expander, column->text, out, err);
	if (column->source == COLUMN_FORMULA)
		return expand_text(reading, column, column->text, out);
	if (!find_or_add(expander, column, out))
		return 0;
	reading.into = *out;
	return emit_event(&reading, FORMULA_OPERAND, column->name, column->text, column->group);
}
