#include "model/value.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static const struct {
	const char *name, *mark, *word;
} states[VALUE_STATE_COUNT] = {
	[VALUE_EXACT] = { "exact", " ", "" },
	[VALUE_SCALED] = { "scaled", "~", "" },
	[VALUE_ESTIMATED] = { "estimated", "?", "" },
	[VALUE_UNDEFINED] = { "undefined", " ", "undef" },
	[VALUE_NOT_COUNTED] = { "not_counted", " ", "missed" },
	[VALUE_OFFLINE] = { "offline", " ", "offline" },
	[VALUE_DENIED] = { "denied", " ", "denied" },
	[VALUE_UNSUPPORTED] = { "unsupported", " ", "n/a" },
};

struct value value_missing(enum value_state state, const char *reason)
{
	return (struct value){ .state = state, .reason = reason };
}

const char *value_state_name(enum value_state state)
{
	return states[state].name;
}

const char *value_state_mark(enum value_state state)
{
	return states[state].mark;
}

/* Three significant digits, at most. */
static void format_digits(double number, const char *suffix, char out[VALUE_TEXT_SIZE])
{
	double size = fabs(number);

	snprintf(out, VALUE_TEXT_SIZE, "%.*f%s", size < 9.995 ? 2 : size < 99.95, number, suffix);
}

static void format_plain(double number, char out[VALUE_TEXT_SIZE])
{
	static const char *const suffixes[] = { "k", "M", "G", "T", "P", "E" };
	double size = fabs(number);
	size_t step = 0;

	if (size >= 1e21) {
		snprintf(out, VALUE_TEXT_SIZE, "%.0e", number);
	} else if (size >= 9999.5) {
		for (number /= 1000; fabs(number) >= 999.5 && step < 5; step++)
			number /= 1000;
		format_digits(number, suffixes[step], out);
	} else if (number == floor(number)) {
		snprintf(out, VALUE_TEXT_SIZE, "%d", (int)number);
	} else if (size < 0.0005) {
		/* Rounding must not turn something into nothing. */
		snprintf(out, VALUE_TEXT_SIZE, "%s", number > 0 ? "<0.001" : ">-0.001");
	} else if (size < 0.0995) {
		snprintf(out, VALUE_TEXT_SIZE, "%.3f", number);
	} else {
		format_digits(number, "", out);
	}
}

/* Ratios keep two decimals, so that their points line up. */
static void format_ratio(double number, char out[VALUE_TEXT_SIZE])
{
	if (number != 0 && fabs(number) < 0.005)
		snprintf(out, VALUE_TEXT_SIZE, "%s", number > 0 ? "<0.01" : ">-0.01");
	else
		snprintf(out, VALUE_TEXT_SIZE, "%.2f", number + 0.0);
}

/* Rates are whole, unless that would be off by more than a twentieth. */
static double round_rate(double number)
{
	return fabs(round(number) - number) <= fabs(number) / 20 ? round(number) : number;
}

static void format_duration(double ns, char out[VALUE_TEXT_SIZE])
{
	static const char *const suffixes[] = { "ns", "us", "ms", "s" };
	size_t step = 0;

	for (; fabs(ns) >= 999.5 && step < 3; step++)
		ns /= 1000;
	if (!step && ns != 0 && fabs(ns) < 1) {
		snprintf(out, VALUE_TEXT_SIZE, "%s", ns > 0 ? "<1ns" : ">-1ns");
	} else if (ns == 0 || fabs(ns) >= 9999.5) {
		format_plain(ns, out);
		if (ns != 0 && strlen(out) < VALUE_TEXT_WIDTH)
			snprintf(out + strlen(out), 2, "s");
	} else {
		format_digits(ns, suffixes[step], out);
	}
}

char *value_format(const struct value *value, const char *unit, char out[VALUE_TEXT_SIZE])
{
	double size = fabs(value->number);
	bool is_ratio = text_starts_with(unit, "per ") || text_equal(unit, "ratio");

	if (!value_has_number(value))
		snprintf(out, VALUE_TEXT_SIZE, "%s",
			 value->absent ? "" : states[value->state].word);
	else if (text_equal(unit, "ns") || (text_equal(unit, "s") && size < 1e99))
		format_duration(value->number * (unit[0] == 's' ? 1e9 : 1), out);
	else if (text_equal(unit, "%") && value->number > 0 && size < 0.05)
		snprintf(out, VALUE_TEXT_SIZE, "<0.1");
	else if (text_equal(unit, "%") && size < 999.95)
		snprintf(out, VALUE_TEXT_SIZE, "%.1f", value->number + 0.0);
	else if (is_ratio && size < 999.995)
		format_ratio(value->number, out);
	else if (text_ends_with(unit, "/s"))
		format_plain(round_rate(value->number), out);
	else
		format_plain(value->number, out);
	return out;
}
