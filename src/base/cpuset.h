#ifndef PMTOP_BASE_CPUSET_H
#define PMTOP_BASE_CPUSET_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* The largest NR_CPUS of any architecture. */
#define CPUSET_MAX 8192

/* CPU ids, which may be sparse. A plain value: zero it, assign it. */
struct cpuset {
	uint64_t words[CPUSET_MAX / 64];
};

/* Reads the kernel's list form, "0-3,8". Blank text is the empty set. */
int cpuset_parse(const char *text, struct cpuset *set, struct error *err);

/* The list form; the caller frees it. */
char *cpuset_format(const struct cpuset *set);

void cpuset_add(struct cpuset *set, int cpu);
void cpuset_remove(struct cpuset *set, int cpu);
void cpuset_intersect(struct cpuset *set, const struct cpuset *other);
bool cpuset_has(const struct cpuset *set, int cpu);
bool cpuset_equal(const struct cpuset *a, const struct cpuset *b);
int cpuset_count(const struct cpuset *set);

/* The lowest id above `after`, or -1. Pass -1 for the first. */
int cpuset_next(const struct cpuset *set, int after);

#define cpuset_for_each(cpu, set)                                                                  \
	for (int(cpu) = cpuset_next((set), -1); (cpu) >= 0; (cpu) = cpuset_next((set), cpu))

#endif
