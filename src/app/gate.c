#include "app/gate.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/app.h"
#include "base/text.h"

int gate_parse(const char *text, struct gate *gate, struct error *err)
{
	const char *sign = strpbrk(text, "<>"), *number;
	char column[sizeof(gate->column)], *end;

	*gate = (struct gate){ text };
	if (!sign || (size_t)(sign - text) >= sizeof(column))
		return error_set(err, EINVAL,
				 "--fail-if '%s': expected 'COLUMN > +3%%' or 'COLUMN < 0.5'",
				 text);
	snprintf(column, sizeof(column), "%.*s", (int)(sign - text), text);
	snprintf(gate->column, sizeof(gate->column), "%s", text_trim(column));
	gate->above = *sign == '>';
	gate->or_equal = sign[1] == '=';
	number = sign + 1 + gate->or_equal;
	number += strspn(number, " \t");
	gate->limit = strtod(number, &end);
	if (end > number)
		end += strspn(end, " \t");
	gate->is_change = *end == '%' && (*number == '+' || *number == '-');
	if (!gate->column[0] || end == number || !isfinite(gate->limit) ||
	    end[(*end == '%') + strspn(end + (*end == '%'), " \t")])
		return error_set(err, EINVAL,
				 "--fail-if '%s': expected a column, < or >, and a number in the "
				 "column's unit or a change such as +3%%",
				 text);
	if (gate->is_change)
		gate->limit = 1 + gate->limit / 100;
	return 0;
}

static bool is_past(const struct gate *gate, double number)
{
	return (gate->above ? number > gate->limit : number < gate->limit) ||
	       (gate->or_equal && number == gate->limit);
}

static int unmeasured(const struct gate *gate, const struct value *value)
{
	struct error err;

	error_format(&err, "--fail-if '%s': %s was not measured: %s", gate->text, gate->column,
		     value->reason ? value->reason : value_state_name(value->state));
	return app_fail(&err, EXIT_FAILURE);
}

static int judge_level(const struct gate *gate, const struct value *value, const char *subject)
{
	struct error err;

	if (!value_has_number(value))
		return unmeasured(gate, value);
	if (!is_past(gate, value->number))
		return EXIT_SUCCESS;
	error_format(&err, "--fail-if '%s' holds for %s: it is %.6g", gate->text, subject,
		     value->number);
	return app_fail(&err, EXIT_GATE_FAILED);
}

/* Two recordings of one run each have no spread, so there the change itself is judged. */
static int judge_change(const struct gate *gate, const struct comparison *comparison,
			const struct compared_side *side, size_t column)
{
	const struct value *first = &comparison->sides[0].values[column].quality;
	const struct compared_value *value = &side->values[column];
	const struct change *change = &value->change;
	bool single = comparison->of_recordings &&
		      (value->summary.count == 1 ||
		       comparison->sides[0].values[column].summary.count == 1);
	struct error err;

	if (isnan(change->ratio))
		return unmeasured(gate, value_has_number(first) ? &value->quality : first);
	if (!is_past(gate, single ? change->ratio : gate->above ? change->low : change->high))
		return EXIT_SUCCESS;
	error_format(&err, "--fail-if '%s' holds for %s: from %.6g to %.6g, %+.1f%%", gate->text,
		     side->name, first->number, value->quality.number, 100 * (change->ratio - 1));
	return app_fail(&err, EXIT_GATE_FAILED);
}

/* What was not measured outweighs what failed. */
static int worse(int status, int other)
{
	return status == EXIT_FAILURE || !other ? status : other;
}

int gates_judge_total(const struct options *options, const struct frame *total)
{
	const struct value missing =
		value_missing(VALUE_NOT_COUNTED, "the run has no total with it");
	int status = EXIT_SUCCESS;
	struct gate gate;

	for (size_t i = 0;
	     i < options->gates.count && !gate_parse(options->gates.items[i], &gate, NULL); i++) {
		const struct value *value = total ? frame_find_total(total, gate.column) : NULL;

		status = worse(status, judge_level(&gate, value ? value : &missing, "the run"));
	}
	return status;
}

int gates_judge_comparison(const struct options *options, const struct comparison *comparison)
{
	const struct value missing = value_missing(VALUE_NOT_COUNTED, "there is no such column");
	int status = EXIT_SUCCESS;
	struct gate gate;

	for (size_t i = 0;
	     i < options->gates.count && !gate_parse(options->gates.items[i], &gate, NULL); i++) {
		int column = comparison_find_column(comparison, gate.column);

		if (column < 0)
			status = unmeasured(&gate, &missing);
		for (size_t j = gate.is_change; column >= 0 && j < comparison->side_count; j++) {
			const struct compared_side *side = &comparison->sides[j];

			status = worse(
				status,
				gate.is_change
					? judge_change(&gate, comparison, side, (size_t)column)
					: judge_level(&gate, &side->values[column].quality,
						      side->name));
		}
	}
	return status;
}
