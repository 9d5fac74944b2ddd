#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "model/formula.h"

static const struct {
	const char *name;
	struct value value;
} operands[] = {
	{ "a", { 12, 1 } },
	{ "b", { 3, 1 } },
	{ "page-faults", { 100, 1 } },
	{ "cpu/event=1/", { 5, 1 } },
	{ "half", { 8, 0.5, NULL, VALUE_SCALED } },
	{ "secret", { 0, 0, "not yours", VALUE_DENIED } },
};

static const struct value *find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(operands); i++)
		if (strcmp(operands[i].name, name) == 0)
			return &operands[i].value;
	return NULL;
}

static bool knows(void *context, const char *name)
{
	(void)context;
	return find(name) != NULL;
}

static struct value evaluate(const char *text)
{
	const struct formula_names names = { knows, NULL };
	const double times[FORMULA_TIME_COUNT] = { 2, 8, 1 };
	struct value values[ARRAY_SIZE(operands)], result;
	struct formula *formula;

	assert_int_equal(formula_parse(text, &names, &formula, NULL, NULL), 0);
	for (size_t i = 0; i < formula->operand_count; i++) {
		assert_non_null(find(formula->operands[i].name));
		values[i] = *find(formula->operands[i].name);
	}
	result = formula_evaluate(formula, values, times);
	formula_free(formula);
	return result;
}

static void arithmetic(void **state)
{
	static const struct {
		const char *text;
		double number;
	} cases[] = {
		{ "a + b * 2", 18 },
		{ "(a + b) * 2", 30 },
		{ "a - b - 1", 8 },
		{ "a / b / 2", 2 },
		{ "a-b", 9 },
		{ "a--b", 15 },
		{ "-a * -.5", 6 },
		{ "page-faults-a-1e1", 78 },
		{ "page-faults/seconds-b", 47 },
		{ "capacity_seconds-counted_seconds", 7 },
		{ "min(a, b, 7) + max(a, 2 * half)", 19 },
		{ "`cpu/event=1/` * 2", 10 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_float_equal(evaluate(cases[i].text).number, cases[i].number, 0);
}

static void a_result_takes_the_worst_state(void **state)
{
	(void)state;
	assert_int_equal(evaluate("a / b").state, VALUE_EXACT);
	assert_int_equal(evaluate("a / half").state, VALUE_SCALED);
	assert_float_equal(evaluate("a / half").coverage, 0.5, 0);
	assert_int_equal(evaluate("half + 0 * secret").state, VALUE_DENIED);
	assert_string_equal(evaluate("half + secret").reason, "not yours");
	assert_int_equal(evaluate("a / (b - 3)").state, VALUE_UNDEFINED);
	assert_int_equal(evaluate("1 / (a / 0)").state, VALUE_UNDEFINED);
	assert_int_equal(evaluate("max(0, a / 0)").state, VALUE_UNDEFINED);
	assert_int_equal(evaluate("min(a / 0, 1)").state, VALUE_UNDEFINED);
}

static void errors_say_where(void **state)
{
	char deep[2 * FORMULA_MAX_DEPTH] = "";
	const struct {
		const char *text;
		size_t offset;
	} cases[] = {
		{ "", 0 },	{ "a +", 3 },
		{ "a b", 2 },	{ "(a", 2 },
		{ "a)", 1 },	{ "min(a)", 5 },
		{ "max a", 4 }, { "a * `x", 4 },
		{ "1e999", 0 }, { deep, FORMULA_MAX_DEPTH },
	};

	(void)state;
	memset(deep, '(', sizeof(deep) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct formula *formula;
		size_t offset = 999;

		assert_true(formula_parse(cases[i].text, NULL, &formula, &offset, NULL) < 0);
		assert_int_equal(offset, cases[i].offset);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arithmetic),
		cmocka_unit_test(a_result_takes_the_worst_state),
		cmocka_unit_test(errors_say_where),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
