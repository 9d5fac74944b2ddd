#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "fuzz/fuzz.h"
#include "model/formula.h"

static bool knows(void *context, const char *name)
{
	(void)context;
	return strlen(name) % 3 != 0;
}

static void evaluate(const struct formula *formula)
{
	struct value *operands = xcalloc(formula->operand_count + 1, sizeof(*operands));
	struct value result;

	for (size_t i = 0; i < formula->operand_count; i++)
		operands[i] = value_exact((double)i);
	result = formula_evaluate(formula, operands, (double[]){ 1, 2, 0 });
	fuzz_require(!value_has_number(&result) || isfinite(result.number));
	free(operands);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = xstrndup((const char *)data, size);
	struct formula *formula = NULL;
	struct error err;
	size_t offset = 0;

	if (formula_parse(text, &(struct formula_names){ knows }, &formula, &offset, &err) == 0)
		evaluate(formula);
	fuzz_require(offset <= strlen(text));
	formula_free(formula);
	free(text);
	return 0;
}
