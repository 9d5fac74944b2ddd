#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "config/papi.h"
#include "model/formula.h"

#define MAX_STACK 32

struct builder {
	const struct papi_term *operands;
	size_t count;
	struct arena *arena;
	struct error *err;
};

static const struct papi_term clock_rate = { PAPI_HZ, PAPI_ATOM };

bool papi_type_has_formula(const char *type)
{
	return !strcasecmp(type, "DERIVED_POSTFIX") || !strcasecmp(type, "DERIVED_INFIX");
}

static const char *enclose(struct arena *arena, struct papi_term term, enum papi_binding least)
{
	return term.binding < least ? arena_printf(arena, "(%s)", term.text) : term.text;
}

static struct papi_term combine(struct arena *arena, struct papi_term left, char sign,
				struct papi_term right)
{
	enum papi_binding binding = sign == '+' || sign == '-' ? PAPI_SUM : PAPI_PRODUCT;
	const char *text = arena_printf(arena, "%s %c %s", enclose(arena, left, binding), sign,
					enclose(arena, right, sign == '+' ? binding : binding + 1));

	return (struct papi_term){ text, binding };
}

static struct papi_term fold(const struct builder *builder, size_t first, char sign)
{
	struct papi_term term = builder->operands[first];

	for (size_t i = first + 1; i < builder->count; i++)
		term = combine(builder->arena, term, sign, builder->operands[i]);
	return term;
}

/* Reads `N3`, `16` or `#`, and steps past it. */
static int take_value(const struct builder *builder, const char **cursor, struct papi_term *term)
{
	const char *start = *cursor, *digits = start + (toupper((unsigned char)*start) == 'N');
	int length = (int)strspn(digits, "0123456789");
	size_t index = strtoul(digits, NULL, 10);

	*cursor = *start == '#' ? start + 1 : digits + length;
	if (*start == '#')
		*term = clock_rate;
	else if (!length)
		return error_set(builder->err, EINVAL, "the formula makes no sense from '%.20s'",
				 start);
	else if (digits == start)
		*term = (struct papi_term){ arena_printf(builder->arena, "%.*s", length, digits),
					    PAPI_ATOM };
	else if (index < builder->count)
		*term = builder->operands[index];
	else
		return error_set(builder->err, EINVAL, "the formula uses N%.*s, of %zu operands",
				 length, digits, builder->count);
	return 0;
}

static int check_length(const struct builder *builder, const char *text)
{
	if (strlen(text) <= PAPI_MAX_FORMULA)
		return 0;
	return error_set(builder->err, E2BIG, "the formula passes the limit of %d characters",
			 PAPI_MAX_FORMULA);
}

static int from_postfix(const struct builder *builder, const char *cursor, struct papi_term *out)
{
	struct papi_term stack[MAX_STACK];
	size_t depth = 0;
	int status = 0;

	while (!status && *(cursor += strspn(cursor, "| "))) {
		if (!strchr("+-*/", *cursor)) {
			if (depth == MAX_STACK)
				return error_set(builder->err, E2BIG, "the formula nests too deep");
			status = take_value(builder, &cursor, &stack[depth++]);
			continue;
		}
		if (depth < 2)
			return error_set(builder->err, EINVAL,
					 "the formula's '%c' lacks an operand", *cursor);
		depth--;
		stack[depth - 1] =
			combine(builder->arena, stack[depth - 1], *cursor++, stack[depth]);
		status = check_length(builder, stack[depth - 1].text);
	}
	if (!status && depth != 1)
		return error_set(builder->err, EINVAL, "the formula leaves %zu values, not one",
				 depth);
	if (!status)
		*out = stack[0];
	return status;
}

/* By the usual rules. PAPI groups a-b-c as a-(b-c), which no table can mean. */
static int from_infix(const struct builder *builder, const char *cursor, struct papi_term *out)
{
	const char *text = "";
	int status = 0;

	while (!status && *(cursor += strspn(cursor, " "))) {
		struct papi_term term = { (char[]){ *cursor, '\0' }, PAPI_ATOM };
		bool tight = !*text || text[strlen(text) - 1] == '(' || *cursor == ')';

		if (strchr("+-*/()", *cursor))
			cursor++;
		else
			status = take_value(builder, &cursor, &term);
		text = arena_printf(builder->arena, "%s%s%s", text, tight ? "" : " ",
				    enclose(builder->arena, term, PAPI_ATOM));
		status = status ?: check_length(builder, text);
	}
	*out = (struct papi_term){ text, PAPI_SUM };
	return status;
}

static int from_rate(const struct builder *builder, bool adds, struct papi_term *out)
{
	if (builder->count < 2)
		return error_set(builder->err, EINVAL, "a rate needs cycles and another operand");
	*out = combine(builder->arena, adds ? fold(builder, 1, '+') : builder->operands[1], '*',
		       clock_rate);
	*out = combine(builder->arena, *out, '/', builder->operands[0]);
	return 0;
}

int papi_derive(const char *type, const char *formula, const struct papi_term *operands,
		size_t count, struct arena *arena, struct papi_term *out, struct error *err)
{
	const struct builder builder = { operands, count, arena, err };
	struct formula *parsed = NULL;
	int status = 0;

	if (!count)
		return error_set(err, EINVAL, "it names no event");
	if (!strcasecmp(type, "NOT_DERIVED") && count > 1)
		return error_set(err, EINVAL, "NOT_DERIVED takes one event, and this has %zu",
				 count);
	if (!strcasecmp(type, "NOT_DERIVED") || !strcasecmp(type, "DERIVED_CMPD"))
		*out = operands[0];
	else if (!strcasecmp(type, "DERIVED_ADD"))
		*out = fold(&builder, 0, '+');
	else if (!strcasecmp(type, "DERIVED_SUB"))
		*out = fold(&builder, 0, '-');
	else if (!strcasecmp(type, "DERIVED_PS") || !strcasecmp(type, "DERIVED_ADD_PS"))
		status = from_rate(&builder, !strcasecmp(type, "DERIVED_ADD_PS"), out);
	else if (!strcasecmp(type, "DERIVED_POSTFIX"))
		status = from_postfix(&builder, formula, out);
	else if (!strcasecmp(type, "DERIVED_INFIX"))
		status = from_infix(&builder, formula, out);
	else
		return error_set(err, EINVAL, "unknown type '%.40s'", type);
	status = status ?: check_length(&builder, out->text);
	status = status ?: formula_parse(out->text, NULL, &parsed, NULL, err);
	formula_free(parsed);
	return status;
}
