#ifndef PMTOP_MODEL_MACHINE_H
#define PMTOP_MODEL_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MIDR_REVISION_BITS 0x00f0000fU

/* What a profile's `match` is compared with. Fields of other architectures are zero. */
struct processor {
	char arch[16];	 /* "x86_64", "aarch64", "ppc64le" */
	char vendor[16]; /* "GenuineIntel", "AuthenticAMD" */
	unsigned family, model, stepping;
	uint32_t pvr, midr;
	bool in_guest; /* x86 tells that it runs under a hypervisor */
	char name[64]; /* for people */
};

/* Unknown places, as of an offline CPU, are -1. */
struct cpu_place {
	int cpu;
	int core; /* the lowest CPU id among its SMT siblings */
	int die;
	int package;
	int node;
	char kind[24]; /* its core PMU where there are several ("cpu_atom"), else "" */
};

struct machine {
	char host[65];
	char kernel[65];
	struct processor processor;
	struct cpu_place *cpus; /* each present CPU, by rising id; grows by ARRAY_PUSH */
	size_t cpu_count;
};

struct machine *machine_copy(const struct machine *machine);
void machine_free(struct machine *machine);
const struct cpu_place *machine_find_cpu(const struct machine *machine, int cpu);

#endif
