#include "model/machine.h"

#include <stdlib.h>

#include "base/alloc.h"

struct machine *machine_copy(const struct machine *machine)
{
	struct machine *copy = xcalloc(1, sizeof(*copy));

	*copy = *machine;
	copy->cpus = NULL;
	copy->cpu_count = 0;
	for (size_t i = 0; i < machine->cpu_count; i++)
		*ARRAY_PUSH(copy->cpus, copy->cpu_count) = machine->cpus[i];
	return copy;
}

void machine_free(struct machine *machine)
{
	if (machine)
		free(machine->cpus);
	free(machine);
}

static int compare_cpu(const void *cpu, const void *place)
{
	int a = *(const int *)cpu, b = ((const struct cpu_place *)place)->cpu;

	return (a > b) - (a < b);
}

const struct cpu_place *machine_find_cpu(const struct machine *machine, int cpu)
{
	if (!machine->cpu_count)
		return NULL;
	return bsearch(&cpu, machine->cpus, machine->cpu_count, sizeof(*machine->cpus),
		       compare_cpu);
}
