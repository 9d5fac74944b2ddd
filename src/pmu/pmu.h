#ifndef PMTOP_PMU_PMU_H
#define PMTOP_PMU_PMU_H

#include "base/cpuset.h"
#include "pmu/pmus.h"
#include "sys/fs.h"

/* Under FS_SYS. */
#define PMU_FOLDER "bus/event_source/devices"

/* One folder of PMU_FOLDER. Its strings are interned. */
struct pmu {
	const char *name;
	const char *family; /* a device's name without its instance number */
	uint32_t type;
	enum pmu_class class;
	bool listed; /* false for a stand-in: the kernel may serve a type that sysfs hides */
	bool aliases_read;
	struct fs_names aliases;
};

/* What a look at the core PMU showed. */
struct core_health {
	bool known;
	bool opens;
	bool must_exclude_guest;	 /* it opens only so, as Apple's does */
	bool no_cycles, no_instructions; /* they open and run, yet stay at 0 */
};

struct pmus {
	struct pmu *all; /* fixed once read; always has a core, a software and a tracepoint PMU */
	size_t count;
	size_t core_count;
	struct core_health health;
	bool quiet; /* messages suggest no other names */
};

/* Reads the PMUs, on the first call. */
void pmus_load(struct pmus *pmus);

struct pmu *pmus_find_type(struct pmus *pmus, uint32_t type);
bool pmus_lists_core(struct pmus *pmus);

/* Whether it is one of several kinds of core, and so counts only on its own CPUs. */
bool pmu_is_hybrid(const struct pmus *pmus, const struct pmu *pmu);

/* The CPUs to open it on at this moment. */
void pmu_read_cpus(const struct pmu *pmu, struct cpuset *cpus);
void pmu_read_online_cpus(struct cpuset *cpus);

/* The names of its events in sysfs. */
const struct fs_names *pmu_aliases(struct pmu *pmu);

/* Ignores case, as perf does; returns the kernel's spelling or NULL. */
const char *pmu_find_alias(struct pmu *pmu, const char *name);

/* Whether one of those names has this code. */
bool pmu_lists_config(struct pmu *pmu, uint64_t config);

const char *pmu_class_name(enum pmu_class class);

#endif
