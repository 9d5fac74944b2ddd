#include "model/formula.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define NAME_MAX_LENGTH 256

static const char *const time_names[FORMULA_TIME_COUNT] = {
	[FORMULA_SECONDS] = "seconds",
	[FORMULA_CAPACITY_SECONDS] = "capacity_seconds",
	[FORMULA_COUNTED_SECONDS] = "counted_seconds",
};

struct parser {
	const char *text, *cursor;
	const struct formula_names *names;
	struct formula *formula;
	int depth;
	struct error *err;
};

static int parse_choice(struct parser *parser);

static int find_time(const char *name)
{
	for (int i = 0; i < FORMULA_TIME_COUNT; i++)
		if (strcmp(name, time_names[i]) == 0)
			return i;
	return -1;
}

bool formula_reserves(const char *name)
{
	return find_time(name) >= 0 || strcmp(name, "min") == 0 || strcmp(name, "max") == 0;
}

static char peek(struct parser *parser)
{
	while (isspace((unsigned char)*parser->cursor))
		parser->cursor++;
	return *parser->cursor;
}

static bool take(struct parser *parser, char wanted)
{
	if (peek(parser) != wanted)
		return false;
	parser->cursor++;
	return true;
}

static int expected(struct parser *parser, const char *what)
{
	if (!peek(parser))
		return error_set(parser->err, EINVAL, "expected %s, but the formula ends", what);
	return error_set(parser->err, EINVAL, "expected %s before '%.24s'", what, parser->cursor);
}

static int emit(struct parser *parser, struct formula_step step)
{
	struct formula *formula = parser->formula;

	if (formula->step_count == FORMULA_MAX_STEPS)
		return error_set(parser->err, E2BIG, "the formula has more than %d terms",
				 FORMULA_MAX_STEPS);
	*ARRAY_PUSH(formula->steps, formula->step_count) = step;
	return 0;
}

static int emit_op(struct parser *parser, enum formula_op op)
{
	return emit(parser, (struct formula_step){ .op = op });
}

static size_t add_operand(struct formula *formula, const char *name, size_t offset)
{
	for (size_t i = 0; i < formula->operand_count; i++)
		if (strcmp(formula->operands[i].name, name) == 0)
			return i;
	*ARRAY_PUSH(formula->operands, formula->operand_count) =
		(struct formula_operand){ xstrdup(name), offset };
	return formula->operand_count - 1;
}

static int emit_operand(struct parser *parser, const char *name, const char *start)
{
	size_t index = add_operand(parser->formula, name, (size_t)(start - parser->text));

	return emit(parser, (struct formula_step){ .op = FORMULA_OPERAND, .index = index });
}

static int parse_call(struct parser *parser, enum formula_op op)
{
	int result = take(parser, '(') ? parse_choice(parser) : expected(parser, "'('");

	if (!result && peek(parser) != ',')
		return expected(parser, "',' and a second argument");
	while (!result && take(parser, ',')) {
		result = parse_choice(parser);
		if (!result)
			result = emit_op(parser, op);
		if (op == FORMULA_RATIO)
			break;
	}
	if (!result && !take(parser, ')'))
		return expected(parser, "')'");
	return result;
}

static int parse_about_event(struct parser *parser, enum formula_op op)
{
	struct formula *formula = parser->formula;
	size_t before = formula->step_count;
	int result = take(parser, '(') ? parse_choice(parser) : expected(parser, "'('");

	if (result)
		return result;
	if (formula->step_count != before + 1 || formula->steps[before].op != FORMULA_OPERAND ||
	    !take(parser, ')'))
		return expected(parser, "one event and ')'");
	formula->steps[before].op = op;
	return 0;
}

/* Shortens `name` to its longest known part before a dash; an unknown one stays whole. */
static void cut_at_dash(const struct parser *parser, char *name)
{
	const struct formula_names *names = parser->names;

	if (!strchr(name, '-'))
		return;
	for (size_t length = strlen(name); length; length--) {
		char after = name[length];

		if (after && after != '-')
			continue;
		name[length] = '\0';
		if (formula_reserves(name) || (names && names->knows(names->context, name)))
			return;
		name[length] = after;
	}
}

static int parse_name(struct parser *parser)
{
	const char *start = parser->cursor;
	char name[NAME_MAX_LENGTH + 1] = "";
	size_t length = *start == '#';
	int time;

	while (isalnum((unsigned char)start[length]) ||
	       (start[length] && strchr(*start == '#' ? "_" : "_.:-", start[length])))
		length++;
	if (length > NAME_MAX_LENGTH)
		return error_set(parser->err, E2BIG, "a name is longer than %d characters",
				 NAME_MAX_LENGTH);
	while (length && start[length - 1] == '-')
		length--;
	memcpy(name, start, length);
	cut_at_dash(parser, name);
	parser->cursor += strlen(name);
	time = find_time(name);
	if (time >= 0)
		return emit(parser, (struct formula_step){ FORMULA_TIME, (size_t)time, 0 });
	if (formula_reserves(name))
		return parse_call(parser, strcmp(name, "min") == 0 ? FORMULA_MIN : FORMULA_MAX);
	if (peek(parser) == '(' && strcmp(name, "d_ratio") == 0)
		return parse_call(parser, FORMULA_RATIO);
	if (peek(parser) == '(' &&
	    (strcmp(name, "has_event") == 0 || strcmp(name, "source_count") == 0))
		return parse_about_event(parser,
					 *name == 'h' ? FORMULA_HAS_EVENT : FORMULA_SOURCES);
	return emit_operand(parser, name, start);
}

static int parse_quoted(struct parser *parser)
{
	const char *start = parser->cursor, *end = strchr(start + 1, '`');
	char *name;
	int result;

	if (!end || end == start + 1)
		return error_set(parser->err, EINVAL, "expected an event and a closing backquote");
	name = xstrndup(start + 1, (size_t)(end - start - 1));
	result = emit_operand(parser, name, start);
	free(name);
	parser->cursor = end + 1;
	return result;
}

static int parse_number(struct parser *parser)
{
	char *end;
	double number = strtod(parser->cursor, &end);

	if (end == parser->cursor || !isfinite(number))
		return expected(parser, "a finite number");
	parser->cursor = end;
	return emit(parser, (struct formula_step){ .op = FORMULA_NUMBER, .number = number });
}

static int parse_factor(struct parser *parser)
{
	unsigned char next = (unsigned char)peek(parser);
	int result;

	if (parser->depth == FORMULA_MAX_DEPTH)
		return error_set(parser->err, E2BIG, "the formula nests more than %d deep",
				 FORMULA_MAX_DEPTH);
	parser->depth++;
	if (take(parser, '-')) {
		result = parse_factor(parser);
		if (!result)
			result = emit_op(parser, FORMULA_NEGATE);
	} else if (take(parser, '(')) {
		result = parse_choice(parser);
		if (!result && !take(parser, ')'))
			result = expected(parser, "')'");
	} else if (next == '`') {
		result = parse_quoted(parser);
	} else if (isdigit(next) || next == '.') {
		result = parse_number(parser);
	} else if (next < 0x80 && (isalpha(next) || next == '_' ||
				   (next == '#' && isalpha((unsigned char)parser->cursor[1])))) {
		result = parse_name(parser);
	} else {
		result = expected(parser, "a number, a name or '('");
	}
	parser->depth--;
	return result;
}

/* From the loosest to the tightest. Each level groups to the left. */
static const struct {
	const char *signs;
	enum formula_op ops[3];
} levels[] = {
	{ "|", { FORMULA_OR } },
	{ "^", { FORMULA_XOR } },
	{ "&", { FORMULA_AND } },
	{ "<>", { FORMULA_LESS, FORMULA_GREATER } },
	{ "+-", { FORMULA_ADD, FORMULA_SUBTRACT } },
	{ "*/%", { FORMULA_MULTIPLY, FORMULA_DIVIDE, FORMULA_REMAINDER } },
};

static int parse_level(struct parser *parser, size_t level)
{
	const char *sign;
	int result;

	if (level == ARRAY_SIZE(levels))
		return parse_factor(parser);
	result = parse_level(parser, level + 1);
	while (!result && peek(parser) && (sign = strchr(levels[level].signs, *parser->cursor))) {
		parser->cursor++;
		result = parse_level(parser, level + 1)
				 ?: emit_op(parser, levels[level].ops[sign - levels[level].signs]);
	}
	return result;
}

static bool take_word(struct parser *parser, const char *word)
{
	size_t length = strlen(word);

	if (!peek(parser) || strncmp(parser->cursor, word, length) != 0 ||
	    isalnum((unsigned char)parser->cursor[length]) || parser->cursor[length] == '_')
		return false;
	parser->cursor += length;
	return true;
}

/* A if CONDITION else B, which groups to the right. */
static int parse_choice(struct parser *parser)
{
	int result = parse_level(parser, 0), open = 0;

	for (; !result && take_word(parser, "if"); open++)
		result = parse_level(parser, 0)
				 ?: take_word(parser, "else") ? parse_level(parser, 0)
							      : expected(parser, "'else'");
	while (!result && open--)
		result = emit_op(parser, FORMULA_IF);
	return result;
}

int formula_parse(const char *text, const struct formula_names *names, struct formula **out,
		  size_t *error_offset, struct error *err)
{
	struct parser parser = { text, text, names, xcalloc(1, sizeof(**out)), 0, err };
	int result = parse_choice(&parser);

	if (!result && peek(&parser))
		result = expected(&parser, "an operator");
	if (result) {
		if (error_offset)
			*error_offset = (size_t)(parser.cursor - text);
		formula_free(parser.formula);
		return result;
	}
	*out = parser.formula;
	return 0;
}

struct formula *formula_copy(const struct formula *formula)
{
	struct formula *copy = xcalloc(1, sizeof(*copy));

	for (size_t i = 0; i < formula->step_count; i++)
		*ARRAY_PUSH(copy->steps, copy->step_count) = formula->steps[i];
	for (size_t i = 0; i < formula->operand_count; i++)
		ARRAY_PUSH(copy->operands, copy->operand_count)->name =
			xstrdup(formula->operands[i].name);
	return copy;
}

void formula_free(struct formula *formula)
{
	if (!formula)
		return;
	for (size_t i = 0; i < formula->operand_count; i++)
		free(formula->operands[i].name);
	free(formula->operands);
	free(formula->steps);
	free(formula);
}

size_t formula_first_step(const struct formula *formula, size_t last)
{
	for (size_t wanted = 1;; last--) {
		enum formula_op op = formula->steps[last].op;

		wanted += (op >= FORMULA_NEGATE) + (op > FORMULA_NEGATE) + (op == FORMULA_IF);
		if (!--wanted)
			return last;
	}
}

/* Follows each value's degree in the operands: 0 without any, 1 for a weighted sum. */
bool formula_is_sum(const struct formula *formula)
{
	bool degrees[FORMULA_MAX_STEPS];
	size_t depth = 0;

	for (size_t i = 0; i < formula->step_count; i++) {
		enum formula_op op = formula->steps[i].op;
		bool left, right;

		if (op == FORMULA_IF || (op == FORMULA_PART && !formula->steps[i].number))
			return false;
		if (op < FORMULA_NEGATE)
			degrees[depth++] = op == FORMULA_OPERAND || op == FORMULA_PART;
		if (op <= FORMULA_NEGATE || depth < 2)
			continue;
		right = degrees[--depth];
		left = degrees[depth - 1];
		if (op <= FORMULA_SUBTRACT   ? left != right
		    : op == FORMULA_MULTIPLY ? left && right
		    : op == FORMULA_DIVIDE   ? right
					     : left || right)
			return false;
		degrees[depth - 1] = left || right;
	}
	return true;
}

/* NAN stands for a division by zero, and must survive min and max. */
static double apply(enum formula_op op, double a, double b)
{
	switch (op) {
	case FORMULA_ADD:
		return a + b;
	case FORMULA_SUBTRACT:
		return a - b;
	case FORMULA_MULTIPLY:
		return a * b;
	case FORMULA_DIVIDE:
		return b == 0 ? NAN : a / b;
	case FORMULA_MIN:
		return a < b || isnan(a) ? a : b;
	case FORMULA_MAX:
		return a > b || isnan(a) ? a : b;
	case FORMULA_RATIO:
		return b == 0 ? 0 : a / b;
	case FORMULA_REMAINDER:
		return fmod(trunc(a), trunc(b));
	default:
		break;
	}
	if (isnan(a) || isnan(b))
		return NAN;
	if (op == FORMULA_LESS || op == FORMULA_GREATER)
		return op == FORMULA_LESS ? a < b : a > b;
	return op == FORMULA_AND ? a && b : op == FORMULA_OR ? a || b : !a != !b;
}

static double compute(const struct formula *formula, const struct value *operands,
		      const double times[FORMULA_TIME_COUNT])
{
	double below[FORMULA_MAX_STEPS], top = 0;
	size_t depth = 0;

	for (size_t i = 0; i < formula->step_count; i++) {
		const struct formula_step *step = &formula->steps[i];

		if (step->op < FORMULA_NEGATE)
			below[depth++] = top;
		if (step->op == FORMULA_NUMBER)
			top = step->number;
		else if (step->op == FORMULA_OPERAND)
			top = operands[step->index].number;
		else if (step->op == FORMULA_TIME)
			top = times[step->index];
		else if (step->op == FORMULA_PART)
			top = operands[formula->operand_count + step->index].number;
		else if (step->op < FORMULA_NEGATE)
			top = step->op == FORMULA_SOURCES ? operands[step->index].sources : 1;
		else if (step->op == FORMULA_NEGATE)
			top = -top;
		else if (step->op == FORMULA_IF && depth >= 2)
			depth -= 2, top = isnan(below[depth + 1]) ? NAN
					  : below[depth + 1]	  ? below[depth]
								  : top;
		else if (depth)
			top = apply(step->op, below[--depth], top);
	}
	return top;
}

struct value formula_evaluate(const struct formula *formula, const struct value *operands,
			      const double times[FORMULA_TIME_COUNT])
{
	struct value value = value_exact(0);

	for (size_t i = 0; i < formula->operand_count; i++)
		value_merge_quality(&value, &operands[i]);
	if (!value_has_number(&value))
		return value;
	/* Adding zero turns -0 into 0. */
	value.number = compute(formula, operands, times) + 0.0;
	if (!isfinite(value.number)) {
		value.number = 0;
		value.state = VALUE_UNDEFINED;
		value.reason = "the formula divides by zero, or overflows";
	}
	return value;
}
