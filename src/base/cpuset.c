#include "base/cpuset.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

static bool read_id(const char **cursor, long *id)
{
	char *end;

	if (!isdigit((unsigned char)**cursor))
		return false;
	*id = strtol(*cursor, &end, 10);
	*cursor = end;
	return true;
}

static bool read_range(const char **cursor, long *first, long *last)
{
	if (!read_id(cursor, first))
		return false;
	*last = *first;
	if (**cursor != '-')
		return true;
	(*cursor)++;
	return read_id(cursor, last) && *last >= *first;
}

int cpuset_parse(const char *text, struct cpuset *set, struct error *err)
{
	const char *cursor = text + strspn(text, " \t\n");
	bool more = *cursor != '\0';
	long first, last;

	*set = (struct cpuset){ 0 };
	while (more && read_range(&cursor, &first, &last)) {
		if (last >= CPUSET_MAX)
			return error_set(err, ERANGE, "CPU list '%s': ids end at %d", text,
					 CPUSET_MAX - 1);
		for (long cpu = first; cpu <= last; cpu++)
			cpuset_add(set, (int)cpu);
		more = *cursor == ',';
		cursor += more;
		cursor += strspn(cursor, " \t\n");
	}
	if (more || *cursor)
		return error_set(err, EINVAL, "CPU list '%s': expected a form like 0-3,8", text);
	return 0;
}

char *cpuset_format(const struct cpuset *set)
{
	char *text = xstrdup("");

	for (int first = cpuset_next(set, -1), last; first >= 0; first = cpuset_next(set, last)) {
		const char *comma = *text ? "," : "";
		char *longer;

		for (last = first; cpuset_has(set, last + 1);)
			last++;
		longer = last > first ? xasprintf("%s%s%d-%d", text, comma, first, last)
				      : xasprintf("%s%s%d", text, comma, first);
		free(text);
		text = longer;
	}
	return text;
}

static bool in_range(int cpu)
{
	return cpu >= 0 && cpu < CPUSET_MAX;
}

void cpuset_add(struct cpuset *set, int cpu)
{
	if (in_range(cpu))
		set->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

void cpuset_remove(struct cpuset *set, int cpu)
{
	if (in_range(cpu))
		set->words[cpu / 64] &= ~(UINT64_C(1) << (cpu % 64));
}

void cpuset_intersect(struct cpuset *set, const struct cpuset *other)
{
	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		set->words[i] &= other->words[i];
}

bool cpuset_has(const struct cpuset *set, int cpu)
{
	return in_range(cpu) && (set->words[cpu / 64] >> (cpu % 64) & 1);
}

bool cpuset_equal(const struct cpuset *a, const struct cpuset *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

int cpuset_count(const struct cpuset *set)
{
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		count += __builtin_popcountll(set->words[i]);
	return count;
}

int cpuset_next(const struct cpuset *set, int after)
{
	for (int cpu = after + 1; in_range(cpu); cpu = (cpu / 64 + 1) * 64) {
		uint64_t rest = set->words[cpu / 64] >> (cpu % 64);

		if (rest)
			return cpu + __builtin_ctzll(rest);
	}
	return -1;
}
