#include "base/nearest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static int fold(char c)
{
	return c == '_' ? '-' : tolower((unsigned char)c);
}

static size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

/* Edits, counting a swap of neighbours as one. Both names are shorter than NEAREST_NAME_SIZE. */
static size_t distance(const char *a, const char *b)
{
	size_t rows[3][NEAREST_NAME_SIZE] = { 0 };
	size_t a_length = strlen(a), b_length = strlen(b);

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		size_t *row = rows[i % 3];
		const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			bool swapped = i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
				       fold(a[i - 2]) == fold(b[j - 1]);

			row[j] = smaller(smaller(above[j], row[j - 1]) + 1,
					 above[j - 1] + (fold(a[i - 1]) != fold(b[j - 1])));
			if (swapped)
				row[j] = smaller(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
	size_t typo_length = strlen(nearest->typo), limit = 1 + typo_length / 4;
	size_t edits, place;

	if (typo_length >= NEAREST_NAME_SIZE || strlen(candidate) >= NEAREST_NAME_SIZE)
		return;
	edits = distance(nearest->typo, candidate);
	if (edits > limit) {
		if (typo_length < 4 || !strcasestr(candidate, nearest->typo))
			return;
		edits = limit + 1;
	}
	for (size_t i = 0; i < nearest->count; i++)
		if (strcmp(nearest->names[i].name, candidate) == 0)
			return;
	for (place = nearest->count; place && nearest->names[place - 1].distance > edits; place--)
		if (place < NEAREST_KEPT)
			nearest->names[place] = nearest->names[place - 1];
	if (place >= NEAREST_KEPT)
		return;
	snprintf(nearest->names[place].name, NEAREST_NAME_SIZE, "%s", candidate);
	nearest->names[place].distance = edits;
	nearest->count = smaller(nearest->count + 1, NEAREST_KEPT);
}

const char *nearest_hint(struct nearest *nearest)
{
	char *end = nearest->hint;

	*end = '\0';
	for (size_t i = 0; i < nearest->count; i++) {
		bool last = i + 1 == nearest->count;

		end = stpcpy(end, i == 0 ? "; did you mean " : last ? " or " : ", ");
		end = stpcpy(end, nearest->names[i].name);
		end = stpcpy(end, last ? "?" : "");
	}
	return nearest->hint;
}
