#include "output/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hash_table.h"
#include "base/text.h"
#include "output/fields.h"

struct series {
	UT_hash_handle hh;
	double number;
	double idle_s, shown_s, kept_s;
	bool updated, hidden;
	char labels[];
};

struct series_family {
	char *name, *help;
	bool counter;
	struct series *series;
};

struct series_set {
	struct series_family **families;
	size_t family_count;
};

struct series_set *series_new(void)
{
	return xcalloc(1, sizeof(struct series_set));
}

/* Keeps what is worth keeping and has been idle for at most `limit_s`. Returns the longest kept. */
static double forget(struct series_family *family, double limit_s)
{
	struct series *series = family->series, *next;
	double longest_s = 0;

	HASH_CLEAR(hh, family->series);
	for (; series; series = next) {
		next = series->hh.next;
		if (!family->counter || series->idle_s > fmin(limit_s, series->kept_s)) {
			free(series);
			continue;
		}
		longest_s = fmax(longest_s, series->idle_s);
		HASH_ADD_KEYPTR_BYHASHVALUE(hh, family->series, series->labels, series->hh.keylen,
					    series->hh.hashv, series);
	}
	return longest_s;
}

void series_free(struct series_set *set)
{
	for (size_t i = 0; i < set->family_count; i++) {
		forget(set->families[i], -1);
		free(set->families[i]->name);
		free(set->families[i]->help);
		free(set->families[i]);
	}
	free(set->families);
	free(set);
}

struct series_family *series_family(struct series_set *set, const char *name, const char *help)
{
	struct series_family *family;

	for (size_t i = 0; i < set->family_count; i++)
		if (text_equal(set->families[i]->name, name))
			return set->families[i];
	family = xcalloc(1, sizeof(*family));
	family->name = xstrdup(name);
	family->help = xstrdup(help);
	family->counter = text_ends_with(name, "_total");
	*ARRAY_PUSH(set->families, set->family_count) = family;
	return family;
}

void series_update(struct series_family *family, const struct series_update *update)
{
	size_t length = strlen(update->labels);
	struct series *series;

	HASH_FIND(hh, family->series, update->labels, length, series);
	if (!series) {
		series = xcalloc(1, sizeof(*series) + length + 1);
		memcpy(series->labels, update->labels, length + 1);
		HASH_ADD_KEYPTR(hh, family->series, series->labels, length, series);
	}
	/* Rows can share labels, as when a pid is reused: a gauge shows the first, the busier. */
	if (family->counter || !series->updated)
		series->number += update->number;
	series->hidden = update->hidden && (!series->updated || series->hidden);
	series->updated = true;
	series->shown_s = update->shown_s;
	series->kept_s = update->kept_s;
}

static void write_family(struct series_family *family, FILE *file, double interval_s)
{
	size_t idle_count = 0;
	bool described = false;
	double longest_s;

	for (struct series *series = family->series; series; series = series->hh.next) {
		char number[NUMBER_SIZE];

		idle_count += !series->updated;
		series->idle_s = series->updated ? 0 : series->idle_s + interval_s;
		series->updated = false;
		if (series->hidden || series->idle_s > series->shown_s)
			continue;
		if (!described)
			fprintf(file, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help,
				family->name, family->counter ? "counter" : "gauge");
		described = true;
		fprintf(file, *series->labels ? "%s{%s} %s\n" : "%s%s %s\n", family->name,
			series->labels, fields_number(series->number, number));
	}
	longest_s = forget(family, INFINITY);
	if (idle_count > SERIES_MAX_IDLE)
		forget(family, longest_s / 2);
}

void series_write(struct series_set *set, FILE *file, double interval_s)
{
	for (size_t i = 0; i < set->family_count; i++)
		write_family(set->families[i], file, interval_s);
}
